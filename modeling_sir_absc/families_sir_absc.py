"""The families of encoders whose layers are RoBERTa's, and their fields and weights under RoBERTa's names."""

from typing import Any

from torch import Tensor
from transformers import PreTrainedModel

ROBERTA_FAMILIES = ("roberta", "xlm-roberta", "bert", "camembert", "electra", "distilbert")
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
# A part of a weight's name in DistilBERT or ELECTRA -> that in RoBERTa.
RENAMED = {
    "transformer.layer.": "encoder.layer.",
    ".q_lin.": ".self.query.",
    ".k_lin.": ".self.key.",
    ".v_lin.": ".self.value.",
    ".out_lin.": ".output.dense.",
    ".sa_layer_norm.": ".attention.output.LayerNorm.",
    ".ffn.lin1.": ".intermediate.dense.",
    ".ffn.lin2.": ".output.dense.",
    ".output_layer_norm.": ".output.LayerNorm.",
    "embeddings_project.": "embeddings.projection.",
}


def roberta_fields(config: Any) -> dict[str, Any]:
    """Those of an encoder's fields that RoBERTa has too."""
    fields = {name: getattr(config, name) for name in BACKBONE_FIELDS if hasattr(config, name)}
    if config.model_type == "electra" and config.embedding_size != config.hidden_size:
        fields["embedding_size"] = config.embedding_size
    if config.model_type == "distilbert":
        fields |= {
            "intermediate_size": config.hidden_dim,
            "hidden_act": config.activation,
            "hidden_dropout_prob": config.dropout,
            "attention_probs_dropout_prob": config.attention_dropout,
            "type_vocab_size": 0,
            "layer_norm_eps": 1e-12,
        }
    return fields


def roberta_weights(encoder: PreTrainedModel) -> dict[str, Tensor]:
    weights = {}
    for name, weight in encoder.state_dict().items():
        for old, new in RENAMED.items():
            name = name.replace(old, new)
        if not name.startswith("pooler."):
            weights[name] = weight
    return weights
