"""Who attends to whom in a packed batch. Shapes are as in `attention_sir_absc.py`."""

from typing import NamedTuple

from torch import Tensor

from .packing_sir_absc import Packing


class Neighbours(NamedTuple):
    """The tokens within the widest radius of each aspect."""

    columns: Tensor  # (A, M) their places in the input
    cells: Packing  # the K cells of that grid that are not padding
    rows: Tensor  # (K,) their rows among the states
    reach: Tensor  # (A, R, M) the smallest radius at which each is visible
    paths: Tensor | None  # (K,) their rows among the path embeddings


class Aggregators(NamedTuple):
    """The tokens of the input that act as [g]."""

    places: Packing  # on the (B, L) grid
    slots: Packing  # the same tokens on an (A, R) grid
    neighbours: Neighbours


class Scope(NamedTuple):
    """Who attends to whom."""

    tokens: Packing
    mask: Tensor  # (B, 1, 1 or L, L), added to the scores
    aggregators: Aggregators | None = None
    updated: Packing | None = None  # the only tokens whose new states anything reads
    appended: "Scope | None" = None  # of other inputs on a grid of their own, whose states follow those of `tokens`
