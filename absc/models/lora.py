"""LoRA through peft: which layers get adapters, and which are trained whole."""

from collections.abc import Iterator
from functools import wraps
from importlib import import_module
from typing import Any

from torch import nn

from absc.models.families import backbone_pattern, find_family
from absc.utils.extras import require
from absc_preprocessing.errors_absc import InputError

# The attention's query and value projections, as the families of encoders name them.
QUERIES_AND_VALUES = ("query", "value", "query_proj", "value_proj", "q_lin", "v_lin", "q", "v", "Wqkv", "in_proj")
NO_BACKBONE = "LoRA adapts a backbone, and a model on word vectors has none. Train it whole."


def pretrained_parameters(model: Any) -> set[str]:
    """Return the names of those that the backbone brought, in a classifier or in a bare model."""
    pattern = backbone_pattern(model)
    prefix = f"{model.base_model_prefix}." if model.base_model is model and model.base_model_prefix else ""
    return {name for name, _ in model.named_parameters() if pattern.search(prefix + name)}


def default_targets(model: Any) -> set[str]:
    """Return the backbone's queries and values or, where they have other names, all its linear layers."""
    pretrained = pretrained_parameters(model)
    linear = {
        name for name, part in model.named_modules() if type(part) is nn.Linear and f"{name}.weight" in pretrained
    }
    if not linear:
        raise InputError(NO_BACKBONE)
    return {name for name in linear if name.rpartition(".")[2] in QUERIES_AND_VALUES} or linear


def new_layers(model: Any) -> list[str]:
    """Return the modules that the backbone did not bring. [g]'s embedding stays frozen with the other embeddings."""
    pretrained = pretrained_parameters(model)

    def search(module: nn.Module, prefix: str) -> Iterator[str]:
        for name, child in module.named_children():
            has_own = any(True for _ in child.parameters(recurse=False))
            if has_own and pretrained.isdisjoint(dict(child.named_parameters(prefix + name))):
                yield prefix + name
            else:
                yield from search(child, f"{prefix}{name}.")

    return list(search(model, ""))


def complete_config(config: Any, model: Any) -> None:
    """Fill in a `LoraConfig`. One that names its targets on a trained checkpoint stays as it is: it may be a stored
    adapter's, which has no other weights."""
    is_new = getattr(model, "started_from", None) is not None
    is_open = not (config.target_modules or getattr(config, "target_parameters", None))
    if config.inference_mode or not (is_open or is_new):
        return
    if is_open:
        config.target_modules = default_targets(model)
    listed = list(config.modules_to_save or ())
    covered = tuple(f".{name}." for name in listed)
    added = [name for name in new_layers(model) if not any(part in f".{name}." for part in covered)]
    config.modules_to_save = [*listed, *added]


def add_defaults(tuner: Any) -> None:
    """Have peft's `LoraModel` complete its config for our models. It has no other way to ask a model for these."""
    inject = tuner.inject_adapter

    @wraps(inject)
    def inject_adapter(self: Any, model: Any, adapter_name: str, *args: Any, **kwargs: Any) -> Any:
        is_ours = find_family({"model_type": getattr(getattr(model, "config", None), "model_type", None)})
        if (is_ours or hasattr(model, "backbone_parameters")) and not hasattr(model, "peft_config"):
            complete_config(self.peft_config[adapter_name], model)
        return inject(self, model, adapter_name, *args, **kwargs)

    tuner.inject_adapter = inject_adapter


def import_peft() -> Any:
    require("lora", "peft")
    return import_module("peft")


def with_lora(model: Any, rank: int) -> Any:
    peft = import_peft()
    return peft.get_peft_model(model, peft.LoraConfig(r=rank, lora_alpha=2 * rank))
