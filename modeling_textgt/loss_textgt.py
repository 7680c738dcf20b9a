"""The classifier's loss, by `config.problem_type` as in transformers' own classifiers.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from torch import Tensor, nn

IGNORED = -100
SINGLE_LABEL = "single_label_classification"
MULTI_LABEL = "multi_label_classification"
REGRESSION = "regression"


class LossOptions(TypedDict, total=False):
    """What a trainer may tell a model about its loss.

    Args:
        counts: What to divide each head's summed loss by, in place of the batch's own number of targets. Given the
            mean number over a step's batches and processes, the step is the same however it is split.
        smoothing: The classifier's label smoothing.
        class_weights: The weight of each of its classes.
    """

    counts: Mapping[str, float | Tensor]
    smoothing: float
    class_weights: Sequence[float]


def settle_problem_type(config: Any, labels: Tensor) -> str:
    """If the config names none, let the first labels settle it for good, so that the pipeline scores as trained."""
    if config.problem_type is None and config.num_labels == 1:
        config.problem_type = REGRESSION
    elif config.problem_type is None and labels.dim() == 2 and (known := labels[labels != IGNORED]).numel():
        config.problem_type = MULTI_LABEL if ((known == 0) | (known == 1)).all() else SINGLE_LABEL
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
    if problem_type == SINGLE_LABEL and labels.dim() == 2 and (labels.sum(1) > 1.5).any():
        raise ValueError(
            f"An aspect has several labels, and the model learns {SINGLE_LABEL}. Set the config's problem_type to "
            f"{MULTI_LABEL}, or give probabilities that sum to 1."
        )


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
    """Return the (N,) losses of (N, classes) logits, against class ids or probabilities. Ignored targets give 0.

    A row of probabilities counts once for each entry, as it does in `mean_over_targets` and in Trainer.
    """
    if targets.dim() == 1:
        return nn.functional.cross_entropy(logits.float(), targets, reduction="none", label_smoothing=smoothing)
    losses = nn.functional.cross_entropy(
        logits.float(), targets.float().clamp(min=0), reduction="none", label_smoothing=smoothing
    )
    return losses * (targets != IGNORED).sum(1)


def mean_over_targets(total: Tensor, targets: Tensor, head: str, options: LossOptions | None) -> Tensor:
    """Divide a head's summed loss by its number of targets. With none, the loss is 0."""
    counts = (options or {}).get("counts", {})
    count = counts[head] if head in counts else (targets != IGNORED).sum()
    return total / (count + (count == 0))  # a branch on a tensor would wait for the device


def classifier_loss(logits: Tensor, labels: Tensor, config: Any, options: LossOptions | None = None) -> Tensor:
    """Return the mean loss of (A, classes) logits."""
    options = options or {}
    problem_type = settle_problem_type(config, labels)
    check_labels(logits, labels, problem_type)
    if problem_type == SINGLE_LABEL:
        losses = cross_entropy(logits, labels, options.get("smoothing", 0.0))
        if weights := options.get("class_weights"):
            losses = losses * losses.new_tensor(weights)[labels.clamp(min=0)]
    elif options.get("smoothing"):
        raise ValueError(f"label_smoothing_factor does not apply to {problem_type}. Drop it.")
    else:
        targets = labels.float().reshape_as(logits)
        loss = nn.functional.mse_loss if problem_type == REGRESSION else nn.functional.binary_cross_entropy_with_logits
        losses = loss(logits.float(), targets, reduction="none") * (targets != IGNORED)
    return mean_over_targets(losses.sum(), labels, "classifier", options)
