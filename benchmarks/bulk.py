"""Times `absc predict` on a small and a large file of reviews: python -m benchmarks.bulk CHECKPOINT

The checkpoint must be a one-pass model. Run it on an idle machine.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absc.data.named_sets import read_split

SETS = ("rest14_xml", "laptop14_xml")
TIMED_ALONE = 3000
BATCH = 32


def invent_reviews(sentences: Sequence[str], count: int) -> list[list[str]]:
    """One to five sentences each. The last ends in a word that no other review has."""
    rng = random.Random(0)
    reviews = [rng.sample(sentences, rng.randint(1, 5)) for _ in range(count)]
    return [[*review[:-1], f"{review[-1].rstrip('.!? ')} (ref{number})."] for number, review in enumerate(reviews)]


def run_command(checkpoint: str, reviews: Sequence[Sequence[str]], folder: Path) -> dict[str, Any]:
    """The whole command, from starting Python to the finished CSV file."""
    source = folder / "reviews.csv"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "review"), *enumerate(map(" ".join, reviews))])
    command = [sys.executable, "-m", "run_absc", "predict", checkpoint, "--json", "--input_file", str(source)]
    begun = time.perf_counter()
    with subprocess.Popen([*command, "--output_file", folder / "out.csv"], stdout=subprocess.PIPE) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - begun
        if status or process.stdout is None:
            raise SystemExit("absc predict failed. Its message is above.")
        counts = json.load(process.stdout)
    sentences = sum(map(len, reviews))
    return {
        **counts,
        "sentences": sentences,
        "seconds": round(seconds, 1),
        "per_second": round(sentences / seconds, 1),
        "peak_gb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 3),
    }


def time_parts(checkpoint: str, reviews: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Sentences a second for the parser alone, and for the first stage alone in batches sorted by length."""
    import torch  # only now: a child process would start from this one's peak memory

    import absc
    from absc.training.provenance import current_commit, describe_hardware
    from absc.utils.memory import keep_freed_memory
    from benchmarks.timing import timed

    pipe, texts, sentences = absc.load(checkpoint), list(map(" ".join, reviews)), sum(map(len, reviews))
    keep_freed_memory()  # as the command does
    pipe(texts[:BATCH])
    parsing = timed(lambda: sum(1 for _ in pipe.processor.parser.nlp.pipe(texts)))[1]
    tokenize = pipe.processor.tokenizer
    ordered = sorted(texts, key=lambda text: len(tokenize(text).input_ids))
    batches = [tokenize(ordered[n : n + BATCH], padding=True, return_tensors="pt") for n in range(0, len(texts), BATCH)]
    with torch.inference_mode():
        encoding = timed(lambda: [len(pipe.model.encode(b.input_ids, b.attention_mask)) for b in batches])[1]
    rates = {"parser": parsing, "encoder": encoding, "both": parsing + encoding}
    return {
        "alone_per_second": {name: round(sentences / seconds, 1) for name, seconds in rates.items()},
        "commit": current_commit(),
        "hardware": describe_hardware(pipe.device, 1),
    }


def measure(checkpoint: str, sentences: Sequence[str], sizes: Sequence[int]) -> dict[str, Any]:
    reviews = invent_reviews(sentences, max(sizes))
    with tempfile.TemporaryDirectory() as folder:
        runs = [run_command(checkpoint, reviews[:size], Path(folder)) for size in sizes]
    return {"runs": runs, **time_parts(checkpoint, reviews[:TIMED_ALONE])}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    texts = {example.text.strip() for name in SETS for example in read_split(name, "train").texts}
    print(json.dumps(measure(options.checkpoint, sorted(texts), options.sizes), indent=2))
