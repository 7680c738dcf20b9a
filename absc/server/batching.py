"""Gathers the texts of many clients into the pipeline's batches."""

import asyncio
import json
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from absc_preprocessing.errors_absc import ModelError, OutputError
from absc_preprocessing.requests_absc import TEXTS_AT_ONCE

MOST_WAITING_TEXTS = 1_024
MOST_WAITING_BYTES = 8_000_000


class QueueFull(Exception):
    """The server has accepted as much as it can answer soon."""


@dataclass(eq=False)
class Job:
    """One HTTP request."""

    requests: list[Any]
    options: Mapping[str, Any]
    size: int  # in bytes
    answers: asyncio.Future[list[Any]] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    @property
    def kind(self) -> str:
        """Jobs with the same options can share a call."""
        return json.dumps(self.options, sort_keys=True)


def ask(pipe: Callable[..., Any], requests: list[Any], options: Mapping[str, Any]) -> list[Any]:
    """A request for what the model lacks, such as a topic, gets an error of its own too."""
    try:
        return pipe(requests, errors="return", **options)
    except OutputError:
        raise
    except ModelError as error:
        if len(requests) == 1:
            return [{"error": error.cause}]
    half = len(requests) // 2
    return ask(pipe, requests[:half], options) + ask(pipe, requests[half:], options)


def answer_jobs(pipe: Callable[..., Any], jobs: Sequence[Job]) -> list[list[Any] | Exception]:
    """Each job's answers, or its exception. A failed call is made again for each job, so no client fails another."""
    try:
        answers = iter(ask(pipe, [request for job in jobs for request in job.requests], jobs[0].options))
        return [[next(answers) for _ in job.requests] for job in jobs]
    except Exception as error:
        return [error] if len(jobs) == 1 else [answer_jobs(pipe, [job])[0] for job in jobs]


class Batcher:
    """A job never waits for company: a batch is what arrived while the model was busy.

    Args:
        pipe: The pipeline, which runs outside the event loop.
        lanes: The batches that may run at once.
        on_batch: Gets the number of texts in each.
    """

    def __init__(self, pipe: Callable[..., Any], lanes: int, on_batch: Callable[[int], None]) -> None:
        self.pipe = pipe
        self.on_batch = on_batch
        self.threads = ThreadPoolExecutor(lanes, "absc")
        self.lanes = lanes
        self.free_lanes = lanes
        self.waiting: list[Job] = []
        self.texts = 0  # these two count what is accepted and not yet answered
        self.bytes = 0

    async def answer(self, job: Job) -> list[Any]:
        if self.texts + len(job.requests) > MOST_WAITING_TEXTS or self.bytes + job.size > MOST_WAITING_BYTES:
            raise QueueFull
        self.texts += len(job.requests)
        self.bytes += job.size
        self.waiting.append(job)
        self.start_batches()
        try:
            return await job.answers
        finally:
            if job in self.waiting:  # it was cancelled before its turn
                self.waiting.remove(job)
                self.release(job)

    def release(self, job: Job) -> None:
        self.texts -= len(job.requests)
        self.bytes -= job.size

    def take_batch(self) -> list[Job]:
        """The oldest job, and as many of its kind as fit in one lane's share of the accepted texts.

        A lane that took them all would leave the others a text at a time.
        """
        most = min(math.ceil(self.texts / self.lanes), TEXTS_AT_ONCE)
        first, *later = self.waiting
        batch = [first]
        count = len(first.requests)
        self.waiting = []
        for job in later:
            if job.kind == first.kind and count + len(job.requests) <= most:
                batch.append(job)
                count += len(job.requests)
            else:
                self.waiting.append(job)
        self.on_batch(count)
        return batch

    def start_batches(self) -> None:
        while self.waiting and self.free_lanes:
            self.free_lanes -= 1
            batch = self.take_batch()
            running = asyncio.get_running_loop().run_in_executor(self.threads, answer_jobs, self.pipe, batch)
            running.add_done_callback(partial(self.finish, batch))

    def finish(self, batch: Sequence[Job], done: asyncio.Future[list[list[Any] | Exception]]) -> None:
        self.free_lanes += 1
        self.start_batches()
        for job, outcome in zip(batch, done.result(), strict=True):
            self.release(job)
            if job.answers.cancelled():
                continue
            if isinstance(outcome, Exception):
                job.answers.set_exception(outcome)
            else:
                job.answers.set_result(outcome)
