"""Guards against the FSDP and DeepSpeed settings under which Trainer's `save_model` writes no weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from absc_preprocessing.errors_absc import InputError

WEIGHT_FILES = ("model*.safetensors", "adapter_model.safetensors")
GATHER_WEIGHTS = "stage3_gather_16bit_weights_on_model_save"


def check_sharding(state: Any) -> None:
    """Refuse a run whose weights would stay in shards. `state` is Accelerate's `AcceleratorState`."""
    fsdp = getattr(state, "fsdp_plugin", None)
    if fsdp is not None and "FULL_STATE_DICT" not in str(fsdp.state_dict_type):
        raise InputError(
            f"With FSDP's {fsdp.state_dict_type}, Trainer would save no model at the end of the run. Set "
            "fsdp_state_dict_type to FULL_STATE_DICT in Accelerate's config, or state_dict_type in fsdp_config."
        )
    deepspeed = getattr(state, "deepspeed_plugin", None)
    zero = {} if deepspeed is None else deepspeed.deepspeed_config.get("zero_optimization", {})
    if zero.get("stage") == 3 and not zero.get(GATHER_WEIGHTS):
        raise InputError(
            "With DeepSpeed's ZeRO stage 3, Trainer would save no model at the end of the run. Set "
            f"{GATHER_WEIGHTS} to true in DeepSpeed's config, or zero3_save_16bit_model in Accelerate's."
        )


def list_weight_files(folder: Path) -> set[tuple[str, int, int]]:
    """Return the name, the inode and the modification time of each file of weights, which a save changes."""
    statuses = {path.name: path.stat() for pattern in WEIGHT_FILES for path in folder.glob(pattern)}
    return {(name, status.st_ino, status.st_mtime_ns) for name, status in statuses.items()}


@contextmanager
def expecting_weights(folder: Path) -> Iterator[None]:
    """Fail unless the block writes weights into the folder. Those of an earlier save do not count."""
    earlier = list_weight_files(folder)
    yield
    if not list_weight_files(folder) - earlier:
        raise InputError(
            f"Trainer wrote no weights into {folder}, so the model is not saved. Under FSDP or DeepSpeed, choose the "
            "setting that gathers the whole model on a save, and train again."
        )
