"""Joins the processes that a launcher started for one job. They share only files, and synchronise twice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch

from absc_preprocessing.errors_absc import InputError

PATIENCE = timedelta(days=30)  # a process that has no chunk left waits for the slowest


class ProcessGroup(NamedTuple):
    rank: int
    size: int

    def wait(self) -> None:
        try:
            if self.size > 1:
                torch.distributed.barrier()
        except RuntimeError:
            raise InputError("Another process has stopped. See its message, and run the same command again.") from None


@contextmanager
def join_processes() -> Iterator[ProcessGroup]:
    processes = ProcessGroup(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))
    if processes.size == 1:
        yield ProcessGroup(0, 1)
        return
    torch.distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        yield processes
    finally:
        torch.distributed.destroy_process_group()
