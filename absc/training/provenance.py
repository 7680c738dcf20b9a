"""Records where a result came from: the code's commit and the hardware."""

import platform
import re
import subprocess
from functools import cache
from pathlib import Path

import torch


@cache
def current_commit() -> str | None:
    """Return the checkout's commit, or None for an installed package. It is cached, as it may change during a run."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def describe_hardware(device: torch.device, processes: int) -> str:
    """Name the hardware for a run's record: the GPUs and their number, or the CPU and its threads."""
    if device.type == "cuda":
        return f"{processes} x {torch.cuda.get_device_name(device)}"
    if device.type != "cpu":
        return device.type
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    threads = processes * torch.get_num_threads()
    name = model[1] if model else platform.machine()
    return f"{name} CPU, {threads} {'threads' if threads > 1 else 'thread'}"
