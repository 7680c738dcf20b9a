"""Scores a model on corrections, which mark only some words of their texts."""

from collections.abc import Container, Iterator, Sequence

from absc.data.readers.examples import label_of, list_examples
from absc.evaluation.heads import predict_layers
from absc.evaluation.scoring import classify
from absc.models.heads import OPINIONS_HEAD, TAGGER_HEAD, TOPICS_HEAD, Head, heads_of
from absc_preprocessing.document_absc import Document
from absc_preprocessing.pipeline_absc import AbscPipeline


def check_heads(gold: Document, predicted: Document, heads: Container[Head]) -> Iterator[bool]:
    """Yield whether each rejected span is no longer found, and each topic and opinion with no aspect is right."""
    if TAGGER_HEAD in heads:
        aspects = {aspect.spans[0] for aspect in predicted.aspects}
        yield from (span not in aspects for span in gold.not_aspects)
    if OPINIONS_HEAD in heads:
        implicit = {opinion.span: opinion.label for opinion in predicted.opinions if not opinion.aspects}
        yield from (span not in implicit for span in gold.not_opinions)
        labelled = (opinion for opinion in gold.opinions if opinion.label and not opinion.aspects)
        yield from (implicit.get(opinion.span) == opinion.label for opinion in labelled)
    if TOPICS_HEAD in heads:
        for topic, answer in zip(gold.topics, predicted.topics, strict=True):
            yield answer.mentioned == topic.mentioned and topic.label in (None, answer.label)


def count_followed(pipe: AbscPipeline, documents: Sequence[Document]) -> tuple[int, int]:
    """Return how many of the marks the model gets right, and how many there are that it has the heads for."""
    examples = list_examples(documents)
    hits = [answer.label == label_of(e) for e, answer in zip(examples, classify(pipe, examples), strict=True)]
    if heads := heads_of(pipe.model.config):
        for gold, predicted in zip(documents, predict_layers(pipe, documents, heads), strict=True):
            hits += check_heads(gold, predicted, heads)
    return sum(hits), len(hits)
