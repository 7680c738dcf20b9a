"""Builds a new model with its processor, and loads a checkpoint."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import AutoTokenizer, PreTrainedConfig

from absc.overrides import parse_overrides
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.parsing_absc import Parser
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import AbscProcessor
from modeling_sir_absc import SirAbscConfig, SirAbscForSequenceClassification

DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout")
SIR_FIELDS = ("g_token", "vdc", "auto_vdc_radius", "distance", "daa", "relation_size", "pooling", "s_g_interaction")
SETTINGS = {"sir": (*SIR_FIELDS, *DROPOUTS), "baseline": DROPOUTS}
CLASSES = {SirAbscConfig.model_type: SirAbscForSequenceClassification}


@contextmanager
def loading(source: str) -> Iterator[None]:
    """Turn the many ways in which loading fails into one message."""
    try:
        yield
    except InputError:
        raise
    except (OSError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        if Path(source).exists():
            fix = "Give the folder of a whole model."
        else:
            fix = "There is no such folder, so it was looked up on the Hub. Check the name and the network."
        raise InputError(f"{source} could not be loaded: {cause} {fix}") from error
    except (ValueError, StrictDataclassError) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from error


def read_settings(kind: str, overrides: str) -> dict[str, Any]:
    """The config fields that the user set, checked before anything is downloaded."""
    fields = parse_overrides(overrides, SETTINGS[kind])
    try:
        SirAbscConfig(**fields)
    except StrictDataclassError as error:
        raise InputError(f"--config_overrides: {error.__cause__}") from None
    for name in DROPOUTS:
        if not 0 <= (fields.get(name) or 0) < 1:
            raise InputError(f"--config_overrides: {name}={fields[name]} is not valid. Use a rate from 0 to below 1.")
    return fields


def build(
    kind: str,
    backbone: str,
    settings: dict[str, Any],
    classes: Sequence[str],
    parser: Parser,
    relations: list[str],
    max_length: int | None,
) -> tuple[SirAbscForSequenceClassification, AbscProcessor]:
    with loading(backbone):
        model = SirAbscForSequenceClassification.from_backbone(
            backbone, kind=kind, id2label=dict(enumerate(classes)), relations=relations, **settings
        )
        tokenizer = AutoTokenizer.from_pretrained(backbone)
    limit = model.config.max_pieces
    if max_length is not None and max_length > limit:
        raise InputError(f"--max_length {max_length} is more than {backbone} takes. Use {limit} or less.")
    length = limit if max_length is None else max_length
    return model, AbscProcessor(tokenizer, parser, model.config.layout, length, relations)


def load(checkpoint: str | os.PathLike[str], **options: Any) -> AbscPipeline:
    """The pipeline of a checkpoint, run by the installed package and not by the checkpoint's own code.

    Args:
        checkpoint: A folder or a Hub name.
        options: `device` and `batch_size` go to the pipeline, and all else, such as `revision`, to `from_pretrained`.
    """
    source = os.fspath(checkpoint)
    running = {name: options.pop(name) for name in ("device", "batch_size") if name in options}
    with loading(source):
        found = PreTrainedConfig.get_config_dict(source, **options)[0].get("model_type")
        if found not in CLASSES:
            holds = f"a {found!r} model" if found else "no model"
            raise InputError(f"{source} holds {holds}, not an absc checkpoint. Give the --output_dir of `absc train`.")
        model, report = CLASSES[found].from_pretrained(source, output_loading_info=True, **options)
        if report["missing_keys"]:
            raise InputError(
                f"{source} lacks weights such as {min(report['missing_keys'])}. Give a trained checkpoint."
            )
        processor = AbscProcessor.from_pretrained(source, **options)
    return AbscPipeline(model, processor, **running)
