"""Scores a model on corrections, which mark only some words of their texts."""

from collections.abc import Iterator, Sequence

from absc.evaluation.heads import answer, span_of
from absc.models.heads import OPINIONS_HEAD, TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc_preprocessing.documents_absc import Document
from absc_preprocessing.pipeline_absc import AbscPipeline, Prediction
from absc_preprocessing.topics_absc import MENTIONED


def check_labels(pipe: AbscPipeline, documents: Sequence[Document]) -> Iterator[bool]:
    """For each labelled aspect, whether the model gives it that label when asked."""
    marked = [(document, aspect) for document in documents for aspect in document.aspects if aspect.label]
    requests = [{"text": doc.text, "parse": doc.parse, "aspects": [{"spans": aspect.spans}]} for doc, aspect in marked]
    for (_, aspect), [result] in zip(marked, pipe(requests), strict=True):
        yield result["label"] == aspect.label


def check_findings(document: Document, results: Sequence[Prediction], with_opinions: bool) -> Iterator[bool]:
    """For struck words, whether they are no longer found. For an opinion with no aspect, whether it is, and right."""
    aspects = {span_of(result) for result in results if not result.get("implicit")}
    yield from (span not in aspects for span in document.not_aspects)
    if with_opinions:
        alone = {span_of(result): result["label"] for result in results if result["implicit"]}
        yield from (span not in alone for span in document.not_opinions)
        labelled = (opinion for opinion in document.opinions if opinion.label and not opinion.aspects)
        yield from (alone.get(opinion.span) == opinion.label for opinion in labelled)


def check_topics(document: Document, results: Sequence[Prediction]) -> Iterator[bool]:
    for topic, result in zip(document.topics, results, strict=True):
        yield (result["mentioned"] > MENTIONED) == topic.mentioned and topic.label in (None, result["label"])


def count_followed(pipe: AbscPipeline, documents: Sequence[Document]) -> tuple[int, int]:
    """Return how many of the marks the model gets right, and how many there are that it has the heads for."""
    heads = heads_of(pipe.model.config)
    hits = list(check_labels(pipe, documents))
    if TAGGER_HEAD in heads:
        for document, results in answer(pipe, documents):
            hits += check_findings(document, results, OPINIONS_HEAD in heads)
    if TOPICS_HEAD in heads:
        for document, results in answer(pipe, [doc for doc in documents if doc.topics], with_topics=True):
            hits += check_topics(document, results)
    return sum(hits), len(hits)
