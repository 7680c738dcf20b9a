"""Averages the weights of a run's last checkpoints, for `--average_last`."""

import warnings
from pathlib import Path

import torch
from transformers import PreTrainedModel

from absc.training import checkpoints


def load_average(model: PreTrainedModel, folder: Path, count: int) -> list[str]:
    """Give the model the mean weights, and return the names of the checkpoints that went into it."""
    chosen = list(filter(checkpoints.is_whole, checkpoints.list_checkpoints(folder)))[-count:]
    if len(chosen) < count:
        warnings.warn(
            f"--average_last {count}: the run saved only {len(chosen)}. Use --save_steps to save more often.",
            stacklevel=1,
        )
    with torch.no_grad():
        for number, checkpoint in enumerate(chosen, 1):
            saved = type(model).from_pretrained(checkpoint)
            for mean, weights in zip(model.parameters(), saved.parameters(), strict=True):
                mean.lerp_(weights.to(mean), 1 / number)
    return [checkpoint.name for checkpoint in chosen]
