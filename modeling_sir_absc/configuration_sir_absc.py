"""The configurations of SIR-ABSC, its sentence-pair baseline and the one-pass model."""

import importlib
import sys
from typing import Any, Literal

from huggingface_hub.dataclasses import strict
from transformers import RobertaConfig

from .backbone_sir_absc import first_position, longest_input
from .families_sir_absc import ROBERTA_FAMILIES

FORMAT_VERSION = 3  # which has the requests head, or the bi-encoder for topics. Any other model is saved in 1 or 2
FORMAT_1_FAMILIES = ("roberta", "xlm-roberta", "bert")  # a model on one of these is still saved in that format
DEFAULT_LABELS = ("negative", "neutral", "positive")
ENCODER_DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob")
DROPOUTS = (*ENCODER_DROPOUTS, "classifier_dropout")
SYNTAX_SETTINGS = (
    "g_token",
    "vdc",
    "auto_vdc_radius",
    "distance",
    "daa",
    "relation_size",
    "pooling",
    "s_g_interaction",
)
VDC_PRESETS = {
    "increasing": [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3],
    "constant": [2] * 12,
    "decreasing": [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0],
}


class UnsavedSubclass:
    """What `auto_map` names in place of a model whose code is not in the checkpoint. It only refuses to load."""

    @classmethod
    def register_for_auto_class(cls, auto_class: object) -> None:
        """An Auto class calls this before `from_pretrained`."""

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> None:
        raise ValueError(
            'This checkpoint was saved by a subclass, named under "architectures" in config.json, and holds no code '
            "with which this Auto class could build it. Load it with YourClass.from_pretrained, or define the subclass "
            "in an importable file and save it again."
        )


def build_auto_map(
    own: dict[str, str], saved: dict[str, str] | None, architectures: list[str] | None
) -> dict[str, str]:
    """Return the `own` map, unless a user's subclass saved the checkpoint: that must never load as its parent."""
    if not saved or not architectures or any(target.endswith(f".{architectures[0]}") for target in own.values()):
        return own
    models = dict.fromkeys(own, "configuration_sir_absc.UnsavedSubclass")
    subclass = {name: target for name, target in saved.items() if target.endswith(f".{architectures[0]}")}
    return models | subclass | {"AutoConfig": own["AutoConfig"]}


def describe_other_family(family: str) -> str:
    return (
        f"A {family!r} backbone does not have RoBERTa's layers, which SIR-ABSC and the one-pass model need. The models "
        f"baseline and textgt take it. Or choose a backbone of the families {', '.join(ROBERTA_FAMILIES)}."
    )


@strict
class SirAbscConfig(RobertaConfig):
    """Holds RoBERTa's fields, and one for each part of the paper. The defaults give the paper's full model.

    Args:
        kind: `"sir"`, or `"baseline"` for the plain sentence-pair model, which uses none of the syntax fields.
        backbone_type: The family of the pretrained weights. It decides how positions are numbered.
        encoder_config: The backbone's own config, for a baseline on a family whose layers are not RoBERTa's.
        embedding_size: The width of the embeddings, where that is not `hidden_size`, as in ELECTRA-small.
        cls_token_id: The id of [s]. Not `bos_token_id`, which Trainer clears for BERT.
        g_token: Where [g]'s embedding comes from. `"cls"`: its own, started from [s]. `"aspect"`: the mean of the
            aspect's embeddings (Table 4, variant 2). `"none"`: the trailing aspect subwords stand in (Appendix F).
        vdc: How far [g] sees. `"auto"` (Auto-VDC), a preset (`"increasing"`, `"constant"`, `"decreasing"`) or a list
            of radii. A schedule is stretched or squeezed to the number of layers.
        auto_vdc_radius: The paper's k. Auto-VDC mixes the radii 0 to k.
        distance: Count hops in the dependency tree (`"syntactic"`) or words in the text (`"surface"`).
        daa: Dependency-aware aggregation: `"full"`, its ablations `"no_label"` and `"no_direction"`, or `"none"`.
        relations: The paths that `relation_ids` stand for, as in `processor.relations`.
        relation_size: The width of a path's embedding.
        pooling: How the last [s] and [g] are joined: `"attention"`, `"average"` or `"max"`.
        s_g_interaction: `False` stops [s] and [g] from attending to each other (Table 4, variant 1).
    """

    model_type = "sir-absc"
    _auto_class = "AutoConfig"
    _model_prefix = "modeling_sir_absc.SirAbsc"
    keys_to_ignore_at_inference = ["hidden_states", "attentions", "g_attentions", "vdc_weights", "losses"]
    settings_depend_on_backbone = False

    format_version: int = 1
    kind: Literal["sir", "baseline"] = "sir"
    backbone_type: str = "roberta"
    encoder_config: dict | None = None
    embedding_size: int | None = None
    cls_token_id: int = 0
    g_token: Literal["cls", "aspect", "none"] = "cls"
    vdc: str | list[int] = "auto"
    auto_vdc_radius: int = 3
    distance: Literal["syntactic", "surface"] = "syntactic"
    daa: Literal["full", "no_label", "no_direction", "none"] = "full"
    relations: list[str] | None = None
    relation_size: int = 300
    pooling: Literal["attention", "average", "max"] = "attention"
    s_g_interaction: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        found, name = kwargs.pop("model_type", self.model_type), self._model_prefix.partition(".")[2]
        if found != self.model_type:
            raise ValueError(
                f"This is a {found!r} checkpoint, not a {self.model_type!r} one. Load it with absc.load or "
                f"AutoModel. To start from a plain backbone, call {name}ForSequenceClassification.from_backbone(name)."
            )
        if self.id2label is None and kwargs.get("num_labels", len(DEFAULT_LABELS)) == len(DEFAULT_LABELS):  # type: ignore[has-type]
            self.id2label = dict(enumerate(DEFAULT_LABELS))
        super().__post_init__(**kwargs)
        self.label2id = {label: index for index, label in self.id2label.items()}
        if self.backbone_type not in FORMAT_1_FAMILIES:
            self.format_version = max(self.format_version, 2)
        # A save records only the saved class, so the whole map is written here.
        own_classes = {
            "AutoConfig": f"configuration_sir_absc.{name}Config",
            "AutoModel": f"{self._model_prefix}Model",
            "AutoModelForSequenceClassification": f"{self._model_prefix}ForSequenceClassification",
        }
        self.auto_map = build_auto_map(own_classes, kwargs.get("auto_map"), self.architectures)
        self.custom_pipelines = {
            "text-classification": {"impl": "pipeline_absc.AbscPipeline", "pt": ["AutoModelForSequenceClassification"]}
        }

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # Before the fields are checked: a newer format may hold values that this one does not know.
        if config_dict.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {config_dict['format_version']}, and this code reads up to "
                f"{FORMAT_VERSION}. Upgrade syntax-absc, or load it through AutoModel with trust_remote_code=True."
            )
        return super().from_dict(config_dict, **kwargs)

    def validate_syntax_fields(self) -> None:
        if isinstance(self.vdc, str):
            valid = self.vdc == "auto" or self.vdc in VDC_PRESETS
        else:
            valid = bool(self.vdc) and min(self.vdc) >= 0
        if not valid:
            raise ValueError(
                f"vdc={self.vdc!r} is not valid. Use auto, {', '.join(VDC_PRESETS)}, or a list of radii of 0 or more."
            )
        for name in ("auto_vdc_radius", "relation_size"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name}={getattr(self, name)} is not valid. Use 1 or more.")
        if self.backbone_type not in ROBERTA_FAMILIES and (self.kind != "baseline" or self.encoder_config is None):
            raise ValueError(describe_other_family(self.backbone_type))
        if self.is_decoder or self.add_cross_attention:
            raise ValueError("SIR-ABSC is an encoder. Leave is_decoder and add_cross_attention off.")

    def setting_names(self) -> tuple[str, ...]:
        """Return the fields that a user may set when a model starts from a backbone."""
        return DROPOUTS if self.kind == "baseline" else (*SYNTAX_SETTINGS, *DROPOUTS)

    def unused_settings(self) -> list[str]:
        """Return the settings that have no effect, given the values of the others."""
        if not self.uses_syntax:
            unused = [name for name in SYNTAX_SETTINGS if name != "g_token"]
            if self.encoder_config is not None and "attention_probs_dropout_prob" not in self.encoder_config:
                unused.append("attention_probs_dropout_prob")
            return unused
        is_used = {"auto_vdc_radius": self.vdc == "auto", "relation_size": self.daa != "none"}
        return [name for name in is_used if not is_used[name]]

    @property
    def layout(self) -> Literal["g", "pair", "pair_distances", "onepass"]:
        """The layout that the processor must make for this model."""
        if self.kind == "baseline":
            return "pair"
        return "pair_distances" if self.g_token == "none" else "g"

    @property
    def uses_syntax(self) -> bool:
        return self.kind == "sir"

    @property
    def uses_tree(self) -> bool:
        """Whether the model reads the dependency tree. If not, its processor needs no parser."""
        return self.uses_syntax and (self.distance == "syntactic" or self.daa != "none")

    @property
    def pooled_dropout(self) -> float:
        return self.hidden_dropout_prob if self.classifier_dropout is None else self.classifier_dropout

    @property
    def first_position(self) -> int:
        """RoBERTa numbers positions from just after its padding id, and BERT from 0."""
        return first_position(self.backbone_type, self.pad_token_id)

    @property
    def max_pieces(self) -> int:
        """The longest input, special tokens included."""
        if self.encoder_config is not None:
            return longest_input(self.encoder_config) or self.max_position_embeddings
        return self.max_position_embeddings - self.first_position

    def radii(self, layer: int) -> list[int]:
        """Return the radii that [g] uses in a layer: one from a fixed schedule, or every candidate of Auto-VDC."""
        if self.vdc == "auto":
            return list(range(self.auto_vdc_radius + 1))
        schedule = VDC_PRESETS[self.vdc] if isinstance(self.vdc, str) else self.vdc
        # The entry that lies at the middle of this layer's share of the depth.
        return [schedule[(2 * layer + 1) * len(schedule) // (2 * self.num_hidden_layers)]]

    @property
    def widest_radius(self) -> int:
        return max([max(self.radii(layer)) for layer in range(self.num_hidden_layers)])


@strict
class SirOnePassConfig(SirAbscConfig):
    """Holds the fields of `SirAbscConfig`, but for `kind` and `pooling`.

    Args:
        g_token: `"cls"`, or `"none"` to classify from the mean of the aspect's subwords alone, with no syntax.
        s_g_interaction: `False` stops [g] from attending to [s]. The sentence never attends to a [g].
        tagger: Add a head that finds the aspects of a text.
        opinions: Add a head that finds the words that judge, and the aspect of each. It brings the tagger with it.
        requests: Add a head that tells which opinions ask for a change. It brings the opinions head with it.
        topics: Add a head that is asked about topics by name.
        topic_head: `"bi_encoder"` encodes each name once, and compares it with each passage. `"cross_attention"`
            runs each name through the layers for each passage, which costs far more.
        topic_bias: Is added to the logit of `mentioned` when a model answers, and not in training.
    """

    model_type = "sir-onepass"
    _model_prefix = "onepass_sir_absc.SirOnePass"

    tagger: bool = False
    opinions: bool = False
    requests: bool = False
    topics: bool = False
    topic_head: Literal["bi_encoder", "cross_attention"] = "bi_encoder"
    topic_bias: float | int = 0

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if config_dict.get("topics"):  # formats 1 and 2 have only this head, and do not name it
            config_dict = {"topic_head": "cross_attention", **config_dict}
        return super().from_dict(config_dict, **kwargs)

    def settle_heads(self) -> None:
        """Add the heads that others build on, and raise the format to one that has them all."""
        self.opinions = self.opinions or self.requests
        self.tagger = self.tagger or self.opinions
        if self.requests or (self.topics and self.topic_head == "bi_encoder"):
            self.format_version = FORMAT_VERSION

    def unused_settings(self) -> list[str]:
        return super().unused_settings() + ["topic_head", "topic_bias"] * (not self.topics)

    def validate_onepass_fields(self) -> None:
        if self.g_token == "aspect":
            raise ValueError("g_token='aspect' belongs to the paper's model. The one-pass model takes cls or none.")
        if (self.kind, self.pooling) != ("sir", "attention"):
            raise ValueError("kind and pooling belong to the paper's model. Leave them out of the one-pass model.")

    def setting_names(self) -> tuple[str, ...]:
        heads = ("tagger", "opinions", "requests", "topics", "topic_head", "topic_bias")
        return (*(name for name in SYNTAX_SETTINGS if name != "pooling"), *heads, *DROPOUTS)

    @property
    def layout(self) -> Literal["onepass"]:
        return "onepass"

    @property
    def uses_syntax(self) -> bool:
        return self.g_token != "none"


# As remote code this module is not bound on its parent package, and `datasets.map` then fails to hash the config.
setattr(importlib.import_module(__package__), __name__.rpartition(".")[2], sys.modules[__name__])
