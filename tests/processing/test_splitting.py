"""Models that use no tree, and so hold no parser."""

import json
import pickle

import pytest
import transformers
from helpers import SAMPLE, Killed, assert_refused, kill_at, run_cli
from torch.testing import assert_close

import absc
from absc.models import building
from absc.training import checkpoints, preparing
from absc_preprocessing.processing_absc import AbscProcessor
from absc_preprocessing.trees_absc import BEGIN, read_spans

TEXT = "The ambience was nice. But service wasn't so great!"
SURFACE = {"distance": "surface", "daa": "none"}


def test_the_words_are_the_parsers_and_a_sentence_ends_at_its_stop(parser):
    splitter = pickle.loads(pickle.dumps(absc.load_parser("blank:en")))
    texts = [example.text for example in SAMPLE[::40]] + ["Good<br />tea &amp; cake😍", "😍"]
    assert [parse[:3] for parse in splitter(texts)] == [parse[:3] for parse in parser(texts)]
    assert splitter([TEXT])[0].sentences == [0] * 5 + [1] * 7


@pytest.mark.parametrize(
    ("name", "settings", "has_parser"),
    [
        ("baseline", {}, False),
        ("sir", SURFACE, False),
        ("sir-onepass", SURFACE, False),
        ("sir-onepass", {"g_token": "none"}, False),
        ("sir", {"distance": "surface"}, True),
        ("sir", {"g_token": "none"}, True),
        ("sir-onepass", {"daa": "none"}, True),
    ],
)
def test_a_checkpoint_holds_a_parser_only_if_its_answers_need_one(
    backbone, parser, tmp_path, name, settings, has_parser
):
    model, processor = absc.from_backbone(backbone("roberta"), name, **settings)
    absc.AbscPipeline(model, processor).save_pretrained(tmp_path)
    assert (tmp_path / "parser.msgpack").exists() == has_parser
    assert json.loads((tmp_path / "processor_config.json").read_text())["format_version"] == 5
    parsing = absc.AbscProcessor(processor.tokenizer, parser, processor.layout, relations=processor.relations)
    logits = (
        model(**one(TEXT, ["ambience", "service"], "pt")).logits for one in (absc.load(tmp_path).processor, parsing)
    )
    assert_close(*logits)


def test_the_package_still_finds_noun_phrases_and_draws_a_tree_in_english(trained):
    assert not (trained("baseline") / "parser.msgpack").exists()
    with pytest.warns(UserWarning, match="noun phrases"):
        loaded = absc.load(trained("baseline"))
        for pipe in (loaded, absc.AbscPipeline(loaded.model, loaded.processor)):
            assert [result["aspect"] for result in pipe(TEXT)] == ["ambience", "service"]
    assert absc.explain(trained("baseline"), TEXT, "service")._views[0].words[0].relation == "det"
    with pytest.raises(ValueError, match="Name the aspects"):
        transformers.pipeline(model=str(trained("baseline")), trust_remote_code=True)(TEXT)


@pytest.mark.slow
def test_a_language_needs_only_its_rules(backbone, train_file, tmp_path):
    flags = ["train", "--backbone", backbone("xlm-roberta"), "--train_file", train_file, "--max_steps", 1]
    flags += ["--output_dir", tmp_path / "out"]
    assert_refused(run_cli(*flags, "--parser", "blank:tr"), "needs a parser")
    assert_refused(run_cli(*flags, "--model", "baseline", "--parser", "blank:klingon"), "blank:xx")
    assert run_cli(*flags, "--config_overrides", "distance=surface,daa=none", "--parser", "blank:tr").code == 0
    card = (tmp_path / "out" / "README.md").read_text()
    assert "rules for the language tr" in card
    assert "language: en" in card  # that of the texts that it learned from
    assert absc.explain(tmp_path / "out", "Çay çok güzel.", "Çay").predictions[0]["end"] == 3
    absc.explain(tmp_path / "out", "Çay çok güzel.", "Çay").save(tmp_path / "why.svg")
    again = ["--backbone", tmp_path / "out", "--no-corrections", "--output_dir", tmp_path / "next"]
    assert_refused(run_cli(*flags, *again, "--config_overrides", "distance=syntactic"), "needs a parser")


@pytest.mark.slow
def test_a_run_that_an_earlier_release_began_with_a_parser_keeps_it(backbone, train_file, tmp_path, monkeypatch):
    flags = ["train", "--model", "baseline", "--backbone", backbone("bert"), "--train_file", train_file]
    flags += ["--num_train_epochs", 2, "--output_dir", tmp_path]
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(preparing, "choose_parser", lambda name, _: building.choose_parser(name, True).in_format(2))
        kill_at(patch, checkpoints, "seal", 2)
        run_cli(*flags)
    assert "Resuming from" in run_cli(*flags).err
    assert (tmp_path / "parser.msgpack").exists()


def test_the_rules_for_any_language_split_elisions_and_unspaced_scripts():
    french, chinese = absc.load_parser("blank:xx")(["L'addition lorsqu'on a, wasn't.", "菜好。Ray's差"])
    assert french.words == ["L'", "addition", "lorsqu'", "on", "a", ",", "wasn't", "."]
    assert (chinese.words, chinese.sentences) == (["菜", "好", "。", "Ray's", "差"], [0, 0, 0, 1, 1])


@pytest.mark.slow
def test_unspaced_characters_get_no_spaces_between_them(parser):
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")

    def pieces(reader):
        row = AbscProcessor(tokenizer, reader, "pair")("pizza 很好吃", "pizza")
        return tokenizer.convert_ids_to_tokens(row["input_ids"])[1:-4]

    assert pieces(absc.load_parser("blank:xx")) == ["▁pizza", "很", "好", "吃"]
    assert pieces(parser) == tokenizer.tokenize("pizza 很好吃")


def test_touching_characters_are_one_aspect_unless_a_parser_made_them_words():
    [parse] = absc.load_parser("blank:xx")(["牛排、咖啡 茶好"])
    tags = dict.fromkeys(range(6), BEGIN)
    assert read_spans(parse, tags) == [(0, 2), (3, 5), (6, 7)]
    assert read_spans(parse._replace(relations=["conj"] * 7), tags) == [(0, 1), (1, 2), (3, 4), (4, 5), (6, 7)]
