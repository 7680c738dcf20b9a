"""Lets the name of a topic attend to a text, in the one-pass model's second stage.

A name's subwords go through the backbone's layers as more rows. They attend to each other, to one passage and to the
text's first and last token. Nothing attends to them, so an answer cannot depend on which other topics were asked.

Shapes: each of W rows holds Q subwords of names, which read M tokens of one encoded sentence. T of them are real.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .attention_sir_absc import SirAbscSelfAttention
from .packing_sir_absc import Packing, compact, find_packing


class Names(NamedTuple):
    subwords: Packing  # on the (W, Q) grid
    columns: Tensor  # (W, Q) the place that each subword takes, just after its passage
    is_same_name: Tensor  # (W, Q, Q) bool
    tokens: Packing  # on the (W, M) grid
    rows: Tensor  # the rows of those tokens among the states
    is_visible: Tensor  # (W, 1, Q, M + Q) bool

    def pool(self, states: Tensor) -> Tensor:
        """(T, D) -> (W, Q, D), where each subword has the mean of its name."""
        weights = self.is_same_name.to(states.dtype)
        return weights @ self.subwords.spread(states) / weights.sum(2, keepdim=True)


def find_names(sentences: Packing, sentence_index: Tensor, topic_index: Tensor, passages: Tensor) -> Names:
    """Work out who attends to whom.

    Args:
        sentences: The (S, L) tokens of the first stage.
        sentence_index: (W,), the sentence of each row.
        topic_index: (W, Q), the same number for the subwords of one name, and -1 for padding.
        passages: (W, Q, 2), the first column and the end of the passage that each subword reads.
    """
    starts, ends = passages[..., :1], passages[..., 1:]
    lengths = sentences.mask.long().sum(1).index_select(0, sentence_index)[:, None, None]
    places = torch.arange(sentences.mask.shape[1], device=passages.device)
    is_read = ((starts <= places) & (places < ends)) | (places == 0) | (places == lengths - 1)  # (W, Q, L)
    read, valid = compact(is_read.any(1))
    is_read = is_read.gather(2, read[:, None].expand(-1, is_read.shape[1], -1)) & valid[:, None]
    tokens = find_packing(valid)
    rows = tokens.pack(sentences.rows.index_select(0, sentence_index).gather(1, read))

    is_same_name = topic_index[:, :, None] == topic_index[:, None]
    order = torch.arange(topic_index.shape[1], device=passages.device)
    ranks = (is_same_name & (order < order[:, None])).sum(2)
    is_visible = torch.cat([is_read, is_same_name], 2)[:, None]
    return Names(find_packing(topic_index >= 0), ends[..., 0] + 1 + ranks, is_same_name, tokens, rows, is_visible)


def project(attention: SirAbscSelfAttention, subwords: Tensor, states: Tensor, names: Names) -> tuple[Tensor, ...]:
    """Return the (W, H, Q, d) queries of the (T, D) subwords, and the (W, H, M + Q, d) keys and values to read."""
    sources = torch.cat([states.index_select(0, names.rows), subwords])
    rows = torch.cat([names.tokens.rows, names.subwords.rows + names.rows.shape[0]], 1)  # (W, M + Q)

    def spread(projected: Tensor) -> Tensor:
        return attention.split_heads(projected.index_select(0, rows.flatten()).unflatten(0, rows.shape))

    queries = attention.split_heads(names.subwords.spread(attention.query(subwords)))
    return queries, spread(attention.key(sources)), spread(attention.value(sources))


def weigh(queries: Tensor, keys: Tensor, names: Names) -> Tensor:
    scores = queries @ keys.mT / queries.shape[-1] ** 0.5
    return scores.masked_fill(~names.is_visible, -torch.inf).softmax(-1)


def attend_from_names(attention: SirAbscSelfAttention, subwords: Tensor, states: Tensor, names: Names) -> Tensor:
    """Return the (T, D) contexts of the (T, D) subwords, by plain attention with the layer's own weights."""
    queries, keys, values = project(attention, subwords, states, names)
    torch._check(keys.shape[2] != 0)  # which an export cannot tell by itself
    if attention.training and queries.is_cpu:  # where sdpa's backward pass is slow for so few queries
        context = weigh(queries, keys, names) @ values
    else:
        context = nn.functional.scaled_dot_product_attention(queries, keys, values, names.is_visible)
    return names.subwords.pack(context.transpose(1, 2).flatten(2))


def name_weights(attention: SirAbscSelfAttention, subwords: Tensor, states: Tensor, names: Names) -> Tensor:
    """Return the (W, H, Q, M + Q) weights that `attend_from_names` uses."""
    queries, keys, _ = project(attention, subwords, states, names)
    return weigh(queries, keys, names)


class DistinctNames(NamedTuple):
    """Holds the names that a training batch asks about, for the bi-encoder, which encodes each distinct one once."""

    ids: Tensor  # (K, length), with the special tokens, and -1 for padding
    rows: Tensor  # each question's row among those
    questions: Packing  # their first subwords on the (W, Q) grid
    slots: Packing  # the same questions on a grid with no gaps


def find_distinct_names(topic_ids: Tensor, topic_index: Tensor, special: Tensor, max_length: int) -> DistinctNames:
    """Gather a batch's names. `special` has the ids of the opening and the closing token."""
    is_subword = topic_index >= 0
    is_first = is_subword & (topic_index.diff(dim=1, prepend=torch.full_like(topic_index[:, :1], -1)) != 0)
    questions = find_packing(is_first)
    subwords = find_packing(is_subword)
    owners = subwords.pack(questions.rows)
    ranks = subwords.places - questions.places[owners]
    fits = ranks < max_length - 2
    lengths = owners[fits].bincount()
    ids = topic_ids.new_full((len(lengths), int(lengths.max()) + 2), -1)
    ids[:, 0] = special[0]
    ids[owners[fits], ranks[fits] + 1] = subwords.pack(topic_ids)[fits]
    ids[torch.arange(len(ids), device=ids.device), lengths + 1] = special[1]
    distinct, index = ids.unique(dim=0, return_inverse=True)
    return DistinctNames(distinct, index, questions, find_packing(compact(is_first)[1]))
