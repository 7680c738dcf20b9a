"""The target and the answer of a pair or a topic: whether it is there and, if so, its label."""

from collections.abc import Sequence
from typing import NamedTuple

from .errors_absc import InputError, excerpt

ABSENT, UNLABELLED, FIRST_CLASS = 0, 1, 2


class Verdict(NamedTuple):
    presence: float  # the probability that it is there
    probabilities: list[float]  # of each class, if it is


def class_id(label: str, classes: Sequence[str]) -> int:
    if label not in classes:
        raise InputError(f"the label {excerpt(label)} is not one of the model's. Use one of {', '.join(classes)}.")
    return classes.index(label)


def target_of(label: str | None, classes: Sequence[str]) -> int:
    """The target of what is there."""
    return UNLABELLED if label is None else FIRST_CLASS + class_id(label, classes)
