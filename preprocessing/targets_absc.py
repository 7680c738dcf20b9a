"""What each optional head of the one-pass model learns from a document."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .documents_absc import ASPECTS, OPINIONS, Document
from .errors_absc import located
from .layouts_absc import DISTANCE_INPUTS, IGNORED, OUTSIDE, Arranger, Query, Tile
from .opinions_absc import list_pairs
from .tags_absc import tag_words
from .text_absc import Span
from .topics_absc import lay_out_questions
from .trees_absc import Parse
from .verdicts_absc import ABSENT, class_id, target_of

SPAN_TAGS = "span_tags"


class Lesson(NamedTuple):
    """One window of a document, with what its targets depend on."""

    document: Document
    parse: Parse
    tile: Tile
    classes: Sequence[str] = ()
    pieces: Mapping[str, list[int]] = {}  # of the words in its topics' names


def known_tags(lesson: Lesson, spans: Sequence[Span], struck: Sequence[Span], is_complete: bool) -> list[int]:
    """In a layer that is not complete, only the struck and the marked words are known, and those where a mark ends."""
    tags = tag_words(lesson.parse, spans)
    if not is_complete:
        marked = lesson.parse.covering_all(spans)
        known = {word + step for word in marked for step in (-1, 0, 1)}
        known.update(word for span in struck for word in lesson.parse.covering(span))
        tags = [tag if word in known else IGNORED for word, tag in enumerate(tags)]
    return lesson.tile.spread(tags)


def aspect_targets(lesson: Lesson) -> dict[str, list]:
    document = lesson.document
    spans = [span for aspect in document.aspects for span in aspect.spans]
    return {SPAN_TAGS: known_tags(lesson, spans, document.not_aspects, ASPECTS in document.complete)}


def opinion_targets(lesson: Lesson) -> dict[str, list]:
    document, parse, tile = lesson.document, lesson.parse, lesson.tile
    true_pairs: dict[Span, dict[Span | None, int]] = {}
    for opinion in document.opinions:
        own: list[Span | None] = [span for number in opinion.aspects for span in document.aspects[number].spans]
        target = target_of(opinion.label, lesson.classes)
        true_pairs.setdefault(opinion.span, {}).update(dict.fromkeys(own or [None], target))

    aspects = [span for aspect in document.aspects for span in aspect.spans]
    pairs: list[list[int]] = []
    targets: list[int] = []
    for span, true in true_pairs.items():
        if tile.holds(parse.covering(span)):
            candidates = list_pairs(parse, tile, span, aspects)
            if true.keys().isdisjoint(candidates):  # its aspect is out of reach, which leaves it with none
                true = {None: max(true.values())}
            pairs += candidates.values()
            targets += [true.get(aspect, ABSENT) for aspect in candidates]
    tags = known_tags(lesson, list(true_pairs), document.not_opinions, OPINIONS in document.complete)
    return {"opinion_tags": tags, "opinion_pairs": pairs, "pair_targets": targets}


def topic_targets(lesson: Lesson) -> dict[str, list]:
    """Each of the document's topics is asked of as much of its passage as the window has."""
    window = lesson.tile.window
    questions, answers = [], []
    for topic in lesson.document.topics:
        words = window if topic.passage is None else lesson.parse.covering(topic.passage)
        if words.start < window.stop and window.start < words.stop:
            questions.append((topic.name, lesson.tile.locate(words)))
            answers.append(target_of(topic.label, lesson.classes) if topic.mentioned else ABSENT)
    inputs = lay_out_questions(questions, lesson.pieces)
    index = inputs["topic_index"]
    targets = [IGNORED if place and index[place - 1] == n else answers[n] for place, n in enumerate(index)]
    return {**inputs, "topic_targets": targets}


class HeadTargets(NamedTuple):
    make: Callable[[Lesson], dict[str, list]]
    padding: Mapping[str, int | list[int]]  # of each feature that it makes. `IGNORED` marks those that the loss counts


HEAD_TARGETS = {
    "tagger": HeadTargets(aspect_targets, {SPAN_TAGS: IGNORED}),
    "opinions": HeadTargets(
        opinion_targets, {"opinion_tags": IGNORED, "opinion_pairs": [0, 0, 0, 0], "pair_targets": IGNORED}
    ),
    "topics": HeadTargets(
        topic_targets, {"topic_ids": 0, "topic_index": OUTSIDE, "topic_passages": [0, 0], "topic_targets": IGNORED}
    ),
}
TARGET_PADDING = {name: filler for head in HEAD_TARGETS.values() for name, filler in head.padding.items()}


def aspect_columns(tile: Tile, aspects: Sequence[tuple[Mapping[str, list[int]], int]]) -> dict[str, Any]:
    """A window's row, from the features and the label of each of its aspects."""
    row: dict[str, Any] = {"input_ids": tile.input_ids, "attention_mask": [1] * len(tile.input_ids)}
    row |= {name: [features[name] for features, _ in aspects] for name in DISTANCE_INPUTS}
    return row | {"label": [label for _, label in aspects]}


def document_rows(
    document: Document, parse: Parse, arrange: Arranger, heads: Sequence[str], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each window of a document: the features and `label` of each of its aspects, and the heads' targets."""
    text = Query(document.text, parse)
    with located(document.place):
        tiles = {tile.window: tile for tile in arrange.tiles(text)}
        held: dict[range, list[tuple[dict[str, list[int]], int]]] = {window: [] for window in tiles}
        for aspect in document.aspects:
            if aspect.label is not None:
                encoded = arrange(text._replace(spans=aspect.spans))
                held.setdefault(encoded.window, []).append((encoded.features, class_id(aspect.label, classes)))

        rows = []
        for window, aspects in held.items():
            tile = tiles.get(window) or arrange.tile(text, window)
            row = aspect_columns(tile, aspects or [(arrange.no_aspect(tile), IGNORED)])
            for head in heads:
                row |= HEAD_TARGETS[head].make(Lesson(document, parse, tile, classes, arrange.pieces))
            rows.append(row)
    return rows
