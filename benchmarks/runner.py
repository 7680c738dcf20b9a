"""Runs one side of `benchmarks.commits`: python runner.py train FLAGS... | predict CHECKPOINT REQUESTS

It runs under whichever version of the package is first on the path, so it uses only what every release has. It first
prints where it found the packages. Before each turn it waits for a line on stdin, and after it prints the seconds that
the turn took.
"""

import json
import os
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import transformers.trainer
from transformers import TrainerCallback

import absc
from absc.cli import main

PACKAGES = ("absc", "absc_preprocessing", "modeling_sir_absc")


class Turns(TrainerCallback):
    """Makes a turn of each training step, with its data loading."""

    def begin(self) -> None:
        if not sys.stdin.readline():
            os._exit(0)  # the comparison is over
        self.begun = time.perf_counter()

    def end(self) -> None:
        print(time.perf_counter() - self.begun, file=sys.__stdout__, flush=True)

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.begin()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.end()
        self.begin()


def predict(checkpoint: str, requests_file: str) -> None:
    """Time the pipeline. The file holds a list of requests for each turn."""
    pipe = absc.load(checkpoint, device="cpu")
    turns = Turns()
    for requests in json.loads(Path(requests_file).read_bytes()):
        turns.begin()
        pipe(requests)
        turns.end()


if __name__ == "__main__":
    print(json.dumps([spec.origin for spec in map(find_spec, PACKAGES) if spec]), flush=True)
    if sys.argv[1] == "predict":
        predict(*sys.argv[2:])
    else:
        transformers.trainer.DEFAULT_CALLBACKS.append(Turns)
        sys.exit(main())
