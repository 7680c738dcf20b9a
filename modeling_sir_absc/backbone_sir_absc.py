"""Loads a pretrained encoder of any family, and builds it again from its saved fields.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, logging
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

# Found in the names of the families that number their positions from just after the padding id.
POSITIONS_AFTER_PADDING = ("roberta", "camembert", "mpnet", "longformer", "data2vec", "ibert", "luke", "xmod")


def read_family(backbone: str, revision: str | None = None) -> str:
    """Return the `model_type` of a pretrained encoder."""
    fields = PreTrainedConfig.get_config_dict(backbone, revision=revision)[0]
    family = fields.get("model_type")
    if family is None:
        raise OSError(f"{backbone} has no config.json with a model_type.")
    if family not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or AutoConfig.for_model(family).is_encoder_decoder:
        raise ValueError(
            f"{backbone} is a {family!r} model, which is none of transformers' text encoders. "
            "Choose a backbone such as FacebookAI/roberta-base."
        )
    return family


@contextmanager
def without_load_report() -> Iterator[None]:
    """It would list the pooler and the pretraining heads, which are never needed."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(max(verbosity, logging.ERROR))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def load_encoder(backbone: str, revision: str | None = None) -> PreTrainedModel:
    """Load an encoder in float32. Its `pooler` is None if the weights hold none."""
    with without_load_report():
        encoder, report = AutoModel.from_pretrained(
            backbone, revision=revision, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
        )
    absent = [*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])]
    if needed := [name for name in absent if not name.startswith("pooler.")]:
        raise ValueError(f"{backbone} lacks weights such as {min(needed)}. Use a whole encoder.")
    if absent:
        encoder.pooler = None
    return encoder


def encoder_fields(encoder: PreTrainedModel) -> dict[str, Any]:
    fields = encoder.config.to_diff_dict()
    return {name: value for name, value in fields.items() if name not in ("dtype", "architectures")}


def build_encoder(fields: Mapping[str, Any], attention: str | None) -> PreTrainedModel:
    """Build an encoder without its pooler. Unless `attention` is eager, it takes the fastest that its family has."""
    config = AutoConfig.for_model(**fields)
    encoder = AutoModel.from_config(config, attn_implementation="eager" if attention == "eager" else None)
    if "add_pooling_layer" in inspect.signature(type(encoder)).parameters:
        encoder.pooler = None
    return encoder


def token_types(encoder: PreTrainedModel, token_type_ids: Tensor | None) -> dict[str, Tensor | None]:
    """Return the token types as a keyword, for an encoder that has a second type."""
    return {"token_type_ids": token_type_ids} if getattr(encoder.config, "type_vocab_size", 0) > 1 else {}


def first_position(family: str, pad_token_id: int) -> int:
    return pad_token_id + 1 if any(name in family for name in POSITIONS_AFTER_PADDING) else 0


def longest_input(fields: Mapping[str, Any]) -> int | None:
    """Return the most subwords, special tokens included. An encoder with relative positions may set no limit."""
    if "max_position_embeddings" not in fields:
        return None
    return fields["max_position_embeddings"] - first_position(fields["model_type"], fields.get("pad_token_id", 0))
