"""Measures what each fast path gains on the CPU: python -m benchmarks.fast_paths --output_file FILE

Each path is switched off alone, by patching, and takes turns on the same batches with the model that has them all.
The allocator's settings cannot be undone, so a second process runs without them. Run it on an idle machine.
"""

import json
import math
import os
import platform
import statistics
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import nn

import absc
from absc.training.provenance import current_commit, describe_hardware
from absc.training.sparse_embeddings import UsedRowsUpdate
from absc.utils.devices import has_native_bfloat16
from absc.utils.memory import KERNEL_CACHES, keep_freed_memory
from absc_preprocessing.features_absc import LAYOUTS
from absc_preprocessing.requests_absc import TEXTS_AT_ONCE
from benchmarks import contenders
from benchmarks.timing import Row, plan_epoch, timed, training_step
from modeling_sir_absc import attention_sir_absc, layers_sir_absc, onepass_encoder_sir_absc
from modeling_sir_absc.dropout_sir_absc import CheapDropout

CPU = torch.device("cpu")
TRAINING_BATCH = 16  # the default of `absc train`
RELATION_TEXTS = 500  # from which the untrained model gets its vocabulary of paths
ALL_ON, ALLOCATOR = "all on", "allocator settings"
# Prediction goes first, since training would raise the thresholds of glibc's default allocator.
FAST_PATHS = {
    "prediction": ("folded projections", ALLOCATOR),
    "training": ("sparse AdamW", "cheap dropout", "single cast", "folded projections", ALLOCATOR),
}


@contextmanager
def switched_off(path: str, model: Any) -> Iterator[None]:
    """Replace a fast path with its plain form. The allocator's settings belong to the process, and need no patch."""
    patches: dict[str, list[tuple[Any, str, Any]]] = {
        ALL_ON: [],
        ALLOCATOR: [],
        "sparse AdamW": [
            (model.get_input_embeddings(), "sparse", False),
            (UsedRowsUpdate, "__call__", lambda *_: None),
        ],
        "cheap dropout": [(CheapDropout, "forward", nn.Dropout.forward)],
        "single cast": [
            (module, "autocast_once", lambda x: x) for module in (layers_sir_absc, onepass_encoder_sir_absc)
        ],
        "folded projections": [(attention_sir_absc, "can_fold", lambda _: False)],
    }
    with ExitStack() as stack:
        for owner, name, plain in patches[path]:
            stack.enter_context(patch.object(owner, name, plain))
        yield


def find_obstacles(precision: str) -> dict[str, str]:
    """Return the paths that do not act on this machine, each with the reason."""
    obstacles = {}
    if precision != "bfloat16":
        obstacles["single cast"] = "it acts only in bfloat16, which this CPU does not have natively"
    if platform.libc_ver()[0] != "glibc":
        obstacles[ALLOCATOR] = "the C library is not glibc"
    elif any(name.startswith("MALLOC_") or name in KERNEL_CACHES for name in os.environ):
        obstacles[ALLOCATOR] = "the environment has settings of its own"
    return obstacles


def plan_training(pipe: Any, setting: contenders.Setting, precision: str) -> tuple[Callable[[Any], Any], list[Any]]:
    """Return the step and its batches: one to warm up with, then one for each turn.

    The features are made beforehand, as in `absc train`.
    """
    texts = setting.read("train")
    units = texts if LAYOUTS[pipe.processor.layout].is_staged else [[example] for example in contenders.flat(texts)]
    ids = pipe.processor.tokenizer([unit[0].text for unit in units]).input_ids
    costliest, typical = plan_epoch(list(map(len, ids)), TRAINING_BATCH, True, setting.rounds, padded=False)
    batches = [
        contenders.training_batch(pipe, contenders.flat([units[index] for index in indices]))
        for indices in costliest + typical
    ]
    step = training_step(pipe.model, precision, sparse=True)
    # The sparse update costs more as training meets more words, so it starts with all those of an epoch.
    pipe.model.get_input_embeddings()(torch.tensor(sorted({word for row in ids for word in row}))).mean().backward()
    return step, batches


class Session:
    """Holds the state of a process that takes turns."""

    model: Any
    run: Callable[[Any], Any]
    inputs: Sequence[Any]  # the first warms up


def prepare(task: str, setting: contenders.Setting, checkpoint: Path, precision: str, keeps_memory: bool) -> int:
    """Load the model and its inputs, and return the number of turns."""
    if keeps_memory:
        keep_freed_memory()
    pipe = absc.load(checkpoint, device="cpu")
    Session.model = pipe.model
    if task == "training":
        Session.run, Session.inputs = plan_training(pipe, setting, precision)
    else:
        requests = contenders.requests_of(setting.read("test")[:TEXTS_AT_ONCE])
        Session.run, Session.inputs = pipe, [requests] * (1 + setting.rounds)
    return len(Session.inputs) - 1


def take_turn(path: str, turn: int) -> float:
    with switched_off(path, Session.model):
        return timed(lambda: Session.run(Session.inputs[turn]))[1]


def time_in_turns(processes: Mapping[str, Executor], turns: int) -> dict[str, list[float]]:
    """Return each variant's seconds in each turn. The order rotates, so that none always follows the same one."""
    names = list(processes)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(1 + turns):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            seconds[name].append(processes[name].submit(take_turn, name, turn).result())
    return {name: times[1:] for name, times in seconds.items()}


def compare(off: Sequence[float], on: Sequence[float]) -> Row:
    """Return the ratio of the total times, with its standard error over the paired turns."""
    ratio = sum(off) / sum(on)
    residuals = [slow - ratio * fast for slow, fast in zip(off, on, strict=True)]
    error = statistics.stdev(residuals) / math.sqrt(len(on)) / statistics.fmean(on)
    figures = {"seconds_off": sum(off), "seconds_on": sum(on), "ratio": ratio, "standard_error": error}
    return {"turns": len(on), **{name: round(figure, 3) for name, figure in figures.items()}}


def measure(setting: contenders.Setting, model: str, turns: Mapping[str, int]) -> Row:
    precision = "bfloat16" if has_native_bfloat16(CPU) else "float32"
    obstacles, rows = find_obstacles(precision), []
    record = {
        "model": model,
        "backbone": setting.backbone,
        "dataset": setting.dataset,
        "training_precision": precision,
        "commit": current_commit(),
        "hardware": describe_hardware(CPU, 1),
        "instructions": torch.backends.cpu.get_cpu_capability(),
    }
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        tuned, plain = (stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in range(2))
        contenders.save_untrained(setting._replace(texts=setting.texts or RELATION_TEXTS), model, Path(folder))
        for task, paths in FAST_PATHS.items():
            arguments = task, setting._replace(rounds=turns[task]), Path(folder), precision
            prepared = [process.submit(prepare, *arguments, process is tuned) for process in (tuned, plain)]
            measured = [path for path in (ALL_ON, *paths) if path not in obstacles]
            processes = {path: plain if path == ALLOCATOR else tuned for path in measured}
            seconds = time_in_turns(processes, min(future.result() for future in prepared))
            for path in paths:
                figures = compare(seconds[path], seconds[ALL_ON]) if path in seconds else {}
                rows.append({"path": path, "task": task, **(figures or {"not_measured": obstacles[path]})})
                print(json.dumps(rows[-1]), file=sys.stderr)
    return {**record, "rows": rows}


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("--model", choices=contenders.MODELS, default="sir-onepass")
    flags.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
    flags.add_argument("--dataset", default="mams")
    flags.add_argument("--training_turns", type=int, default=40, help="of one step each")
    flags.add_argument("--prediction_turns", type=int, default=8, help=f"of {TEXTS_AT_ONCE} raw texts each")
    flags.add_argument("--texts", type=int, help="use only so many texts of each split, for a quick look")
    flags.add_argument("--output_file", type=Path, help="the docs show the files in benchmarks/fast_path_gains")
    options = flags.parse_args()
    turns = {"training": options.training_turns, "prediction": options.prediction_turns}
    if min(turns.values()) < 2:
        flags.error("A standard error needs two turns or more.")
    setting = contenders.Setting(options.backbone, options.dataset, 0, options.texts)
    print(text := json.dumps(measure(setting, options.model, turns), indent=2))
    if options.output_file:
        options.output_file.parent.mkdir(parents=True, exist_ok=True)
        options.output_file.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
