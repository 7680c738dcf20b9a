"""The base classes that the paper's model and the one-pass model share. Shapes are as in `attention_sir_absc.py`."""

import re
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, PreTrainedModel
from transformers import initialization as init
from transformers.models.roberta.modeling_roberta import RobertaPreTrainedModel

from .backbone_sir_absc import build_encoder, encoder_fields, load_encoder, read_family
from .configuration_sir_absc import ENCODER_DROPOUTS, SirAbscConfig, describe_other_family
from .embeddings_sir_absc import RelationEmbeddings, SirAbscEmbeddings
from .extending_sir_absc import ExtensibleModel
from .families_sir_absc import ROBERTA_FAMILIES, roberta_fields, roberta_weights
from .layers_sir_absc import SirAbscLayer
from .outputs_sir_absc import SirAbscModelOutput
from .packing_sir_absc import compact, find_packing
from .scope_sir_absc import Neighbours, find_reach, select_reach

SYNTAX_INPUTS = ("distances", "surface_distances", "relation_ids")
LAYOUT_INPUTS = {
    "pair": (),
    "pair_distances": (*SYNTAX_INPUTS, "aspect_mask"),
    "g": (*SYNTAX_INPUTS, "aspect_mask", "g_token_mask"),
    "onepass": SYNTAX_INPUTS,
}


class SirAbscPreTrainedModel(ExtensibleModel, RobertaPreTrainedModel):
    """Initialises the weights, or takes them from a backbone."""

    config: SirAbscConfig
    config_class = SirAbscConfig
    base_model_prefix = "sir"
    # Found in the names of the parameters that come from the backbone. All others are new.
    backbone_parameters = re.compile(
        r"\bsir\.(backbone\.|(embeddings|encoder)\.(?!g_embedding|.*\.(relation|radius_\w+)\.))"
    )
    started_from: str | None = None  # the backbone of a model whose other layers are new
    started_from_revision: str | None = None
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
    def from_backbone(
        cls, backbone: str, *, revision: str | None = None, attn_implementation: str | None = None, **fields: Any
    ) -> Self:
        """Start a model from a pretrained encoder with RoBERTa's layers or, for the baseline, from any.

        Args:
            backbone: A Hub name or a folder.
            revision: The backbone's branch, tag or commit on the Hub.
            attn_implementation: `"sdpa"`, which is the default, or `"eager"`.
            fields: Any fields of the model's config. DAA needs `relations=processor.relations`.
        """
        family = read_family(backbone, revision)
        if family not in ROBERTA_FAMILIES and fields.get("kind") != "baseline":
            raise ValueError(describe_other_family(family))
        source = load_encoder(backbone, revision)
        inherited = roberta_fields(source.config)
        if family not in ROBERTA_FAMILIES:
            inherited["encoder_config"] = encoder_fields(source)
        tokenizer = AutoTokenizer.from_pretrained(backbone, revision=revision)  # BERT's config lacks the id of [s]
        fields |= {"backbone_type": family, "cls_token_id": tokenizer.cls_token_id}
        model = cls(cls.config_class(**inherited | fields, attn_implementation=attn_implementation))
        model.take_weights(source)
        model.started_from_revision = revision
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


class SirAbscEncoder(SirAbscPreTrainedModel):
    """Holds the embeddings and the layers, and finds the tokens that [g] may read."""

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
        """Refuse inputs that were made for another model."""
        given = {name for name, value in inputs.items() if value is not None}
        needed = set(LAYOUT_INPUTS[self.config.layout])
        if "g_mask" in given:
            raise ValueError(
                "g_mask is for the paper's SIR-ABSC, and neither the baseline nor the one-pass model takes it. "
                "Leave it out. To change what the one-pass model's [g] reads, override the processor's word_distances."
            )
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
        """Return the tokens that each aspect's [g] may read, and the embeddings of the paths that lead to them.

        Args:
            rows: (A, L) each token's row among the states.
            distances: (A, L), negative for a token that [g] never reads.
            own: (A, R, L) bool: the place of each row that acts as [g].
        """
        reach = find_reach(distances, own, self.config.s_g_interaction)
        columns, valid = compact((reach <= self.config.widest_radius).any(1))
        cells = find_packing(valid)
        paths = path_rows = None
        if self.relation_embeddings is not None and relation_ids is not None:
            paths, path_rows = self.relation_embeddings(cells.pack(relation_ids.gather(1, columns)))
        reach = select_reach(reach, columns, valid)
        return Neighbours(columns, cells, cells.pack(rows.gather(1, columns)), reach, path_rows), paths


def run_stock_encoder(
    encoder: PreTrainedModel, inputs: dict[str, Any], mask: Tensor | None, keep_states: bool, keep_attentions: bool
) -> SirAbscModelOutput:
    """Run the baseline on a backbone whose layers are not RoBERTa's, through that family's own code."""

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
