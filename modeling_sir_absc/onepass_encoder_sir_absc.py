"""The encoder of the one-pass model, which is our extension of SIR-ABSC and no part of its paper.

The first stage encodes `[s] sentence [/s]` once, as the backbone would. The second runs one [g] for each aspect through
the same layers, where it reads [s], itself and the words within its radius. Nothing reads a [g] but that [g], so an
answer cannot depend on what else was asked. When the aspects are known from the start, `forward` takes both stages
through each layer together, so that every weight is read, and gets its gradient, once.

Shapes are as in `attention_sir_absc.py`, with S sentences for the A aspects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.utils import can_return_tuple

from .attention_sir_absc import Weights
from .configuration_sir_absc import SirOnePassConfig
from .embeddings_sir_absc import SirAbscEmbeddings
from .encoder_sir_absc import SirAbscEncoder
from .layers_sir_absc import SirAbscLayer, autocast_once
from .names_sir_absc import Names, attend_from_names, find_names
from .outputs_sir_absc import SirAbscModelOutput, spread_g_weights, weight_outputs
from .packing_sir_absc import Packing, compact, find_packing, masked_mean, take, with_first
from .products_sir_absc import with_fastest_products
from .scope_sir_absc import Neighbours, Scope, additive_mask, find_tokens


class Sentences(NamedTuple):
    """Holds what the first stage leaves for the second."""

    states: Sequence[Tensor]  # (N, D) each, without padding: the input of every layer, then the last one's output
    mask: Tensor  # (S, L) bool: where the N tokens stand


@dataclass
class SirOnePassOutput(SirAbscModelOutput):
    """Holds the fields of `SirAbscModelOutput` and, on request, the first stage's results."""

    sentences: Sentences | None = None
    name_vectors: Tensor | None = None


class Aspects(NamedTuple):
    rows: Tensor  # (A, P) the rows of each aspect's subwords among the states
    valid: Tensor  # (A, P) bool
    g: Tensor | None = None  # (A, D) the first state of each [g]
    neighbours: Neighbours | None = None
    paths: Tensor | None = None

    def pool(self, states: Tensor, g: Tensor | None) -> Tensor:
        mean = masked_mean(take(states, self.rows), self.valid)
        return mean if g is None else torch.cat([g, mean], 1)


def merge_repeats(input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rows that differ from the one before, and for every row the number of its sentence among those."""
    ids = input_ids.masked_fill(attention_mask == 0, -1)
    is_new = torch.cat([ids.new_ones(1, dtype=torch.bool), (ids[1:] != ids[:-1]).any(1)])
    return is_new.nonzero()[:, 0], is_new.long().cumsum(0) - 1


def is_hooked(model: nn.Module) -> bool:
    """Return whether a hook may give equal rows different states, as captum's integrated gradients do."""
    return any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


class SirOnePassEmbeddings(SirAbscEmbeddings):
    def forward(
        self,
        *inputs: Any,
        aspect_subwords: tuple[Tensor, Tensor] | None = None,
        name_subwords: tuple[Tensor, Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Return the first states of the sentences, or of what the second stage adds.

        Args:
            aspect_subwords: `compact`'s columns of A aspects' subwords, for the (A, D) states of their [g].
            name_subwords: The ids and columns of the T subwords of topics' names, and their marker, for (T, D) states.
        """
        if name_subwords is not None:
            ids, columns, marker = name_subwords
            columns = columns.clamp(max=self.config.max_pieces - 1)
            return self.combine(self.word_embeddings(ids) + marker, self.positions(columns))
        if aspect_subwords is None:
            return super().forward(*inputs)
        assert self.g_embedding is not None
        columns, valid = aspect_subwords
        return self.combine(self.g_embedding, masked_mean(self.positions(columns), valid))


class SirOnePassLayer(SirAbscLayer):
    def forward(
        self,
        states: Tensor,
        paths: Tensor | None,
        scope: Scope | None,
        g: Tensor | None = None,
        neighbours: Neighbours | Names | None = None,
    ) -> tuple[Tensor | None, ...]:
        """Return the sentences' new states if there is a `scope`, those of any `g`, and the fields of `Weights`.

        With `Names` for its neighbours, `g` is the subwords of topics' names.
        """
        if isinstance(neighbours, Names):
            assert g is not None
            return None, self.finish(attend_from_names(self.attention.self, g, states, neighbours), g)
        if g is None or neighbours is None:
            assert scope is not None
            updated_states, *rest = super().forward(states, None, scope)
            return updated_states, None, *rest
        attention, joined = self.attention.self, torch.cat([states, g])
        sources = autocast_once(joined)
        if scope is None:
            context, weights = attention.aggregate(attention.query(g)[:, None], sources, paths, neighbours)
            return None, self.finish(context[:, 0], g), *weights

        rows = None if scope.updated is None else scope.updated.pack(scope.tokens.rows)
        inputs = joined if rows is None else torch.cat([states.index_select(0, rows), g])
        sizes = [(states if rows is None else rows).shape[0], g.shape[0]]
        queries, g_queries = attention.query(sources if rows is None else inputs).split(sizes)
        words = autocast_once(states)
        context, token_weights = attention.attend(queries, attention.key(words), attention.value(words), scope)
        g_context, weights = attention.aggregate(g_queries[:, None], sources, paths, neighbours)
        outputs, g = self.finish(torch.cat([context, g_context[:, 0]]), inputs).split(sizes)
        states = outputs if rows is None else states.index_copy(0, rows, outputs.to(states.dtype))
        return states, g, *weights._replace(tokens=token_weights)


class SirOnePassEncoder(SirAbscEncoder):
    """Runs the two stages one by one, or together in `forward`. Its inputs come from `AbscProcessor`."""

    config: SirOnePassConfig
    config_class = SirOnePassConfig
    embeddings_class = SirOnePassEmbeddings
    layer_class = SirOnePassLayer
    _no_split_modules = ["SirOnePassEmbeddings", "SirOnePassLayer"]

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__(config)
        self.post_init()

    def begin(
        self, input_ids: Tensor | None, inputs_embeds: Tensor | None, attention_mask: Tensor | None
    ) -> tuple[Tensor, Scope]:
        """Return the first states of (S, L) sentences, and who attends to whom."""
        tokens = find_tokens(input_ids, inputs_embeds, attention_mask)
        states = self.embeddings(tokens, input_ids, inputs_embeds)
        return states, Scope(tokens, additive_mask(~tokens.mask[:, None], states))

    def append_names(self, states: Tensor, scope: Scope, name_ids: Tensor) -> tuple[Tensor, Scope]:
        """Add the first states of topics' names after those of the sentences."""
        name_states, names = self.begin(name_ids.clamp(min=0), None, name_ids >= 0)
        tokens = names.tokens._replace(rows=names.tokens.rows + states.shape[0])
        return torch.cat([states, name_states]), scope._replace(appended=names._replace(tokens=tokens))

    def find_aspects(
        self,
        tokens: Packing,
        states: Tensor,
        sentence_index: Tensor,
        distances: Tensor,
        surface_distances: Tensor,
        relation_ids: Tensor,
    ) -> Aspects:
        """Locate A aspects from their sentences' numbers and (A, L) features. Their subwords are at distance 0."""
        rows = tokens.rows.index_select(0, sentence_index)
        columns, valid = compact(distances == 0)
        if not self.config.uses_syntax:
            return Aspects(rows.gather(1, columns), valid)
        g = self.embeddings(aspect_subwords=(columns, valid))

        # Each [g] takes a column after its sentence, and a row after all sentences.
        count, length = rows.shape
        own_rows = torch.arange(count, device=rows.device)[:, None] + states.shape[0]
        chosen = distances if self.config.distance == "syntactic" else surface_distances
        neighbours, paths = self.find_neighbours(
            torch.cat([rows, own_rows], 1),
            nn.functional.pad(chosen, (0, 1)),
            nn.functional.pad(relation_ids, (0, 1)),
            (torch.arange(length + 1, device=rows.device) == length).expand(count, 1, -1),
        )
        return Aspects(rows.gather(1, columns), valid, g, neighbours, paths)

    @with_fastest_products
    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Sentences:
        """Run the first stage over (S, L) sentences."""
        first, scope = self.begin(input_ids, None, attention_mask)
        states = [first]
        for layer in self.layers:
            states.append(layer(states[-1], None, scope)[0])
        return Sentences(states, scope.tokens.mask)

    @with_fastest_products
    def aggregate(self, sentences: Sentences, *features: Tensor) -> Tensor:
        """Run the second stage on the features of `find_aspects`. Return [g] joined to the aspect's mean state."""
        aspects = self.find_aspects(find_packing(sentences.mask), sentences.states[0], *features)
        g = aspects.g
        if g is not None:
            for layer, states in zip(self.layers, sentences.states[:-1], strict=True):
                g = layer(states, aspects.paths, None, g, aspects.neighbours)[1]
        return aspects.pool(sentences.states[-1], g)

    @with_fastest_products
    def read_names(
        self,
        sentences: Sentences,
        marker: Tensor,
        sentence_index: Tensor,
        topic_ids: Tensor,
        topic_index: Tensor,
        topic_passages: Tensor,
    ) -> Tensor:
        """Run the second stage on the features of `find_names`, and return the (W, Q, D) means of the names."""
        names = find_names(find_packing(sentences.mask), sentence_index, topic_index, topic_passages)
        subwords = self.embeddings(
            name_subwords=(names.subwords.pack(topic_ids), names.subwords.pack(names.columns), marker)
        )
        for layer, states in zip(self.layers, sentences.states[:-1], strict=True):
            subwords = layer(states, None, None, subwords, names)[1]
        return names.pool(subwords)

    @can_return_tuple
    @with_fastest_products
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        distances: Tensor | None = None,
        surface_distances: Tensor | None = None,
        relation_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        output_g_attentions: bool = False,
        pooled_only: bool = False,
        output_sentences: bool = False,
        name_ids: Tensor | None = None,
        **others: Tensor | None,
    ) -> SirOnePassOutput:
        """Take a row for each sentence, with (S, most aspects, L) features, or a row for each aspect, with (A, L).

        `pooler_output` has the features' first dimensions, and `g_attentions` a row for each aspect, with one more
        column than there are tokens, for [g] itself. With `pooled_only`, there is no `last_hidden_state`, and the last
        layer updates only the aspects' subwords, unless `output_sentences` asks for what `encode` gives.

        With that, `name_ids` may hold the ids of topics' names, padded with -1. Each is encoded by itself, in the same
        matrix multiplications as the sentences, and `name_vectors` has its mean state.
        """
        self.check_layout(distances=distances, surface_distances=surface_distances, relation_ids=relation_ids, **others)
        assert distances is not None and surface_distances is not None and relation_ids is not None
        keep_states, keep_attentions = self.wanted_outputs(output_hidden_states, output_attentions)
        features, mask, slots = [distances, surface_distances, relation_ids], attention_mask, None
        index = rows = torch.arange(distances.shape[0], device=distances.device)  # the sentence of each aspect, and row
        if distances.dim() == 3:
            slots = find_packing(with_first((distances == 0).any(2)))
            features, index = list(map(slots.pack, features)), slots.places // distances.shape[1]
        elif input_ids is not None and not output_sentences and (self.training or not is_hooked(self)):
            mask = torch.ones_like(input_ids) if mask is None else mask
            firsts, index = merge_repeats(input_ids, mask)
            input_ids, mask, rows = input_ids.index_select(0, firsts), mask.index_select(0, firsts), index
        states, scope = self.begin(input_ids, inputs_embeds, mask)
        if name_ids is not None:
            states, scope = self.append_names(states, scope, name_ids)
        aspects = self.find_aspects(scope.tokens, states, index, *features)
        last_scope, pooled_only = scope, pooled_only and not (keep_states or keep_attentions)
        if pooled_only and not output_sentences:
            in_aspect = (features[0] == 0).int()  # MPS cannot add int64 by index
            uses = in_aspect.new_zeros(scope.tokens.mask.shape).index_add(0, index, in_aspect)
            last_scope = scope._replace(updated=find_packing(uses > 0))

        g, history, reports, layers = aspects.g, [states], [], self.layers
        for number, layer in enumerate(layers, 1):
            chosen = last_scope if number == len(layers) else scope
            states, g, *weights = layer(states, aspects.paths, chosen, g, aspects.neighbours)
            history += [states] if keep_states or output_sentences else []
            if keep_attentions or output_g_attentions:
                reports.append(report_weights(Weights(*weights), aspects.neighbours, rows, distances.shape[-1]))

        def by_row(packed: Tensor) -> Tensor:
            return scope.tokens.unpack(packed)[rows]

        pooled = aspects.pool(states, g)
        names = scope.appended
        return SirOnePassOutput(
            name_vectors=None if names is None else masked_mean(names.tokens.spread(states), names.tokens.mask),
            sentences=Sentences(history, scope.tokens.mask) if output_sentences else None,
            last_hidden_state=None if pooled_only else by_row(states),
            pooler_output=pooled if slots is None else slots.unpack(pooled),
            hidden_states=tuple(map(by_row, history)) if keep_states else None,
            **weight_outputs(reports, keep_attentions, output_g_attentions),
        )


def report_weights(weights: Weights, neighbours: Neighbours | None, sentence_index: Tensor, length: int) -> Weights:
    """Return a layer's weights in the shapes of `SirAbscModelOutput`."""
    tokens, g, radii = weights
    return Weights(
        None if tokens is None else tokens[sentence_index],
        None if g is None or neighbours is None else spread_g_weights(g, neighbours, length + 1)[:, 0],
        None if radii is None else radii[:, 0],
    )
