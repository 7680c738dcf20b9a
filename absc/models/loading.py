"""Loads a checkpoint."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from absc.models.adapters import ADAPTER_CONFIG, load_adapter
from absc.models.families import Family, find_family
from absc.models.onnx_model import MANIFEST, ExportedModel
from absc.models.pair_classifiers import PairPipeline, load_classifier
from absc.utils.devices import check_device, device_of_process, has_native_bfloat16
from absc.utils.sources import PRIVATE_REPO, holds, is_closed_repo
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.processing_absc import AbscProcessor, file_fetcher
from absc_preprocessing.requests_absc import OPTION_NAMES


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
        elif is_closed_repo(error):
            cause = "there is no such folder, and the Hub shows no such repo."
            fix = f"Check the name. {PRIVATE_REPO}"
        else:
            fix = "There is no such folder, so it was looked up on the Hub. Check the name and the network."
        raise InputError(f"{source} could not be loaded: {cause} {fix}") from error
    except (ValueError, StrictDataclassError) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from error


def is_export(fetch: Callable[[str], Path]) -> bool:
    """Weights win over graphs that were left beside them."""
    return holds(fetch, MANIFEST) and not holds(fetch, "model.safetensors")


def check_class(source: str, config: dict[str, Any], model: Any, unused_weights: Collection[str]) -> None:
    """A user's subclass saves its parent's `model_type`, so it is the parent that has been built."""
    [saved_by, *_] = config.get("architectures") or [type(model).__name__]
    if saved_by in (type(model).__name__, type(model.base_model).__name__):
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


def load_processor(source: str) -> AbscProcessor:
    with loading(source):
        return AbscProcessor.from_pretrained(source)


def load_weights(source: str, config: dict[str, Any], family: Family, options: dict[str, Any]) -> Any:
    model, report = family.model_class.from_pretrained(source, output_loading_info=True, **options)
    check_class(source, config, model, report["unexpected_keys"])
    if report["missing_keys"]:
        raise InputError(f"{source} lacks weights such as {min(report['missing_keys'])}. Give a trained checkpoint.")
    return model


def load(checkpoint: str | os.PathLike[str], **options: Any) -> AbscPipeline:
    """The pipeline of a checkpoint, run by the installed package and not by the checkpoint's own code.

    Args:
        checkpoint: A folder or a Hub name. The output of `absc export` works too, and so does a LoRA adapter.
        options: `device`, `batch_size` and the pipeline's options go to it, and all else to `from_pretrained`.
    """
    source = os.fspath(checkpoint)
    running = {name: options.pop(name) for name in ("device", "batch_size", *OPTION_NAMES) if name in options}
    with loading(source):
        config = PreTrainedConfig.get_config_dict(source, **options)[0]
        fetch = file_fetcher(source, options)
        if not config and holds(fetch, ADAPTER_CONFIG):
            model, processor = load_adapter(source, options)
            return AbscPipeline(model, processor, **running | {"device": device_of_process(running.get("device"))})
        if (family := find_family(config)) is None:
            found = config.get("model_type")
            content = f"a {found!r} model" if found else "no model"
            raise InputError(
                f"{source} holds {content}, not an absc checkpoint. Give the --output_dir of `absc train`."
            )
        if is_export(fetch):
            if str(running.get("device")) not in ("cpu", "-1", "None"):
                raise InputError(f"{source} is an export, which runs on the CPU. Leave the device out.")
            running["device"] = "cpu"
            model = ExportedModel(family.model_class.config_class.from_pretrained(source, **options), fetch)
        else:
            model = load_weights(source, config, family, options)
            if options.get("device_map") is None:
                running["device"] = device_of_process(running.get("device"))
            elif not hasattr(model, "hf_device_map") and running.get("device") is None:  # the map named one device
                running["device"] = model.device
        processor = AbscProcessor.from_pretrained(source, **options)
    return AbscPipeline(model, processor, **running)


def load_for_command(
    checkpoint: str,
    device: str | None,
    dtype: str | None = None,
    batch_size: int | None = None,
    model_labels: Mapping[str, str] | None = None,
) -> AbscPipeline:
    """`load` with the checks of `--device` and `--dtype`, which also takes a stock sentence-pair classifier.

    The pipeline does not check each text's language, as a command checks a sample of its whole input.
    """
    if device is not None:
        check_device(device)
    options = {"dtype": dtype} if dtype else {}
    if stock_labels(checkpoint):
        with loading(checkpoint):
            model, processor = load_classifier(checkpoint, model_labels or {}, options)
        pipe: AbscPipeline = PairPipeline(model, processor, device=device_of_process(device), batch_size=batch_size)
    elif model_labels:
        raise InputError(f"--model_labels is for a stock classifier, and {checkpoint} is none. Drop it.")
    else:
        pipe = load(checkpoint, device=device, batch_size=batch_size, check_language=False, **options)
    if dtype == "bfloat16" and isinstance(pipe.model, ExportedModel):
        raise InputError(f"{checkpoint} is an export, whose precision is fixed. Drop --dtype.")
    if dtype == "bfloat16" and not has_native_bfloat16(pipe.device):
        warnings.warn(f"No native bfloat16 was found on {pipe.device}, so float32 may well be faster.", stacklevel=1)
    return pipe


def stock_labels(checkpoint: str) -> list[str]:
    """The labels of a stock classifier. Any other model has none."""
    with loading(checkpoint):
        config = PreTrainedConfig.get_config_dict(checkpoint)[0]
    is_classifier = any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ())
    if not is_classifier or find_family(config) is not None:
        return []
    return list(config.get("id2label", {}).values()) or ["LABEL_0", "LABEL_1"]  # a config leaves its default out
