"""Turns the corpus into the documents of its two named sets."""

import random
import re

from absc.data.corpus.labels import LabelledText, attach_text, read_stored_labels
from absc.data.corpus.sources import SOURCES
from absc.data.readers import Reading
from absc.data.readers.examples import list_examples
from absc.data.readers.merging import agreed_label, overall_label
from absc_preprocessing.document_absc import ASPECTS, OPINIONS, Aspect, Document, Opinion, Topic

CORPUS_SETS = {"corpus_open": "yes", "corpus_unclear": "unclear"}  # by whether a source's terms allow commercial use
NOUN_BEFORE_PREPOSITION = re.compile(
    r"\b(?:the|a|an|my|our) ([a-z]{3,})(?= (?:of|in|on|at|for|to|from|with|and)\b|[.,])"
)


def list_sources(name: str) -> list[str]:
    return [source for source, facts in SOURCES.items() if facts["commercial"] == CORPUS_SETS[name]]


def to_document(labelled: LabelledText) -> Document:
    """Convert a labelled text to a document, deriving the labels of its aspects and topics from its opinions.

    An aspect gets the label of its opinions if they agree. A topic with both praise and complaints is neutral.
    """
    spans = sorted({span for opinion in labelled.opinions for span in opinion.aspects})
    aspects = (Aspect((span,), agreed_label(o.label for o in labelled.opinions if span in o.aspects)) for span in spans)
    opinions = (
        Opinion(o.span, o.label, tuple(map(spans.index, o.aspects)), o.request, o.topics) for o in labelled.opinions
    )
    names = dict.fromkeys(name for opinion in labelled.opinions for name in opinion.topics)
    labels = {name: [o.label for o in labelled.opinions if name in o.topics] for name in names}
    topics = [Topic(name, overall_label(own) or "neutral") for name, own in labels.items()]
    topics += [Topic(name, mentioned=False) for name in labelled.absent_topics]
    place = f"{labelled.source}, row {labelled.row}"
    return Document(
        labelled.text, tuple(aspects), tuple(opinions), tuple(topics), frozenset([ASPECTS, OPINIONS]), place
    )


def with_plain_mention(document: Document) -> Document:
    """Add a noun that no opinion is about, if there is one, as a neutral aspect for the classifier alone.

    The corpus marks only what is judged, and a user may name an aspect that is only mentioned.
    """
    marked = [*(opinion.span for opinion in document.opinions), *(aspect.spans[0] for aspect in document.aspects)]
    judged = {document.text[start:end].casefold() for start, end in marked}
    nouns = [noun for noun in NOUN_BEFORE_PREPOSITION.finditer(document.text) if noun[1] not in judged]
    free = [
        noun.span(1) for noun in nouns if all(noun.end(1) <= start or end <= noun.start(1) for start, end in marked)
    ]
    if not free:
        return document
    span = random.Random(document.text).choice(free)
    return document._replace(aspects=(*document.aspects, Aspect((span,), "neutral")), not_aspects=(span,))


def read_corpus_split(name: str, split: str) -> Reading:
    sources = list_sources(name)
    texts = (attach_text(labels) for labels in read_stored_labels() if labels.source in sources)
    documents = [to_document(text) for text in texts if text.split == split]
    if split == "train":
        documents = list(map(with_plain_mention, documents))
    bare = [document.without_labels() for document in documents]
    return Reading(name, list_examples(documents), texts=bare, documents=documents)
