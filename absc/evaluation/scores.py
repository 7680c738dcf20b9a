"""The types of the dicts that `absc.evaluate` returns. Every score is a share from 0 to 1."""

from typing import TypedDict


class HeadScores(TypedDict, total=False):
    """The scores of the one-pass model's heads. Each needs its head, and data that marks what the head finds."""

    span_f1: float
    span_sentiment_f1: float
    triplet_f1: float
    complaint_recall: float
    complaint_precision: float
    request_recall: float
    request_precision: float
    topic_accuracy: float
    topic_detection_f1: float


class Scores(HeadScores, total=False):
    """What `absc.evaluate` returns. Data without labelled aspects gives only the scores of the heads.

    Attributes:
        accuracy: The share of aspects whose label is right.
        macro_f1: The mean F1 of the classes.
        num_examples: The number of labelled aspects.
        ars: The aspect robustness score, on the ARTS sets.
        intervals: The 95% confidence interval of `accuracy`, `macro_f1` and `ars`.
        classes: The `precision`, `recall`, `f1` and `support` of each class.
        confusion: For each true class, how often each class was predicted.
        comparison: With `compare`, each metric's `first` and `second` score, their `difference`, and its interval
            in `from` and `to`.
    """

    accuracy: float
    macro_f1: float
    num_examples: int
    ars: float
    intervals: dict[str, tuple[float, float]]
    classes: dict[str, dict[str, float]]
    confusion: dict[str, dict[str, int]]
    comparison: dict[str, dict[str, float]]
