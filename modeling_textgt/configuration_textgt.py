"""The configuration of TextGT."""

import importlib
import sys
from typing import Any, Literal

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from .backbone_textgt import longest_input

FORMAT_VERSION = 2
FORMAT_1_FAMILIES = ("bert", "roberta", "xlm-roberta", "modernbert")  # a model on one is still saved in that format
PAPER_CONVOLUTIONS = ("gin", "gin_paper", "gcn", "gat")
# A checkpoint with any other convolution has this module, which registers it and holds the model's classes.
CONVOLUTION_MODULE = "convolution_textgt"
DEFAULT_LABELS = ("negative", "neutral", "positive")
SIZES = (
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "gat_heads",
    "lstm_size",
    "relation_size",
    "tag_size",
    "offset_size",
    "max_offset",
)
DROPOUTS = ("input_dropout", "lstm_dropout", "dropout", "attention_dropout")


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
    models = dict.fromkeys(own, "configuration_textgt.UnsavedSubclass")
    subclass = {name: target for name, target in saved.items() if target.endswith(f".{architectures[0]}")}
    return models | subclass | {"AutoConfig": own["AutoConfig"]}


@strict
class TextGtConfig(PreTrainedConfig):
    """Holds TextGT's settings, by default the authors' for Laptop with word vectors. `from_backbone` has others.

    Args:
        encoder: Frozen word vectors into a `"linear"` layer or a `"bilstm"`, or a pretrained `"transformer"`.
        encoder_config: The pretrained transformer's config, as a dict.
        encoder_features: Give the transformer POS and position embeddings too, as the paper's text does.
        vocab_size: The number of word vectors.
        vector_size: Their width.
        lstm_size: The BiLSTM's width in each direction.
        relations: The relations that `relation_ids` stand for, as in `processor.relations`.
        tags: The parts of speech that `tag_ids` stand for, as in `processor.tags`.
        relation_size: The width of an edge's embedding. Under `edge_update` or `"gin_paper"` it is `hidden_size`.
        tag_size: The width of a part of speech's embedding.
        offset_size: The width of the embedding of a word's position relative to the aspect.
        max_offset: That position is clipped to this many words on either side.
        hidden_size: The width of the blocks.
        num_hidden_layers: The number of blocks.
        num_attention_heads: The heads of each Transformer layer.
        block: The paper's block, an ablation, or another construction. See `blocks_textgt.py`.
        conv: `"gin"` as in the authors' code, `"gin_paper"` as in equations 10 and 11, `"gcn"`, `"gat"`, or a
            name that was given to `register_convolution`.
        gat_heads: The heads of `"gat"`.
        edge_update: Keep a state on each edge, and update it after each convolution (equation 12).
        input_dropout: On the embeddings of words, or on the transformer's outputs.
        lstm_dropout: On the BiLSTM's outputs.
        dropout: In the middle layer and the Transformer layer.
        attention_dropout: On the Transformer layer's attention weights.
    """

    model_type = "textgt"
    _auto_class = "AutoConfig"
    keys_to_ignore_at_inference = ["hidden_states", "attentions"]
    settings_depend_on_backbone = True  # the heads must divide its width, so they cannot be checked before it is known

    format_version: int = 1
    encoder: Literal["linear", "bilstm", "transformer"] = "linear"
    encoder_config: dict | None = None
    encoder_features: bool = False
    vocab_size: int = 2
    vector_size: int = 300
    lstm_size: int = 60
    relations: list[str] | None = None
    tags: list[str] | None = None
    relation_size: int = 30
    tag_size: int = 30
    offset_size: int = 60
    max_offset: int = 9
    hidden_size: int = 60
    num_hidden_layers: int = 5
    num_attention_heads: int = 4
    block: Literal[
        "textgt",
        "graph_only",
        "transformer_only",
        "no_middle",
        "transformer_first",
        "parallel",
        "graph_then_transformer",
        "transformer_then_graph",
    ] = "textgt"
    conv: str = "gin"  # the model checks it, as a config is read before the code that registers a convolution
    gat_heads: int = 4
    edge_update: bool = False
    input_dropout: float | int = 0.7
    lstm_dropout: float | int = 0.1
    dropout: float | int = 0.4
    attention_dropout: float | int = 0.1

    def __post_init__(self, **kwargs: Any) -> None:
        found = kwargs.pop("model_type", self.model_type)
        if found != self.model_type:
            raise ValueError(
                f"This is a {found!r} checkpoint, not a TextGT one. To start from a plain backbone, call "
                "TextGtForSequenceClassification.from_backbone(name)."
            )
        if self.id2label is None and kwargs.get("num_labels", len(DEFAULT_LABELS)) == len(DEFAULT_LABELS):  # type: ignore[has-type]
            self.id2label = dict(enumerate(DEFAULT_LABELS))
        super().__post_init__(**kwargs)
        self.label2id = {label: index for index, label in self.id2label.items()}
        if self.encoder_config is not None and self.encoder_config["model_type"] not in FORMAT_1_FAMILIES:
            self.format_version = FORMAT_VERSION
        # A save records only the saved class, so the whole map is written here.
        module = "modeling_textgt" if self.conv in PAPER_CONVOLUTIONS else CONVOLUTION_MODULE
        own_classes = {
            "AutoConfig": "configuration_textgt.TextGtConfig",
            "AutoModel": f"{module}.TextGtModel",
            "AutoModelForSequenceClassification": f"{module}.TextGtForSequenceClassification",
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

    def validate_textgt_fields(self) -> None:
        for name in SIZES:
            if getattr(self, name) < 1:
                raise ValueError(f"{name}={getattr(self, name)} is not valid. Use 1 or more.")
        heads = {"num_attention_heads": self.block != "graph_only", "gat_heads": self.conv == "gat"}
        for name, is_used in heads.items():
            if is_used and self.hidden_size % getattr(self, name):
                raise ValueError(
                    f"{name}={getattr(self, name)} does not divide hidden_size={self.hidden_size}. Change either."
                )
        if (self.encoder == "transformer") != (self.encoder_config is not None):
            raise ValueError(
                f"encoder={self.encoder!r} does not fit the weights. A pretrained backbone goes with 'transformer', "
                "and word vectors go with 'linear' or 'bilstm'."
            )

    def setting_names(self) -> tuple[str, ...]:
        """Return the fields that a user may set when a model starts from a backbone or from vectors."""
        return ("encoder", "encoder_features", "block", "conv", "edge_update", *SIZES, *DROPOUTS)

    def unused_settings(self) -> list[str]:
        """Return the settings that have no effect, given the values of the others."""
        has_graph = self.block != "transformer_only"
        has_word_features = self.encoder != "transformer" or self.encoder_features
        is_used = {
            "encoder_features": self.encoder == "transformer",
            **dict.fromkeys(("lstm_size", "lstm_dropout"), self.encoder == "bilstm"),
            **dict.fromkeys(("tag_size", "offset_size", "max_offset"), has_word_features),
            **dict.fromkeys(("conv", "edge_update"), has_graph),
            **dict.fromkeys(("num_attention_heads", "attention_dropout"), self.block != "graph_only"),
            "gat_heads": self.conv == "gat",
            "relation_size": has_graph and not self.edge_update and self.conv != "gin_paper",
        }
        return [name for name in is_used if not is_used[name]]

    @property
    def layout(self) -> Literal["graph", "word_graph"]:
        """The layout that the processor must make for this model."""
        return "word_graph" if self.encoder_config is None else "graph"

    @property
    def max_pieces(self) -> int | None:
        """The longest input, special tokens included. Word vectors set no limit."""
        return None if self.encoder_config is None else longest_input(self.encoder_config)

    @property
    def edge_size(self) -> int:
        """The width of an edge's embedding."""
        return self.hidden_size if self.edge_update or self.conv == "gin_paper" else self.relation_size


# As remote code this module is not bound on its parent package, and `datasets.map` then fails to hash the config.
setattr(importlib.import_module(__package__), __name__.rpartition(".")[2], sys.modules[__name__])
