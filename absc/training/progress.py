"""Keeps a run's progress to one bar, and a line for each of Trainer's logs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm
from transformers import ProgressCallback, Trainer
from transformers.utils import logging as transformers_logging

from absc.utils.progress import transient_bar

SECONDS_BETWEEN_UPDATES = 60  # where stderr is a log, which keeps every one


class BriefProgress(ProgressCallback):
    prediction_bar: Any

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.current_step = state.global_step
        if state.is_world_process_zero:
            self.training_bar = tqdm(
                desc="Training",
                total=state.max_steps,
                initial=state.global_step,
                dynamic_ncols=True,
                miniters=1,
                mininterval=0.1 if sys.stderr.isatty() else SECONDS_BETWEEN_UPDATES,
            )

    def on_prediction_step(self, args: Any, state: Any, control: Any, eval_dataloader: Any = None, **_: Any) -> None:
        if state.is_world_process_zero:
            if self.prediction_bar is None:
                self.prediction_bar = transient_bar(None, "Scoring", len(eval_dataloader))
            self.prediction_bar.update()

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if "train_runtime" not in logs:  # which the run's record has
            super().on_log(args, state, control, logs)


def shorten_progress(trainer: Trainer) -> None:
    """Replace Trainer's bars, unless --disable_tqdm has turned them off."""
    if trainer.pop_callback(ProgressCallback) is not None:
        trainer.add_callback(BriefProgress)


@contextmanager
def without_weight_bars() -> Iterator[None]:
    """Hide the bar that transformers prints for each loading and saving of weights. Downloads keep theirs."""
    shown = transformers_logging._tqdm_active  # the public switch would hide the Hub's bars too
    transformers_logging._tqdm_active = False
    try:
        yield
    finally:
        transformers_logging._tqdm_active = shown
