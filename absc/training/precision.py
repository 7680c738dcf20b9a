"""Chooses the precision of a run. The weights stay in float32, and autocast lowers the matrix multiplications."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from transformers import Trainer, TrainingArguments

from absc.utils.devices import has_native_bfloat16

PRECISIONS = {"no": "float32", "bf16": "bfloat16", "fp16": "float16"}  # by Accelerate's names
SWITCHES = ("bf16", "fp16")


class Choice(NamedTuple):
    """Holds a precision, and the reason for it that the log gives."""

    precision: str
    reason: str


def precision_of(arguments: TrainingArguments) -> str:
    """Return the precision that the arguments train in, such as "bfloat16"."""
    return PRECISIONS.get(arguments.mixed_precision, arguments.mixed_precision)


def asked_precision(arguments: TrainingArguments) -> str | None:
    """Return the precision that the flags, Accelerate's config or DeepSpeed's ask for, or None if none does.

    `arguments.bf16` is None unless a flag has set it.
    """
    if arguments.bf16 is False and arguments.mixed_precision == "bf16":  # the flag wins over Accelerate's config
        return "float32"
    if arguments.mixed_precision == "fp16" and arguments.device.type == "cpu":  # where Accelerate ignores it
        return "float32"
    is_asked = arguments.bf16 is not None or arguments.mixed_precision != "no" or arguments.deepspeed
    return precision_of(arguments) if is_asked else None


def choose_precision(arguments: TrainingArguments, uses_vectors: bool, begun_in: str | None = None) -> Choice:
    """Choose the precision: the one asked for, else `begun_in`, that of a resumed run, else the device's fastest."""
    if asked := asked_precision(arguments):
        is_ignored = asked == "float32" and arguments.mixed_precision == "fp16"
        return Choice(asked, "as float16 is for GPUs" if is_ignored else "as asked")
    if begun_in is not None:
        return Choice(begun_in, "as the run began")
    if not has_native_bfloat16(arguments.device):
        return Choice("float32", "as no native bfloat16 was found")
    if uses_vectors and arguments.device.type == "cpu":
        return Choice("float32", "which is faster for a model on word vectors")
    return Choice("bfloat16", "which this device has natively (--no_bf16 gives float32)")


def set_precision(arguments: TrainingArguments, precision: str) -> None:
    """Write a precision into the arguments. Call it before a Trainer is built from them."""
    arguments.mixed_precision = {name: key for key, name in PRECISIONS.items()}.get(precision, precision)
    arguments.bf16 = precision == "bfloat16"
    arguments.fp16 = precision == "float16"


def stop_autocast(trainer: Trainer) -> None:
    """Make the trainer predict in float32 from here on, as `absc evaluate` does."""
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    trainer.accelerator.native_amp = False


def with_precision(identity: Mapping[str, Any]) -> dict[str, Any]:
    """Return an unfinished run's settings with `precision`, for which an earlier release wrote `bf16` or `fp16`."""
    launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    switch = next((switch for switch in SWITCHES if identity.get(switch)), launched)
    others = {name: value for name, value in identity.items() if name not in SWITCHES}
    return {"precision": PRECISIONS.get(switch, switch), **others}


def recorded_precision(record: Mapping[str, Any]) -> str:
    """Return a finished run's precision. For an earlier release's record, it is read from the command."""
    if precision := record.get("hyperparameters", {}).get("precision"):
        return precision
    words = record.get("command", "").replace("=", " ").lower().split()
    values = dict(zip(words, [*words[1:], ""], strict=False))
    for switch in SWITCHES:
        if values.get(f"--{switch}", "no") not in ("false", "no", "f", "n", "0"):
            return PRECISIONS[switch]
    return "float32"
