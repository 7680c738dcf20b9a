"""What the models return, and how a layer's attention weights get there. Shapes are as in `attention_sir_absc.py`."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from .attention_sir_absc import Weights
from .packing_sir_absc import masked_mean
from .scope_sir_absc import Aggregators, Neighbours


@dataclass
class SirAbscModelOutput(ModelOutput):
    """Holds RoBERTa's outputs. `output_g_attentions=True` adds two more, each a tuple with one entry for each layer.

    Args:
        g_attentions: (B, H, L), the weight that [g] gives each token. Under Auto-VDC, the candidates' mixture.
        vdc_weights: (B, k + 1), the weight of each radius. Only under Auto-VDC.
    """

    last_hidden_state: Tensor | None = None
    pooler_output: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    g_attentions: tuple[Tensor, ...] | None = None
    vdc_weights: tuple[Tensor, ...] | None = None


@dataclass
class SirAbscClassifierOutput(ModelOutput):
    """Holds the loss, the (B, labels) logits, and the optional fields of `SirAbscModelOutput`."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    g_attentions: tuple[Tensor, ...] | None = None
    vdc_weights: tuple[Tensor, ...] | None = None


def spread_g_weights(weights: Tensor, neighbours: Neighbours, length: int) -> Tensor:
    """Turn the (A, R, H, M) weights of the neighbours into (A, R, H, L) weights of all tokens."""
    columns = neighbours.columns[:, None, None].expand_as(weights)
    return weights.new_zeros(*weights.shape[:3], length).scatter_add(3, columns, weights)


def report_weights(weights: Weights, aggregators: Aggregators | None) -> Weights:
    """Return a layer's weights in the shapes of `SirAbscModelOutput`, with the rows that [g] really used."""
    if aggregators is None or weights.g is None:
        return weights
    places, slots, neighbours = aggregators
    g, tokens = spread_g_weights(weights.g, neighbours, places.mask.shape[1]), weights.tokens
    if tokens is not None:
        rows = places.spread(slots.pack(g).flatten(1)).unflatten(2, g.shape[2:]).transpose(1, 2)
        tokens = torch.where(places.mask[:, None, :, None], rows, tokens)
    radii = None if weights.radii is None else masked_mean(weights.radii, slots.mask)
    return Weights(tokens, masked_mean(g, slots.mask), radii)


def weight_outputs(layers: list[Weights], attentions: bool, g_attentions: bool) -> dict[str, Any]:
    wanted = {"attentions": attentions, "g_attentions": g_attentions, "vdc_weights": g_attentions}
    columns = dict(zip(wanted, zip(*layers, strict=True), strict=False))
    return {name: column for name, column in columns.items() if wanted[name] and column[0] is not None}
