"""The work that a text takes grows with its length alone, and a caller can stop it. Work is counted, never timed."""

import unicodedata
from types import SimpleNamespace

import pytest
import spacy
import torch
from helpers import ROOT, rounded
from spacy.tokens import Doc

import absc
from absc_preprocessing import parsing_absc, pipeline_absc, text_absc
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.trees_absc import BEGIN


@pytest.fixture(scope="module")
def pipe():
    return absc.load(ROOT / "tests/fixtures/format-2/onepass-heads")


@pytest.fixture
def normalized(monkeypatch):
    """The length of each string that is normalized."""
    lengths = []

    def normalize(form, text):
        lengths.append(len(text))
        return unicodedata.normalize(form, text)

    monkeypatch.setattr(text_absc, "unicodedata", SimpleNamespace(**vars(unicodedata) | {"normalize": normalize}))
    return lengths


@pytest.mark.parametrize("marks", ["\u0301", "\u0301\u0316", "\u0f73", "\u1161"])
def test_a_run_of_accents_is_composed_in_short_clusters(normalized, marks):
    text = "a\u0301" + marks * 5000 + " e\u0301"
    composed = text_absc.compose(text)
    assert (composed.text[-1], composed.starts[-1], composed.ends[-1]) == ("é", len(text) - 2, len(text))
    assert max(normalized) <= text_absc.LONGEST_CLUSTER
    assert sum(normalized) <= text_absc.LONGEST_CLUSTER * len(text)


@pytest.mark.parametrize("key", ["term", "target", "aspect", "text_pair"])
def test_the_length_is_checked_before_a_text_is_searched(pipe, normalized, key):
    with pytest.raises(InputError, match="490,001 characters"):
        pipe({"text": "a" + "\u0301" * 490_000, key: "a"})
    assert normalized == []


def test_long_names_of_topics_make_no_large_batch(pipe, monkeypatch):
    sizes, ask = [], pipe.model.ask_topics
    monkeypatch.setattr(pipe.model, "ask_topics", lambda *inputs: sizes.append(inputs[2].numel()) or ask(*inputs))
    pipe("Good tea. " * 8, topics=[f"{number} {'q ' * 48}" for number in range(32)])
    assert max(sizes) <= NAME_PIECES_AT_ONCE < sum(sizes)


@pytest.mark.parametrize(("device", "sizes"), [("cpu", [1, 5, 5, 5]), ("cuda", [16])])
def test_only_a_cpu_has_a_cap_on_the_subwords_of_a_batch(device, sizes):
    readings = [SimpleNamespace(tiles=[SimpleNamespace(input_ids=[0] * length)]) for length in [10] + [200] * 15]
    assert [len(batch) for batch in Reader(None, None, torch.device(device)).plan(readings, 16)] == sizes


@pytest.mark.parametrize("stage", ["encode", "classify", "ask_topics", "forward"])
def test_a_caller_can_stop_the_work_between_any_two_batches(pipe, monkeypatch, stage):
    calls, run = [], getattr(pipe.model, stage)
    monkeypatch.setattr(pipe.model, stage, lambda *args, **kwargs: calls.append(stage) or run(*args, **kwargs))

    def stop_after_the_first():
        if calls:
            raise TimeoutError

    text = "Good tea. " * (8 if stage == "forward" else 1)
    request = {"text": text, "aspects": ["tea"] * 130, "topics": [f"topic {number}" for number in range(1000)]}
    with pytest.raises(TimeoutError):
        pipe([request, request], batch_size=1, max_length=16, before_step=stop_after_the_first)
    assert calls == [stage]


def test_a_caller_can_stop_the_work_between_two_long_texts(pipe, monkeypatch):
    parsed, parse = [], pipe.preprocess
    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 5)
    monkeypatch.setattr(pipe, "preprocess", lambda requests, first: parsed.extend(requests) or parse(requests, first))
    with pytest.raises(ZeroDivisionError):
        pipe(["Good tea.", "Bad cake."], before_step=lambda: 1 / (not parsed))
    assert parsed == [{"text": "Good tea."}]


def test_a_text_keeps_its_number_and_its_answers_across_steps(pipe, monkeypatch):
    requests = [{"text": f"Good tea, bad cake {number}. " * 3, "aspects": ["tea", "cake"]} for number in range(3)]
    at_once = pipe(requests, max_length=12)
    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 5)
    monkeypatch.setattr(pipeline_absc, "ROWS_AT_ONCE", 4)
    assert pipe(requests, max_length=12) == rounded(at_once)
    with pytest.raises(InputError, match="Text 3"):
        pipe([*requests, " "])


def test_no_item_of_a_long_list_is_far_from_the_first():
    """spaCy walks that way for each item, to tell whether it is a noun phrase."""
    count = 500
    heads, relations = [0, *range(count - 1)], ["ROOT"] + ["conj"] * (count - 1)
    doc = Doc(spacy.blank("en").vocab, ["tea"] * count, heads=heads, deps=relations, pos=["NOUN"] * count)
    parse = parsing_absc.Parser("", b"", "").read(doc, text_absc.compose(doc.text))
    assert (parse.heads[1:], parse.phrases) == (heads[1:], [BEGIN] * count)
    assert max(len(list(word.ancestors)) for word in doc) == parsing_absc.LONGEST_LIST


def test_a_run_of_question_marks_after_a_named_aspect_is_encoded_only_near_it(pipe, monkeypatch):
    sizes, encode = [], pipe.model.encode
    monkeypatch.setattr(pipe.model, "encode", lambda ids, mask: sizes.append(int(mask.sum())) or encode(ids, mask))

    def count_subwords(marks):
        sizes.clear()
        pipe({"text": "The tea is bad" + "?" * marks, "aspects": ["tea"]})
        return sum(sizes)

    assert count_subwords(5000) < 2 * count_subwords(500)


def test_the_windows_that_are_left_out_change_no_answer(all_heads):
    """A request with a topic reads every window."""
    pipe, filler = absc.load(all_heads), "The pizza was great but the wait was long. " * 60
    text = f"{filler}The pizza was great. {filler}"
    request = {"text": text, "aspects": [{"start": len(filler) + 4, "end": len(filler) + 9}]}
    [near], [whole, _] = pipe([request, {**request, "topics": ["price"]}])
    assert near["opinions"]
    assert near == rounded(whole)


def test_a_text_of_very_many_words_is_parsed_in_parts(parser, monkeypatch):
    texts = ["Good tea.", "The tea was good. The cake was bad. The staff were kind.", "Bad cake."]
    at_once = parser(texts)
    monkeypatch.setattr(parsing_absc, "MOST_WORDS", 5)
    assert parser(texts) == at_once
    [signs] = parser(["Why" + "?" * 19])
    assert signs.starts == [0, *range(3, 22)]
    assert all(head // 5 == word // 5 for word, head in enumerate(signs.heads) if head >= 0)
