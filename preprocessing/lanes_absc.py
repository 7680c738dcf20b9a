"""Runs calls side by side in threads, and gives their results in order."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice, starmap
from typing import Any, TypeVar

T = TypeVar("T")


def run_in_lanes(function: Callable[..., T], calls: Iterator[tuple[Any, ...]], lanes: int) -> Iterator[T]:
    """Unlike an executor's `map`, it reads only a little ahead. One call, or one lane, needs no thread."""
    first = list(islice(calls, lanes))
    if len(first) == 1:
        yield from starmap(function, chain(first, calls))
        return
    threads = ThreadPoolExecutor(lanes)
    try:
        running: deque[Future[T]] = deque()
        for arguments in chain(first, calls):
            running.append(threads.submit(function, *arguments))
            if len(running) > lanes:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    finally:
        threads.shutdown(cancel_futures=True)
