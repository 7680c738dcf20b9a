"""From rows of features to padded batches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from .errors_absc import InputError, OutputError, excerpt
from .layouts_absc import IGNORED, PADDING
from .spans_absc import is_whole_number
from .targets_absc import SPAN_TAGS, TARGET_PADDING

Features = Mapping[str, Any]

LABEL_KEYS = ("labels", "label")
SHARED_TARGETS = TARGET_PADDING.keys() - {SPAN_TAGS}  # a row holds these once, however many aspects it has


def plain(value: Any) -> Any:
    """Tensors and arrays as lists or numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def holds_several(row: Features, names: Sequence[str]) -> set[str]:
    """The features that hold a vector for each aspect."""
    own = [name for name in names if name in row and name not in SHARED_TARGETS]
    return {name for name in own if not (len(row[name]) and is_whole_number(plain(row[name][0])))}


def split_row(row: Features, names: Sequence[str]) -> list[Features]:
    """One row for each aspect. Where some features hold a vector for each aspect, the others are shared."""
    if missing := [name for name in names if name not in row]:
        raise InputError(f"The rows have no {missing[0]}. Make them with this processor.")
    values = {name: plain(row[name]) for name in names}
    nested = holds_several(values, names)
    if key := next((key for key in LABEL_KEYS if key in row), None):
        values["labels"] = plain(row[key])
        if nested and not isinstance(values["labels"], list | tuple):
            values["labels"] = [values["labels"]]
        if values["labels"] == [] and SPAN_TAGS in values:  # a text without aspects, which only the tagger learns from
            values["labels"] = [IGNORED]
        nested |= {"labels"} if nested else set()
    counts = {len(values[name]) for name in nested} or {1}
    if len(counts) > 1:
        raise InputError(f"A row's features and labels are for {sorted(counts)} aspects. Give each aspect one of each.")
    return [
        {name: plain(value[index]) if name in nested else value for name, value in values.items()}
        for index in range(counts.pop())
    ]


def padded_length(padding: object, max_length: int) -> int | None:
    """For a tokenizer's `padding`: None for no padding, and else the least length of a row."""
    lengths = {False: None, "do_not_pad": None, True: 1, "longest": 1, "max_length": max_length}
    padding = getattr(padding, "value", padding)
    if not isinstance(padding, bool | str) or padding not in lengths:
        raise InputError(f"padding={excerpt(padding)} is not valid. Use True, False, 'longest' or 'max_length'.")
    return lengths[padding]


def stack_labels(labels: Sequence[Any]) -> torch.Tensor:
    """Class ids or, for regression and several labels at once, numbers or lists of them."""

    def is_number(value: object) -> bool:
        return is_whole_number(value) or isinstance(value, float)

    for label in labels:
        if not all(map(is_number, label if isinstance(label, list | tuple) else [label])):
            raise InputError(f"The label {excerpt(label)} is no class id. Map it with model.config.label2id.")
    if len({len(label) if isinstance(label, list | tuple) else None for label in labels}) > 1:
        raise InputError(f"The labels {excerpt(labels)} differ in length. Give each aspect as many as the others.")
    return torch.tensor(labels)


def collate(
    rows: Sequence[Features], names: Sequence[str], pad_token_id: int, least: int = 1, multiple: int = 1
) -> dict[str, torch.Tensor]:
    """The batch has `least` columns or more, and a multiple of `multiple`."""
    names = [*names, *(name for name in TARGET_PADDING if any(name in row for row in rows))]
    rows = [single for row in rows for single in split_row(row, names)]
    if not rows:
        raise InputError("There is no aspect to put in the batch. Give at least one.")
    padding = {"input_ids": pad_token_id, **PADDING, **TARGET_PADDING}
    longest = max(least, *(len(row["input_ids"]) for row in rows))
    columns = math.ceil(longest / multiple) * multiple
    batch = {}
    for name in names:
        length = max(1, *(len(row[name]) for row in rows)) if name in SHARED_TARGETS else columns
        filler = [padding.get(name, 0)]
        batch[name] = torch.tensor([[*row[name], *filler * (length - len(row[name]))] for row in rows])
    if any("labels" in row for row in rows):
        batch["labels"] = stack_labels([row.get("labels") for row in rows])
    return batch


def check_outputs(logits: torch.Tensor) -> torch.Tensor:
    if not logits.isfinite().all():
        raise OutputError("The model's outputs are not finite. Load it in float32, or train it at a lower rate.")
    return logits


def group_by_tokens(rows: Sequence[Features]) -> list[list[int]]:
    """The numbers of the rows, with those that have the same tokens together."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault(tuple(row["input_ids"]), []).append(index)
    return list(groups.values())


def plan_batches(rows: Sequence[Features], size: int) -> Iterator[list[int]]:
    """The numbers of each batch's rows, by length. Rows with the same tokens share a batch if they fit in one, because
    the one-pass model then encodes them once."""
    batch: list[int] = []
    for group in sorted(group_by_tokens(rows), key=lambda group: len(rows[group[0]]["input_ids"])):
        for start in range(0, len(group), size):
            part = group[start : start + size]
            if len(batch) + len(part) > size:
                yield batch
                batch = []
            batch += part
    if batch:
        yield batch
