"""Imports and checks the classes that `--model`, `--processor` and `--code` name."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch

from absc.models.checkpoint_code import find_user_model
from absc.models.families import FAMILIES, ModelOptions, find_model
from absc.models.settings import parse_overrides
from absc.utils.user_code import (
    LIBRARIES,
    OUR_PACKAGES,
    gather_all,
    gather_code,
    import_user_class,
    import_user_module,
    top_package,
)
from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.processing_absc import AbscProcessor
from modeling_textgt.configuration_textgt import PAPER_CONVOLUTIONS
from modeling_textgt.graph_textgt import find_convolution


def find_processor(path: str | None) -> type[AbscProcessor]:
    """Return the class that `--processor` names, or by default the package's own."""
    if path is None:
        return AbscProcessor
    with located("--processor"):
        if not issubclass(found := import_user_class(path), AbscProcessor):
            raise InputError(f"{path} is no processor. Make it a subclass of absc.AbscProcessor.")
        if found.__call__ is not AbscProcessor.__call__:
            raise InputError(
                f"{path} overrides __call__, which neither training nor the pipeline goes through. Override "
                "word_distances."
            )
    return found


def check_distances(processor: AbscProcessor, config: Any) -> None:
    """Refuse a processor whose own distances the model would not read."""
    is_read = getattr(config, "uses_syntax", True) and getattr(config, "distance", None) != "surface"
    if processor.has_own_distances and not is_read:
        raise InputError(
            f"{type(processor).__name__} overrides word_distances, which this model would not read. Leave out "
            "distance=surface and, for the one-pass model, g_token=none."
        )


def check_tensors(model: torch.nn.Module) -> None:
    """Refuse a user's tensor that no checkpoint holds. transformers would leave it uninitialised on loading."""
    for module in model.modules():
        if top_package(type(module).__module__) in (*OUR_PACKAGES, *LIBRARIES):
            continue
        tensors = {name for name, value in vars(module).items() if isinstance(value, torch.Tensor)}
        tensors |= dict(module.named_buffers(recurse=False)).keys()
        if unsaved := tensors - module.state_dict().keys():
            name = min(unsaved)
            raise InputError(
                f"{type(module).__name__}.{name} is a tensor that a checkpoint would not hold, so it would lose its "
                f"values on loading. Write `self.register_buffer({name!r}, tensor)`, without `persistent=False`."
            )


def check_start(options: ModelOptions, start: Mapping[str, Any] | None) -> None:
    """Refuse to train on from a subclass's checkpoint as one of our own models. Training runs no checkpoint's code."""
    saved_by = (find_user_model(start or {}) or "").rpartition(".")[2]
    is_ours = any(family.class_path.endswith(f":{saved_by}") for family in FAMILIES.values())  # with a convolution
    if saved_by and not is_ours and options.model in (None, *FAMILIES):
        raise InputError(
            f"--backbone {options.backbone} was saved by the class {excerpt(saved_by)}. Name your own copy of that "
            "class, as in --model MODULE:CLASS."
        )


def list_built_classes(model: Any, processor: Any) -> list[type]:
    """Return the classes of a built model and its processor, as far as they may be a user's."""
    return [*(model.list_user_classes() if hasattr(model, "list_user_classes") else [type(model)]), type(processor)]


def remember_code(model: Any, processor: AbscProcessor) -> None:
    """Read a user's files now, so that an edit during training does not reach the checkpoint."""
    for own in list_built_classes(model, processor):
        with suppress(InputError):  # of which a save warns
            gather_code(own)


def list_model_classes(model: str, settings: Mapping[str, Any]) -> list[type]:
    """Return the classes of a model, its config and its convolution, as far as they may be a user's."""
    family = find_model(model)
    classes = [] if model in FAMILIES else [family.model_class, family.model_class.config_class]
    if classes and not hasattr(family.model_class, "list_user_classes"):
        code = gather_all(classes)
        if code.ours or len(code.sources) > 1:
            raise InputError(
                f"{model} is no subclass of one of our models, so its file is saved as it is. Keep the model and its "
                "config in one file, which imports neither from syntax-absc nor from other files of yours."
            )
    if family.model_type == "textgt":
        name = settings.get("conv", family.default_config().conv)
        try:
            classes += [] if name in PAPER_CONVOLUTIONS else [find_convolution(str(name))]
        except ValueError as error:
            raise InputError(f"--config_overrides: {error}") from None
    return classes


def list_run_classes(options: ModelOptions, overrides: str, start: Mapping[str, Any] | None) -> list[type]:
    """Import a run's own code, and return the classes whose files its checkpoint may need.

    Args:
        overrides: The run's `--config_overrides`.
        start: The config of the checkpoint that the run starts from.
    """
    if options.code is not None:
        with located("--code"):
            import_user_module(options.code)
    model = str(options.model)
    settings = {**(start or {}), **parse_overrides(overrides, None)}
    return [*list_model_classes(model, settings), find_processor(options.processor)]
