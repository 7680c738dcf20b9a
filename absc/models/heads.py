"""The table of the one-pass model's optional heads. Reading it imports no torch.

A head's targets are in preprocessing/targets_absc.py, and its layers and loss in modeling_sir_absc/heads_sir_absc.py.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from absc_preprocessing.document_absc import ASPECTS, OPINIONS, TOPICS
from absc_preprocessing.features_absc import DISTANCE_INPUTS, TOPIC_INPUTS


class Stage(NamedTuple):
    """A method of the model that reads the encoded sentences, and its graph in an export."""

    method: str
    graph: str
    output: str
    inputs: tuple[str, ...] = ()  # beside the sentences


class Head(NamedTuple):
    """One optional head.

    Args:
        name: The setting that adds it, and the model's attribute that holds its weights.
        layer: The layer of a document that it learns from, and is scored on.
        stages: What runs it.
        metrics: What `absc evaluate` reports of it, each with its title in a card.
        batch_metrics: What `compute_metrics` reports during training, one for each of its outputs' logits.
    """

    name: str
    layer: str
    stages: tuple[Stage, ...]
    metrics: Mapping[str, str]
    batch_metrics: tuple[str, ...]


CLASSIFY = Stage("classify", "aspects.onnx", "logits", ("sentence_index", *DISTANCE_INPUTS))
TAG = Stage("tag", "tags.onnx", "tag_logits")
TAG_OPINIONS = Stage("tag_opinions", "opinion_tags.onnx", "tag_logits")
SCORE_PAIRS = Stage("score_pairs", "pairs.onnx", "logits", ("sentence_index", "opinion_pairs"))
ASK_TOPICS = Stage("ask_topics", "topics.onnx", "logits", ("sentence_index", *TOPIC_INPUTS))
MATCH_TOPICS = Stage("match_topics", "topics.onnx", "logits", ("sentence_index", "topic_states", "topic_passages"))

TAGGER_HEAD = Head(
    "tagger", ASPECTS, (TAG,), {"span_f1": "Span F1", "span_sentiment_f1": "Span and sentiment F1"}, ("tag_f1",)
)
OPINIONS_HEAD = Head(
    "opinions",
    OPINIONS,
    (TAG_OPINIONS, SCORE_PAIRS),
    {"triplet_f1": "Triplet F1", "complaint_recall": "Complaint recall", "complaint_precision": "Complaint precision"},
    ("opinion_tag_f1", "pair_f1"),
)
TOPICS_HEAD = Head(
    "topics",
    TOPICS,
    (MATCH_TOPICS,),
    {"topic_accuracy": "Topic accuracy", "topic_detection_f1": "Topic detection F1"},
    ("topic_f1",),
)
REQUESTS_HEAD = Head(  # its logits follow those of `SCORE_PAIRS`
    "requests",
    "requests",
    (),
    {"request_recall": "Request recall", "request_precision": "Request precision"},
    ("request_f1",),
)
HEADS = (TAGGER_HEAD, OPINIONS_HEAD, TOPICS_HEAD, REQUESTS_HEAD)


def heads_in(settings: Mapping[str, Any]) -> list[Head]:
    """Return the heads that a config's fields ask for. Requests bring the opinions, and those the tagger."""
    names = {head.name for head in HEADS if settings.get(head.name)}
    if REQUESTS_HEAD.name in names:
        names.add(OPINIONS_HEAD.name)
    if OPINIONS_HEAD.name in names:
        names.add(TAGGER_HEAD.name)
    return [head for head in HEADS if head.name in names]


def heads_of(config: Any) -> list[Head]:
    return heads_in(vars(config))


def second_stages(config: Any) -> list[Stage]:
    """Return all that a one-pass model can do with its encoded sentences."""
    stages = [CLASSIFY, *(stage for head in heads_of(config) for stage in head.stages)]
    return [
        ASK_TOPICS if stage == MATCH_TOPICS and config.topic_head == "cross_attention" else stage for stage in stages
    ]
