"""What the recipes need beyond Trainer's own optimizer and loss."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Trainer

from absc_preprocessing.errors_absc import InputError


def configure_optimizer(
    trainer: Trainer,
    is_new: Callable[[str], bool],
    new_learning_rate: float | None,
    new_weight_decay: float | None,
    coupled: bool,
) -> None:
    """Give the layers that the backbone did not bring their own rate and decay, and optionally use Adam with L2."""
    if new_learning_rate is None and new_weight_decay is None and not coupled:
        return
    arguments, model = trainer.args, trainer.model
    optimizer, options = trainer.get_optimizer_cls_and_kwargs(arguments, model)
    if coupled:
        if optimizer is not torch.optim.AdamW:
            raise InputError(f"--coupled_weight_decay means Adam, not --optim {arguments.optim.value}. Drop one.")
        optimizer = torch.optim.Adam

    decayed = set(trainer.get_decay_parameter_names(model))
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        rate, decay = arguments.learning_rate, arguments.weight_decay
        if is_new(name):
            rate = rate if new_learning_rate is None else new_learning_rate
            decay = decay if new_weight_decay is None else new_weight_decay
        groups.setdefault((rate, decay if name in decayed else 0.0), []).append(parameter)
    params = [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()]
    trainer.optimizer_cls_and_kwargs = (optimizer, {**options, "params": params})


def balanced_loss(labels: Sequence[int], classes: int, smoothing: float = 0.0) -> Callable[..., Tensor]:
    """Cross-entropy in which every class of `labels` weighs the same in all.

    The weights average 1 over the training set, and the sum is divided by the number of examples and not by the
    batch's weights. So the loss is the same however a batch is split over steps or processes.
    """
    counts = Counter(labels)
    weights = torch.tensor([len(labels) / len(counts) / counts[c] if c in counts else 1.0 for c in range(classes)])

    def loss(outputs: Any, targets: Tensor, num_items_in_batch: Tensor | int | None = None) -> Tensor:
        each = torch.nn.functional.cross_entropy(
            outputs.logits.float(), targets, reduction="none", label_smoothing=smoothing
        )
        total = (each * weights.to(targets.device)[targets]).sum()
        return total / (len(targets) if num_items_in_batch is None else num_items_in_batch)

    return loss
