"""A RoBERTa layer in which [g] attends by rules of its own: equations 1 and 2, with DAA and Auto-VDC.

Shapes: B inputs of L tokens, N real tokens in all, D hidden size, H heads of size d and C candidate radii. Each of A
aspects has R rows that act as [g] (one, or the trailing aspect pieces when there is no [g]), which read M tokens.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers.models.roberta.modeling_roberta import RobertaLayer, RobertaSelfAttention

from .configuration_sir_absc import SirAbscConfig
from .dropout_sir_absc import CheapDropout
from .packing_sir_absc import Packing, take


class Neighbours(NamedTuple):
    """The tokens within the widest radius of each aspect."""

    columns: Tensor  # (A, M) their places in the input
    rows: Tensor  # (A, M) their rows among the states
    reach: Tensor  # (A, R, M) the smallest radius at which each is visible
    paths: Tensor | None  # (A, M) their rows among the path embeddings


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


class Weights(NamedTuple):
    tokens: Tensor | None = None  # (B, H, L, L) by equation 1, under eager attention
    g: Tensor | None = None  # (A, R, H, M)
    radii: Tensor | None = None  # (A, R, C)


def is_plain(linear: nn.Module) -> bool:
    """Whether a layer is no more than its weight and bias: no LoRA adapter, quantisation, offloading or hook."""
    hooked = linear._forward_hooks or linear._forward_pre_hooks or hasattr(linear, "_hf_hook")
    if type(linear) is not nn.Linear or hooked:
        return False
    return torch.compiler.is_exporting() or type(linear.weight) is nn.Parameter


def autocast_once(states: Tensor) -> Tensor:
    """In the precision of the products. Autocast would make a copy for each product that reads the states."""
    device = states.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        return states.to(torch.get_autocast_dtype(device))
    return states


class Mixer(nn.Module):
    """Weighs N vectors by their dot product with a transform of their mean. Auto-VDC and the pooler both do this."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(size, size)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """(..., N, D) -> the mixture (..., D) and its weights (..., N)."""
        centre = torch.tanh(self.dense(vectors.mean(-2)))
        weights = (vectors * centre.unsqueeze(-2)).sum(-1).softmax(-1)
        return (weights[..., None] * vectors).sum(-2), weights


class SirAbscSelfAttention(RobertaSelfAttention):
    def __init__(self, config: SirAbscConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx=layer_idx)
        size, syntax = config.hidden_size, config.uses_syntax
        self.dropout = CheapDropout(config.attention_probs_dropout_prob)
        self.heads = (self.num_attention_heads, self.attention_head_size)
        self.radii = config.radii(layer_idx)
        self.relation = nn.Linear(config.relation_size, size) if syntax and config.daa != "none" else None  # W_dep
        auto = syntax and config.vdc == "auto"
        self.radius_queries = nn.Linear(size, len(self.radii) * size) if auto else None  # W_0 ... W_k, stacked
        self.radius_mixer = Mixer(size) if auto else None

    def forward(self, inputs: Tensor, states: Tensor, paths: Tensor | None, scope: Scope) -> tuple[Tensor, Weights]:
        """The contexts of `inputs`, which are the updated rows of the (N, D) `states`."""
        updated = scope.tokens if scope.updated is None else scope.updated
        queries = self.query(inputs)
        context, weights = self.attend(updated.spread(queries), states, scope)
        context = updated.pack(context)
        if scope.aggregators is None:
            return context, Weights(weights)
        places, slots, neighbours = scope.aggregators
        rows = places.pack(updated.rows)
        g_context, g_weights = self.aggregate(slots.spread(queries.index_select(0, rows)), states, paths, neighbours)
        return context.index_copy(0, rows, slots.pack(g_context).to(context.dtype)), g_weights._replace(tokens=weights)

    def attend(self, queries: Tensor, states: Tensor, scope: Scope) -> tuple[Tensor, Tensor | None]:
        """Equation 1, from (B, L, D) queries to (B, L, D) contexts."""
        grids = (queries, scope.tokens.spread(self.key(states)), scope.tokens.spread(self.value(states)))
        queries, keys, values = (grid.unflatten(2, self.heads).transpose(1, 2) for grid in grids)
        eager, rate = self.config._attn_implementation == "eager", self.dropout.p if self.training else 0.0
        weights = None
        if eager or (rate and states.is_cpu):  # with dropout, the CPU's sdpa is this and a slower dropout
            weights = self.dropout((queries @ keys.transpose(2, 3) * self.scaling + scope.mask).softmax(-1))
            context = weights @ values
        else:
            context = nn.functional.scaled_dot_product_attention(queries, keys, values, scope.mask, rate)
        return context.transpose(1, 2).flatten(2), weights if eager else None

    def aggregate(
        self, queries: Tensor, states: Tensor, paths: Tensor | None, neighbours: Neighbours
    ) -> tuple[Tensor, Weights]:
        """Equation 2, with DAA and Auto-VDC, from (A, R, D) queries to (A, R, D) contexts."""
        if self.radius_queries is not None:
            queries = torch.tanh(self.radius_queries(queries))  # Q_{g,i} = f(Q_g W_i)
        queries = queries.unflatten(2, (len(self.radii), *self.heads)) * self.scaling  # (A, R, C, H, d)
        sources = take(states, neighbours.rows)  # (A, M, D)
        if self.relation is not None and neighbours.paths is not None:
            sources = torch.tanh(sources + take(self.relation(paths), neighbours.paths))  # X~ = f(X + X_dep W_dep)

        scores = self.score(queries, sources)  # (A, R, C, H, M)
        too_far = torch.stack([neighbours.reach > radius for radius in self.radii], 2)
        weights = scores.masked_fill(too_far[:, :, :, None], torch.finfo(scores.dtype).min).softmax(-1)
        candidates = self.gather(self.dropout(weights), sources).flatten(3)  # X_{g,i}
        if self.radius_mixer is None:
            return candidates[:, :, 0], Weights(g=weights[:, :, 0])
        mixture, alphas = self.radius_mixer(candidates)
        return mixture, Weights(g=(alphas[..., None, None] * weights).sum(2), radii=alphas)

    # These keys and values serve only [g]. So the key projection moves to its few queries, q (W x) = (q W) x, and the
    # value projection to after the weighted sum.

    def score(self, queries: Tensor, sources: Tensor) -> Tensor:
        if not is_plain(self.key):
            return torch.einsum("archd,amhd->archm", queries, self.key(sources).unflatten(2, self.heads))
        folded = by_head(queries, self.key.weight.unflatten(0, self.heads))  # (A, R, C, H, D)
        # The key's bias would add the same to every score, which softmax ignores.
        return (folded.flatten(1, 3) @ sources.transpose(1, 2)).unflatten(1, queries.shape[1:4])

    def gather(self, weights: Tensor, sources: Tensor) -> Tensor:
        if not is_plain(self.value):
            return torch.einsum("archm,amhd->archd", weights, self.value(sources).unflatten(2, self.heads))
        sums = (weights.flatten(1, 3) @ sources).unflatten(1, weights.shape[1:4])  # (A, R, C, H, D)
        values = by_head(sums, self.value.weight.unflatten(0, self.heads).transpose(1, 2))
        return values + weights.sum(-1, keepdim=True) * self.value.bias.view(self.heads)  # dropout moves the sum off 1


def by_head(vectors: Tensor, matrices: Tensor) -> Tensor:
    """(A, R, C, H, X) times each head's matrix (H, X, Y) -> (A, R, C, H, Y)."""
    products = vectors.flatten(0, 2).transpose(0, 1) @ matrices
    return products.transpose(0, 1).unflatten(0, vectors.shape[:3])


class SirAbscLayer(RobertaLayer):
    def __init__(self, config: SirAbscConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx=layer_idx)
        self.attention.self = SirAbscSelfAttention(config, layer_idx)
        for part in (self.attention.output, self.output):
            part.dropout = CheapDropout(config.hidden_dropout_prob)

    def forward(self, states: Tensor, paths: Tensor | None, scope: Scope) -> tuple[Tensor | None, ...]:
        """The new (N, D) states, then the fields of `Weights`. Tokens that are not updated keep their old states."""
        rows = None if scope.updated is None else scope.updated.pack(scope.tokens.rows)
        inputs = states if rows is None else states.index_select(0, rows)
        sources = autocast_once(states)
        context, weights = self.attention.self(sources if rows is None else inputs, sources, paths, scope)
        outputs = self.finish(context, inputs)
        return outputs if rows is None else states.index_copy(0, rows, outputs.to(states.dtype)), *weights

    def finish(self, context: Tensor, inputs: Tensor) -> Tensor:
        return self.feed_forward_chunk(self.attention.output(context, inputs))
