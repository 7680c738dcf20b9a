"""Builds training rows whose targets are a teacher's probabilities."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import torch

from absc.distillation.teacher import SoftAnswer
from absc_preprocessing.features_absc import IGNORED, FeatureBuilder, Window
from absc_preprocessing.targets_absc import NO_ASPECT, at_first_subwords, window_row
from absc_preprocessing.text_absc import Span
from absc_preprocessing.trees_absc import Parse
from modeling_sir_absc.heads_sir_absc import TAGS

TAG_COLUMNS = {"tagger": "span_tags", "opinions": "opinion_tags"}
NO_TAG = [IGNORED] * TAGS


def soften(row: Mapping[str, Any], classes: int) -> dict[str, Any]:
    """Turn a labelled row's targets into probabilities, so that it can share a batch with the teacher's rows."""
    one_hot, nothing = torch.eye(classes).tolist(), [0.0] * classes
    detections = [[0.0, *nothing], [1.0, *nothing], *([1.0, *vector] for vector in one_hot)]  # by their target ids
    tables = {"label": one_hot, "pair_targets": detections, "topic_targets": detections}
    tables["request_targets"] = torch.eye(2).tolist()
    tables |= dict.fromkeys(TAG_COLUMNS.values(), torch.eye(TAGS).tolist())
    return {
        name: [[IGNORED] * len(table[0]) if target == IGNORED else table[target] for target in row[name]]
        for name, table in tables.items()
        if name in row
    }


def detection_target(probabilities: Sequence[float]) -> list[float]:
    """Return the soft target of a pair or a topic: its probability, then each class's, weighted by the first."""
    presence, *classes = probabilities
    return [presence, *(presence * probability for probability in classes)]


def tag_targets(words: Sequence[tuple[Span, list[float]]], parse: Parse) -> list[Sequence[float]]:
    tags: list[Sequence[float]] = [NO_TAG] * len(parse.words)
    # The words that spell an emoji share its span. Of several spans in one of the student's words, the first counts.
    spans = [(span, [scores for _, scores in own]) for span, own in groupby(words, key=lambda word: word[0])]
    for span, probabilities in reversed(spans):
        for word, scores in zip(parse.covering(span), probabilities, strict=False):
            tags[word] = scores
    return tags


def pair_targets(answer: SoftAnswer, parse: Parse, window: Window, with_requests: bool) -> dict[str, list[Any]]:
    """Return the window's opinion-aspect pairs with their targets. A request is weighted by its pair's probability."""
    pairs, targets, requests = [], [], []
    for number, (opinion, aspect, probabilities) in enumerate(answer["pairs"]):
        places = [parse.covering(span) for span in (opinion, aspect) if span is not None]
        if all(map(window.holds, places)):
            pairs.append([*window.locate(places[0]), *(NO_ASPECT if aspect is None else window.locate(places[1]))])
            targets.append(detection_target(probabilities))
            if with_requests:
                presence, request = probabilities[0], answer["requests"][number]
                requests.append([presence * (1 - request), presence * request])
    columns: dict[str, list[Any]] = {"opinion_pairs": pairs, "pair_targets": targets}
    return columns | ({"request_targets": requests} if with_requests else {})


def topic_targets(answer: SoftAnswer, builder: FeatureBuilder, window: Window) -> dict[str, list[Any]]:
    held = [topic for topic in answer["topics"] if window.holds(builder.parse.covering(topic[1]))]
    inputs = builder.topic_inputs((name, window.locate(builder.parse.covering(span))) for name, span, _ in held)
    targets = [detection_target(probabilities) for _, _, probabilities in held]
    ignored = [IGNORED] * len(targets[0]) if targets else []
    return {**inputs, "topic_targets": at_first_subwords(inputs["topic_index"], targets, ignored)}


def soft_rows(builder: FeatureBuilder, answer: SoftAnswer, heads: Sequence[str]) -> list[dict[str, Any]]:
    """Return a row for each window of the text, with the columns of `document_rows`."""
    parse = builder.parse
    aspects = [(builder.words_around([span]), [span], scores) for span, scores in answer["aspects"]]
    tags = {TAG_COLUMNS[head]: tag_targets(answer["tags"][head], parse) for head in heads if head in TAG_COLUMNS}
    rows = []
    for window in builder.windows():
        row = window_row(
            builder, window, [(spans, scores) for words, spans, scores in aspects if words == window.words]
        )
        row |= {name: window.align(targets, NO_TAG) for name, targets in tags.items()}
        if "opinions" in heads:
            row |= pair_targets(answer, parse, window, "requests" in heads)
        if "topics" in heads:
            row |= topic_targets(answer, builder, window)
        rows.append(row)
    return rows
