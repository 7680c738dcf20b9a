import os
import re

import pytest
from helpers import ROOT

from absc.data import named_sets
from absc.data.corpus import documents, labels
from absc.data.corpus.documents import to_document, with_plain_mention
from absc.data.corpus.labels import (
    LabelledText,
    attach_text,
    read_corpus,
    read_labels,
    read_stored_labels,
    write_labels,
)
from absc_preprocessing.document_absc import Topic, taggable_aspects
from absc_preprocessing.errors_absc import InputError
from corpus import sheets
from corpus.agreement import measure_agreement
from corpus.sheets import read_answers

TEXT = "The room was small. Breakfast was small too, and the room wasn\u2019t clean.\nAdd a kettle!"


def label(answers, text=TEXT):
    [labelled] = read_answers([LabelledText("tsa_md", "0", text)], answers)
    return labelled


def test_an_opinion_follows_the_one_before_and_takes_the_nearest_aspect():
    lines = ["#1", "- | room | small | room size; room", "- | Breakfast | small |", "- | room | wasn't clean |"]
    opinions = label("\n".join([*lines, "? | kettle | Add | amenities"])).opinions
    assert [(opinion.span, opinion.aspects) for opinion in opinions] == [
        ((13, 18), ((4, 8),)),
        ((34, 39), ((20, 29),)),
        ((58, 70), ((53, 57),)),
        ((72, 75), ((78, 84),)),
    ]
    assert opinions[0].topics == ("room size", "room")
    assert [(opinion.label, opinion.request) for opinion in opinions[2:]] == [("negative", False), ("neutral", True)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_a_numbered_quote_is_that_occurrence_whatever_ends_the_lines(line_end):
    assert label(f"#1{line_end}- | _ | small@2 |{line_end}").opinions[0].span == (34, 39)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("", "missing, repeated or unknown: [1]"),
        ("#1\n#1\n#2", "missing, repeated or unknown: [1, 2]"),
        ("Sheet one\n#1", "before the first text's number"),
        ("#1\nbad | _ | small |", "the kind is one of"),
        ("#1\n- | _ | mall |", "is not in the text"),
        ("#1\n? | _ | Add |\n- | _ | small |", "in the order of the text"),
        ("#1\n- | _ | clean. Add |", "crosses a line break"),
        ("#1\n? | kettle | Add a kettle |", "overlaps"),
        ("#1\n- | _ | small | Room Size", "in lower case"),
    ],
)
def test_a_mistake_in_the_answers_is_named(answers, message):
    with pytest.raises(InputError, match=re.escape(message)):
        label(answers)


def test_the_guides_examples_are_valid_answers():
    [block] = re.findall(r"```text\n(.*?)```", (ROOT / "docs" / "labelling.md").read_text(encoding="utf-8"), re.DOTALL)
    for example in block.split("\n\n"):
        text, *lines = example.strip().splitlines()
        assert len(label("\n".join(["#1", *lines]), text).opinions) == len(lines)


def test_labels_are_stored_without_their_text_and_refuse_another(tmp_path, monkeypatch):
    labelled = label("#1\n- | room | small | size")._replace(absent_topics=("price",))
    write_labels(tmp_path / "labels.jsonl", [labelled])
    assert "small" not in (tmp_path / "labels.jsonl").read_text()
    [stored] = read_labels(tmp_path / "labels.jsonl")
    monkeypatch.setattr(labels, "read_texts", lambda source: {"0": TEXT})
    assert attach_text(stored) == labelled
    monkeypatch.setattr(labels, "read_texts", lambda source: {"0": TEXT.lower()})
    with pytest.raises(InputError, match="Row 0 of tsa_md is not the text that was labelled"):
        attach_text(stored)


def test_agreement_counts_only_the_texts_that_both_labelled(tmp_path):
    write_labels(tmp_path / "a", [label("#1\n- | room | small | size"), label("#1\n+ | _ | Good |", "Good.")])
    write_labels(tmp_path / "b", [label("#1\n- | room | was small | size; room")])
    scores = measure_agreement(read_labels(tmp_path / "a"), read_labels(tmp_path / "b"))
    assert list(scores.values()) == [100, 0, 100]


def test_no_text_is_stored_twice_and_every_label_follows_the_guide():
    stored = read_stored_labels()
    assert len({text.hash for text in stored}) == len(stored) > 0
    assert not [text for text in stored for opinion in text.opinions if {*opinion.topics} & {*text.absent_topics}]
    opinions = [opinion for text in stored for opinion in text.opinions]
    assert {(opinion.label, opinion.request) for opinion in opinions} == set(sheets.KINDS.values())


@pytest.mark.slow
@pytest.mark.skipif("ABSC_DATA_DIR" not in os.environ, reason="needs the sources")
def test_every_stored_span_lies_on_the_words_of_its_pinned_text():
    corpus = read_corpus()
    for labelled in corpus:
        for start, end in (span for opinion in labelled.opinions for span in (opinion.span, *opinion.aspects)):
            assert len(labelled.text[start:end].strip()) == end - start > 0
    assert 0.08 < sum(labelled.split == "validation" for labelled in corpus) / len(corpus) < 0.12


def test_a_labelled_text_becomes_a_document_whose_topics_are_not_complete():
    answers = "#1\n+ | room | small | room\n- | room@1 | was@2 | room; size\n? | kettle | Add | size; amenities"
    text = "The room is small but was cold, as it was. Add a kettle!"
    document = to_document(label(answers, text)._replace(absent_topics=("price",)))
    assert [(text[slice(*aspect.spans[0])], aspect.label) for aspect in document.aspects] == [
        ("room", None),
        ("kettle", "neutral"),
    ]
    assert [(opinion.aspects, opinion.request) for opinion in document.opinions] == [
        ((0,), False),
        ((0,), False),
        ((1,), True),
    ]
    assert document.topics == (
        Topic("room", "neutral"),
        Topic("size", "negative"),
        Topic("amenities", "neutral"),
        Topic("price", mentioned=False),
    )
    assert document.complete == {"aspects", "opinions"}


def test_a_plain_mention_is_a_neutral_aspect_that_the_tagger_does_not_learn():
    text = "We left the room at noon from the station. The room smelt of the drains."
    document = to_document(label("#1\n- | room@2 | smelt of the drains |", text))
    extended = with_plain_mention(document)
    added = extended.aspects[-1]
    assert (text[slice(*added.spans[0])], added.label) == ("station", "neutral")
    assert taggable_aspects(extended) == taggable_aspects(document)
    bare = to_document(label("#1\n+ | _ | Good |", "Good."))
    assert with_plain_mention(bare) == bare


def test_the_named_sets_divide_the_corpus_by_its_terms_and_add_plain_mentions_only_for_training(monkeypatch):
    texts = [
        label("#1\n+ | _ | Good |", f"Good for the trip, {source} {number}.")._replace(source=source)
        for source in ("tsa_md", "cebab")
        for number in range(40)
    ]
    monkeypatch.setattr(documents, "read_stored_labels", lambda: texts)
    monkeypatch.setattr(documents, "attach_text", lambda text: text)
    for name, source in (("corpus_open", "tsa_md"), ("corpus_unclear", "cebab")):
        for split in ("train", "validation"):
            read = named_sets.read_split(name, split).documents
            assert [one.text for one in read] == [t.text for t in texts if (t.source, t.split) == (source, split)]
            assert {len(one.not_aspects) for one in read} == {int(split == "train")}
    with pytest.raises(InputError, match="no test split"):
        named_sets.read_split("corpus_open", "test")
