"""The work that a text takes grows with its length alone, and a caller can stop it. Work is counted, never timed."""

import unicodedata
import weakref
from types import SimpleNamespace

import pytest
import spacy
import torch
from helpers import ROOT, rounded
from spacy.tokens import Doc

import absc
from absc_preprocessing import decoding_absc, parsing_absc, pipeline_absc, text_absc, topics_absc
from absc_preprocessing.document_absc import Document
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
    assert max(sizes) <= topics_absc.NAME_SUBWORDS_AT_ONCE < sum(sizes)


@pytest.mark.parametrize(("device", "sizes"), [("cpu", [1, 5, 5, 5]), ("cuda", [16])])
def test_only_a_cpu_has_a_cap_on_the_subwords_of_a_batch(device, sizes):
    windows = [(None, SimpleNamespace(input_ids=[0] * length)) for length in [10] + [400] * 15]
    decoder = decoding_absc.OnePassDecoder(None, None, torch.device(device), batch_size=16)
    assert [len(batch) for batch in decoder.plan(windows)] == sizes


@pytest.mark.parametrize("stage", ["encode", "classify", "ask_topics", "forward"])
def test_a_caller_can_stop_the_work_between_any_two_batches(pipe, monkeypatch, stage):
    request = {"text": "Good tea. " * 20, "aspects": [{"aspect": "tea", "occurrence": n} for n in range(20)]}
    if stage == "forward":  # which only the papers' models go through
        pipe = absc.load(ROOT / "tests/fixtures/format-1/sir")
    else:
        request["topics"] = [f"topic {number}" for number in range(1000)]
    calls, run = [], getattr(pipe.model, stage)
    monkeypatch.setattr(pipe.model, stage, lambda *args, **kwargs: calls.append(stage) or run(*args, **kwargs))

    def stop_after_the_first():
        if calls:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        pipe(request, batch_size=1, max_length=16, before_step=stop_after_the_first)
    assert calls == [stage]


def test_a_caller_can_stop_the_work_between_two_long_texts(pipe, monkeypatch):
    parsed, parse = [], pipe.processor.parse_documents
    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 5)
    monkeypatch.setattr(
        pipe.processor, "parse_documents", lambda some, *others: parsed.extend(some) or parse(some, *others)
    )
    with pytest.raises(ZeroDivisionError):
        pipe(["Good tea.", "Bad cake."], before_step=lambda: 1 / (not parsed))
    assert [document.text for document in parsed] == ["Good tea."]


@pytest.mark.parametrize("fixture", ["format-2/onepass-heads", "format-1/sir"])
def test_a_text_keeps_its_number_and_its_answers_across_steps(monkeypatch, fixture):
    pipe = absc.load(ROOT / "tests/fixtures" / fixture)
    requests = [{"text": f"Good tea, bad cake {number}. " * 3, "aspects": ["tea", "cake"]} for number in range(3)]
    at_once = pipe(requests, max_length=20)
    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 5)
    monkeypatch.setattr(decoding_absc, "ROWS_AT_ONCE", 4)
    assert pipe(requests, max_length=20) == rounded(at_once)
    too_long = {**requests[0], "aspects": [requests[0]["text"].strip()]}
    for bad in (" ", {"text": "Tea.", "parse": "no table"}, too_long):
        with pytest.raises(InputError, match="Text 3"):
            pipe([*requests, bad], max_length=20)


@pytest.fixture
def encoded(pipe, monkeypatch):
    """The token ids of each window that goes through the backbone, by any route."""
    windows, begin = [], pipe.model.sir.begin

    def record(input_ids, inputs_embeds, mask):
        windows.extend(ids[real.bool()].tolist() for ids, real in zip(input_ids, mask, strict=True))
        return begin(input_ids, inputs_embeds, mask)

    monkeypatch.setattr(pipe.model.sir, "begin", record)
    return windows


def count_reviews(count):
    return " ".join(f"The pizza was great but the wait was long {number} ." for number in range(count))


def test_each_window_of_a_long_text_is_encoded_once_whatever_is_asked(pipe, encoded, monkeypatch):
    text = count_reviews(30)
    [builder] = pipe.processor.feature_builders(pipe.processor.parse_documents([Document(text)]))
    windows = [window.input_ids for window in builder.windows()]
    assert len(windows) > 3
    found = pipe(text)
    assert any(result["opinions"] and not result["implicit"] for result in found)
    assert encoded == windows

    monkeypatch.setattr(pipeline_absc, "CHARACTERS_IN_A_STEP", 5)  # the requests are then parsed apart
    requests = [text, {"text": text, "aspects": ["pizza", "29"], "topics": ["price"]}, text]
    expected = [found, pipe(requests[1]), found]
    encoded.clear()
    assert pipe(requests) == rounded(expected)
    assert encoded == windows


@pytest.mark.filterwarnings("ignore:This model was trained on spaCy's parses")
@pytest.mark.parametrize("parse", [None, "1\tGood\t_\t_\tJJ\t_\t2\tamod\t_\t_\n2\ttea\t_\t_\tNN\t_\t0\troot\t_\t_"])
def test_a_text_that_is_asked_twice_is_encoded_once(pipe, encoded, parse):
    first, second = ({"text": "Good tea", "aspects": [aspect], "parse": parse} for aspect in ("Good", "tea"))
    together = pipe([first, "We left .", second])
    assert len(encoded) == 2
    assert together[::2] == rounded([pipe(first), pipe(second)])


def test_the_encoded_windows_that_wait_in_memory_do_not_grow_with_the_text(pipe, monkeypatch):
    states, alive, encode = [], [], pipe.model.encode

    def record(*inputs):
        sentences = encode(*inputs)
        states.append(weakref.ref(sentences.states[-1]))
        alive.append(sum(state() is not None for state in states))
        return sentences

    monkeypatch.setattr(pipe.model, "encode", record)

    def count_windows(reviews):
        """Return the most that were held at once, and how many there were."""
        alive.clear()
        pipe(count_reviews(reviews), batch_size=1)
        return max(alive), len(alive)

    (held, total), (held_of_long, total_of_long) = count_windows(50), count_windows(150)
    assert 1 < held_of_long <= held + 1 < total < total_of_long / 2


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


def test_the_parser_multiplies_with_numpy_and_leaves_other_pipelines_alone(parser):
    assert {layer.ops.use_blis for layer in parser.nlp.get_pipe("tok2vec").model.walk()} == {False}
    assert spacy.blank("en").add_pipe("tok2vec").model.ops.use_blis


def test_a_text_of_very_many_words_is_parsed_in_parts(parser, monkeypatch):
    texts = ["Good tea.", "The tea was good. The cake was bad. The staff were kind.", "Bad cake."]
    at_once = parser(texts)
    monkeypatch.setattr(parsing_absc, "MOST_WORDS", 5)
    assert parser(texts) == at_once
    [signs] = parser(["Why" + "?" * 19])
    assert signs.starts == [0, *range(3, 22)]
    assert all(head // 5 == word // 5 for word, head in enumerate(signs.heads) if head >= 0)
