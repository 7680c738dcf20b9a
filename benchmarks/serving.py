"""Measures the server at its limits: python -m benchmarks.serving CHECKPOINT > benchmarks/serving.json

Run it on an idle Linux machine, with a checkpoint that has every head. `benchmarks.student` measures the server's rate.
"""

import asyncio
import json
import re
import resource
import select
import socket
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np
import torch

from absc.data.named_sets import read_split
from absc.server.limits import MOST_INPUTS, MOST_WORK, READING
from absc.training.provenance import current_commit, describe_hardware
from absc_preprocessing.text_absc import MAX_CHARACTERS
from benchmarks.timing import timed

CLIENTS = 16
HOST = "127.0.0.1"
SMALL = "The pizza was great but the wait was long."
PAUSE = 0.25  # seconds between small requests
SPARE_BYTES = 100_000_000  # that the server may allocate while it refuses requests
TOPICS = [f"topic {number}" for number in range(1000)]


@contextmanager
def serving(checkpoint: str) -> Iterator[tuple[int, subprocess.Popen[str]]]:
    """Start a server in a process of its own, and yield its port and that process."""
    command = [sys.executable, "-m", "run_absc", "serve", checkpoint, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield int(server.stdout.readline().rpartition(":")[2]), server
        finally:
            server.terminate()


async def ask_each(port: int, texts: Iterator[str], seconds: list[float]) -> None:
    """Send the texts in turn, as one client. It writes raw HTTP, because it shares the cores with the server."""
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


def read_metric(port: int, name: str) -> float | None:
    with urlopen(f"http://{HOST}:{port}/metrics") as response:
        found = re.search(rf"^{name} (\S+)", response.read().decode(), re.MULTILINE)
    return None if found is None else float(found[1])


def resident_gb(port: int) -> float | None:
    """Return the server's resident memory in GB, or None. The Prometheus client reports it only on Linux."""
    resident = read_metric(port, "process_resident_memory_bytes")
    return None if resident is None else round(resident / 1e9, 3)


def measure_server(checkpoint: str, pipe: Any, texts: Sequence[str], rounds: int) -> dict[str, Any]:
    """Measure the server's rate, latency and memory. For comparison, time the pipeline on a quarter of the texts."""
    latencies: list[float] = []
    served = listed = 0.0
    count = 0
    memory = []
    with serving(checkpoint) as (port, _):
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


def oversized_requests(prose: str) -> dict[str, Any]:
    return {
        "10,000 characters and 1,000 topics": {"text": prose[:10_000], "topics": TOPICS},
        "256 short texts with 250 topics each": [{"text": "Good.", "topics": TOPICS[:250]}] * MOST_INPUTS,
        "A letter with 490,000 accents": {"text": "a" + "\u0301" * 490_000, "term": "a"},
        "100,000 characters and one topic 1,000 times": {"text": "é" * 100_000, "topics": ["price"] * 1000},
        "The same, 40 times, for an answer of 24 MB": {"text": "é" * 100_000, "topics": ["price"] * 40},
    }


def largest_requests(prose: str) -> dict[str, Any]:
    """Return requests at the limit on the work, or near that on the body."""
    questions = MOST_WORK // 10_000 - READING
    words = [{"spans": [word.span()]} for word in islice(re.finditer(r"\w+", prose[:10_000]), questions)]
    return {
        f"10,000 characters and {questions} topics": {"text": prose[:10_000], "topics": TOPICS[:questions]},
        f"10,000 characters and {questions} aspects": {"text": prose[:10_000], "aspects": words},
        "256 texts of 3,800 characters": [prose[3800 * n : 3800 * (n + 1)] for n in range(MOST_INPUTS)],
        "9 texts of 100,000 question marks": [f"{n}".ljust(MAX_CHARACTERS, "?") for n in range(9)],
    }


def send(port: int, inputs: Any) -> HTTPConnection:
    """Send a request, and leave its answer unread."""
    connection, body = HTTPConnection(HOST, port), json.dumps({"inputs": inputs}, ensure_ascii=False).encode()
    connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
    return connection


def post(port: int, inputs: Any) -> int:
    """Return the answer's status."""
    with closing(send(port, inputs)) as connection, connection.getresponse() as response:
        response.read()
        return response.status


def time_small_request(port: int) -> float:
    status, seconds = timed(lambda: post(port, SMALL))
    if status != 200:
        raise SystemExit(f"A small request got the status {status}.")
    return seconds


def read_memory(pid: int, field: str) -> int:
    [kilobytes] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(kilobytes)


def measure_refusals(port: int, pid: int, requests: dict[str, Any]) -> list[dict[str, Any]]:
    """Time each refusal while the server's memory is capped a little above what it holds."""
    usual = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (read_memory(pid, "VmData") + SPARE_BYTES, usual[1]))
    rows = []
    for name, inputs in requests.items():
        status, seconds = timed(lambda: post(port, inputs))  # noqa: B023
        rows.append({"request": name, "status": status, "seconds": round(seconds, 3)})
    resource.prlimit(pid, resource.RLIMIT_DATA, usual)
    return rows


def measure_beside(port: int, pid: int, inputs: Any, seconds: float) -> dict[str, Any]:
    """Time small requests while a large one is under way, for so many seconds at most. Then its client leaves."""
    latencies, end = [], time.perf_counter() + seconds
    with closing(send(port, inputs)) as large:
        while not (answered := select.select([large.sock], [], [], PAUSE)[0]) and time.perf_counter() < end:
            latencies.append(time_small_request(port))
        if not latencies or (answered and large.getresponse().status != 200):
            raise SystemExit("A large request was refused, or was answered before any small one could be timed.")
    left = time.perf_counter()
    while read_metric(port, "absc_waiting_texts"):
        time.sleep(0.05)
    return {
        "small_requests": len(latencies),
        "median_seconds": round(statistics.median(latencies), 3),
        "slowest_seconds": round(max(latencies), 3),
        "seconds_to_stop": None if answered else round(time.perf_counter() - left, 2),
        "peak_gb": round(read_memory(pid, "VmHWM") / 1e9, 2),
    }


def time_shutdown(port: int, server: subprocess.Popen[str]) -> float:
    """Return the seconds from SIGTERM to the exit, while a client leaves an answer of about 12 MB unread."""
    with closing(send(port, {"text": "é" * 10_000, "topics": TOPICS[:200]})) as connection:
        if connection.sock.recv(12, socket.MSG_PEEK) != b"HTTP/1.1 200":
            raise SystemExit("The request for a large answer was refused.")
        server.terminate()
        return round(timed(server.wait)[1], 1)


def measure_limits(checkpoint: str, seconds: float) -> dict[str, Any]:
    sentences = dict.fromkeys(example.text for example in read_split("sample", "train").texts)
    prose = " ".join(islice(cycle(sentences), 50_000))
    with serving(checkpoint) as (port, server):
        return {
            "alone_seconds": round(statistics.median(time_small_request(port) for _ in range(9)), 3),
            "idle_gb": resident_gb(port),
            "spare_mb": SPARE_BYTES // 10**6,
            "refusals": measure_refusals(port, server.pid, oversized_requests(prose)),
            "seconds_beside": seconds,
            "largest": [
                {"request": name, **measure_beside(port, server.pid, inputs, seconds)}
                for name, inputs in largest_requests(prose).items()
            ],
            "shutdown_seconds": time_shutdown(port, server),
            "commit": current_commit(),
            "hardware": describe_hardware(torch.device("cpu"), 1),
        }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--seconds", type=float, default=20, help="beside each large request (default: %(default)s)")
    options = parser.parse_args()
    print(json.dumps(measure_limits(options.checkpoint, options.seconds), indent=2))
