"""Loads a LoRA adapter together with the model that it was put on."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from transformers.utils import PROCESSOR_NAME

from absc.models.checkpoint_code import UserClasses, find_user_model
from absc.models.families import find_family
from absc.models.lora import import_peft
from absc.models.records import BACKBONE, BACKBONE_REVISION, MODEL_CONFIG
from absc.models.shipping import ship_model
from absc.utils.sources import holds
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.processing_absc import HUB_OPTIONS, AbscProcessor, file_fetcher, hub_options
from modeling_sir_absc.backbone_sir_absc import load_encoder, without_load_report

ADAPTER_CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
SAVE_WHOLE = "Save it with absc.AbscTrainer, or save the result of model.merge_and_unload()."


def describe_base(model: Any, folder: Path) -> None:
    """Write what an adapter lacks: its model's config, a user's code, and the backbone if no checkpoint holds it."""
    backbone = getattr(model, "started_from", None)
    if backbone and Path(backbone).is_dir():
        backbone = str(Path(backbone).resolve())
    fields = json.loads(model.config.to_json_string()) | {BACKBONE: backbone}
    if revision := getattr(model, "started_from_revision", None):
        fields[BACKBONE_REVISION] = revision
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    fields["architectures"] = [type(base).__name__]
    (folder / MODEL_CONFIG).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
    if hasattr(base, "list_user_classes") and base.list_user_classes():
        ship_model(base, folder, MODEL_CONFIG)


def load_adapter(source: str, options: Mapping[str, Any], own: UserClasses) -> tuple[Any, AbscProcessor]:
    """Return the merged model and its processor. The base is one of our checkpoints, or a plain backbone."""
    if unknown := options.keys() - {*HUB_OPTIONS, "dtype"}:
        raise InputError(f"{source} is an adapter, which takes no {min(unknown)}. Load it without, and save it whole.")
    peft = import_peft()
    fetch = file_fetcher(source, options)
    fetch(WEIGHTS)  # or peft would look for a pickle
    fields = json.loads(fetch(MODEL_CONFIG).read_bytes()) if holds(fetch, MODEL_CONFIG) else {}
    backbone, revision = fields.pop(BACKBONE, None), fields.pop(BACKBONE_REVISION, None)
    base = backbone or json.loads(fetch(ADAPTER_CONFIG).read_bytes()).get("base_model_name_or_path")
    if not base:
        raise InputError(f"{source} is an adapter that does not name its model. {SAVE_WHOLE}")
    access = {name: value for name, value in hub_options(options).items() if name not in ("revision", "subfolder")}
    try:
        base_fields = json.loads(file_fetcher(base, access)("config.json").read_bytes())
    except OSError:
        place = f"{BACKBONE} in {MODEL_CONFIG}" if backbone else f"base_model_name_or_path in {ADAPTER_CONFIG}"
        raise InputError(
            f"{source} is an adapter for {base}, which could not be loaded. Restore that, or correct {place}."
        ) from None
    if (family := find_family(fields or base_fields)) is None:
        raise InputError(f"{source} is an adapter for {base}, which is no absc checkpoint. {SAVE_WHOLE}")
    if own.model is None and (saved_by := find_user_model(fields or base_fields)):
        raise InputError(f"{source} is an adapter for the class {saved_by}, whose code it lacks. {SAVE_WHOLE}")

    model_class, processor_class = own.model or family.model_class, own.processor or AbscProcessor
    config = model_class.config_class.from_dict(fields or base_fields)
    if backbone:
        model = model_class(config)
        model.take_weights(load_encoder(backbone, revision))
    else:
        with without_load_report():  # a new classifier or head comes with the adapter
            model = model_class.from_pretrained(base, config=config, ignore_mismatched_sizes=True, **access)
    merged = peft.PeftModel.from_pretrained(model, fetch(WEIGHTS).parent, torch_device="cpu").merge_and_unload()
    merged.started_from = None
    merged.name_or_path = source
    if (dtype := options.get("dtype")) not in (None, "auto"):
        merged.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
    if holds(fetch, PROCESSOR_NAME):
        return merged, processor_class.from_pretrained(source, **options)
    return merged, AbscProcessor.from_pretrained(base, **access)
