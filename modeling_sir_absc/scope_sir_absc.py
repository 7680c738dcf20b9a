"""Who attends to whom in a packed batch. Shapes are as in `attention_sir_absc.py`."""

from typing import NamedTuple

import torch
from torch import Tensor

from .packing_sir_absc import Packing, find_packing

NEVER = torch.iinfo(torch.int32).max  # the reach of a token that no radius takes in


class Neighbours(NamedTuple):
    """Lists the tokens within the widest radius of each aspect."""

    columns: Tensor  # (A, M) their places in the input
    cells: Packing  # the K cells of that grid that are not padding
    rows: Tensor  # (K,) their rows among the states
    reach: Tensor  # (A, R, M) the smallest radius at which each is visible
    paths: Tensor | None  # (K,) their rows among the path embeddings


class Aggregators(NamedTuple):
    """Lists the tokens of the input that act as [g]."""

    places: Packing  # on the (B, L) grid
    slots: Packing  # the same tokens on an (A, R) grid
    neighbours: Neighbours


class Scope(NamedTuple):
    """Says who attends to whom in one layer."""

    tokens: Packing
    mask: Tensor  # (B, 1, 1 or L, L), added to the scores
    aggregators: Aggregators | None = None
    updated: Packing | None = None  # the only tokens whose new states anything reads
    appended: "Scope | None" = None  # of other inputs on a grid of their own, whose states follow those of `tokens`


def find_tokens(input_ids: Tensor | None, inputs_embeds: Tensor | None, attention_mask: Tensor | None) -> Packing:
    given = [tensor for tensor in (input_ids, inputs_embeds) if tensor is not None]
    if len(given) != 1:
        raise ValueError("Pass exactly one of input_ids and inputs_embeds.")
    if attention_mask is None:
        attention_mask = given[0].new_ones(given[0].shape[:2])
    return find_packing(attention_mask.bool())


def additive_mask(blocked: Tensor, states: Tensor) -> Tensor:
    """Turn (B, 1 or L, L) bool into (B, 1, 1 or L, L). Each token sees some other, so no row is all minus infinity."""
    return states.new_zeros(blocked.shape).masked_fill(blocked, -torch.inf)[:, None]


def find_reach(distances: Tensor, own: Tensor, reads_s: bool) -> Tensor:
    """Return the (A, R, L) smallest radius at which each [g] reads each token. It always reads itself.

    Args:
        distances: (A, L), negative for a token that [g] never reads.
        own: (A, R, L) bool: the place of each row that acts as [g].
    """
    is_s = torch.arange(distances.shape[1], device=distances.device) == 0
    reach = distances.long().masked_fill(distances < 0, NEVER)
    return reach.masked_fill(is_s, 0 if reads_s else NEVER)[:, None].masked_fill(own, 0)


def select_reach(reach: Tensor, columns: Tensor, valid: Tensor) -> Tensor:
    """Keep the (A, M) columns of an (A, R, L) reach. Those that are not valid are out of reach."""
    return reach.gather(2, columns[:, None].expand(-1, reach.shape[1], -1)).masked_fill(~valid[:, None], NEVER)


def check_g_mask(g_mask: Tensor, tokens: Packing, layers: int) -> Tensor:
    """Return a user's mask for [g] as (B, layers, L) bool, and false in the padding."""
    meaning = "true where [g] may read"
    if not isinstance(g_mask, Tensor):
        raise TypeError(f"g_mask is a {type(g_mask).__name__}. Give a torch.bool tensor that is {meaning}.")
    # An additive mask has 0 where a token is visible, so it would mean the opposite.
    if g_mask.is_floating_point() or (g_mask.dtype != torch.bool and ((g_mask != 0) & (g_mask != 1)).any()):
        raise TypeError(
            f"g_mask has the type {g_mask.dtype}. Give a torch.bool tensor that is {meaning}, or integers that are "
            "all 0 or 1."
        )
    batch, length = tokens.mask.shape
    if g_mask.shape != (batch, layers, length):
        fix = f" To use one mask in every layer, pass mask[:, None].expand(-1, {layers}, -1)." * (g_mask.dim() == 2)
        raise ValueError(
            f"g_mask has the shape {tuple(g_mask.shape)}, and these inputs need (batch, layers, tokens) = "
            f"{(batch, layers, length)}.{fix}"
        )
    return g_mask.to(tokens.mask) & tokens.mask[:, None]
