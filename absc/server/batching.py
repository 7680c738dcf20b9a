"""Batches the texts of many clients dynamically, and keeps large requests from delaying small ones."""

import asyncio
import json
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from absc.server.limits import MOST_WORK
from absc_preprocessing.errors_absc import ModelError, OutputError
from absc_preprocessing.requests_absc import TEXTS_AT_ONCE, read_request

# These three hold for each queue.
MOST_WAITING_TEXTS = 1_024
MOST_WAITING_BYTES = 8_000_000
MOST_WAITING_WORK = 4 * MOST_WORK
SMALL_WORK = 25_000  # such as a long review, or an ordinary one with 50 topics
MEDIUM_WORK = 400_000  # such as 256 ordinary reviews. No batch of several jobs has more


class QueueFull(Exception):
    """The server has accepted as much as it can answer soon."""


class Abandoned(Exception):
    """Every client of a batch has left."""


@dataclass(eq=False)
class Job:
    """Holds one HTTP request while it waits for its answers."""

    requests: list[Any]
    options: Mapping[str, Any]
    size: int  # in bytes
    work: int = 0
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the aspects and topics for a text that is sent alone
    abandoned: threading.Event = field(default_factory=threading.Event)
    answers: asyncio.Future[list[Any]] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    @cached_property
    def kind(self) -> str:
        """Return a key that is equal for jobs with the same options, which can share a call to the pipeline."""
        return json.dumps(self.options, sort_keys=True)

    def read(self) -> list[Any]:
        """Return the requests with the defaults filled in. It may search a text, so it is not for the event loop."""
        if not self.defaults:
            return self.requests
        [request] = self.requests
        given = {"text": request} if isinstance(request, str) else request
        own = read_request(given, call_asks=True)
        return [{**given, **{name: value for name, value in self.defaults.items() if own.get(name) is None}}]


def ask(pipe: Callable[..., Any], requests: list[Any], options: Mapping[str, Any]) -> list[Any]:
    """Call the pipeline. A request that needs a head which the model lacks gets its own error, and fails no other."""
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
    """Return each job's answers, or its exception.

    If the shared call fails, it is repeated for each job on its own, so that one client cannot fail another.
    """

    def stop_if_abandoned() -> None:
        if all(job.abandoned.is_set() for job in jobs):
            raise Abandoned

    try:
        stop_if_abandoned()
        options = {"check_language": True, **jobs[0].options, "before_step": stop_if_abandoned}
        answers = iter(ask(pipe, [request for job in jobs for request in job.read()], options))
        return [[next(answers) for _ in job.requests] for job in jobs]
    except Exception as error:
        return [error] if len(jobs) == 1 else [answer_jobs(pipe, [job])[0] for job in jobs]


class Batcher:
    """Runs jobs in batches. A batch is whatever arrived while the model was busy, so no job waits for one to fill.

    Args:
        pipe: The pipeline, which runs outside the event loop.
        threads: How many batches may run at once.
        on_batch: Is called with the number of texts in each batch.
    """

    def __init__(self, pipe: Callable[..., Any], threads: int, on_batch: Callable[[int], None]) -> None:
        self.pipe = pipe
        self.on_batch = on_batch
        self.executor = ThreadPoolExecutor(threads, "absc")
        self.threads = threads
        self.idle_threads = threads
        self.waiting: list[Job] = []
        self.texts = 0  # these three count what is accepted and not yet answered
        self.bytes = 0
        self.work = 0

    async def answer(self, job: Job) -> list[Any]:
        if (
            self.texts + len(job.requests) > MOST_WAITING_TEXTS
            or self.bytes + job.size > MOST_WAITING_BYTES
            or self.work + job.work > MOST_WAITING_WORK
        ):
            raise QueueFull
        self.texts += len(job.requests)
        self.bytes += job.size
        self.work += job.work
        self.waiting.append(job)
        self.start_batches()
        try:
            return await job.answers
        finally:
            job.abandoned.set()  # which stops its work, if that is still under way
            if job in self.waiting:  # it was cancelled before its turn
                self.waiting.remove(job)
                self.release(job)

    def release(self, job: Job) -> None:
        self.texts -= len(job.requests)
        self.bytes -= job.size
        self.work -= job.work

    def take_batch(self) -> list[Job]:
        """Take the oldest job, and as many with the same options as fit in one thread's share of the texts.

        If one thread took all the jobs, the other threads would get only one text at a time.
        """
        most = min(math.ceil(self.texts / self.threads), TEXTS_AT_ONCE)
        first, *later = self.waiting
        batch = [first]
        count, work = len(first.requests), first.work
        self.waiting = []
        for job in later:
            if job.kind == first.kind and count + len(job.requests) <= most and work + job.work <= MEDIUM_WORK:
                batch.append(job)
                count += len(job.requests)
                work += job.work
            else:
                self.waiting.append(job)
        self.on_batch(count)
        return batch

    def start_batches(self) -> None:
        while self.waiting and self.idle_threads:
            self.idle_threads -= 1
            batch = self.take_batch()
            running = asyncio.get_running_loop().run_in_executor(self.executor, answer_jobs, self.pipe, batch)
            running.add_done_callback(partial(self.finish, batch))

    def finish(self, batch: Sequence[Job], done: asyncio.Future[list[list[Any] | Exception]]) -> None:
        self.idle_threads += 1
        self.start_batches()
        for job, outcome in zip(batch, done.result(), strict=True):
            self.release(job)
            if job.answers.cancelled():
                continue
            if isinstance(outcome, Exception):
                job.answers.set_exception(outcome)
            else:
                job.answers.set_result(outcome)


class Queues:
    """Keeps a `Batcher` each for small, medium and large jobs, so that no job waits behind a far larger one."""

    def __init__(self, pipe: Callable[..., Any], threads: int, on_batch: Callable[[int], None]) -> None:
        self.batchers = {  # under the most work of a job
            SMALL_WORK: Batcher(pipe, threads, on_batch),
            MEDIUM_WORK: Batcher(pipe, threads, on_batch),
            math.inf: Batcher(pipe, 1, on_batch),
        }

    @property
    def texts(self) -> int:
        return sum(batcher.texts for batcher in self.batchers.values())

    async def answer(self, job: Job) -> list[Any]:
        cost = max(job.work, job.size)  # a supplied parse and a row's other keys take time too
        return await next(batcher for most, batcher in self.batchers.items() if cost <= most).answer(job)
