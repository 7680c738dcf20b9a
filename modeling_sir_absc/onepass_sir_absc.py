"""The one-pass model: our extension of SIR-ABSC, and no part of its paper.

The first stage encodes `[s] sentence [/s]` once, as the backbone would. The second runs one [g] for each aspect through
the same layers, where it reads [s], itself and the words within its radius. Nothing reads a [g] but that [g], so an
answer cannot depend on what else was asked.

Shapes are as in `layers_sir_absc.py`, with S sentences for the A aspects.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.utils import can_return_tuple

from .configuration_sir_absc import SirOnePassConfig
from .layers_sir_absc import Neighbours, Scope, SirAbscLayer, Weights
from .modeling_sir_absc import (
    SirAbscClassifierOutput,
    SirAbscEncoder,
    SirAbscModelOutput,
    SirAbscPreTrainedModel,
    additive_mask,
    spread_g_weights,
    weight_outputs,
)
from .packing_sir_absc import compact, find_packing, masked_mean, take

IGNORED = -100


class Sentences(NamedTuple):
    """What the first stage leaves for the second."""

    states: Sequence[Tensor]  # (N, D) each, without padding: the input of every layer, then the last one's output
    mask: Tensor  # (S, L) bool: where the N tokens stand
    attentions: Sequence[Tensor | None] = ()


def merge_repeats(input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
    """The rows that differ from the one before, and for every row, the number of its sentence among those."""
    ids = input_ids.masked_fill(attention_mask == 0, -1)
    is_new = torch.cat([ids.new_ones(1, dtype=torch.bool), (ids[1:] != ids[:-1]).any(1)])
    return is_new.nonzero()[:, 0], is_new.long().cumsum(0) - 1


class SirOnePassLayer(SirAbscLayer):
    def forward(
        self, states: Tensor, paths: Tensor | None, scope: Scope | Neighbours, sentences: Tensor | None = None
    ) -> tuple[Tensor | None, ...]:
        """Updates the sentences' states, or with `Neighbours` and those states, the (A, D) states of [g]."""
        if isinstance(scope, Scope):
            return super().forward(states, paths, scope)
        assert sentences is not None
        attention = self.attention.self
        context, weights = attention.aggregate(
            attention.query(states)[:, None], torch.cat([sentences, states]), paths, scope
        )
        return self.finish(context[:, 0], states), *weights


class SirOnePassModel(SirAbscEncoder):
    """The two stages, and `forward`, which runs both. Its inputs come from `AbscProcessor`."""

    config: SirOnePassConfig
    config_class = SirOnePassConfig
    layer_class = SirOnePassLayer
    _auto_class = "AutoModel"
    _no_split_modules = ["SirAbscEmbeddings", "SirOnePassLayer"]

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__(config)
        self.post_init()

    def encode(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        needed: Tensor | None = None,
        output_attentions: bool = False,
    ) -> Sentences:
        """The first stage, over (S, L) sentences. With `needed`, the last layer updates only those tokens."""
        words = self.embeddings.words(input_ids, inputs_embeds)
        real = torch.ones_like(words[..., 0], dtype=torch.bool) if attention_mask is None else attention_mask.bool()
        tokens = find_packing(real)
        states, attentions, layers = [self.embed(words, tokens)], [], self.layers
        scope = Scope(tokens, additive_mask(~real[:, None], words))
        last_scope = scope if needed is None else scope._replace(updated=find_packing(needed))
        for index, layer in enumerate(layers, 1):
            outputs = layer(states[-1], None, last_scope if index == len(layers) else scope)
            states.append(outputs[0])
            attentions.append(outputs[1] if output_attentions else None)
        return Sentences(states, real, attentions)

    def aggregate(
        self,
        sentences: Sentences,
        sentence_index: Tensor,
        distances: Tensor,
        surface_distances: Tensor,
        relation_ids: Tensor,
        output_g_attentions: bool = False,
    ) -> SirAbscModelOutput:
        """The second stage. `sentence_index` is (A,), and the features are (A, L). The aspect is at distance 0.

        `pooler_output` is [g] joined to the mean of the aspect's pieces. `g_attentions` has one more column than
        there are tokens, for [g] itself.
        """
        rows = find_packing(sentences.mask).rows.index_select(0, sentence_index)
        columns, valid = compact(distances == 0)
        aspect = masked_mean(take(sentences.states[-1], rows.gather(1, columns)), valid)
        if self.embeddings.g_embedding is None:
            return SirAbscModelOutput(pooler_output=aspect)
        g = self.embeddings(self.embeddings.g_embedding, masked_mean(self.embeddings.positions(columns), valid))

        # Each [g] takes a column after its sentence, and a row after all sentences.
        count, length = rows.shape
        own_rows = torch.arange(count, device=rows.device)[:, None] + sentences.states[0].shape[0]
        chosen = distances if self.config.distance == "syntactic" else surface_distances
        neighbours, paths = self.find_neighbours(
            torch.cat([rows, own_rows], 1),
            nn.functional.pad(chosen, (0, 1)),
            nn.functional.pad(relation_ids, (0, 1)),
            (torch.arange(length + 1, device=rows.device) == length).expand(count, 1, -1),
        )
        reports = []
        for layer, states in zip(self.layers, sentences.states[:-1], strict=True):
            g, _, weights, radii = layer(g, paths, neighbours, states)
            if output_g_attentions:
                weights = spread_g_weights(weights, neighbours, length + 1)
                reports.append(Weights(None, weights[:, 0], None if radii is None else radii[:, 0]))
        return SirAbscModelOutput(pooler_output=torch.cat([g, aspect], 1), **weight_outputs(reports, False, True))

    @can_return_tuple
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
        **others: Tensor | None,
    ) -> SirAbscModelOutput:
        """Inputs and outputs have a row for each aspect. Neighbouring rows with the same tokens are encoded once.

        With `pooled_only`, there is no `last_hidden_state`, and the last layer updates only the aspects' pieces.
        """
        self.check_layout(distances=distances, surface_distances=surface_distances, relation_ids=relation_ids, **others)
        assert distances is not None and surface_distances is not None and relation_ids is not None
        keep_states, keep_attentions = self.wanted_outputs(output_hidden_states, output_attentions)
        mask = torch.ones_like(distances) if attention_mask is None else attention_mask
        if input_ids is None:
            index = torch.arange(distances.shape[0], device=distances.device)
        else:
            firsts, index = merge_repeats(input_ids, mask)
            input_ids, mask = input_ids.index_select(0, firsts), mask.index_select(0, firsts)
        needed = None
        if pooled_only and not (keep_states or keep_attentions):
            uses = distances.new_zeros(mask.shape).index_add(0, index, (distances == 0).to(distances.dtype))
            needed = uses > 0

        sentences = self.encode(input_ids, mask, inputs_embeds, needed, keep_attentions)
        outputs = self.aggregate(sentences, index, distances, surface_distances, relation_ids, output_g_attentions)
        if needed is not None:
            return outputs
        tokens = find_packing(sentences.mask)
        states = [tokens.unpack(layer)[index] for layer in sentences.states[0 if keep_states else -1 :]]
        return SirAbscModelOutput(
            last_hidden_state=states[-1],
            hidden_states=tuple(states) if keep_states else None,
            attentions=tuple(layer[index] for layer in sentences.attentions if layer is not None) or None,
            **outputs,
        )


class SirOnePassForSequenceClassification(SirAbscPreTrainedModel):
    """The one-pass model with its classifier: one row of logits for each aspect."""

    config: SirOnePassConfig
    config_class = SirOnePassConfig
    _auto_class = "AutoModelForSequenceClassification"
    _no_split_modules = SirOnePassModel._no_split_modules
    accepts_loss_kwargs = True  # batches of whole sentences differ in their number of aspects

    def __init__(self, config: SirOnePassConfig) -> None:
        super().__init__(config)
        self.sir = SirOnePassModel(config)
        self.dropout = nn.Dropout(config.pooled_dropout)
        self.classifier = nn.Linear(config.hidden_size * (1 + config.uses_syntax), config.num_labels)
        self.post_init()

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Sentences:
        """The first stage, over (S, L) sentences."""
        return self.sir.encode(input_ids, attention_mask)

    def classify(
        self,
        sentences: Sentences,
        sentence_index: Tensor,
        distances: Tensor,
        surface_distances: Tensor,
        relation_ids: Tensor,
    ) -> Tensor:
        """The second stage: the logits of A aspects, from each one's (A,) sentence number and (A, L) features."""
        outputs = self.sir.aggregate(sentences, sentence_index, distances, surface_distances, relation_ids)
        return self.classifier(self.dropout(outputs.pooler_output))

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        distances: Tensor | None = None,
        surface_distances: Tensor | None = None,
        relation_ids: Tensor | None = None,
        labels: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **options: Any,
    ) -> SirAbscClassifierOutput:
        """Takes the arguments of `SirOnePassModel`, and (A,) `labels`. Trainer keeps only the columns named here, and
        passes the number of aspects in the whole step, over accumulation and processes."""
        options |= {"return_dict": True, "pooled_only": True}
        outputs = self.sir(input_ids, attention_mask, distances, surface_distances, relation_ids, **options)
        logits, loss = self.classifier(self.dropout(outputs.pooler_output)), None
        if labels is not None:
            count = (labels != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
            loss = nn.functional.cross_entropy(logits.float(), labels, reduction="sum") / count
        return SirAbscClassifierOutput(
            loss=loss,
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            g_attentions=outputs.g_attentions,
            vdc_weights=outputs.vdc_weights,
        )
