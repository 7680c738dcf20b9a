"""Accuracy and macro-F1 as an `evaluate` metric that needs no download."""

from collections import Counter
from collections.abc import Sequence

import datasets
import evaluate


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
