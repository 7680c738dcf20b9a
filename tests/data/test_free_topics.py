"""The questions about topics that are drawn for texts with free topic names."""

import random

import pytest

from absc.data import free_topics
from absc.data.epochs import draw_epoch
from absc.data.features import with_parses
from absc.data.free_topics import FreeTopicSampler
from absc.data.mixing import Source
from absc_preprocessing.document_absc import read_document

WAIT, SOUP, LEFT = "We waited an hour.", "The soup was tasty but cold.", "Then we left."


def labelled(text, *opinions, absent=()):
    entries = [{"text": words, "label": label, "topics": names} for words, label, names in opinions]
    topics = [{"topic": name, "mentioned": False} for name in absent]
    return read_document({"text": text, "opinions": entries, "topics": topics, "complete": ["opinions"]})


DOCUMENTS = [
    labelled(
        f"{WAIT} {SOUP} {LEFT}",
        ("waited an hour", "negative", ["waiting time"]),
        ("tasty", "positive", ["taste", "food"]),
        ("cold", "negative", ["food"]),
        absent=["food safety"],
    ),
    labelled("Slow staff.", ("Slow", "negative", ["waiting time", "service"])),
    labelled("Rude and slow.", ("Rude", "negative", ["service"]), ("slow", "negative", ["service"])),
    labelled("Tiny portions.", ("Tiny", "negative", ["food portions"])),
    labelled("Too dear.", ("Too dear", "negative", ["price"])),
]


@pytest.fixture
def questions(parser):
    """All that many draws ask about the first document."""
    [document] = with_parses(DOCUMENTS[:1], parser)
    sampler = FreeTopicSampler(DOCUMENTS, random.Random(0))
    return {
        (topic.name, document.text[slice(*topic.passage)], topic.mentioned, topic.label)
        for _ in range(50)
        for topic in sampler(document)
    }


def test_a_name_is_mentioned_in_the_sentence_of_its_opinions_and_has_their_label_if_they_agree(questions):
    assert {(name, sentence, label) for name, sentence, mentioned, label in questions if mentioned} == {
        ("waiting time", WAIT, "negative"),
        ("taste", SOUP, "positive"),
        ("food", SOUP, None),
    }


def test_a_name_is_absent_only_if_it_was_judged_so_or_is_unrelated(questions):
    def absent_from(sentence):
        return {name for name, passage, mentioned, _ in questions if passage == sentence and not mentioned}

    # `service` shares an opinion with `waiting time`, and `food portions` a word with `food`.
    assert absent_from(WAIT) == {"food safety", "price", "taste", "food"}
    assert absent_from(SOUP) == {"food safety", "price", "waiting time"}
    assert absent_from(LEFT) == {"food safety", "price", "waiting time", "taste", "food"}


def test_judged_absent_names_come_before_drawn_ones(parser):
    judged = {"noise", "parking", "decor", "music", "seating", "drinks"}
    [document] = with_parses([labelled(WAIT, ("waited an hour", "negative", ["waiting time"]), absent=judged)], parser)
    sampler = FreeTopicSampler(DOCUMENTS, random.Random(0))
    absent = {topic.name for topic in sampler(document) if not topic.mentioned}
    assert (len(absent & judged), len(absent - judged)) == (4, 1)


def test_a_description_lists_narrower_names(monkeypatch):
    monkeypatch.setattr(free_topics, "DESCRIBED_SHARE", 1)
    sampler = FreeTopicSampler(DOCUMENTS, random.Random(0))
    assert [sampler.describe(name) for name in ("service", "waiting time")] == ["waiting time", ""]


def test_an_epoch_asks_a_set_with_free_names_about_each_sentence(parser):
    epoch = draw_epoch([Source(DOCUMENTS)], parser, with_topics=True)
    [document] = [document for document in epoch if document.text == DOCUMENTS[0].text]
    assert {document.text[slice(*topic.passage)] for topic in document.topics} == {WAIT, SOUP, LEFT}
