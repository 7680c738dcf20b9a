"""Times contenders in turns. Each lives in a process of its own, so that its peak memory is its own too."""

import re
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from transformers.trainer_pt_utils import get_length_grouped_indices

from absc.training.sparse_embeddings import clip_gradients, update_used_rows
from modeling_sir_absc.products_sir_absc import onednn_linear

T = TypeVar("T")
Row = dict[str, Any]

BATCH = 32
PRECISIONS = ("float32", "bfloat16")
CEILING_TRIES = 20


class Contender(NamedTuple):
    run: Callable[[Any], int]  # does one round of work, and returns its number of examples
    warm_up: Sequence[Any]
    rounds: Sequence[Any]
    passes: int = 1  # matrix products for each one of the forward pass: 3 with the backward pass


class Throughput(NamedTuple):
    examples: int
    per_second: float
    peak_gb: float
    operations: int  # of the linear layers, for each example


class Worker:
    """Holds the state of a contender's process."""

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


def run_round(index: int) -> tuple[int, float]:
    return timed(lambda: Worker.contender.run(Worker.contender.rounds[index]))


def finish() -> tuple[int, float]:
    """Return the operations of the linear layers, and the peak memory in bytes: the GPU's if one was used."""
    operations, status = Worker.operations * Worker.contender.passes, Path("/proc/self/status")
    if torch.cuda.is_initialized():
        return operations, torch.cuda.max_memory_allocated()
    # On Linux, getrusage would count the peak of the parent process too.
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return operations, 1024 * int(peak[1])
    return operations, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def ceilings(width: int, device: str = "cpu") -> dict[str, float]:
    """Return each precision's peak operations per second in a feed-forward layer, by any library at hand."""
    rows = 1024 if device == "cpu" else 16384
    states, weight = (torch.randn(size, width, device=device) for size in (rows, 4 * width))
    products = [
        ("float32", partial(torch.mm, states, weight.T, out=states @ weight.T)),
        ("bfloat16", partial(nn.functional.linear, states.bfloat16(), weight.bfloat16())),
    ]
    if device == "cpu" and torch.backends.mkldnn.is_available():
        products.append(("float32", partial(onednn_linear, states, weight, None)))
    if device == "cpu":
        products.append(("int8", partial(torch._int_mm, states.to(torch.int8), weight.to(torch.int8).T)))
    best = {precision: 0.0 for precision, _ in products}
    for _ in range(CEILING_TRIES):
        for precision, product in products:
            best[precision] = max(best[precision], 8 * rows * width**2 / timed(product)[1])
    return best


def ceiling_share(operations: int, per_second: float, limit: float) -> float | None:
    return round(operations * per_second / limit, 2) if operations else None


def time_contenders(builders: Mapping[T, Callable[[], Contender]], count: bool = True) -> dict[T, Throughput]:
    with ExitStack() as stack:
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for name in builders}
        rounds = {name: pools[name].submit(start, build, count).result() for name, build in builders.items()}
        turns: dict[T, list[tuple[int, float]]] = {name: [] for name in builders}
        for index in range(max(rounds.values())):
            for name, pool in pools.items():
                if index < rounds[name]:
                    turns[name].append(pool.submit(run_round, index).result())
        results = {}
        for name, pool in pools.items():
            operations, peak = pool.submit(finish).result()
            examples, seconds = (sum(column) for column in zip(*turns[name], strict=True))
            results[name] = Throughput(
                examples, round(examples / seconds, 2), round(peak / 1e9, 2), operations // examples
            )
            print(name, results[name], file=sys.stderr)
        return results


def plan_epoch(
    lengths: Sequence[int], size: int, grouped: bool, rounds: int, padded: bool = True
) -> tuple[list[list[int]], list[list[int]]]:
    """Return the costliest of Trainer's batches, to warm up with, and some that stand for them all.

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


def training_step(
    model: Any, precision: str, compiled: bool = False, sparse: bool = False
) -> Callable[[Mapping[str, Tensor]], int]:
    """Return Trainer's default step, which clips the gradient and runs a fused AdamW.

    With `sparse`, the word embeddings are updated as `absc train` does on a CPU.
    """
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True)
    forward, device = torch.compile(model, dynamic=True) if compiled else model, model.device
    if sparse:
        update_used_rows(model.get_input_embeddings(), optimizer)

    def step(batch: Mapping[str, Tensor]) -> int:
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            loss = forward(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        if sparse:
            clip_gradients(model, 1.0)
        else:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return len(batch["labels"])

    return step
