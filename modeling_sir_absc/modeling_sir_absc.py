"""SIR-ABSC (Cho, Jung and Hockenmaier, "SIR-ABSC: Incorporating Syntax into RoBERTa-based Sentiment Analysis
Models with a Special Aggregator Token"), section 3.

The input is `[s] [g] sentence [/s] [/s] [g] aspect [/s]`. Every token is updated as in RoBERTa, except the first [g],
which attends only to the words within some distance of the aspect.

Shapes: B examples, L tokens, D hidden size, H heads of size d, C candidate radii, and R rows that act as [g] (one,
or the trailing aspect pieces when there is no [g]).
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig
from transformers import initialization as init
from transformers.models.roberta.modeling_roberta import (
    RobertaEmbeddings,
    RobertaLayer,
    RobertaPreTrainedModel,
    RobertaSelfAttention,
)
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_sir_absc import BACKBONE_TYPES, SirAbscConfig

SYNTAX_INPUTS = ("distances", "surface_distances", "relation_ids", "aspect_mask")
LAYOUT_INPUTS = {"pair": (), "pair_distances": SYNTAX_INPUTS, "g": (*SYNTAX_INPUTS, "g_mask")}
BACKBONE_FIELDS = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
    "pad_token_id",
)
NEVER = torch.iinfo(torch.long).max


@dataclass
class SirAbscModelOutput(ModelOutput):
    """RoBERTa's outputs, and with `output_g_attentions=True` two more, each a tuple with one entry a layer.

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
    """The loss, the (B, labels) logits, and the optional fields of `SirAbscModelOutput`."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    g_attentions: tuple[Tensor, ...] | None = None
    vdc_weights: tuple[Tensor, ...] | None = None


class Aggregators(NamedTuple):
    """The rows that act as [g], and what they may see."""

    select: Tensor  # (B, R, L) bool: the place of each row, and all False for a row that only pads the batch
    reach: Tensor  # (B, R, L) long: the smallest radius at which each token is visible

    def take(self, states: Tensor) -> Tensor:
        """(B, L, X) -> (B, R, X)."""
        return self.select.to(states.dtype) @ states

    def put(self, states: Tensor, rows: Tensor) -> Tensor:
        """Replace the rows of (B, L, X) by (B, R, X)."""
        placed = self.select.to(rows.dtype).transpose(1, 2) @ rows
        return torch.where(self.select.any(1)[..., None], placed, states)

    def mean(self, rows: Tensor) -> Tensor:
        """(B, R, ...) -> (B, ...)."""
        real = self.select.any(2).to(rows.dtype)
        return torch.einsum("br,br...->b...", real / real.sum(1, keepdim=True), rows)


class SirAbscEmbeddings(RobertaEmbeddings):
    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        self.config = config
        if config.backbone_type == "bert":
            self.position_embeddings.padding_idx = None  # BERT's row 0 is a real position, and must train
        # A parameter and not a vocabulary entry, so that no text can spell [g].
        has_own = config.layout == "g" and config.g_token == "cls"
        self.g_embedding = nn.Parameter(torch.empty(config.hidden_size)) if has_own else None

    def forward(
        self, words: Tensor, token_type_ids: Tensor | None, g_mask: Tensor | None, aspect_mask: Tensor | None
    ) -> Tensor:
        if g_mask is not None and aspect_mask is not None:
            g: Tensor | None = self.g_embedding
            if g is None:
                aspect = aspect_mask[..., None].to(words.dtype)
                g = (words * aspect).sum(1, keepdim=True) / aspect.sum(1, keepdim=True)
            words = torch.where(g_mask.bool()[..., None], g, words)
        positions = torch.arange(words.shape[1], device=words.device)[None]
        return super().forward(
            inputs_embeds=words,
            position_ids=positions + self.config.first_position,
            token_type_ids=torch.zeros_like(positions) if token_type_ids is None else token_type_ids,
        )


class RelationEmbeddings(nn.Module):
    """X_dep. A path is written `<nsubj >acomp` (up, then down). The ablations of Table 9 give all paths that differ
    only in their labels, or only in their directions, one row."""

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__()
        if not config.relations:
            raise ValueError("DAA needs the processor's paths. Pass relations=processor.relations, or daa='none'.")
        dropped = {"no_label": r"(?<=[<>])\S+", "no_direction": r"[<>]"}.get(config.daa)
        rows: dict[str, int] = {}
        self.rows = (
            [rows.setdefault(re.sub(dropped, "", path), len(rows)) for path in config.relations] if dropped else None
        )
        self.table = nn.Embedding(len(rows or config.relations), config.relation_size, padding_idx=0)

    def forward(self, relation_ids: Tensor) -> Tensor:
        return self.table(relation_ids if self.rows is None else relation_ids.new_tensor(self.rows)[relation_ids])


class Mixer(nn.Module):
    """Weighs N vectors by their dot product with a transform of their mean. Auto-VDC and the pooler both do this."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(size, size)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """(..., N, D) -> the mixture (..., D) and its weights (..., N)."""
        centre = torch.tanh(self.dense(vectors.mean(-2)))
        weights = torch.einsum("...nd,...d->...n", vectors, centre).softmax(-1)
        return torch.einsum("...n,...nd->...d", weights, vectors), weights


class SirAbscSelfAttention(RobertaSelfAttention):
    def __init__(self, config: SirAbscConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx=layer_idx)
        size, syntax = config.hidden_size, config.kind == "sir"
        self.radii = config.radii(layer_idx)
        self.relation = nn.Linear(config.relation_size, size) if syntax and config.daa != "none" else None  # W_dep
        auto = syntax and config.vdc == "auto"
        self.radius_queries = nn.Linear(size, len(self.radii) * size) if auto else None  # W_0 ... W_k, stacked
        self.radius_mixer = Mixer(size) if auto else None

    def forward(
        self,
        hidden_states: Tensor,
        attention_mask: Tensor | None = None,
        relation_states: Tensor | None = None,
        aggregators: Aggregators | None = None,
    ) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:
        """Returns the new states, all attention weights (eager only), [g]'s weights and Auto-VDC's weights."""
        context, weights = super().forward(hidden_states, attention_mask)  # equation 1
        if aggregators is None:
            return context, weights, None, None
        g_context, g_weights, vdc_weights = self.aggregate(hidden_states, relation_states, aggregators)
        if weights is not None:
            by_row = aggregators.put(weights.transpose(1, 2).flatten(2), g_weights.flatten(2))
            weights = by_row.unflatten(2, g_weights.shape[2:]).transpose(1, 2)
        return (
            aggregators.put(context, g_context),
            weights,
            aggregators.mean(g_weights),
            None if vdc_weights is None else aggregators.mean(vdc_weights),
        )

    def aggregate(
        self, hidden_states: Tensor, relation_states: Tensor | None, aggregators: Aggregators
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Equation 2, with DAA and Auto-VDC: (B, R, D) states, (B, R, H, L) attention and (B, R, C) mixing weights."""
        heads = (self.num_attention_heads, self.attention_head_size)
        queries = self.query(aggregators.take(hidden_states))
        if self.radius_queries is not None:
            queries = torch.tanh(self.radius_queries(queries))  # Q_{g,i} = f(Q_g W_i)
        queries = queries.unflatten(-1, (len(self.radii), *heads))  # (B, R, C, H, d)

        if self.relation is not None:
            hidden_states = torch.tanh(hidden_states + self.relation(relation_states))  # X~ = f(X + X_dep W_dep)
        keys = self.key(hidden_states).unflatten(-1, heads)  # (B, L, H, d)
        values = self.value(hidden_states).unflatten(-1, heads)

        scores = torch.einsum("brchd,blhd->brchl", queries, keys) * self.scaling
        too_far = torch.stack([aggregators.reach > radius for radius in self.radii], 2)  # (B, R, C, L)
        weights = scores.masked_fill(too_far[:, :, :, None], torch.finfo(scores.dtype).min).softmax(-1)
        candidates = torch.einsum("brchl,blhd->brchd", self.dropout(weights), values).flatten(-2)  # X_{g,i}
        if self.radius_mixer is None:
            return candidates[:, :, 0], weights[:, :, 0], None
        mixture, alphas = self.radius_mixer(candidates)
        return mixture, torch.einsum("brc,brchl->brhl", alphas, weights), alphas


class SirAbscLayer(RobertaLayer):
    def __init__(self, config: SirAbscConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx=layer_idx)
        self.attention.self = SirAbscSelfAttention(config, layer_idx)

    def forward(
        self,
        hidden_states: Tensor,
        attention_mask: Tensor,
        relation_states: Tensor | None,
        aggregators: Aggregators | None,
    ) -> tuple[Tensor | None, ...]:
        context, *weights = self.attention.self(hidden_states, attention_mask, relation_states, aggregators)
        return self.feed_forward_chunk(self.attention.output(context, hidden_states)), *weights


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


class SirAbscPreTrainedModel(RobertaPreTrainedModel):
    config: SirAbscConfig
    config_class = SirAbscConfig
    base_model_prefix = "sir"
    _no_split_modules = ["SirAbscEmbeddings", "SirAbscLayer"]
    _supports_flash_attn = False
    _supports_flex_attn = False
    _supports_attention_backend = False
    _can_record_outputs = None

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, SirAbscEmbeddings) and module.g_embedding is not None:
            init.copy_(module.g_embedding, module.word_embeddings.weight[self.config.cls_token_id])

    @classmethod
    def from_backbone(cls, backbone: str, **fields: Any) -> Self:
        """Start a model from a pretrained RoBERTa, XLM-R or BERT.

        Args:
            backbone: A Hub name or a folder.
            fields: Any fields of `SirAbscConfig`. DAA needs `relations=processor.relations`.
        """
        found = PreTrainedConfig.get_config_dict(backbone)[0].get("model_type")
        if found is None:
            raise OSError(f"{backbone} has no config.json with a model_type.")
        if found not in BACKBONE_TYPES:
            raise ValueError(
                f"{backbone} is a {found!r} model, and SIR-ABSC runs on the families {', '.join(BACKBONE_TYPES)}. "
                "Choose a backbone such as FacebookAI/roberta-base."
            )
        source, report = AutoModel.from_pretrained(
            backbone, add_pooling_layer=False, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"{backbone} lacks weights such as {min(report['missing_keys'])}. Use a whole encoder.")
        cls_token_id = AutoTokenizer.from_pretrained(backbone).cls_token_id  # BERT's config does not hold it
        inherited = {name: getattr(source.config, name) for name in BACKBONE_FIELDS}
        model = cls(SirAbscConfig(**inherited | fields, backbone_type=found, cls_token_id=cls_token_id))
        model.base_model.load_state_dict(source.state_dict(), strict=False)
        embeddings = model.base_model.embeddings
        if embeddings.g_embedding is not None:
            with torch.no_grad():
                embeddings.g_embedding.copy_(embeddings.word_embeddings.weight[cls_token_id])
        return model.eval()


class SirAbscModel(SirAbscPreTrainedModel):
    """The encoder and the pooler. Its inputs come from `AbscProcessor`."""

    _auto_class = "AutoModel"
    _keys_to_ignore_on_load_unexpected = [r"^classifier\."]

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        config.validate()  # from_pretrained sets its keyword arguments after the config has checked itself
        syntax = config.kind == "sir"
        self.embeddings = SirAbscEmbeddings(config)
        self.relation_embeddings = RelationEmbeddings(config) if syntax and config.daa != "none" else None
        layers = nn.ModuleList(SirAbscLayer(config, index) for index in range(config.num_hidden_layers))
        self.encoder = nn.ModuleDict({"layer": layers})  # the backbone's weight names
        self.pooler = SirAbscPooler(config) if syntax else None
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.embeddings.word_embeddings = value

    def check_layout(self, **inputs: Tensor | None) -> None:
        given = {name for name, value in inputs.items() if value is not None}
        needed = set(LAYOUT_INPUTS[self.config.layout])
        if given != needed:
            faults = [f"{name} is missing" for name in sorted(needed - given)]
            faults += [f"{name} does not belong" for name in sorted(given - needed)]
            raise ValueError(
                f"This model takes the {self.config.layout!r} layout, but {', '.join(faults)}. Make the inputs with "
                "the checkpoint's own AutoProcessor, not a bare tokenizer or another model's processor."
            )

    def find_aggregators(self, real: Tensor, distances: Tensor, aspect_mask: Tensor) -> Aggregators:
        """Choose the rows that act as [g]. A negative distance marks a token outside the sentence."""
        positions = torch.arange(real.shape[1], device=real.device)
        if self.config.g_token == "none":
            rank = aspect_mask.cumsum(1) * aspect_mask  # 1, 2, ... along the trailing aspect
            select = rank[:, None] == positions[None, : int(rank.max()), None] + 1
        else:
            select = (positions == 1).expand(real.shape[0], 1, -1)
        reach = distances.long().masked_fill((distances < 0) | ~real, NEVER)
        reach = reach.masked_fill(positions == 0, 0 if self.config.s_g_interaction else NEVER)
        return Aggregators(select, torch.where(select, 0, reach[:, None]))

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
        g_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        output_g_attentions: bool = False,
        **others: Tensor | None,
    ) -> SirAbscModelOutput:
        """All tensors but `inputs_embeds` are (B, L), padded on the right."""
        self.check_layout(
            distances=distances,
            surface_distances=surface_distances,
            relation_ids=relation_ids,
            aspect_mask=aspect_mask,
            g_mask=g_mask,
            **others,
        )
        if (input_ids is None) == (inputs_embeds is None):
            raise ValueError("Pass exactly one of input_ids and inputs_embeds.")
        words = self.embeddings.word_embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        if words.shape[1] > self.config.max_pieces:
            raise ValueError(
                f"The input has {words.shape[1]} tokens, and this model takes {self.config.max_pieces}. "
                "Lower the processor's max_length."
            )
        states = self.embeddings(words, token_type_ids, g_mask, aspect_mask)
        real = torch.ones_like(states[..., 0], dtype=torch.bool) if attention_mask is None else attention_mask.bool()

        blocked, aggregators = ~real[:, None], None  # (B, 1, L)
        chosen = distances if self.config.distance == "syntactic" else surface_distances
        if chosen is not None and aspect_mask is not None:
            aggregators = self.find_aggregators(real, chosen, aspect_mask)
            if not self.config.s_g_interaction:
                blocked = blocked.repeat(1, real.shape[1], 1)  # (B, L, L)
                blocked[:, 0] |= aggregators.select.any(1)
        # Additive, because eager attention would add a bool mask as 0 and 1.
        mask = states.new_zeros(blocked.shape).masked_fill(blocked, torch.finfo(states.dtype).min)[:, None]
        relation_states = None if self.relation_embeddings is None else self.relation_embeddings(relation_ids)

        wanted = {
            "hidden_states": self.config.output_hidden_states if output_hidden_states is None else output_hidden_states,
            "attentions": self.config.output_attentions if output_attentions is None else output_attentions,
            "g_attentions": output_g_attentions,
            "vdc_weights": output_g_attentions,
        }
        kept: dict[str, tuple[Tensor, ...]] = {"hidden_states": (states,)} if wanted["hidden_states"] else {}
        for layer in self.encoder["layer"].children():
            # Positional, so that reentrant checkpointing follows the gradient of relation_states.
            outputs = layer(states, mask, relation_states, aggregators)
            states = outputs[0]
            for name, output in zip(wanted, outputs, strict=True):
                if wanted[name] and output is not None:
                    kept[name] = (*kept.get(name, ()), output)

        pooled = states[:, 0]
        if self.pooler is not None and aggregators is not None:
            pooled = self.pooler(pooled, aggregators.mean(aggregators.take(states)))
        return SirAbscModelOutput(last_hidden_state=states, pooler_output=pooled, **kept)


class SirAbscForSequenceClassification(SirAbscPreTrainedModel):
    """SIR-ABSC with its classifier: one row of logits for each aspect."""

    _auto_class = "AutoModelForSequenceClassification"
    accepts_loss_kwargs = False  # the loss is a mean, which Trainer must scale for accumulation itself

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        self.sir = SirAbscModel(config)
        dropout = config.hidden_dropout_prob if config.classifier_dropout is None else config.classifier_dropout
        self.dropout = nn.Dropout(dropout)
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
        g_mask: Tensor | None = None,
        labels: Tensor | None = None,
        **options: Any,
    ) -> SirAbscClassifierOutput:
        """Takes the arguments of `SirAbscModel`, and (B,) `labels`. Trainer keeps only the columns named here."""
        features = (distances, surface_distances, relation_ids, aspect_mask, g_mask)
        outputs = self.sir(input_ids, attention_mask, token_type_ids, *features, return_dict=True, **options)
        logits = self.classifier(self.dropout(outputs.pooler_output))
        return SirAbscClassifierOutput(
            loss=None if labels is None else nn.functional.cross_entropy(logits.float(), labels),
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            g_attentions=outputs.g_attentions,
            vdc_weights=outputs.vdc_weights,
        )
