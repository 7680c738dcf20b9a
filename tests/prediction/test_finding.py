"""Finding aspects: by the tagging head, by noun phrases, and by a list of terms."""

import json
from types import SimpleNamespace

import pytest
import torch
import transformers
from datasets import Dataset
from helpers import TAGGED, assert_refused, rounded, rows, run_cli, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close

import absc
from absc.data.joining import join_examples
from absc.prediction.terms_file import gather_terms
from absc_preprocessing import parsing_absc
from absc_preprocessing.decoding_absc import OnePassDecoder
from absc_preprocessing.document_absc import Aspect, Document
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.trees_absc import BEGIN, INSIDE, OTHER, choose_tag

TEXTS = [row["text"] for row in TAGGED]
ASPECTS = [[aspect["aspect"] for aspect in row["aspects"]] for row in TAGGED]
PIZZA = TEXTS[0]


def names(results):
    return [result["aspect"] for result in results]


def test_a_text_alone_gives_its_aspects_with_the_answers_that_naming_them_gives(tagger):
    pipe = absc.load(tagger)
    found = pipe(TEXTS)
    assert list(map(names, found)) == ASPECTS  # also the one whose label is conflict
    assert [result["label"] for result in pipe(PIZZA)] == ["positive", "negative"]
    asked = pipe([{"text": text, "aspects": aspects} for text, aspects in zip(TEXTS, ASPECTS, strict=True)])
    for first, second in zip(*([r for results in run for r in results] for run in (found, asked)), strict=True):
        assert first == {**second, **{key: pytest.approx(second[key], abs=1e-5) for key in ("score", "scores")}}
    mixed = pipe([{"text": PIZZA}, {"text": PIZZA, "aspects": []}, {"text": PIZZA, "aspects": ["long"]}], batch_size=1)
    assert list(map(names, mixed)) == [ASPECTS[0], [], ["long"]]
    with pytest.raises(ValueError, match="Give a text and its aspects"):
        pipe({"text": PIZZA, "aspect_terms": ["long"]})


def test_a_text_is_encoded_once_for_finding_and_classifying(tagger):
    pipe, calls = absc.load(tagger), []
    pipe.model.sir.embeddings.word_embeddings.register_forward_hook(lambda _, inputs, __: calls.append(len(inputs[0])))
    assert sum(map(len, pipe(TEXTS))) == 6
    assert calls == [len(TEXTS)]


def test_remote_code_finds_them_too(tagger):
    found = transformers.pipeline(model=str(tagger), trust_remote_code=True)(TEXTS)
    assert list(map(names, found)) == ASPECTS
    assert found == rounded(absc.load(tagger)(TEXTS))


@pytest.fixture
def greedy(tagger):
    """Takes every word for an aspect."""
    pipe = absc.load(tagger)
    pipe.model.tagger.bias.data[BEGIN] = 1000
    return pipe


def test_every_word_of_a_long_text_is_tagged_once(greedy):
    text = " ".join(f"tea{number}" for number in range(150))
    results = greedy(text)
    assert [text[result["start"] : result["end"]] for result in results] == text.split()
    assert all(result["windowed"] for result in results)
    with pytest.raises(ValueError, match=r"Text 1: the text has 1,001 aspects, over the limit"):
        greedy(["Tea", "tea " * 1001])


def test_doubt_about_where_an_aspect_begins_does_not_lose_it():
    assert [choose_tag(p) for p in ([0.4, 0.29, 0.31], [0.4, 0.31, 0.29], [0.6, 0.1, 0.3])] == [BEGIN, INSIDE, OTHER]


def test_the_loss_counts_each_sentence_once_and_a_text_without_aspects_too(tagger):
    pipe = absc.load(tagger)
    model, processor = pipe.model, pipe.processor
    torch.nn.init.normal_(model.tagger.weight)
    pizza = {**processor(PIZZA, ASPECTS[0], span_tags=True), "labels": [0, 1]}
    blank = {**processor(TEXTS[-1], [], span_tags=True), "labels": []}
    batch = processor.collate([pizza, blank])
    assert batch["labels"].tolist() == [[0, 1], [-100, -100]]
    assert (batch["span_tags"][1] == OTHER).sum() == 5
    tags = model.tag(model.encode(batch["input_ids"], batch["attention_mask"]))
    outputs, mean = model(**batch), torch.nn.functional.cross_entropy
    tagging = mean(tags.flatten(0, 1), batch["span_tags"].flatten())
    assert_close(outputs.loss, mean(outputs.logits[0], batch["labels"][0]) + model.loss_weights["tagger"] * tagging)

    model(**processor.collate([blank])).loss.backward()  # processes that train together need every gradient
    assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_stock_trainer_trains_the_head(tagger, tmp_path):
    pipe = absc.load(tagger)
    before, encode = pipe.model.tagger.weight.clone(), pipe.processor
    data = [{**encode(t, a, span_tags=True), "labels": [0] * len(a)} for t, a in zip(TEXTS, ASPECTS, strict=True)]
    arguments = transformers.TrainingArguments(tmp_path, max_steps=1, save_strategy="no", use_cpu=True)
    transformers.Trainer(pipe.model, arguments, encode.collate, Dataset.from_list(data)).train()
    assert not pipe.model.tagger.weight.equal(before)


def test_train_and_evaluate_report_span_scores(tagger):
    record = json.loads((tagger / "results.json").read_text())
    flags = ["evaluate", tagger, "--test_file", tagger.parent / "rows.jsonl", "--json"]
    [scores], [joined] = rows(run_cli(*flags)), rows(run_cli(*flags, "--join", 5))
    figures = {name: value for name, value in scores.items() if not isinstance(value, dict)}
    assert figures == {"accuracy": 1, "macro_f1": 1, "num_examples": 5, "span_f1": 1, "span_sentiment_f1": 1}
    assert figures.items() <= record.items()
    assert (joined.keys(), joined["num_examples"]) == (scores.keys(), 5)
    assert "Span F1" in (tagger / "README.md").read_text()


def test_joined_texts_keep_their_aspects():
    cake, tea = Document("Bad cake.", (Aspect(((4, 8),), "x"),)), Document("Tea.", (Aspect(((0, 3),), "y"),))
    greeting = Document("Hi.")
    assert [(e.text, e.aspects) for e in join_examples([cake, tea, greeting], [greeting, cake, tea], 2)] == [
        ("Hi. Bad cake.", (Aspect(((8, 12),), "x"),)),
        ("Tea.", tea.aspects),
        ("Hi. Bad cake.", ()),
    ]


@pytest.mark.slow
def test_a_checkpoint_can_lose_and_gain_the_head(tagger, tmp_path):
    flags = ["--train_file", write_jsonl(tmp_path / "rows", TAGGED), "--max_steps", 1, "--select_on", "last"]
    for source, wanted in ((tagger, False), (tmp_path / "False", True)):
        target = ["--config_overrides", f"tagger={wanted}", "--output_dir", tmp_path / str(wanted)]
        assert run_cli("train", *flags, "--backbone", source, *target).code == 0
        assert ("tagger.weight" in load_file(tmp_path / str(wanted) / "model.safetensors")) == wanted


def test_without_the_head_noun_phrases_stand_in_and_it_says_so(trained):
    result = run_cli("predict", trained("sir"), "--text", "I love its long battery life, but not the keys.", "--json")
    assert names(rows(result)[0]) == ["battery life", "keys"]
    assert "noun phrases" in result.err
    assert run_cli("predict", trained("sir"), "--text", "Wow!").out == "no aspect found\n"
    with pytest.raises(ValueError, match="Name the aspects"), pytest.warns(UserWarning, match="supplied"):
        absc.load(trained("sir"))({"text": "Tea", "parse": "1\tTea\t_\t_\tNN\t_\t0\troot\t_\t_"})


def test_a_parser_without_noun_phrases_stops_a_job_before_it_rejects_every_row(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing_absc, "tag_noun_phrases", lambda doc: [])
    files = ["--input_file", write_jsonl(tmp_path / "in.jsonl", [{"text": PIZZA}]), "--output_file", tmp_path / "o.csv"]
    assert_refused(run_cli("predict", trained("sir"), *files), "no noun phrases in any text")
    assert not (tmp_path / "o.csv").exists()


def test_the_parser_forgets_old_words_and_parses_the_same(tagger, monkeypatch, build_each_parser_once):
    monkeypatch.setattr(parsing_absc.Parser.nlp, "func", build_each_parser_once)
    monkeypatch.setattr(parsing_absc, "MAX_NEW_WORDS", 50)
    parser = absc.load(tagger).processor.parser
    before = parser([PIZZA])
    parser([" ".join(f"word{number}" for number in range(60))])
    assert "word7" not in parser.nlp.vocab.strings
    assert parser([PIZZA]) == before


def mentions(terms, text):
    return [(text[start:end], topic) for (start, end), topic in terms.find(text)]


def test_terms_match_whole_words_in_any_case_and_number():
    terms = gather_terms(["battery", "battery life", "knife", "rice", "wi-fi", "café", "C++", "Straße"], None)
    text = "BATTERIES, battery\nlife, price, Knives, Wi Fi, CAFE\u0301S, c++, STRASSE, straße, battery's, batteryless"
    assert mentions(terms, text) == [
        ("BATTERIES", "battery"),
        ("battery\nlife", "battery life"),
        ("Knives", "knife"),
        ("Wi Fi", "wi-fi"),
        ("CAFE\u0301S", "café"),
        ("c++", "C++"),
        ("STRASSE", "Straße"),
        ("straße", "Straße"),
        ("battery", "battery"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "# ours\nBattery: charger, power adapter\n\nno\n"),
        ("terms.txt", "Battery: charger\r\nno\r\nBattery: power adapter"),
        ("terms.yaml", "Battery:\n  - charger\n  - power adapter\nno:\n"),
        ("terms.json", '{"Battery": ["charger", "power adapter"], "no": []}'),
        ("terms.csv", '\ufeffTopic;Synonyms\nBattery;"charger, power adapter"\nno;\n'),
        ("terms.yaml", 'Battery: "charger", power adapter  # ours\nno:'),
        ("terms.txt", "Battery:\n  charger\n  power adapter\nno"),
        ("terms.json", '[{"terms": ["charger", "power adapter"], "topic": "Battery"}, {"topic": "no"}]'),
        ("terms.csv", "Keywords,Category\ncharger,Battery\npower adapter,\nno,no\n"),
        ("terms.csv", "Our terms\n\nid,topic,terms\n1,Battery,charger,power adapter\n2,no\n"),
        ("terms.csv", "topic,term\nBattery,charger\nBattery,power adapter\nno,no\n"),
    ],
)
def test_a_terms_file_groups_synonyms_under_topics(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    found = mentions(gather_terms([], str(tmp_path / name)), "No chargers, power adapter or battery topic.")
    assert found == [("No", "no"), ("chargers", "Battery"), ("power adapter", "Battery"), ("battery", "Battery")]


@pytest.mark.parametrize(
    ("content", "fragment"),
    [("", "holds no term"), ("a: x\nb: x", "under both 'a' and 'b'"), ("a: [x", "line 1"), ("a:\n  - b: c", "no list")],
)
def test_a_bad_terms_file_is_named(tmp_path, content, fragment):
    (tmp_path / "terms").write_text(content)
    with pytest.raises(InputError, match=f"terms: .*{fragment}"):
        gather_terms([], str(tmp_path / "terms"))


def test_plurals_of_awkward_words():
    found = mentions(gather_terms(["IT", "fish", "chili", "new"], None), "They say its fishes and chilies made news.")
    assert found == [("fishes", "fish"), ("chilies", "chili")]


def test_a_single_text_takes_a_terms_file(tagger, tmp_path):
    (tmp_path / "terms").write_text("food: pizza")
    flags = ["predict", tagger, "--text", PIZZA, "--terms_file", tmp_path / "terms"]
    assert [(result["aspect"], result["topic"]) for result in rows(run_cli(*flags, "--json"))[0]] == [("pizza", "food")]
    assert_refused(run_cli(*flags, "--output_file", tmp_path / "out.csv"), "goes with --input_file")


def test_a_short_text_is_not_padded_to_a_long_one(tagger):
    pipe, lengths = absc.load(tagger), []
    encode = pipe.model.encode
    pipe.model.encode = lambda ids, mask: lengths.append(mask.sum(1).tolist()) or encode(ids, mask)
    pipe(["a " * count for count in (20, 2, 10, 4)])
    assert lengths == [sorted(lengths[0])]

    windows = [(None, SimpleNamespace(input_ids=[0] * length)) for length in (10, 12, 30, 190, 200)]
    batches = OnePassDecoder(None, None, torch.device("cpu"), batch_size=16).plan(windows)
    assert [[len(window.input_ids) for _, window in batch] for batch in batches] == [[10, 12, 30], [190, 200]]
