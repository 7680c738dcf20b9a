"""Converts between a padded batch and its real tokens, so that no linear layer works on padding.

Finding a packing waits for the device once, before the layers. Using one never does.
"""

from typing import NamedTuple

import torch
from torch import Tensor


def take(states: Tensor, rows: Tensor) -> Tensor:
    """(N, X) and (B, M) row numbers -> (B, M, X)."""
    return states.index_select(0, rows.flatten()).view(*rows.shape, states.shape[1])


class Packing(NamedTuple):
    """Locates the N chosen cells of a (B, L) grid, in reading order."""

    mask: Tensor  # (B, L) bool
    places: Tensor  # (N,) each chosen cell's index among the B * L
    rows: Tensor  # (B, L) each chosen cell's index among the N. Other cells hold some valid index

    def pack(self, grid: Tensor) -> Tensor:
        """(B, L, ...) -> (N, ...)."""
        return grid.flatten(0, 1).index_select(0, self.places)

    def spread(self, states: Tensor) -> Tensor:
        """(N, X) -> (B, L, X), for a reader that masks or discards the other cells."""
        return take(states, self.rows)

    def unpack(self, states: Tensor) -> Tensor:
        """(N, X) -> (B, L, X), with zeros in the other cells."""
        return self.spread(states) * self.mask[..., None]


def find_packing(mask: Tensor) -> Packing:
    flat = mask.flatten()
    return Packing(mask, flat.nonzero()[:, 0], (flat.long().cumsum(0) - 1).clamp(min=0).view(mask.shape))


def with_first(mask: Tensor) -> Tensor:
    """Return the mask with its first cell chosen. A head then runs on every batch, as several processes need."""
    chosen = mask.clone()
    chosen[0, 0] = True
    return chosen


def compact(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (B, M) columns that each row of a (B, L) mask chooses, and which of those entries are no padding."""
    before = mask.long().cumsum(1)
    counts = before[:, -1:]
    slots = (torch.arange(mask.shape[1], device=mask.device) < counts).any(0).nonzero()[:, 0]
    valid = slots < counts
    return (before[:, None] <= slots[:, None]).sum(2) * valid, valid


def masked_mean(values: Tensor, valid: Tensor) -> Tensor:
    """(B, M, ...) and (B, M) bool -> (B, ...)."""
    weights = valid.to(values.dtype).view(*valid.shape, *[1] * (values.dim() - 2))
    return (values * weights).sum(1) / weights.sum(1).clamp(min=1)
