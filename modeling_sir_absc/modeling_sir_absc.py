"""SIR-ABSC (Cho, Jung and Hockenmaier, "SIR-ABSC: Incorporating Syntax into RoBERTa-based Sentiment Analysis
Models with a Special Aggregator Token"), section 3.

The input is `[s] [g] sentence [/s] [/s] [g] aspect [/s]`. Every token is updated as in RoBERTa, except the first [g],
which attends only to the words within some distance of the aspect.

Shapes are as in `attention_sir_absc.py`. Here each input has one aspect, so A is B.
"""

import copy
import re
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, PreTrainedModel
from transformers import initialization as init
from transformers.models.roberta.modeling_roberta import RobertaEmbeddings, RobertaPreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .attention_sir_absc import Mixer, Weights
from .backbone_sir_absc import build_encoder, encoder_fields, load_encoder, read_family, token_types
from .configuration_sir_absc import ENCODER_DROPOUTS, SirAbscConfig, describe_other_family
from .dropout_sir_absc import CheapDropout
from .families_sir_absc import ROBERTA_FAMILIES, roberta_fields, roberta_weights
from .layers_sir_absc import SirAbscLayer
from .loss_sir_absc import LossOptions, classifier_loss
from .packing_sir_absc import Packing, compact, find_packing, masked_mean
from .products_sir_absc import with_fastest_products
from .scope_sir_absc import Aggregators, Neighbours, Scope

SYNTAX_INPUTS = ("distances", "surface_distances", "relation_ids")
LAYOUT_INPUTS = {
    "pair": (),
    "pair_distances": (*SYNTAX_INPUTS, "aspect_mask"),
    "g": (*SYNTAX_INPUTS, "aspect_mask", "g_mask"),
    "onepass": SYNTAX_INPUTS,
}
NEVER = torch.iinfo(torch.int32).max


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


class SirAbscEmbeddings(RobertaEmbeddings):
    def __init__(self, config: SirAbscConfig) -> None:
        narrow = copy.copy(config)
        narrow.hidden_size = config.embedding_size or config.hidden_size
        super().__init__(narrow)
        self.config = config
        self.dropout = CheapDropout(config.hidden_dropout_prob)
        self.projection = nn.Linear(config.embedding_size, config.hidden_size) if config.embedding_size else None
        if not config.type_vocab_size:
            self.token_type_embeddings: nn.Embedding | None = None
        if config.first_position == 0:
            self.position_embeddings.padding_idx = None  # BERT's row 0 is a real position, and must train
        # A parameter and not a vocabulary entry, so that no text can spell [g].
        has_own = config.uses_syntax and config.g_token == "cls"
        self.g_embedding = nn.Parameter(torch.empty(narrow.hidden_size)) if has_own else None

    def forward(
        self,
        tokens: Packing,
        input_ids: Tensor | None,
        inputs_embeds: Tensor | None,
        token_type_ids: Tensor | None = None,
        g_mask: Tensor | None = None,
        aspect_mask: Tensor | None = None,
    ) -> Tensor:
        """From (B, L) inputs to the (N, D) first states.

        FSDP and offloading bring a module's weights only while its `forward` runs, so nothing else may read them.
        """
        length = tokens.mask.shape[1]
        if length > self.config.max_pieces:
            raise ValueError(
                f"The input has {length} tokens, and this model takes {self.config.max_pieces}. "
                "Lower the processor's max_length."
            )
        words = self.word_embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        if g_mask is not None and aspect_mask is not None:
            g = masked_mean(words, aspect_mask)[:, None] if self.g_embedding is None else self.g_embedding
            words = torch.where(g_mask.bool()[..., None], g, words)
        columns = torch.arange(length, device=words.device).expand_as(tokens.mask)
        types = None if token_type_ids is None else tokens.pack(token_type_ids)
        return self.combine(tokens.pack(words), self.positions(tokens.pack(columns)), types)

    def positions(self, columns: Tensor) -> Tensor:
        return self.position_embeddings(columns + self.config.first_position)

    def combine(self, words: Tensor, positions: Tensor, types: Tensor | None = None) -> Tensor:
        """(N, D) embeddings of words and of positions, and (N,) token types, to the first states."""
        if self.token_type_embeddings is not None:
            words = words + self.token_type_embeddings(words.new_zeros(1, dtype=torch.long) if types is None else types)
        states = self.dropout(self.LayerNorm(words + positions))
        return states if self.projection is None else self.projection(states)


def find_tokens(input_ids: Tensor | None, inputs_embeds: Tensor | None, attention_mask: Tensor | None) -> Packing:
    given = [tensor for tensor in (input_ids, inputs_embeds) if tensor is not None]
    if len(given) != 1:
        raise ValueError("Pass exactly one of input_ids and inputs_embeds.")
    if attention_mask is None:
        attention_mask = given[0].new_ones(given[0].shape[:2])
    return find_packing(attention_mask.bool())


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

    def forward(self, relation_ids: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings of the distinct paths, for each layer to project once, and each id's row among them."""
        ids = relation_ids if self.rows is None else relation_ids.new_tensor(self.rows)[relation_ids]
        ones = torch.ones_like(ids, dtype=torch.int32).flatten()  # MPS cannot add int64 by index
        uses = ones.new_zeros(self.table.num_embeddings).scatter_add(0, ids.flatten(), ones)
        used = find_packing(uses[None] > 0)
        return self.table(used.places), used.rows[0][ids]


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
    # Found in the names of the parameters that come from the backbone. All others are new.
    backbone_parameters = re.compile(
        r"\bsir\.(backbone\.|(embeddings|encoder)\.(?!g_embedding|.*\.(relation|radius_\w+)\.))"
    )
    started_from: str | None = None  # the backbone of a model whose other layers are new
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
        """Start a model from a pretrained encoder with RoBERTa's layers or, for the baseline, from any.

        Args:
            backbone: A Hub name or a folder.
            fields: Any fields of the model's config. DAA needs `relations=processor.relations`.
        """
        family = read_family(backbone)
        if family not in ROBERTA_FAMILIES and fields.get("kind") != "baseline":
            raise ValueError(describe_other_family(family))
        source = load_encoder(backbone)
        inherited = roberta_fields(source.config)
        if family not in ROBERTA_FAMILIES:
            inherited["encoder_config"] = encoder_fields(source)
        cls_token_id = AutoTokenizer.from_pretrained(backbone).cls_token_id  # BERT's config does not hold it
        model = cls(cls.config_class(**inherited | fields, backbone_type=family, cls_token_id=cls_token_id))
        model.take_weights(source)
        return model.eval()

    def take_weights(self, source: PreTrainedModel) -> None:
        """Copy a pretrained encoder's weights, and start [g] from its [s]."""
        self.started_from = source.name_or_path
        if self.base_model.backbone is not None:
            self.base_model.backbone.load_state_dict(source.state_dict(), strict=False)
            return
        self.base_model.load_state_dict(roberta_weights(source), strict=False)
        embeddings = self.base_model.embeddings
        if embeddings.g_embedding is not None:
            with torch.no_grad():
                embeddings.g_embedding.copy_(embeddings.word_embeddings.weight[self.config.cls_token_id])

    def push_to_hub(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload as transformers does, but a new repo is private unless `private` is False."""
        return super().push_to_hub(*args, private=private, **kwargs)

    def save_pretrained(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Save as transformers does. With `push_to_hub=True`, a new repo is private unless `private` is False."""
        return super().save_pretrained(*args, private=private, **kwargs)


class SirAbscEncoder(SirAbscPreTrainedModel):
    """What the paper's model and the one-pass model share."""

    embeddings_class = SirAbscEmbeddings
    layer_class = SirAbscLayer
    _keys_to_ignore_on_load_unexpected = [r"^(classifier|tagger|opinions|requests|topics)\."]

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        config.validate()  # from_pretrained sets its keyword arguments after the config has checked itself
        self.backbone = None
        if config.encoder_config is not None:  # a baseline that runs its family's own code
            rates = {name: getattr(config, name) for name in ENCODER_DROPOUTS if name in config.encoder_config}
            self.backbone = build_encoder(config.encoder_config | rates, config._attn_implementation)
            return
        self.embeddings = self.embeddings_class(config)
        self.relation_embeddings = RelationEmbeddings(config) if config.uses_syntax and config.daa != "none" else None
        layers = nn.ModuleList(self.layer_class(config, index) for index in range(config.num_hidden_layers))
        self.encoder = nn.ModuleDict({"layer": layers})  # the backbone's weight names

    @property
    def layers(self) -> list[nn.Module]:
        return list(self.encoder["layer"].children())

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings if self.backbone is None else self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        if self.backbone is None:
            self.embeddings.word_embeddings = value
        else:
            self.backbone.set_input_embeddings(value)
            self.config.encoder_config = {**(self.config.encoder_config or {}), "vocab_size": value.num_embeddings}

    def check_layout(self, **inputs: Tensor | None) -> None:
        given = {name for name, value in inputs.items() if value is not None}
        needed = set(LAYOUT_INPUTS[self.config.layout])
        if given != needed:
            faults = [f"{name} is missing" for name in sorted(needed - given)]
            faults += [f"{name} does not belong" for name in sorted(given - needed)]
            raise ValueError(
                f"This model takes the {self.config.layout!r} layout, but {', '.join(faults)}. Make the inputs with "
                "the checkpoint's own AutoProcessor, not a bare tokenizer or another model's processor. For a "
                'pipeline, call pipeline("text-classification", model=NAME_OR_FOLDER, trust_remote_code=True).'
            )

    def wanted_outputs(self, hidden_states: bool | None, attentions: bool | None) -> tuple[bool, bool]:
        return (
            self.config.output_hidden_states if hidden_states is None else hidden_states,
            self.config.output_attentions if attentions is None else attentions,
        )

    def find_neighbours(
        self, rows: Tensor, distances: Tensor, relation_ids: Tensor | None, own: Tensor
    ) -> tuple[Neighbours, Tensor | None]:
        """What each aspect's [g] may read, and the embeddings of the paths that lead there.

        Args:
            rows: (A, L) each token's row among the states.
            distances: (A, L), negative outside the sentence.
            own: (A, R, L) bool: the place of each row that acts as [g].
        """
        first = torch.arange(rows.shape[1], device=rows.device) == 0
        reach = distances.long().masked_fill(distances < 0, NEVER)
        reach = reach.masked_fill(first, 0 if self.config.s_g_interaction else NEVER)[:, None].masked_fill(own, 0)
        columns, valid = compact((reach <= self.config.widest_radius).any(1))
        reach = reach.gather(2, columns[:, None].expand(-1, reach.shape[1], -1)).masked_fill(~valid[:, None], NEVER)
        cells = find_packing(valid)
        paths = path_rows = None
        if self.relation_embeddings is not None and relation_ids is not None:
            paths, path_rows = self.relation_embeddings(cells.pack(relation_ids.gather(1, columns)))
        return Neighbours(columns, cells, cells.pack(rows.gather(1, columns)), reach, path_rows), paths


def additive_mask(blocked: Tensor, states: Tensor) -> Tensor:
    """(B, 1 or L, L) bool -> (B, 1, 1 or L, L). Every token sees some other, so no row is all minus infinity."""
    return states.new_zeros(blocked.shape).masked_fill(blocked, -torch.inf)[:, None]


def spread_g_weights(weights: Tensor, neighbours: Neighbours, length: int) -> Tensor:
    """(A, R, H, M) -> (A, R, H, L)."""
    columns = neighbours.columns[:, None, None].expand_as(weights)
    return weights.new_zeros(*weights.shape[:3], length).scatter_add(3, columns, weights)


class SirAbscModel(SirAbscEncoder):
    """The encoder and the pooler. Its inputs come from `AbscProcessor`."""

    _auto_class = "AutoModel"

    def __init__(self, config: SirAbscConfig) -> None:
        super().__init__(config)
        self.pooler = SirAbscPooler(config) if config.uses_syntax else None
        self.post_init()

    def find_aggregators(
        self, tokens: Packing, distances: Tensor, relation_ids: Tensor | None, aspect_mask: Tensor
    ) -> tuple[Aggregators, Tensor | None]:
        positions = torch.arange(distances.shape[1], device=distances.device)
        if self.config.g_token == "none":
            columns, valid = compact(aspect_mask.bool())
        else:
            columns = distances.new_ones(distances.shape[0], 1)
            valid = columns.bool()
        own = (positions == columns[..., None]) & valid[..., None]
        distances = distances.masked_fill(~tokens.mask, -1)
        neighbours, paths = self.find_neighbours(tokens.rows, distances, relation_ids, own)
        return Aggregators(find_packing(own.any(1)), find_packing(valid), neighbours), paths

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
        g_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        output_g_attentions: bool = False,
        pooled_only: bool = False,
        **others: Tensor | None,
    ) -> SirAbscModelOutput:
        """All tensors but `inputs_embeds` are (B, L), padded on the right. Hidden states are zero in the padding.

        With `pooled_only`, there is no `last_hidden_state`, and the last layer updates only [s] and [g].
        """
        self.check_layout(
            distances=distances,
            surface_distances=surface_distances,
            relation_ids=relation_ids,
            aspect_mask=aspect_mask,
            g_mask=g_mask,
            **others,
        )
        keep_states, keep_attentions = self.wanted_outputs(output_hidden_states, output_attentions)
        if self.backbone is not None:
            inputs = {"input_ids": input_ids, "inputs_embeds": inputs_embeds}
            inputs |= token_types(self.backbone, token_type_ids)
            return run_stock_encoder(self.backbone, inputs, attention_mask, keep_states, keep_attentions)
        pooled_only = pooled_only and not (keep_states or keep_attentions)
        tokens = find_tokens(input_ids, inputs_embeds, attention_mask)
        states = self.embeddings(tokens, input_ids, inputs_embeds, token_type_ids, g_mask, aspect_mask)

        real = tokens.mask
        first = torch.arange(real.shape[1], device=real.device) == 0
        blocked, pooled_tokens, aggregators, paths = ~real[:, None], first.expand_as(real), None, None
        chosen = distances if self.config.distance == "syntactic" else surface_distances
        if chosen is not None and aspect_mask is not None:
            aggregators, paths = self.find_aggregators(tokens, chosen, relation_ids, aspect_mask)
            pooled_tokens = pooled_tokens | aggregators.places.mask
            if not self.config.s_g_interaction:
                blocked = blocked | (first[:, None] & aggregators.places.mask[:, None])  # (B, L, L)
        scope = Scope(tokens, additive_mask(blocked, states), aggregators)
        last_scope = scope._replace(updated=find_packing(pooled_tokens)) if pooled_only else scope

        history, reports, layers = [states], [], self.layers
        for index, layer in enumerate(layers, 1):
            # Positional, so that reentrant checkpointing follows the gradient of the paths.
            states, *weights = layer(states, paths, last_scope if index == len(layers) else scope)
            history += [states] if keep_states else []
            if keep_attentions or output_g_attentions:
                reports.append(report_weights(Weights(*weights), aggregators))

        pooled = states.index_select(0, tokens.rows[:, 0])
        if self.pooler is not None and aggregators is not None:
            g = aggregators.slots.spread(states.index_select(0, aggregators.places.pack(tokens.rows)))
            pooled = self.pooler(pooled, masked_mean(g, aggregators.slots.mask))
        return SirAbscModelOutput(
            last_hidden_state=None if pooled_only else tokens.unpack(states),
            pooler_output=pooled,
            hidden_states=tuple(map(tokens.unpack, history)) if keep_states else None,
            **weight_outputs(reports, keep_attentions, output_g_attentions),
        )


def run_stock_encoder(
    encoder: PreTrainedModel, inputs: dict[str, Any], mask: Tensor | None, keep_states: bool, keep_attentions: bool
) -> SirAbscModelOutput:
    def without_padding(states: Tensor) -> Tensor:
        return states if mask is None else states * mask[..., None].bool()

    outputs = encoder(
        **inputs,
        attention_mask=mask,
        output_hidden_states=keep_states,
        output_attentions=keep_attentions,
        return_dict=True,
    )
    return SirAbscModelOutput(
        last_hidden_state=without_padding(outputs.last_hidden_state),
        pooler_output=outputs.last_hidden_state[:, 0],
        hidden_states=tuple(map(without_padding, outputs.hidden_states)) if keep_states else None,
        attentions=outputs.attentions if keep_attentions else None,
    )


def report_weights(weights: Weights, aggregators: Aggregators | None) -> Weights:
    """A layer's weights in the shapes of `SirAbscModelOutput`, with the rows that [g] really used."""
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


class SirAbscForSequenceClassification(SirAbscPreTrainedModel):
    """SIR-ABSC with its classifier: one row of logits for each aspect."""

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
        g_mask: Tensor | None = None,
        labels: Tensor | None = None,
        loss_options: LossOptions | None = None,
        **options: Any,
    ) -> SirAbscClassifierOutput:
        """Takes the arguments of `SirAbscModel`, and `labels`. Trainer keeps only the columns named here."""
        features = (distances, surface_distances, relation_ids, aspect_mask, g_mask)
        options |= {"return_dict": True, "pooled_only": True}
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
import .folding_sir_absc
"""
