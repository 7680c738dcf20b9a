import json
import shutil
import sys
import warnings

import pandas as pd
import pytest
from helpers import ROOT, SAMPLE, run_cli, write_jsonl

import absc
from absc.data.languages import SAMPLE_SIZE, TextSample, choose_languages, find_foreign, model_languages
from absc.data.readers.examples import describe_example
from absc_preprocessing import languages_absc

ENGLISH = list(dict.fromkeys(example.text for example in SAMPLE))
GERMAN = [
    {"text": "Der Kellner war leider sehr unfreundlich.", "aspect": "Kellner", "label": "negative"},
    {"text": "Die Suppe hat uns allen wunderbar geschmeckt.", "aspect": "Suppe", "label": "positive"},
]
SPANISH = ["La comida estaba muy fría.", "El camarero fue muy amable con nosotros."]
WARNING = "to be in another language"


@pytest.mark.parametrize("text", ["der Service war katastrophal", "服务很差", "La comida estaba muy fría."])
def test_a_short_text_in_another_language_is_noticed(text):
    assert find_foreign(TextSample([text]), ["en"]) == [text]
    assert find_foreign(TextSample([text]), ["xx"]) == []


@pytest.mark.parametrize(
    "text", ["ok", "5/5", "😀", "4711 0815 12.50 99", "Great pizza", "The tagliatelle al ragu was superb"]
)
def test_a_text_that_says_little_of_its_language_passes(text):
    assert find_foreign(TextSample([text]), ["en"]) == []


@pytest.mark.parametrize(
    "text",
    ["Superb", "Ugh", "Yay", "Super app", "None.", "no zoom", "no version control", "Great crème brûlée", "cheap " * 5],
)
def test_a_few_english_words_are_not_foreign(text):
    assert languages_absc.find_foreign_language(text, ["en"]) is None


@pytest.mark.parametrize("text", ["Sharp screen, dull décor.", "Nice décor, bland entrée"])
def test_an_accented_loanword_makes_no_text_foreign(text):
    assert languages_absc.find_foreign_language(text, ["en"]) is None


def test_predict_marks_a_foreign_text_in_its_json_and_warns_once(trained):
    result = run_cli("predict", trained("sir"), "--text", GERMAN[0]["text"], "--aspect", "Kellner", "--json")
    assert (json.loads(result.out)[0]["foreign_language"], result.err.count(WARNING)) == ("de", 1)


def test_a_few_foreign_texts_pass_and_many_at_the_end_of_a_file_do_not():
    german = [GERMAN[0]["text"]]
    assert find_foreign(TextSample(ENGLISH + german * 10), ["en"]) == []
    sample = TextSample(ENGLISH + german * len(ENGLISH))
    assert 0.4 < len(find_foreign(sample, ["en"])) / SAMPLE_SIZE < 0.6


@pytest.mark.parametrize(("german", "english", "noticed"), [(1, 1, 1), (1, 2, 0), (2, 18, 2), (2, 19, 0), (0, 0, 0)])
def test_one_text_among_several_may_be_a_false_alarm(german, english, noticed):
    texts = [GERMAN[0]["text"]] * german + ["The tea was too cold."] * english
    assert len(find_foreign(TextSample(texts), ["en"])) == noticed


@pytest.mark.parametrize(
    ("texts", "parser", "card", "inherited", "languages"),
    [
        (ENGLISH, "en", None, [], ["en"]),
        (["Great pizza", "ok"], "en", None, [], ["en"]),
        (["Pizza ok"], "en", None, ["en"], ["en"]),
        (SPANISH, "en", None, [], ["es"]),
        (SPANISH, None, None, [], ["es"]),
        (SPANISH * 20 + ENGLISH[:10] + [GERMAN[0]["text"]], "en", None, [], ["es", "en"]),
        (SPANISH, "en", None, ["en"], ["en", "es"]),
        (ENGLISH, "xx", "en", [], ["en"]),
        (ENGLISH, "xx", "multilingual", [], ["xx"]),
        (ENGLISH, "xx", "[en, de]", [], ["xx"]),
        (ENGLISH, "xx", "[en, no]", [], ["xx"]),
        (ENGLISH, "xx", None, [], ["xx"]),
        (SPANISH, "xx", "multilingual", ["xx"], ["xx"]),
        (SPANISH, "xx", "[en, de]", ["en", "de"], ["en", "de", "es"]),
        (SPANISH, "es", "multilingual", ["xx"], ["es"]),
    ],
)
def test_a_model_has_the_languages_that_it_learned_from(tmp_path, texts, parser, card, inherited, languages):
    if card:
        (tmp_path / "README.md").write_text(f"---\nlanguage: {card}\n---\n")
    assert choose_languages(TextSample(texts), parser, str(tmp_path), inherited) == languages


@pytest.mark.slow
def test_predict_follows_the_training_texts_and_not_the_parser(backbone, tmp_path):
    file = write_jsonl(tmp_path / "rows.jsonl", GERMAN)
    flags = ["--model", "baseline", "--backbone", backbone("bert"), "--select_on", "last", "--max_steps", 1]
    run_cli("train", *flags, "--train_file", file, "--output_dir", tmp_path / "out")
    assert "\nlanguage: de\n" in (tmp_path / "out" / "README.md").read_text()
    german = run_cli("predict", tmp_path / "out", "--text", "der Service war katastrophal", "--aspect", "Service")
    assert (german.code, WARNING in german.err) == (0, False)
    english = run_cli("predict", tmp_path / "out", "--text", "The tea was too cold.", "--aspect", "tea")
    assert f"{WARNING} than the model's (de)" in english.err


@pytest.mark.parametrize(("supplied", "language"), [(False, "en"), (True, "xx")])
def test_a_checkpoint_with_no_language_on_record_has_its_parsers(trained, supplied, language):
    processor = absc.AbscProcessor.from_pretrained(trained("sir"), languages=[], supplied_parses=supplied)
    assert model_languages(processor) == [language]


def test_a_released_processor_is_described_as_it_was_stored():
    """A stopped job knows its model by a digest of that."""
    folder = ROOT / "tests/fixtures/format-1/sir"
    stored = json.loads((folder / "processor_config.json").read_text())
    assert absc.AbscProcessor.from_pretrained(folder).to_dict() == stored


def test_predict_warns_of_a_text_a_file_and_a_table(trained, tmp_path, caplog):
    checkpoint = trained("sir")
    german = run_cli("predict", checkpoint, "--text", "der Service war katastrophal", "--aspect", "Service")
    assert (german.code, f"The text seems {WARNING} than the model's (en)" in german.err) == (0, True)
    assert WARNING not in run_cli("predict", checkpoint, "--text", "The tea was cold.", "--aspect", "tea").err
    file = write_jsonl(tmp_path / "rows.jsonl", GERMAN)
    result = run_cli("predict", checkpoint, "--input_file", file, "--output_file", tmp_path / "out.csv")
    assert f"About 100% of the texts seem {WARNING}" in result.err
    caplog.clear()
    absc.predict(checkpoint, pd.DataFrame(GERMAN))
    assert WARNING in caplog.text


def test_the_pipeline_marks_the_results_of_a_foreign_text(trained):
    pipe, english = absc.load(trained("sir")), {"text": "The tea was too cold.", "aspect": "tea"}
    with pytest.warns(UserWarning, match=WARNING):
        [[german], [own]] = pipe([GERMAN[0], english])
        pair = pipe({"text": GERMAN[0]["text"], "text_pair": "Kellner"})
    assert (german["foreign_language"], pair["foreign_language"], "foreign_language" in own) == ("de", "de", False)
    with warnings.catch_warnings(action="error"):
        assert "foreign_language" not in pipe(GERMAN[0], check_language=False)[0]
        pipe.processor.languages = ["de"]
        assert "foreign_language" not in pipe(GERMAN[0])[0]


def test_a_checkpoints_code_runs_without_the_identifier(monkeypatch):
    monkeypatch.setitem(sys.modules, "py3langid.langid", None)
    monkeypatch.setattr(languages_absc, "load_identifier", languages_absc.load_identifier.__wrapped__)
    assert languages_absc.find_foreign_language(GERMAN[0]["text"], ["en"]) is None


def test_train_warns_of_the_parser_and_of_the_backbone(backbone, tmp_path):
    english = shutil.copytree(backbone("bert"), tmp_path / "english")
    (english / "README.md").write_text("---\nlanguage: en\n---\n")
    file = write_jsonl(tmp_path / "rows.jsonl", GERMAN)
    flags = ["train", "--model", "baseline", "--train_file", file, "--select_on", "last", "--max_steps", 1]
    mix = write_jsonl(tmp_path / "mix.jsonl", [describe_example(SAMPLE[0])])
    wrong = run_cli(*flags, "--mix", mix, "--backbone", english, "--output_dir", tmp_path / "wrong")
    assert f"{WARNING} than the parser's (en), most likely de" in wrong.err
    assert f"the card of {english} does not name" in wrong.err
    right = run_cli(*flags, "--backbone", backbone("bert"), "--parser", "blank:de", "--output_dir", tmp_path / "right")
    assert (right.code, "texts seem" in right.err) == (0, False)
    assert "; 0 with several sentences" in right.err
    assert WARNING in run_cli("predict", tmp_path / "right", "--text", "The tea was too cold.", "--aspect", "tea").err


def test_a_set_counts_by_its_weight(backbone, train_file, tmp_path):
    file = write_jsonl(tmp_path / "rows.jsonl", GERMAN)
    flags = ["train", "--model", "baseline", "--backbone", backbone("bert"), "--train_file", train_file]
    flags += ["--select_on", "last", "--max_steps", 1]
    for weight, warns in ((1, False), (10, True)):
        result = run_cli(*flags, "--mix", f"{file}={weight}", "--output_dir", tmp_path / str(weight))
        assert (result.code, WARNING in result.err) == (0, warns)


@pytest.mark.slow
def test_corrections_are_checked_without_the_texts_that_are_added_to_them(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("absc.training.correcting.OTHER_TEXTS", 40)
    rows = [{**row, "text": f"{row['text']} {number}"} for number in range(10) for row in GERMAN]
    flags = ["--backbone", trained("baseline"), "--train_file", write_jsonl(tmp_path / "rows.jsonl", rows)]
    result = run_cli("train", *flags, "--max_steps", 1, "--output_dir", tmp_path / "out")
    assert f"About 100% of the texts seem {WARNING}" in result.err
    assert absc.load(tmp_path / "out").processor.languages == ["en", "de"]
