"""SIR-ABSC's attention: equation 1 for the words, and equation 2 for [g], which sees only those near the aspect.

DAA (dependency-aware aggregation) adds each word's path in the tree to what [g] reads. Auto-VDC (variable distance
control) tries several radii, and mixes what they give.

Shapes: B inputs of L tokens, N real tokens in all, D hidden size, H heads of size d and C candidate radii. Each of A
aspects has R rows that act as [g] (one, or the trailing aspect subwords when there is no [g]), which read up to M
tokens each, and K in all.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers.models.roberta.modeling_roberta import RobertaSelfAttention

from .configuration_sir_absc import SirAbscConfig
from .dropout_sir_absc import CheapDropout
from .folding_sir_absc import can_fold, folded_contexts, folded_scores
from .scope_sir_absc import Neighbours, Scope


class Weights(NamedTuple):
    tokens: Tensor | None = None  # (B, H, L, L) by equation 1, under eager attention
    g: Tensor | None = None  # (A, R, H, M)
    radii: Tensor | None = None  # (A, R, C)


class Mixer(nn.Module):
    """Weighs N vectors by their dot product with a transform of their mean. Auto-VDC and the pooler both do this."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(size, size)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (..., D) mixture of (..., N, D) vectors, and its (..., N) weights."""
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

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, scope: Scope) -> tuple[Tensor, Tensor | None]:
        """Apply equation 1, softmax(Q K^T / sqrt(d)) V, and return the packed contexts of the updated tokens."""
        appended = None if scope.appended is None else self.attend(queries, keys, values, scope.appended)[0]
        updated = scope.updated or scope.tokens
        queries = self.split_heads(updated.spread(queries))  # (B, H, L, d)
        keys = self.split_heads(scope.tokens.spread(keys))
        values = self.split_heads(scope.tokens.spread(values))
        is_eager = self.config._attn_implementation == "eager"
        rate = self.dropout.p if self.training else 0.0
        weights = None
        if is_eager or (rate and queries.is_cpu):  # with dropout, the CPU's sdpa is this and a slower dropout
            scores = queries @ keys.transpose(2, 3) * self.scaling + scope.mask  # (B, H, L, L)
            weights = self.dropout(scores.softmax(-1))
            context = weights @ values
        else:
            context = nn.functional.scaled_dot_product_attention(queries, keys, values, scope.mask, rate)
        context = updated.pack(context.transpose(1, 2).flatten(2))
        return context if appended is None else torch.cat([context, appended]), weights if is_eager else None

    def aggregate(
        self, queries: Tensor, states: Tensor, paths: Tensor | None, neighbours: Neighbours
    ) -> tuple[Tensor, Weights]:
        """Apply equation 2, with DAA and Auto-VDC, from (A, R, D) queries to (A, R, D) contexts."""
        if self.radius_queries is not None:
            queries = torch.tanh(self.radius_queries(queries))  # Q_{g,i} = f(Q_g W_i)
        queries = queries.unflatten(2, (len(self.radii), *self.heads)) * self.scaling  # (A, R, C, H, d)
        sources = states.index_select(0, neighbours.rows)  # (K, D)
        if self.relation is not None and neighbours.paths is not None:
            relations = self.relation(paths).index_select(0, neighbours.paths)
            sources = torch.tanh(sources + relations)  # X~ = f(X + X_dep W_dep)
        sources = neighbours.cells.spread(sources)  # (A, M, D)

        scores = self.score(queries, sources)  # (A, R, C, H, M)
        too_far = torch.stack([neighbours.reach > radius for radius in self.radii], 2)
        weights = scores.masked_fill(too_far[:, :, :, None], torch.finfo(scores.dtype).min).softmax(-1)
        candidates = self.gather(self.dropout(weights), sources).flatten(3)  # X_{g,i}
        if self.radius_mixer is None:
            return candidates[:, :, 0], Weights(g=weights[:, :, 0])
        mixture, alphas = self.radius_mixer(candidates)
        return mixture, Weights(g=(alphas[..., None, None] * weights).sum(2), radii=alphas)

    def score(self, queries: Tensor, sources: Tensor) -> Tensor:
        """Return Q_g K^T."""
        if can_fold(self.key):
            return folded_scores(self.key, self.heads, queries, sources)
        keys = self.key(sources).unflatten(2, self.heads)  # (A, M, H, d)
        return torch.einsum("archd,amhd->archm", queries, keys)

    def gather(self, weights: Tensor, sources: Tensor) -> Tensor:
        """Return the weighted sum of V."""
        if can_fold(self.value):
            return folded_contexts(self.value, self.heads, weights, sources)
        values = self.value(sources).unflatten(2, self.heads)  # (A, M, H, d)
        return torch.einsum("archm,amhd->archd", weights, values)

    def split_heads(self, grid: Tensor) -> Tensor:
        """(B, L, D) -> (B, H, L, d)."""
        return grid.unflatten(2, self.heads).transpose(1, 2)

    def forward(self, inputs: Tensor, states: Tensor, paths: Tensor | None, scope: Scope) -> tuple[Tensor, Weights]:
        """Apply both equations, and return the contexts of `inputs`, the updated rows of the (N, D) `states`."""
        queries = self.query(inputs)
        context, weights = self.attend(queries, self.key(states), self.value(states), scope)
        if scope.aggregators is None:
            return context, Weights(weights)
        places, slots, neighbours = scope.aggregators
        rows = places.pack((scope.updated or scope.tokens).rows)
        g_context, g_weights = self.aggregate(slots.spread(queries.index_select(0, rows)), states, paths, neighbours)
        return context.index_copy(0, rows, slots.pack(g_context).to(context.dtype)), g_weights._replace(tokens=weights)
