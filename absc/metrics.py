"""Accuracy and macro-F1 as an `evaluate` metric that needs no download."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import Any

import datasets
import evaluate
import torch

from absc_preprocessing.errors_absc import InputError


class SentimentScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, and the mean F1 of the classes that occur among the references or predictions.",
            citation="",
            features=datasets.Features({"predictions": datasets.Value("int64"), "references": datasets.Value("int64")}),
        )

    def _compute(self, predictions: Sequence[int], references: Sequence[int]) -> dict[str, float]:
        hits = Counter(guess for guess, truth in zip(predictions, references, strict=True) if guess == truth)
        uses = Counter(predictions) + Counter(references)
        return {
            "accuracy": hits.total() / len(references),
            "macro_f1": sum(2 * hits[label] / count for label, count in uses.items()) / len(uses),
        }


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
