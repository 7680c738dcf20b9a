"""Scores of a confusion matrix, and two of them as an `evaluate` metric that needs no download."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

import datasets
import evaluate
import numpy as np
import torch
from numpy.typing import NDArray

from absc_preprocessing.errors_absc import InputError


def confusion_matrix(predictions: Sequence[int], references: Sequence[int], classes: int) -> NDArray:
    """A row for each true class, and a column for each predicted one."""
    matrix = np.zeros((classes, classes), int)
    np.add.at(matrix, (references, predictions), 1)
    return matrix


def class_scores(matrix: NDArray) -> dict[str, NDArray]:
    """(..., classes, classes) -> (..., classes) each. A share of nothing is 0."""
    hits, guessed, support = matrix.diagonal(0, -2, -1), matrix.sum(-2), matrix.sum(-1)
    return {
        "precision": hits / guessed.clip(1),
        "recall": hits / support.clip(1),
        "f1": 2 * hits / (guessed + support).clip(1),
        "support": support,
    }


def accuracy(matrix: NDArray) -> NDArray:
    return matrix.trace(0, -2, -1) / matrix.sum((-2, -1))


def macro_f1(matrix: NDArray) -> NDArray:
    return class_scores(matrix)["f1"].sum(-1) / (matrix.sum(-2) + matrix.sum(-1) > 0).sum(-1)


SCORES = {"accuracy": accuracy, "macro_f1": macro_f1}


class SentimentScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, and the mean F1 of the classes that occur among the references or predictions.",
            citation="",
            features=datasets.Features({"predictions": datasets.Value("int64"), "references": datasets.Value("int64")}),
        )

    def _compute(self, predictions: Sequence[int], references: Sequence[int]) -> dict[str, float]:
        labels, ranks = np.unique([*predictions, *references], return_inverse=True)
        guesses, truths = np.split(ranks, [len(predictions)])
        matrix = confusion_matrix(guesses.tolist(), truths.tolist(), len(labels))
        return {name: float(function(matrix)) for name, function in SCORES.items()}


def score(predictions: Sequence[int], references: Sequence[int]) -> dict[str, float]:
    return SentimentScores(keep_in_memory=True).compute(predictions=predictions, references=references)


def set_f1(found: Set[object], wanted: Set[object]) -> float:
    return 2 * len(found & wanted) / max(len(found) + len(wanted), 1)


def check_finite(values: Iterable[torch.Tensor]) -> None:
    if not all(value.isfinite().all() for value in values):
        raise InputError("Training diverged to numbers that are not finite. Lower the rates, or set --max_grad_norm 1.")


def compute_metrics(prediction: Any) -> dict[str, float]:
    """For Trainer."""
    check_finite([torch.as_tensor(prediction.predictions)])
    return score(prediction.predictions.argmax(-1).tolist(), prediction.label_ids.tolist())
