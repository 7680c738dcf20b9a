"""Records and summarises a run's learning curve, which holds the scores of each evaluation during training."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

METRICS = ("accuracy", "macro_f1")
LAST_EPOCHS = 5


class CurveSummary(NamedTuple):
    """Summarises one metric's curve in three ways. Only `best` is selected on the examples that are scored."""

    best: float
    last_epochs: float  # the mean of the evaluations in the last `LAST_EPOCHS` epochs
    last_step: float


def record_curve(log_history: Sequence[Mapping[str, Any]], split: str) -> dict[str, Any]:
    """Return the `curve` entry of a run's record from Trainer's log, or nothing if the run never evaluated."""
    evaluations = [entry for entry in log_history if "eval_accuracy" in entry]
    if not evaluations:
        return {}
    scores = {metric: [round(entry[f"eval_{metric}"], 5) for entry in evaluations] for metric in METRICS}
    return {"curve": {"split": split, "step": [entry["step"] for entry in evaluations], **scores}}


def list_epochs(record: Mapping[str, Any]) -> list[float]:
    """Return how many epochs the run had trained at each point of its curve."""
    settings = record["hyperparameters"]
    return [step * settings["epochs"] / settings["steps"] for step in record["curve"]["step"]]


def summarise_curve(record: Mapping[str, Any], metric: str) -> CurveSummary:
    scores = record["curve"][metric]
    epochs = list_epochs(record)
    late = [score for epoch, score in zip(epochs, scores, strict=True) if epoch > epochs[-1] - LAST_EPOCHS]
    return CurveSummary(max(scores), fmean(late), scores[-1])
