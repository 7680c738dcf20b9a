"""SIR-ABSC (Cho, Jung and Hockenmaier, "SIR-ABSC: Incorporating Syntax into RoBERTa-based Sentiment Analysis
Models with a Special Aggregator Token"), section 3.

The input is `[s] [g] sentence [/s] [/s] [g] aspect [/s]`. Every token is updated as in RoBERTa, except the first [g],
which attends only to the words within some distance of the aspect. `SirAbscModel.forward` takes these steps:

1. Embed the tokens, with an embedding of its own for [g] (`embeddings_sir_absc.py`).
2. Find the tokens that [g] may read in each layer (`find_aggregators`).
3. Run the layers: equation 1 for the words, and equation 2, DAA and Auto-VDC for [g] (`attention_sir_absc.py`).
4. Pool [s] and [g] (`SirAbscPooler`), for the classifier.

Shapes are as in `attention_sir_absc.py`. Here each input has one aspect, so A is B.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import can_return_tuple

from .attention_sir_absc import Mixer, Weights
from .backbone_sir_absc import token_types
from .configuration_sir_absc import SirAbscConfig
from .encoder_sir_absc import SirAbscEncoder, SirAbscPreTrainedModel, run_stock_encoder
from .loss_sir_absc import LossOptions, classifier_loss
from .outputs_sir_absc import SirAbscClassifierOutput, SirAbscModelOutput, report_weights, weight_outputs
from .packing_sir_absc import Packing, compact, find_packing, masked_mean
from .products_sir_absc import with_fastest_products
from .scope_sir_absc import Aggregators, Scope, additive_mask, check_g_mask, find_reach, find_tokens, select_reach


class SirAbscModel(SirAbscEncoder):
    """Runs the encoder and the pooler. Its inputs come from `AbscProcessor`."""

    _auto_class = "AutoModel"

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        self.pooler = SirAbscPooler(config) if config.uses_syntax else None
        self.post_init()

    @can_return_tuple
    @with_fastest_products
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        distances: Tensor | None = None,
        surface_distances: Tensor | None = None,
        relation_ids: Tensor | None = None,
        aspect_mask: Tensor | None = None,
        g_token_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        output_g_attentions: bool = False,
        pooled_only: bool = False,
        g_mask: Tensor | None = None,
        **others: Tensor | None,
    ) -> SirAbscModelOutput:
        """Encode a batch of the processor's (B, L) tensors, padded on the right. Hidden states are zero in the padding.

        Args:
            output_g_attentions: Also return the weights that [g] gives the tokens, and those of Auto-VDC.
            pooled_only: Leave out `last_hidden_state`, so that the last layer need update only [s] and [g].
            g_mask: (B, layers, L) bool, true where [g] may read. It replaces the radius, and under Auto-VDC that of
                every candidate. Whatever it says, [g] reads itself and never padding, and `s_g_interaction` decides
                about [s].
        """
        self.check_layout(
            distances=distances,
            surface_distances=surface_distances,
            relation_ids=relation_ids,
            aspect_mask=aspect_mask,
            g_token_mask=g_token_mask,
            g_mask=None if self.config.uses_syntax else g_mask,
            **others,
        )
        keep_states, keep_attentions = self.wanted_outputs(output_hidden_states, output_attentions)
        if self.backbone is not None:
            inputs = {"input_ids": input_ids, "inputs_embeds": inputs_embeds}
            inputs |= token_types(self.backbone, token_type_ids)
            return run_stock_encoder(self.backbone, inputs, attention_mask, keep_states, keep_attentions)
        pooled_only = pooled_only and not (keep_states or keep_attentions)

        # 1. The embeddings, (N, D).
        tokens = find_tokens(input_ids, inputs_embeds, attention_mask)
        states = self.embeddings(tokens, input_ids, inputs_embeds, token_type_ids, g_token_mask, aspect_mask)

        # 2. What [g] may read. The baseline has no [g].
        chosen = distances if self.config.distance == "syntactic" else surface_distances
        aggregators, paths = None, None
        if chosen is not None and aspect_mask is not None:
            aggregators, paths = self.find_aggregators(tokens, chosen, relation_ids, aspect_mask, g_mask)
        scopes = self.find_scopes(tokens, states, aggregators, pooled_only)

        # 3. Equations 1 and 2.
        history, reports = [states], []
        for layer, scope in zip(self.layers, scopes, strict=True):
            # The arguments are positional, so that reentrant checkpointing follows the gradient of the paths.
            states, *weights = layer(states, paths, scope)
            history += [states] if keep_states else []
            if keep_attentions or output_g_attentions:
                reports.append(report_weights(Weights(*weights), scope.aggregators))

        # 4. The last [s], joined with the last [g], (B, D).
        pooled = states.index_select(0, tokens.rows[:, 0])
        if self.pooler is not None and aggregators is not None:
            places, slots, _ = aggregators[-1]
            g = slots.spread(states.index_select(0, places.pack(tokens.rows)))  # (B, R, D)
            pooled = self.pooler(pooled, masked_mean(g, slots.mask))
        return SirAbscModelOutput(
            last_hidden_state=None if pooled_only else tokens.unpack(states),
            pooler_output=pooled,
            hidden_states=tuple(map(tokens.unpack, history)) if keep_states else None,
            **weight_outputs(reports, keep_attentions, output_g_attentions),
        )

    def find_aggregators(
        self,
        tokens: Packing,
        distances: Tensor,
        relation_ids: Tensor | None,
        aspect_mask: Tensor,
        g_mask: Tensor | None,
    ) -> tuple[list[Aggregators], Tensor | None]:
        """Return for each layer the tokens that act as [g] with those that they may read, and the paths' embeddings."""
        if self.config.g_token == "none":  # Appendix F: the trailing subwords of the aspect stand in for [g]
            columns, valid = compact(aspect_mask.bool())
        else:
            columns = distances.new_ones(distances.shape[0], 1)
            valid = columns.bool()
        positions = torch.arange(distances.shape[1], device=distances.device)
        own = (positions == columns[..., None]) & valid[..., None]  # (B, R, L)
        places, slots, depth = find_packing(own.any(1)), find_packing(valid), len(self.layers)

        if g_mask is None:  # each layer compares the distances with its own radii
            distances = distances.masked_fill(~tokens.mask, -1)
            neighbours, paths = self.find_neighbours(tokens.rows, distances, relation_ids, own)
            return [Aggregators(places, slots, neighbours)] * depth, paths

        # A mask is a distance for each layer: 0, which every radius takes in, or -1, which none does.
        by_layer = torch.where(check_g_mask(g_mask, tokens, depth), 0, -1)  # (B, layers, L)
        neighbours, paths = self.find_neighbours(tokens.rows, by_layer.amax(1), relation_ids, own)
        reaches = (find_reach(in_layer, own, self.config.s_g_interaction) for in_layer in by_layer.unbind(1))
        selected = (select_reach(reach, neighbours.columns, neighbours.cells.mask) for reach in reaches)
        return [Aggregators(places, slots, neighbours._replace(reach=reach)) for reach in selected], paths

    def find_scopes(
        self, tokens: Packing, states: Tensor, aggregators: list[Aggregators] | None, pooled_only: bool
    ) -> list[Scope]:
        """Return who attends to whom in each layer. Every token but [g] sees all others, as in RoBERTa."""
        is_s = (torch.arange(tokens.mask.shape[1], device=states.device) == 0).expand_as(tokens.mask)
        is_g = torch.zeros_like(is_s) if aggregators is None else aggregators[0].places.mask
        blocked = ~tokens.mask[:, None]  # (B, 1, L)
        if not self.config.s_g_interaction:  # Table 4, variant 1
            blocked = blocked | (is_s[:, :, None] & is_g[:, None])  # (B, L, L)
        mask = additive_mask(blocked, states)
        scopes = [Scope(tokens, mask, aggregators[layer] if aggregators else None) for layer in range(len(self.layers))]
        if pooled_only:
            scopes[-1] = scopes[-1]._replace(updated=find_packing(is_s | is_g))
        return scopes


class SirAbscPooler(nn.Module):
    """Joins the last [s] and [g] (Appendix B)."""

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__()
        self.pooling = config.pooling
        self.mixer = Mixer(config.hidden_size) if config.pooling == "attention" else None

    def forward(self, s: Tensor, g: Tensor) -> Tensor:
        if self.mixer is not None:
            return self.mixer(torch.stack([s, g], 1))[0]
        return torch.maximum(s, g) if self.pooling == "max" else (s + g) / 2


class SirAbscForSequenceClassification(SirAbscPreTrainedModel):
    """Adds the classifier to SIR-ABSC, and gives one row of logits for each aspect."""

    _auto_class = "AutoModelForSequenceClassification"
    accepts_loss_kwargs = False  # the loss is a mean, which Trainer must scale for accumulation itself
    loss_targets = {"classifier": "labels"}  # each term of the loss, and the input that holds its targets

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        self.sir = SirAbscModel(config)
        self.dropout = nn.Dropout(config.pooled_dropout)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)  # W_FC
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        distances: Tensor | None = None,
        surface_distances: Tensor | None = None,
        relation_ids: Tensor | None = None,
        aspect_mask: Tensor | None = None,
        g_token_mask: Tensor | None = None,
        labels: Tensor | None = None,
        loss_options: LossOptions | None = None,
        g_mask: Tensor | None = None,
        **options: Any,
    ) -> SirAbscClassifierOutput:
        """Take the arguments of `SirAbscModel`, and `labels`. Trainer keeps only the columns named here."""
        features = (distances, surface_distances, relation_ids, aspect_mask, g_token_mask)
        options |= {"g_mask": g_mask, "return_dict": True, "pooled_only": True}
        outputs = self.sir(input_ids, attention_mask, token_type_ids, *features, **options)
        logits = self.classifier(self.dropout(outputs.pooler_output))
        return SirAbscClassifierOutput(
            loss=None if labels is None else classifier_loss(logits, labels, self.config, loss_options),
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            g_attentions=outputs.g_attentions,
            vdc_weights=outputs.vdc_weights,
        )


# transformers takes these lines for imports. After a failed download it fetches only the missing files that this module
# names itself, so without them every later load would fail too.
INDIRECT_IMPORTS = """
import .dropout_sir_absc
import .embeddings_sir_absc
import .extending_sir_absc
import .families_sir_absc
import .folding_sir_absc
import .layers_sir_absc
"""
