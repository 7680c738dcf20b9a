"""Times contenders in turns. Each lives in a process of its own, so that its peak memory is its own too."""

import json
import re
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from transformers.trainer_pt_utils import get_length_grouped_indices

T = TypeVar("T")
Row = dict[str, Any]

BATCH = 32


class Contender(NamedTuple):
    run: Callable[[Any], int]  # does one piece of work, and returns its number of examples
    warm_up: Sequence[Any]
    rounds: Sequence[Any]
    passes: int = 1  # matrix products for each one of the forward pass: 3 with the backward pass


class Worker:
    """The state of a contender's process."""

    contender: Contender
    operations = 0


def count_operations(module: nn.Module, inputs: Any, output: Any) -> None:
    if isinstance(module, nn.Linear):
        Worker.operations += 2 * output.numel() * module.in_features


def start(build: Callable[[], Contender], count: bool) -> int:
    Worker.contender = build()
    for work in Worker.contender.warm_up:
        Worker.contender.run(work)
    if count:
        nn.modules.module.register_module_forward_hook(count_operations)
    return len(Worker.contender.rounds)


def timed(function: Callable[[], T]) -> tuple[T, float]:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    begun = time.perf_counter()
    result = function()
    wait()
    return result, time.perf_counter() - begun


def play(index: int) -> tuple[int, float]:
    return timed(lambda: Worker.contender.run(Worker.contender.rounds[index]))


def finish() -> tuple[int, float]:
    """The operations of the linear layers, and the peak memory in bytes: the GPU's if one was used."""
    operations, status = Worker.operations * Worker.contender.passes, Path("/proc/self/status")
    if torch.cuda.is_initialized():
        return operations, torch.cuda.max_memory_allocated()
    # On Linux, getrusage would count the peak of the parent process too.
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return operations, 1024 * int(peak[1])
    return operations, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def ceiling(width: int, device: str = "cpu") -> float:
    """Operations a second in the best of several feed-forward products: float32 on a CPU, and bfloat16 on a GPU."""
    rows, dtype = (1024, torch.float32) if device == "cpu" else (16384, torch.bfloat16)
    states, weight = (torch.randn(size, width, device=device, dtype=dtype) for size in (rows, 4 * width))
    output = states @ weight.T
    return 8 * rows * width**2 / min(timed(lambda: torch.mm(states, weight.T, out=output))[1] for _ in range(20))


def race(builders: Mapping[str, Callable[[], Contender]], limit: float, count: bool = True) -> list[Row]:
    """One row for each contender. `limit` is the `ceiling`."""
    with ExitStack() as stack:
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for name in builders}
        rounds = {name: pools[name].submit(start, build, count).result() for name, build in builders.items()}
        laps: dict[str, list[tuple[int, float]]] = {name: [] for name in builders}
        for index in range(max(rounds.values())):
            for name, pool in pools.items():
                if index < rounds[name]:
                    laps[name].append(pool.submit(play, index).result())
        rows = []
        for name, pool in pools.items():
            operations, peak = pool.submit(finish).result()
            examples, seconds = (sum(column) for column in zip(*laps[name], strict=True))
            row = {"contender": name, "examples": examples, "per_second": round(examples / seconds, 2)}
            share = round(operations / seconds / limit, 2) if operations else None
            rows.append({**row, "peak_gb": round(peak / 1e9, 2), "ceiling_share": share})
            print(json.dumps(rows[-1]), file=sys.stderr)
        return rows


def plan_epoch(
    lengths: Sequence[int], size: int, grouped: bool, rounds: int, padded: bool = True
) -> tuple[list[list[int]], list[list[int]]]:
    """Of the batches that Trainer would make, the costliest, to warm up with, and some that stand for all.

    The batches are ranked by their tokens, with or without padding, and cut into equal parts. Of each part, the batch
    nearest to its mean is taken.
    """
    generator = torch.Generator().manual_seed(0)
    if grouped:
        order = get_length_grouped_indices(list(lengths), size, generator=generator)
    else:
        order = torch.randperm(len(lengths), generator=generator).tolist()

    def cost(batch: Sequence[int]) -> int:
        return size * max(lengths[i] for i in batch) if padded else sum(lengths[i] for i in batch)

    def typical(part: Sequence[list[int]]) -> list[int]:
        mean = statistics.mean(map(cost, part))
        return min(part, key=lambda batch: abs(cost(batch) - mean))

    batches = sorted((order[first : first + size] for first in range(0, len(order) - size + 1, size)), key=cost)
    parts = (batches[n * len(batches) // rounds : (n + 1) * len(batches) // rounds] for n in range(rounds))
    return batches[-1:], [typical(part) for part in parts if part]


def training_step(model: Any, compiled: bool = False) -> Callable[[Mapping[str, Tensor]], int]:
    """What Trainer does with a batch by default: clip the gradient, and step a fused AdamW. A GPU uses bfloat16."""
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True)
    forward, device = torch.compile(model, dynamic=True) if compiled else model, model.device

    def step(batch: Mapping[str, Tensor]) -> int:
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = forward(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return len(batch["labels"])

    return step
