"""The classifier's loss, by `config.problem_type` as in transformers' own classifiers.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

import warnings
from typing import Any

from torch import Tensor, nn

IGNORED = -100
SINGLE_LABEL = "single_label_classification"
MULTI_LABEL = "multi_label_classification"
REGRESSION = "regression"


def is_multi_hot(labels: Tensor) -> bool:
    """Any other matrix holds soft labels for a single class."""
    return labels.dim() == 2 and bool(((labels == 0) | (labels == 1)).all() and (labels.sum(1) != 1).any())


def settle_problem_type(config: Any, labels: Tensor) -> str:
    """A config that names none gets the one that the labels show, so that its pipeline scores as it was trained."""
    if config.problem_type is None and config.num_labels == 1:
        config.problem_type = REGRESSION
    elif config.problem_type is None and is_multi_hot(labels):
        config.problem_type = MULTI_LABEL
        warnings.warn(
            f"An aspect has no label or several, so problem_type is {MULTI_LABEL} from this batch on. Set it in the "
            "config, so that every batch gets the same loss.",
            stacklevel=1,
        )
    return check_problem_type(config.problem_type or SINGLE_LABEL)


def check_problem_type(name: str) -> str:
    if name not in (SINGLE_LABEL, MULTI_LABEL, REGRESSION):
        raise ValueError(f"problem_type={name!r} is not valid. Use {SINGLE_LABEL}, {MULTI_LABEL} or {REGRESSION}.")
    return name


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
