"""Loads a checkpoint."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from absc.models.adapters import ADAPTER_CONFIG, load_adapter
from absc.models.checkpoint_code import UserClasses, names_our_pipeline, running_checkpoint_code
from absc.models.families import ModelOptions, find_family, find_model
from absc.models.onnx_model import MANIFEST, ExportedModel
from absc.models.pair_classifiers import PairPipeline, load_classifier
from absc.models.user_models import find_processor
from absc.utils.devices import check_device, device_of_process, has_native_bfloat16
from absc.utils.keywords import check_keywords, public
from absc.utils.sources import PRIVATE_REPO, RECIPES, holds, is_closed_repo
from absc.utils.types import StrPath
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import HUB_OPTIONS, OPTIONS, AbscProcessor, file_fetcher
from absc_preprocessing.requests_absc import OPTION_NAMES

PIPELINE_OPTIONS = ("device", "batch_size", *OPTION_NAMES)
# Those of the processor's `from_pretrained` and of the model's, which takes most of them as `**kwargs`.
LOADING_OPTIONS = (
    *HUB_OPTIONS,
    *OPTIONS,
    *("trust_remote_code", "dtype", "torch_dtype", "attn_implementation", "quantization_config", "variant"),
    *("device_map", "max_memory", "offload_folder", "offload_buffers", "use_safetensors", "weights_only"),
)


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
        elif source in RECIPES:
            cause = "it is the name of a recipe, and not of a trained model."
            fix = f"Run `absc train {source} --output_dir outputs/{source}`, and then give that folder."
        elif is_closed_repo(error):
            cause = "there is no such folder, and the Hub shows no such repo."
            fix = f"Check the name. {PRIVATE_REPO}"
        else:
            fix = "There is no such folder, so it was looked up on the Hub. Check the name and the network."
        raise InputError(f"{source} could not be loaded: {cause} {fix}") from error
    except (ValueError, StrictDataclassError) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from error


def is_export(fetch: Callable[[str], Path]) -> bool:
    """Return whether a folder is an ONNX export. One that also has a checkpoint's weights is a checkpoint."""
    return holds(fetch, MANIFEST) and not holds(fetch, "model.safetensors")


def check_class(source: str, config: dict[str, Any], model: Any, unused_weights: Collection[str]) -> None:
    """Refuse, or warn of, a checkpoint that was saved by a subclass whose code it lacks, such as one in a notebook."""
    [saved_by, *_] = config.get("architectures") or [type(model).__name__]
    if saved_by in (base.__name__ for base in (*type(model).__mro__, type(model.base_model))):
        return
    fix = f"Use absc.AbscPipeline({saved_by}.from_pretrained(folder), absc.AbscProcessor.from_pretrained(folder))."
    if unused_weights:
        raise InputError(
            f"{source} was saved by the class {saved_by}, and {type(model).__name__} has no place for its weights "
            f"such as {min(unused_weights)}. {fix}"
        )
    warnings.warn(
        f"{source} was saved by the class {saved_by}, and runs as {type(model).__name__}. {fix}", stacklevel=1
    )


def load_processor(source: str, processor: str | None = None) -> AbscProcessor:
    """Load a checkpoint's processor, as the class that `--processor` names."""
    with loading(source):
        return find_processor(processor).from_pretrained(source)


def load_weights(source: str, config: dict[str, Any], model_class: Any, options: dict[str, Any]) -> Any:
    model, report = model_class.from_pretrained(source, output_loading_info=True, **options)
    check_class(source, config, model, report["unexpected_keys"])
    if report["missing_keys"]:
        raise InputError(f"{source} lacks weights such as {min(report['missing_keys'])}. Give a trained checkpoint.")
    return model


def open_checkpoint(source: str, own: UserClasses, options: dict[str, Any]) -> AbscPipeline:
    """Return the pipeline of a checkpoint, an export or an adapter, with the given classes in place of ours."""
    running = {name: options.pop(name) for name in PIPELINE_OPTIONS if name in options}
    config = PreTrainedConfig.get_config_dict(source, **options)[0]
    fetch = file_fetcher(source, options)
    if not config and holds(fetch, ADAPTER_CONFIG):
        model, processor = load_adapter(source, options, own)
        return AbscPipeline(model, processor, **running | {"device": device_of_process(running.get("device"))})
    family = find_family(config)
    if (model_class := own.model or (family.model_class if family else None)) is None:
        found = config.get("model_type")
        content = f"a {found!r} model" if found else "no model"
        raise InputError(f"{source} holds {content}, not an absc checkpoint. Give the folder that training wrote.")
    settings = model_class.config_class().to_dict()
    check_keywords(options, dict.fromkeys([*PIPELINE_OPTIONS, *LOADING_OPTIONS, *settings, *config]), "load")
    if is_export(fetch):
        if str(running.get("device")) not in ("cpu", "-1", "None"):
            raise InputError(f"{source} is an export, which runs on the CPU. Leave the device out.")
        running["device"] = "cpu"
        model = ExportedModel(model_class.config_class.from_pretrained(source, **options), fetch)
    else:
        model = load_weights(source, config, model_class, options)
        if options.get("device_map") is None:
            running["device"] = device_of_process(running.get("device"))
        elif not hasattr(model, "hf_device_map") and running.get("device") is None:  # the map named one device
            running["device"] = model.device
    return AbscPipeline(model, (own.processor or AbscProcessor).from_pretrained(source, **options), **running)


@public()
def load(
    checkpoint: StrPath,
    *,
    device: str | int | torch.device | None = None,
    batch_size: int | None = None,
    dtype: str | torch.dtype | None = None,
    device_map: str | Mapping[str, str | int] | None = None,
    revision: str | None = None,
    trust_remote_code: bool = False,
    **options: Any,
) -> AbscPipeline:
    """Load a checkpoint as a pipeline. The installed package runs it, and not the checkpoint's copy of our code.

    Args:
        checkpoint: A folder or a Hub name. The output of `absc export` works too, and so does a LoRA adapter.
        device: Where the model runs, such as `"cpu"` or `"cuda:1"`. By default a GPU if any, but the CPU on a Mac.
        batch_size: The most aspects in a batch. By default 32.
        dtype: The precision of the weights, such as `"bfloat16"`. By default the checkpoint's own.
        device_map: Spread the model over devices, as in transformers.
        revision: A branch, tag or commit on the Hub.
        trust_remote_code: Run the code of a model, processor or convolution that the checkpoint's author wrote.
            Without it, such a checkpoint is refused. It has no effect on any other.
        options: Defaults for the pipeline's calls, such as `top_k` or `max_length`, and any other option of
            `from_pretrained`, such as `token`, `attn_implementation` or a field of the config.

    Returns:
        The pipeline, which has the model as `model` and the processor as `processor`.

    Examples:
        >>> pipe = absc.load("outputs/demo")
        >>> pipe({"text": "Great screen, flimsy keys.", "aspects": ["screen", "keys"]})
    """
    source = os.fspath(checkpoint)
    named = {"device": device, "batch_size": batch_size, "dtype": dtype, "device_map": device_map, "revision": revision}
    options |= {name: value for name, value in named.items() if value is not None}
    if not isinstance(trust_remote_code, bool):  # the text "false" would count as true
        raise InputError(f"trust_remote_code={trust_remote_code!r} is not valid. Give True or False.")
    with loading(source), running_checkpoint_code(source, options, trust_remote_code) as own:
        return open_checkpoint(source, own, options)


def load_for_run(checkpoint: StrPath, run: ModelOptions, **options: Any) -> AbscPipeline:
    """Load a checkpoint as the classes that a training run names. No code of the checkpoint's is run."""
    source = os.fspath(checkpoint)
    with loading(source):
        own = UserClasses(find_model(str(run.model)).model_class, find_processor(run.processor))
        return open_checkpoint(source, own, options)


def load_for_command(
    checkpoint: str,
    device: str | None,
    dtype: str | None = None,
    batch_size: int | None = None,
    model_labels: Mapping[str, str] | None = None,
    trust_remote_code: bool = False,
) -> AbscPipeline:
    """Call `load` after the checks of `--device` and `--dtype`, or load a stock sentence-pair classifier.

    The pipeline does not check each text's language, as a command checks a sample of its whole input.
    """
    if device is not None:
        check_device(device)
    options: dict[str, Any] = {"dtype": dtype} if dtype else {}
    if stock_labels(checkpoint):
        with loading(checkpoint):
            model, processor = load_classifier(checkpoint, model_labels or {}, options)
        pipe: AbscPipeline = PairPipeline(model, processor, device=device_of_process(device), batch_size=batch_size)
    elif model_labels:
        raise InputError(f"--model_labels is for a stock classifier, and {checkpoint} is none. Drop it.")
    else:
        options |= {"check_language": False, "trust_remote_code": trust_remote_code}
        pipe = load(checkpoint, device=device, batch_size=batch_size, **options)
    if dtype == "bfloat16" and isinstance(pipe.model, ExportedModel):
        raise InputError(f"{checkpoint} is an export, whose precision is fixed. Drop --dtype.")
    if dtype == "bfloat16" and not has_native_bfloat16(pipe.device):
        warnings.warn(f"No native bfloat16 was found on {pipe.device}, so float32 may well be faster.", stacklevel=1)
    return pipe


def stock_labels(checkpoint: str) -> list[str]:
    """Return the labels of a stock classifier. Any other model has none."""
    with loading(checkpoint):
        config = PreTrainedConfig.get_config_dict(checkpoint)[0]
    is_classifier = any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ())
    if not is_classifier or find_family(config) is not None or names_our_pipeline(config):
        return []
    return list(config.get("id2label", {}).values()) or ["LABEL_0", "LABEL_1"]  # a config leaves its default out
