"""The classifier's loss, by `config.problem_type` as in transformers' own classifiers.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

from typing import Any

from torch import Tensor, nn

IGNORED = -100
SINGLE_LABEL = "single_label_classification"
MULTI_LABEL = "multi_label_classification"
REGRESSION = "regression"


def settle_problem_type(config: Any, labels: Tensor) -> str:
    """A config that names none gets the one that the labels show, so that its pipeline scores as it was trained.

    Rows that each sum to 1 are soft labels for a single class.
    """
    if config.problem_type is None and config.num_labels == 1:
        config.problem_type = REGRESSION
    elif config.problem_type is None and labels.dim() == 2 and ((labels.float().sum(1) - 1).abs() > 0.02).any():
        config.problem_type = MULTI_LABEL
    return config.problem_type or SINGLE_LABEL


def check_labels(logits: Tensor, labels: Tensor, problem_type: str) -> None:
    has_one_each = labels.shape == logits.shape[:1]
    if problem_type == SINGLE_LABEL:
        wanted = "a class id"
        fits = labels.shape == logits.shape or (has_one_each and not labels.is_floating_point())
    else:
        wanted = "a number" if logits.shape[1] == 1 else f"a list of {logits.shape[1]} numbers"
        fits = labels.shape == logits.shape or (has_one_each and logits.shape[1] == 1)
    if not fits:
        raise ValueError(
            f"The labels are {labels.dtype} of shape {tuple(labels.shape)}, and {problem_type} takes {wanted} for "
            f"each of the {len(logits)} aspects. Change the labels, or the config's problem_type and num_labels."
        )


def summed_loss(logits: Tensor, labels: Tensor, config: Any) -> tuple[Tensor, Tensor]:
    """The loss of (A, classes) logits as a sum, and what to divide it by: the labels' entries, as Trainer counts."""
    problem_type = settle_problem_type(config, labels)
    check_labels(logits, labels, problem_type)
    logits = logits.float()
    if problem_type == SINGLE_LABEL and labels.dim() == 1:
        return nn.functional.cross_entropy(logits, labels, reduction="sum"), (labels != IGNORED).sum()
    targets = labels.float().reshape_as(logits)
    is_known = targets != IGNORED
    if problem_type == SINGLE_LABEL:
        return nn.functional.cross_entropy(logits, targets, reduction="sum") * logits.shape[1], is_known.sum()
    function = nn.functional.mse_loss if problem_type == REGRESSION else nn.functional.binary_cross_entropy_with_logits
    return (function(logits, targets, reduction="none") * is_known).sum(), is_known.sum()


def mean_loss(logits: Tensor, labels: Tensor, config: Any) -> Tensor:
    total, count = summed_loss(logits, labels, config)
    return total / count.clamp(min=1)
