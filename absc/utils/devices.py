"""Chooses the device that a model runs on, and checks what that device supports."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from absc_preprocessing.errors_absc import InputError

Device = str | int | torch.device


def has_native_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware computes in bfloat16. Where it is only emulated, it is slower than float32."""
    if device.type in ("cuda", "xpu"):
        return torch.get_device_module(device).is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    capabilities: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch cannot tell
    has_instructions = capabilities.get("avx512_bf16", False) or capabilities.get("amx_bf16", False)
    is_used = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
    return has_instructions and is_used


def list_devices() -> list[str]:
    """Return the device names of the CPU and of each GPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return ["cpu"]
    return ["cpu", *(f"{accelerator.type}:{index}" for index in range(torch.accelerator.device_count()))]


def check_device(name: str) -> None:
    """Refuse a `--device` that this machine does not have. A GPU's number may be left out."""
    present = list_devices()
    if name not in present and f"{name}:0" not in present:
        fix = f"Use one of {', '.join(present)}." if present[1:] else "PyTorch finds no GPU here. Use --device cpu."
        raise InputError(f"--device {name!r} is not a device of this machine. {fix}")


def device_of_process(asked: Device | None) -> Device | None:
    """Return the device to use. Under a launcher that is the GPU of this process's rank, unless another is named.

    Apple's MPS is never the default.
    """
    gpus = [name for name in list_devices()[1:] if not name.startswith("mps")]
    if not (gpus and torch.distributed.is_available() and torch.distributed.is_initialized()):
        return asked
    own = gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(gpus)]
    return own if asked in (None, own.partition(":")[0]) else asked
