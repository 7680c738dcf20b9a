"""`absc serve` under load on loopback, in turns with the pipeline on a list."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.request import urlopen

import numpy as np

from benchmarks.timing import timed

CLIENTS = 16
HOST = "127.0.0.1"


@contextmanager
def serving(checkpoint: str) -> Iterator[int]:
    """The port of a server in a process of its own."""
    command = [sys.executable, "-m", "run_absc", "serve", checkpoint, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield int(server.stdout.readline().rpartition(":")[2])
        finally:
            server.terminate()


async def ask_each(port: int, texts: Iterator[str], seconds: list[float]) -> None:
    """One client. It speaks bare HTTP, as it shares the cores with the server."""
    reader, writer = await asyncio.open_connection(HOST, port)
    for text in texts:
        body = json.dumps({"inputs": text}).encode()
        head = (
            f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        begun = time.perf_counter()
        writer.write(f"{head}\r\n\r\n".encode() + body)
        answer = re.match(rb"HTTP/1.1 200 .*content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"), re.DOTALL)
        if answer is None:
            raise SystemExit("The server refused a request.")
        await reader.readexactly(int(answer[1]))
        seconds.append(time.perf_counter() - begun)
    writer.close()


async def ask_all(port: int, texts: Sequence[str], seconds: list[float]) -> None:
    remaining = iter(texts)
    await asyncio.gather(*(ask_each(port, remaining, seconds) for _ in range(CLIENTS)))


def resident_gb(port: int) -> float | None:
    """Prometheus's client tells it on Linux only."""
    with urlopen(f"http://{HOST}:{port}/metrics") as response:
        found = re.search(r"^process_resident_memory_bytes (\S+)", response.read().decode(), re.MULTILINE)
    return None if found is None else round(float(found[1]) / 1e9, 3)


def measure_server(checkpoint: str, pipe: Any, texts: Sequence[str], rounds: int) -> dict[str, Any]:
    """The pipeline gets a quarter of each round's texts."""
    latencies: list[float] = []
    served = listed = 0.0
    count = 0
    memory = []
    with serving(checkpoint) as port:
        for first in range(rounds):
            part = list(texts[first::rounds])
            served += timed(lambda: asyncio.run(ask_all(port, part, latencies)))[1]  # noqa: B023
            listed += timed(lambda: pipe(part[::4]))[1]  # noqa: B023
            count += len(part[::4])
            memory.append(resident_gb(port))
    median, slow = 1000 * np.quantile(latencies, [0.5, 0.99])
    return {
        "requests": len(texts),
        "per_second": round(len(texts) / served, 1),
        "list_per_second": round(count / listed, 1),
        "latency_ms": {"50": round(median), "99": round(slow)},
        "resident_gb": memory,
    }
