"""From labelled documents to training rows with each head's targets, and from rows to padded batches.

The papers' models have a row for each aspect. The one-pass model has one for each window of a text, in which a feature
of the aspects, such as `distances`, is a list with a vector for each aspect.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .document_absc import (
    ASPECTS,
    CLASSIFIER,
    NAMING_KEYS,
    OPINIONS,
    Document,
    Opinion,
    is_whole_number,
    taggable_aspects,
)
from .errors_absc import InputError, excerpt
from .features_absc import DISTANCE_INPUTS, IGNORED, OUTSIDE, PADDING, FeatureBuilder, Layout, Window
from .text_absc import Span
from .trees_absc import Parse, tag_words

Row = Mapping[str, Any]

LABEL_KEYS = ("labels", "label")
SOURCE_KEYS = ("text", "parse", "aspects", *NAMING_KEYS)  # what the features were made from, which no batch needs
# The target of an opinion-aspect pair or a topic: absent, present with no known label, or FIRST_CLASS plus a class id.
ABSENT, UNLABELLED, FIRST_CLASS = 0, 1, 2
MAX_GAP = 40  # the most words between an opinion and its aspect, which keeps the cost linear
NO_ASPECT = (0, 0)  # its columns in a pair


class LabelledWindow(NamedTuple):
    """One window of a document, with what its targets depend on."""

    document: Document
    builder: FeatureBuilder
    window: Window
    classes: Sequence[str] = ()


def class_id(label: str, classes: Sequence[str]) -> int:
    if label not in classes:
        raise InputError(f"the label {excerpt(label)} is not one of the model's. Use one of {', '.join(classes)}.")
    return classes.index(label)


def target_id(label: str | None, classes: Sequence[str]) -> int:
    """Return the target of a gold pair or topic."""
    return UNLABELLED if label is None else FIRST_CLASS + class_id(label, classes)


def supervised_tags(parse: Parse, spans: Sequence[Span], rejected: Sequence[Span], is_complete: bool) -> list[int]:
    """Return a BIO tag for each word.

    With partial annotation, supervise the annotated spans, one word on each side, and rejected spans. Ignore the rest.
    """
    tags = tag_words(parse, spans)
    if is_complete:
        return tags
    known = {word + step for word in parse.covering_all(spans) for step in (-1, 0, 1)}
    known.update(parse.covering_all(rejected))
    return [tag if word in known else IGNORED for word, tag in enumerate(tags)]


def list_pairs(parse: Parse, window: Window, opinion: Span, aspects: Iterable[Span]) -> dict[Span | None, list[int]]:
    """Return the four columns of an opinion with no aspect, and with each of the window's aspects that is near it."""
    words = parse.covering(opinion)
    columns = window.locate(words)
    pairs: dict[Span | None, list[int]] = {None: [*columns, *NO_ASPECT]}
    for aspect in aspects:
        other = parse.covering(aspect)
        if window.holds(other) and max(other.start - words.stop, words.start - other.stop) <= MAX_GAP:
            pairs[aspect] = [*columns, *window.locate(other)]
    return pairs


def aspect_targets(labelled: LabelledWindow) -> dict[str, list]:
    document = labelled.document
    tags = supervised_tags(
        document.parse, taggable_aspects(document), document.not_aspects, ASPECTS in document.complete
    )
    return {"span_tags": labelled.window.align(tags)}


def list_gold_pairs(labelled: LabelledWindow) -> Iterator[tuple[list[int], Opinion | None]]:
    """Yield the columns of each candidate pair in the window, with the gold opinion if it is a true one."""
    document, parse, window = labelled.document, labelled.document.parse, labelled.window
    gold_pairs: dict[Span, dict[Span | None, Opinion]] = {}
    for opinion in document.opinions:
        own: list[Span | None] = [span for number in opinion.aspects for span in document.aspects[number].spans]
        gold_pairs.setdefault(opinion.span, {}).update(dict.fromkeys(own or [None], opinion))
    aspects = taggable_aspects(document)
    for span, gold in gold_pairs.items():
        if window.holds(parse.covering(span)):
            candidates = list_pairs(parse, window, span, aspects)
            if gold.keys().isdisjoint(candidates):  # its aspect is out of reach, which leaves it with none
                gold = {None: max(gold.values(), key=lambda opinion: target_id(opinion.label, labelled.classes))}
            yield from ((columns, gold.get(aspect)) for aspect, columns in candidates.items())


def opinion_targets(labelled: LabelledWindow) -> dict[str, list]:
    document, pairs = labelled.document, list(list_gold_pairs(labelled))
    spans = [opinion.span for opinion in document.opinions]
    tags = supervised_tags(document.parse, spans, document.not_opinions, OPINIONS in document.complete)
    return {
        "opinion_tags": labelled.window.align(tags),
        "opinion_pairs": [columns for columns, _ in pairs],
        "pair_targets": [ABSENT if gold is None else target_id(gold.label, labelled.classes) for _, gold in pairs],
    }


def request_targets(labelled: LabelledWindow) -> dict[str, list]:
    """Return a target for each of the opinion pairs. It counts for a true pair that is known to be a request or not."""
    requests = (None if gold is None else gold.request for _, gold in list_gold_pairs(labelled))
    return {"request_targets": [IGNORED if request is None else int(request) for request in requests]}


def at_first_subwords(topic_index: Sequence[int], targets: Sequence[Any], ignored: Any = IGNORED) -> list[Any]:
    """Put each question's target at the first subword of its name."""
    return [ignored if place and topic_index[place - 1] == n else targets[n] for place, n in enumerate(topic_index)]


def topic_targets(labelled: LabelledWindow) -> dict[str, list]:
    """Ask each of the document's topics of as much of its passage as the window has."""
    document, window = labelled.document, labelled.window
    questions, targets = [], []
    for topic in document.topics:
        words = window.words if topic.passage is None else document.parse.covering(topic.passage)
        if words.start < window.words.stop and window.words.start < words.stop:
            questions.append((topic.query, window.locate(words)))
            targets.append(target_id(topic.label, labelled.classes) if topic.mentioned else ABSENT)
    inputs = labelled.builder.topic_inputs(questions)
    return {**inputs, "topic_targets": at_first_subwords(inputs["topic_index"], targets)}


class Column(NamedTuple):
    """How a column of the rows is padded. The loss counts those whose filler is `IGNORED`."""

    filler: int = 0
    per_token: bool = False
    width: int | None = None  # of an entry that is a list


class HeadColumns(NamedTuple):
    """An optional head of the one-pass model, under the name of the config's field that adds it."""

    make: Callable[[LabelledWindow], dict[str, list]]
    columns: Mapping[str, Column]


TAGS = Column(IGNORED, per_token=True)
HEAD_COLUMNS = {
    "tagger": HeadColumns(aspect_targets, {"span_tags": TAGS}),
    "opinions": HeadColumns(
        opinion_targets, {"opinion_tags": TAGS, "opinion_pairs": Column(width=4), "pair_targets": Column(IGNORED)}
    ),
    "topics": HeadColumns(
        topic_targets,
        {
            "topic_ids": Column(),
            "topic_index": Column(OUTSIDE),
            "topic_passages": Column(width=2),
            "topic_targets": Column(IGNORED),
        },
    ),
    "requests": HeadColumns(request_targets, {"request_targets": Column(IGNORED)}),
}
TARGET_COLUMNS = {name: column for head in HEAD_COLUMNS.values() for name, column in head.columns.items()}


def list_heads(config: Any) -> list[str]:
    """Return the names of a model's optional heads. Only the one-pass model's config has their fields."""
    return [name for name in HEAD_COLUMNS if vars(config).get(name)]


def window_row(builder: FeatureBuilder, window: Window, aspects: Sequence[tuple[Sequence[Span], Any]]) -> dict:
    """Return a window's row without the heads' targets, from the spans and the label of each of its aspects."""
    features = [builder.syntax_features(spans, window.words) for spans, _ in aspects]
    row: dict[str, Any] = {"input_ids": window.input_ids, "attention_mask": [1] * len(window.input_ids)}
    row |= {name: [aspect[name] for aspect in features] for name in DISTANCE_INPUTS}
    return row | {"label": [label for _, label in aspects]}


def document_rows(
    document: Document, builder: FeatureBuilder, heads: Sequence[str], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """Return the training rows of a parsed document, for a model with these heads."""

    def taught_by(head: str) -> Document:
        if head == "requests":  # whose targets go with those of the opinion pairs
            own = taught_by("opinions")
            unknown = tuple(opinion._replace(request=None) for opinion in own.opinions)
            return own if document.can_teach(head) else own._replace(opinions=unknown)
        return document if document.can_teach(head) else document.without_labels()

    aspects = taught_by(CLASSIFIER).aspects
    labelled = [(aspect.spans, class_id(aspect.label, classes)) for aspect in aspects if aspect.label is not None]
    if not builder.layout.is_staged:
        return [{**builder.aspect_row(spans).features, "label": label} for spans, label in labelled]

    held: dict[range, list] = {window.words: [] for window in builder.windows()} if heads else {}
    for spans, label in labelled:
        held.setdefault(builder.words_around(spans), []).append((spans, label))
    rows = []
    for words, own in held.items():
        window = builder.window(words)
        rows.append(window_row(builder, window, own))
        for head in heads:
            rows[-1] |= HEAD_COLUMNS[head].make(LabelledWindow(taught_by(head), builder, window, classes))
    return rows


def with_typed_blanks(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Put empty integer arrays in a column that has only empty lists.

    `Dataset.map` takes the columns' types from its first batch, and an empty list would show none.
    """
    typed = dict(columns)
    for name, values in columns.items():
        if values and all(value == [] for value in values):
            has_vectors = name in DISTANCE_INPUTS or TARGET_COLUMNS.get(name, Column()).width
            typed[name] = [torch.zeros((0, 1) if has_vectors else 0, dtype=torch.long).numpy()] * len(values)
    return typed


def plain(value: Any) -> Any:
    """Return tensors and arrays as lists or numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_nested(vectors: Any) -> bool:
    """Return whether a feature is a list with a vector for each aspect, and not one vector."""
    return not (len(vectors) and is_whole_number(plain(vectors[0])))


def read_row(row: Row, inputs: Sequence[str]) -> dict[str, Any]:
    """Return a row's columns as plain lists, with its label under `labels`."""
    if missing := [name for name in inputs if name not in row]:
        raise InputError(f"The rows have no {missing[0]}. Make them with this processor.")
    return {"labels" if name in LABEL_KEYS else name: plain(row[name]) for name in row if name not in SOURCE_KEYS}


def check_aspect_counts(counts: set[int]) -> None:
    if len(counts) > 1:
        raise InputError(f"A row's features and labels are for {sorted(counts)} aspects. Give each aspect one of each.")


def split_aspects(row: Row, inputs: Sequence[str]) -> list[Row]:
    """Return a row for each aspect, of a row in which the processor has put several."""
    nested = [name for name in (*inputs, "span_tags") if name in row and is_nested(row[name])]
    if not nested:
        return [row]
    if "labels" in row:
        labels = row["labels"] if isinstance(row["labels"], list | tuple) else [row["labels"]]
        # The one row that `span_tags` gives for a text without aspects needs no label.
        row = {**row, "labels": labels or [IGNORED] * ("span_tags" in row)}
        nested.append("labels")
    counts = {len(row[name]) for name in nested}
    check_aspect_counts(counts)
    return [{**row, **{name: plain(row[name][index]) for name in nested}} for index in range(counts.pop())]


def group_windows(row: Row, inputs: Sequence[str]) -> list[Row]:
    """Return the one-pass rows of any row: one for each distinct window that its aspects are in."""
    # A window's own row goes as it is. Its tags are nested too, if they are soft.
    if is_nested(row["distances"]) and not (is_nested(row["input_ids"]) or is_nested(row["attention_mask"])):
        if "labels" not in row:
            return [row]
        labels = row["labels"] if isinstance(row["labels"], list | tuple) else [row["labels"]]
        check_aspect_counts({len(labels), len(row["distances"])})
        return [{**row, "labels": labels}]
    windows: dict[tuple[int, ...], list[Row]] = {}
    for aspect in split_aspects(row, inputs):
        windows.setdefault(tuple(aspect["input_ids"]), []).append(aspect)
    names = [name for name in (*DISTANCE_INPUTS, "labels") if name in row]
    return [{**same[0], **{name: [aspect[name] for aspect in same] for name in names}} for same in windows.values()]


def check_labels(labels: Sequence[Any]) -> None:
    """Accept class ids or, for regression and several labels at once, numbers or lists of them."""

    def is_number(value: object) -> bool:
        return is_whole_number(value) or isinstance(value, float)

    for label in labels:
        if not all(map(is_number, label if isinstance(label, list | tuple) else [label])):
            raise InputError(f"The label {excerpt(label)} is no class id. Map it with model.config.label2id.")
    if len({len(label) if isinstance(label, list | tuple) else None for label in labels}) > 1:
        raise InputError(f"The labels {excerpt(labels)} differ in length. Give each aspect as many as the others.")


def stack(values: Sequence[Any], filler: int, least: Sequence[int] = ()) -> Tensor:
    """Pad numbers, or nested lists of them, into one tensor. Its sizes after the first are at least those given."""
    tensors = {index: torch.tensor(value) for index, value in enumerate(values) if value != []}
    shapes = [tensor.shape for tensor in tensors.values()]
    if len(set(map(len, shapes))) > 1:
        raise ValueError("they differ in their number of dimensions")
    shape = [max(sizes) for sizes in zip(*shapes, strict=True)] if shapes else [0] * max(len(least), 1)
    shape[: len(least)] = map(max, shape, least)
    is_float = any(tensor.is_floating_point() for tensor in tensors.values())
    stacked = torch.full((len(values), *shape), filler, dtype=torch.float32 if is_float else torch.long)
    for index, tensor in tensors.items():
        stacked[index][tuple(slice(size) for size in tensor.shape)] = tensor
    return stacked


def collate(
    given: Sequence[Row], layout: Layout, pad_token_id: int, least: int = 1, multiple: int = 1
) -> dict[str, Tensor]:
    """Pad rows into a batch that has `least` columns or more, and a multiple of `multiple`.

    Trainer and Accelerate drop what a last batch has beyond its number of rows, so a row with labels stays one row.
    """
    rows: Sequence[Row] = [read_row(row, layout.inputs) for row in given]
    by_window = layout.is_staged and any(is_nested(row["distances"]) for row in rows)
    rows = [part for row in rows for part in (group_windows if by_window else split_aspects)(row, layout.inputs)]
    if not rows:
        raise InputError("There is no aspect to put in the batch. Give at least one.")
    names = list(dict.fromkeys([*layout.inputs, *(name for row in rows for name in row)]))
    if "labels" in names:
        if len(rows) > len(given) and not by_window:
            raise InputError("This model takes one labelled aspect in a row. Make the rows with encode_documents.")
        check_labels(
            [label for row in rows for label in (row.get("labels", [None]) if by_window else [row.get("labels")])]
        )
    length = math.ceil(max(least, *(len(row["input_ids"]) for row in rows)) / multiple) * multiple
    aspects = [max(1, *(len(row["distances"]) for row in rows))] if by_window else []

    batch = {}
    for name in names:
        if missing := [row for row in rows if name not in row]:
            raise InputError(
                f"{len(missing)} of the rows have no {name}, and the others do. Give it to all or to none."
            )
        values = [row[name] for row in rows]
        if name == "labels":
            batch[name] = stack(values, IGNORED, aspects)
        elif name in layout.inputs:
            filler = pad_token_id if name == "input_ids" else PADDING.get(name, 0)
            batch[name] = stack(values, filler, [*aspects, length] if name in DISTANCE_INPUTS else [length])
        elif name == "g_mask":  # a user's own, with a vector for each layer
            batch[name] = stack(values, 0, [1, length])
        elif column := TARGET_COLUMNS.get(name):
            sizes = [length if column.per_token else 1, *([column.width] if column.width else [])]
            batch[name] = stack(values, column.filler, sizes)
        else:
            batch[name] = stack_unknown(name, rows, length)
    return batch


def stack_unknown(name: str, rows: Sequence[Row], length: int) -> Tensor:
    """Pad a column of the user's own with zeros. One with an entry for each token gets the batch's length."""
    per_token = all(isinstance(row[name], list) and len(row[name]) == len(row["input_ids"]) for row in rows)
    try:
        return stack([row[name] for row in rows], 0, [length] * per_token)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"The column {excerpt(name)} holds {excerpt(rows[0][name])}, which makes no tensor. Give it as numbers, or "
            "drop it, as with remove_columns."
        ) from None
