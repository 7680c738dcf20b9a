"""Reads the splits of a run, and holds training texts out for validation."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from absc.data import named_sets
from absc.data.readers import Reading, ReadOptions, arrow, read_file
from absc.data.readers.examples import to_example
from absc.data.readers.frames import find_table
from absc.data.readers.labels import Labeller
from absc_preprocessing.document_absc import Aspect, Document
from absc_preprocessing.errors_absc import InputError

Splits = dict[str, list[Document]]

BRACKETS = re.compile("-[LR][RSC]B-", re.IGNORECASE)  # as the Penn Treebank spells them
VALIDATION_SHARE = 0.1
CORRECTIONS_SHARE = 0.2  # a tenth of so few texts would show nothing
SPLIT_SEED = 0  # apart from --seed, so that runs with different seeds are judged on the same texts


@dataclass(kw_only=True)
class DataOptions:
    """Describes a run's data. Each field is the `absc train` flag of that name, and `reading` has the file flags."""

    dataset: str | None = None
    train_file: str | None = None
    validation_file: str | None = None
    test_file: str | None = None
    extra_data: list[str] | None = None
    mix: dict[str, float] | None = None
    mix_heads: dict[str, str] | None = None
    negate: float | None = None
    select_on: str = "validation"
    skip_test: bool = False
    hold_out: bool = False
    corrections: bool | None = None
    other_texts: str | None = None
    labels: list[str] | None = None
    label_map: dict[str, str] = field(default_factory=dict)
    keep_conflict: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)


def dataset_name(text: str) -> str:
    """Return the checked value of `--dataset`."""
    if not (text in named_sets.NAMES or find_table(text) is not None or Path(text).is_file() or arrow.is_dataset(text)):
        raise InputError(
            f"{text!r} is no file or folder, no Hub name of the form OWNER/NAME, and none of "
            f"{', '.join(named_sets.NAMES)}"
        )
    return text


def text_key(text: str) -> str:
    return "".join(text.casefold().split())


def loose_key(text: str) -> str:
    """Return a key that matches a text across sources whose tokenizers rewrite quotes, dashes and brackets."""
    return "".join(filter(str.isalnum, BRACKETS.sub("", text).casefold())) or text_key(text)


def hold_out(
    examples: Sequence[Document], seed: int = SPLIT_SEED, share: float = VALIDATION_SHARE
) -> tuple[list[Document], list[Document]]:
    """Set a share of the texts aside. All examples of a text stay together, whitespace and case aside."""
    keys = sorted({text_key(example.text) for example in examples})
    if len(keys) < 2:
        raise InputError("The training data has one text, so none can be held out. Add more, or use --select_on last.")
    return divide(examples, set(random.Random(seed).sample(keys, max(1, round(len(keys) * share)))))


def divide(
    examples: Sequence[Document], held: set[str], key: Callable[[str], str] = text_key
) -> tuple[list[Document], list[Document]]:
    return (
        [example for example in examples if key(example.text) not in held],
        [example for example in examples if key(example.text) in held],
    )


def list_splits(dataset: str) -> list[str] | None:
    """Return the names of a data set's splits, or None for one file or one table."""
    if dataset in named_sets.NAMES:
        return list(named_sets.splits_of(dataset))
    if (table := find_table(dataset)) is not None:
        return list(table) if isinstance(table, Mapping) else None
    return None if Path(dataset).is_file() else list(arrow.splits_of(dataset))


def has_split(dataset: str, split: str) -> bool:
    """Return whether the data set has this split. A single file or table counts as a training split."""
    return arrow.find_split(list_splits(dataset) or ["train"], split) is not None


def read_source(options: DataOptions, source: str, split: str) -> Reading:
    """Read a split of `--dataset`, or a file in that role."""
    if options.dataset in named_sets.NAMES:
        return named_sets.read_split(source, options.reading.split or split)
    if options.dataset and not options.reading.split and list_splits(source) and not has_split(source, split):
        raise InputError(f"The {source} set has no {split} split. Choose another with --split.")
    return read_file(source, options.reading, split)


def read_labelled(reading: Reading, labeller: Labeller) -> list[Document]:
    examples = labeller.examples(reading, required=True)
    if not examples:
        fix = "Add others, or pass --keep_conflict." if labeller.classes is None else "Add others."
        raise InputError(f"{reading.name}: every example was left out. {fix}")
    return examples


def unlabelled(reading: Reading, labelled: Sequence[Document]) -> list[Document]:
    """Return the rest of a file: the aspects that were left out for their label, and the texts with no aspect."""
    kept, marked = {(e.text, e.aspects[0].spans) for e in labelled}, {example.text for example in reading.examples}
    lost = (example for example in reading.examples if (example.text, example.aspects[0].spans) not in kept)
    left_out = [to_example(example, Aspect(example.aspects[0].spans)) for example in lost]
    return left_out + list({blank.text: blank for blank in reading.texts if blank.text not in marked}.values())


def follow_split(
    examples: Sequence[Document], splits: Splits, share: float = VALIDATION_SHARE
) -> tuple[list[Document], list[Document]]:
    """Divide unlabelled examples as `hold_out` did the labelled ones of the same texts, and the others by the share."""
    trained, held = ({text_key(example.text) for example in splits[name]} for name in ("train", "validation"))
    others = sorted({text_key(example.text) for example in examples} - trained - held)
    held.update(random.Random(SPLIT_SEED).sample(others, round(len(others) * share)))
    return divide(examples, held)
