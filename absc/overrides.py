"""`--config_overrides k=v,...`: the settings that each model has, and their checks."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from huggingface_hub.errors import StrictDataclassError

from absc_preprocessing.errors_absc import InputError
from modeling_sir_absc import SirAbscConfig, SirOnePassConfig
from modeling_textgt import TextGtConfig
from modeling_textgt.configuration_textgt import SIZES

DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout")
SIR_FIELDS = ("g_token", "vdc", "auto_vdc_radius", "distance", "daa", "relation_size", "pooling", "s_g_interaction")
TEXTGT_DROPOUTS = ("input_dropout", "lstm_dropout", "dropout", "attention_dropout")
SETTINGS = {
    "sir": (*SIR_FIELDS, *DROPOUTS),
    "baseline": DROPOUTS,
    "sir-onepass": (*(name for name in SIR_FIELDS if name != "pooling"), "tagger", *DROPOUTS),
    "textgt": ("encoder", "encoder_features", "block", "conv", "edge_update", *SIZES, *TEXTGT_DROPOUTS),
}


def kind_of(config: Mapping[str, Any]) -> str:
    """The `--model` that makes a config."""
    return config["kind"] if config["model_type"] == SirAbscConfig.model_type else config["model_type"]


def parse_overrides(text: str, known: Collection[str]) -> dict[str, Any]:
    """Values are JSON (`3`, `false`, `[0,1,2]`) or else plain strings."""
    fields = {}
    for entry in filter(str.strip, re.split(r",(?![^\[]*\])", text)):  # at commas outside brackets
        name, equals, value = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"--config_overrides: {entry!r} has no value. Write k=v, and a list as vdc=[0,1,2].")
        if name not in known:
            raise InputError(f"--config_overrides: this model has no setting {name!r}. It has {', '.join(known)}.")
        try:
            fields[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except json.JSONDecodeError:
            fields[name] = value
    return fields


def read_settings(kind: str, overrides: str) -> dict[str, Any]:
    """The config fields that the user set, each checked before anything is downloaded."""
    fields = parse_overrides(overrides, SETTINGS[kind])
    config: Any = {"textgt": TextGtConfig, "sir-onepass": SirOnePassConfig}.get(kind, SirAbscConfig)()
    try:
        for name, value in fields.items():
            setattr(config, name, value)
        if kind != "textgt":  # TextGT's fields fit together or not by the backbone's width, which is not known yet
            config.validate()
    except StrictDataclassError as error:
        raise InputError(f"--config_overrides: {error.__cause__}") from None
    for name in (*DROPOUTS, *TEXTGT_DROPOUTS):
        if not 0 <= (fields.get(name) or 0) < 1:
            raise InputError(f"--config_overrides: {name}={fields[name]} is not valid. Use a rate from 0 to below 1.")
    return fields


def idle_settings(config: Any) -> list[str]:
    """The settings that have no effect beside the others' values."""
    if isinstance(config, SirAbscConfig):
        used = {"auto_vdc_radius": config.vdc == "auto", "relation_size": config.daa != "none"}
        if not config.uses_syntax:
            used = {name: name == "g_token" for name in SIR_FIELDS}
    else:
        graph, attention = config.block != "transformer_only", config.block != "graph_only"
        used = {
            "encoder_features": config.encoder == "transformer",
            **dict.fromkeys(("lstm_size", "lstm_dropout"), config.encoder == "bilstm"),
            **dict.fromkeys(
                ("tag_size", "offset_size", "max_offset"), config.encoder != "transformer" or config.encoder_features
            ),
            **dict.fromkeys(("conv", "edge_update"), graph),
            **dict.fromkeys(("num_attention_heads", "attention_dropout"), attention),
            "gat_heads": config.conv == "gat",
            "relation_size": graph and not config.edge_update and config.conv != "gin_paper",
        }
    return [name for name, matters in used.items() if not matters]
