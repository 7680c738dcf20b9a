"""Adds layer-wise learning rates, separate rates for new layers, and class weights to Trainer's own options."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from absc.models.families import backbone_pattern
from absc.utils import values
from absc_preprocessing.errors_absc import InputError, located

LAYER = re.compile(r"\.layers?\.(\d+)\.")


def depths_below_top(names: Sequence[str]) -> dict[str, int]:
    """Return the number of layers above each parameter of the backbone."""
    layers = {name: int(found[1]) for name in names if (found := LAYER.search(name))}
    top = max(layers.values(), default=0)
    return {name: top - layers.get(name, -1 if "embeddings" in name else top) for name in names}


class Rates(NamedTuple):
    """Holds the optimizer settings that `TrainingArguments` lacks.

    `new_learning_rate` and `new_weight_decay` apply to the layers that do not come from the backbone. `coupled` selects
    Adam with an L2 penalty. `layer_decay` scales the backbone's learning rate from each layer to the one below.
    """

    new_learning_rate: float | None = None
    new_weight_decay: float | None = None
    coupled: bool = False
    layer_decay: float | None = None

    def check(self) -> None:
        for name, convert in (
            ("new_learning_rate", values.rate),
            ("new_weight_decay", values.rate),
            ("layer_decay", values.factor),
        ):
            if (value := getattr(self, name)) is not None:
                with located(name):
                    convert(str(value))

    def apply(
        self, optimizer: Any, options: dict[str, Any], model: Any, decayed: Collection[str], arguments: Any
    ) -> tuple[Any, dict[str, Any]]:
        """Return Trainer's optimizer class and options, with parameter groups for these settings."""
        if self.coupled:
            if optimizer is not torch.optim.AdamW:
                raise InputError(f"--coupled_weight_decay means Adam, not --optim {arguments.optim.value}. Drop one.")
            optimizer = torch.optim.Adam
        groups: dict[tuple[float, float], list[Tensor]] = {}
        pretrained = backbone_pattern(model)
        depths = depths_below_top([name for name, _ in model.named_parameters() if pretrained.search(name)])
        for name, parameter in model.named_parameters():
            rate, decay = arguments.learning_rate, arguments.weight_decay
            if name in depths:
                rate *= (self.layer_decay or 1) ** depths[name]
            else:
                rate = rate if self.new_learning_rate is None else self.new_learning_rate
                decay = decay if self.new_weight_decay is None else self.new_weight_decay
            groups.setdefault((rate, decay if name in decayed else 0.0), []).append(parameter)
        params = [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()]
        return optimizer, {**options, "params": params}


def balanced_weights(labels: Sequence[int], classes: int) -> tuple[float, ...]:
    """Return class weights that give every class the same total weight. They average 1 over `labels`."""
    counts = Counter(labels)
    return tuple(counts.total() / len(counts) / counts[c] if c in counts else 1.0 for c in range(classes))
