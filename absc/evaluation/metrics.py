"""Accuracy, F1 and each class's scores, from scikit-learn. The `evaluate` metric around them needs no download."""

from collections.abc import Container, Iterable, Sequence, Set
from typing import Any

import datasets
import evaluate
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, f1_score, mean_squared_error, precision_recall_fscore_support
from transformers import EvalPrediction

from absc.models.heads import heads_of
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import IGNORED
from absc_preprocessing.targets_absc import FIRST_CLASS, HEAD_COLUMNS, TARGET_COLUMNS, UNLABELLED


class SentimentScores(evaluate.Metric):
    """Accuracy and macro-F1. A class that is neither among the references nor among the predictions does not count."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, and the mean F1 of the classes that occur among the references or predictions.",
            citation="",
            features=datasets.Features({"predictions": datasets.Value("int64"), "references": datasets.Value("int64")}),
        )

    def _compute(self, predictions: Sequence[int], references: Sequence[int]) -> dict[str, float]:
        return {
            "accuracy": float(accuracy_score(references, predictions)),
            "macro_f1": float(f1_score(references, predictions, average="macro", zero_division=0)),
        }


def score(predictions: Sequence[int], references: Sequence[int]) -> dict[str, float]:
    """Return the `accuracy` and the `macro_f1` of predicted class indices, from 0 to 1."""
    return SentimentScores(keep_in_memory=True).compute(predictions=predictions, references=references)


def target_f1(logits: NDArray, targets: NDArray, is_detection: bool) -> float:
    """Return the micro-F1 of a head's targets other than 0, which is "outside a span" or "absent"."""
    logits, targets = logits[targets != IGNORED], targets[targets != IGNORED]
    guesses = logits.argmax(-1)
    if is_detection:
        guesses = np.where(targets == UNLABELLED, UNLABELLED, FIRST_CLASS + logits[:, 1:].argmax(-1)) * (
            logits[:, 0] > 0
        )
    hits = np.sum((guesses == targets) & (targets > 0))
    return float(2 * hits / max(np.count_nonzero(guesses) + np.count_nonzero(targets), 1))


def list_head_metrics(config: Any, given: Container[str]) -> list[str]:
    """Return the names of the metrics whose targets are among the given columns, in the order of the model's logits."""
    names = []
    for head in heads_of(config):
        targets = [name for name, column in HEAD_COLUMNS[head.name].columns.items() if column.filler == IGNORED]
        names += [metric for metric, name in zip(head.batch_metrics, targets, strict=True) if name in given]
    return names


def compute_metrics(
    prediction: EvalPrediction, config: Any = None, given: Container[str] = TARGET_COLUMNS
) -> dict[str, float]:
    """Score logits against labels, as Trainer's `compute_metrics`.

    With the model's `config`, each head is scored too that has targets. `given` names the columns of targets that
    Trainer passes. By default it must pass those of all heads, as it does with `label_names=model.label_names`.
    """
    logits, targets = (
        value if isinstance(value, tuple) else (value,) for value in (prediction.predictions, prediction.label_ids)
    )
    check_finite(map(torch.as_tensor, logits))
    names = [] if config is None else list_head_metrics(config, given)
    heads = [head for head in zip(names, logits[1:], targets[1:], strict=False) if (head[2] != IGNORED).any()]
    scores = {name: target_f1(own, gold, is_detection=name in ("pair_f1", "topic_f1")) for name, own, gold in heads}
    # A one-pass batch has a dimension for each window's aspects, with padding in it.
    flat_logits = logits[0].reshape(-1, logits[0].shape[-1])
    labels = targets[0].reshape(len(flat_logits), *targets[0].shape[logits[0].ndim - 1 :])
    known = (labels != IGNORED).reshape(len(labels), -1).any(1)
    return (score_classifier(flat_logits[known], labels[known], config) if known.any() else {}) | scores


def score_classifier(logits: NDArray, labels: NDArray, config: Any) -> dict[str, float]:
    """Score (aspects, classes) logits by the `problem_type` of the model's config."""
    problem_type = getattr(config, "problem_type", None)
    if problem_type == "regression":
        return {"mse": float(mean_squared_error(labels, logits))}
    if problem_type == "multi_label_classification":
        return {
            "accuracy": float(accuracy_score(labels > 0.5, logits > 0)),  # of all an aspect's labels at once
            "macro_f1": float(f1_score(labels > 0.5, logits > 0, average="macro", zero_division=0)),
        }
    return score(logits.argmax(-1).tolist(), (labels.argmax(-1) if labels.ndim > 1 else labels).tolist())


def check_finite(values: Iterable[torch.Tensor]) -> None:
    """Refuse weights or logits that hold NaN or infinity."""
    if not all(value.isfinite().all() for value in values):
        raise InputError(
            "Training diverged to numbers that are not finite. Lower the rates, or set max_grad_norm to 1."
        )


def set_f1(found: Set[object], wanted: Set[object]) -> float:
    """Return the F1 of the items that were found, such as spans, against the true ones. Two empty sets give 0."""
    return 2 * len(found & wanted) / max(len(found) + len(wanted), 1)


def confusion_matrix(predictions: Sequence[int], references: Sequence[int], classes: int) -> NDArray:
    """Count the examples, with a row for each true class and a column for each predicted one."""
    matrix = np.zeros((classes, classes), int)
    np.add.at(matrix, (references, predictions), 1)
    return matrix


def class_scores(matrix: NDArray) -> dict[str, NDArray]:
    """Return each class's `precision`, `recall`, `f1` and `support`, from one confusion matrix.

    Precision is 0 for a class that was never predicted, and recall is 0 for one that never occurs.
    """
    support = matrix.sum(1)
    precision = recall = f1 = np.zeros(len(matrix))
    if matrix.any():  # scikit-learn refuses to score no examples
        references, predictions = matrix.nonzero()
        precision, recall, f1, _ = precision_recall_fscore_support(
            references,
            predictions,
            labels=range(len(matrix)),
            sample_weight=matrix[references, predictions],
            zero_division=0,
        )
    return {"precision": precision, "recall": recall, "f1": f1, "support": support}


# The bootstrap scores 10,000 confusion matrices, for which a call of scikit-learn each would take many seconds. These
# give its values for a whole stack at once: (..., classes, classes) -> (...).


def accuracy(matrices: NDArray) -> NDArray:
    return matrices.trace(0, -2, -1) / matrices.sum((-2, -1))


def macro_f1(matrices: NDArray) -> NDArray:
    correct = matrices.diagonal(0, -2, -1)
    occurrences = matrices.sum(-2) + matrices.sum(-1)  # among the predictions and the references
    f1 = 2 * correct / occurrences.clip(1)
    return f1.sum(-1) / (occurrences > 0).sum(-1)


SCORES = {"accuracy": accuracy, "macro_f1": macro_f1}
