"""Two models on the same examples: each one's scores, and their paired difference."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from absc.evaluation.metrics import SCORES
from absc.evaluation.significance import Interval, bootstrap, paired_difference

Row = dict[str, float]


def describe(first: float, second: float, interval: Interval) -> Row:
    return {"first": first, "second": second, "difference": first - second, "from": interval[0], "to": interval[1]}


def compare_labels(true: Sequence[str], first: Sequence[str], second: Sequence[str]) -> dict[str, Row]:
    """Accuracy and macro-F1. The bootstrap draws examples, and so keeps the two answers to each together."""
    classes, numbers = np.unique([true, first, second], return_inverse=True)
    cells, counts = np.unique(numbers.reshape(3, -1), axis=1, return_counts=True)
    one_hot = np.eye(len(classes))
    # For each model, the confusion matrix of one example from each cell: (cells, classes, classes).
    matrices = [one_hot[cells[0]][:, :, None] * one_hot[answers][:, None] for answers in cells[1:]]

    def score_both(function: Callable[[NDArray], NDArray], drawn: NDArray) -> list[NDArray]:
        return [function(np.tensordot(drawn, matrix, 1)) for matrix in matrices]

    def difference(function: Callable[[NDArray], NDArray], drawn: NDArray) -> NDArray:
        return np.subtract(*score_both(function, drawn))

    rows = {}
    for name, function in SCORES.items():
        ours, theirs = map(float, score_both(function, counts))
        rows[name] = describe(ours, theirs, bootstrap(counts, partial(difference, function)))
    return rows


def compare_hits(first: Sequence[bool], second: Sequence[bool]) -> Row:
    return describe(fmean(first), fmean(second), paired_difference([first], [second])[1])
