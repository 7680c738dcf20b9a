"""Times `absc predict` on a small and a large file of reviews: python -m benchmarks.bulk CHECKPOINT

With --analyze, it times `absc analyze` on both files, and `absc predict` on the small one for comparison.
The checkpoint must be a one-pass model. Run it on an idle machine.
"""

import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from absc.data.named_sets import read_split

SETS = ("rest14_xml", "laptop14_xml")
TIMED_ALONE = 3000
BATCH = 32
CLAUSE_END = re.compile(r"(?<=\w)(?=[,;:.!?)]| but | and |$)")
PRODUCTS = 5
DAYS = 730
REPORT_FLAGS = ("--group_by", "product", "--date_column", "date", "--rating_column", "rating")


def invent_reviews(sentences: Sequence[str], count: int, most_sentences: int = 5) -> list[list[str]]:
    """Return reviews as lists of sentences. The last sentence of each ends in a word that no other review has."""
    rng = random.Random(0)
    reviews = [rng.sample(sentences, rng.randint(1, most_sentences)) for _ in range(count)]
    return [[*review[:-1], f"{review[-1].rstrip('.!? ')} (ref{number})."] for number, review in enumerate(reviews)]


def time_command(*arguments: str | Path) -> tuple[dict[str, Any], float, float]:
    """Run `absc`, and return the JSON that it printed, its seconds with start-up, and its peak memory in GB."""
    begun = time.perf_counter()
    with tempfile.TemporaryFile() as printed:
        with subprocess.Popen([sys.executable, "-m", "run_absc", *arguments, "--json"], stdout=printed) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - begun
        if status:
            raise SystemExit(f"absc {arguments[0]} failed. Its message is above.")
        printed.seek(0)
        return json.load(printed), seconds, round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 3)


def time_predict(checkpoint: str, reviews: Sequence[Sequence[str]], folder: Path) -> dict[str, Any]:
    """Time `absc predict`, from starting Python to the finished CSV file."""
    source = folder / "reviews.csv"
    with source.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "review"), *enumerate(map(" ".join, reviews))])
    counts, seconds, peak = time_command(
        "predict", checkpoint, "--input_file", source, "--output_file", folder / "out.csv"
    )
    sentences = sum(map(len, reviews))
    return {
        **counts,
        "sentences": sentences,
        "seconds": round(seconds, 1),
        "per_second": round(sentences / seconds, 1),
        "peak_gb": peak,
    }


def time_parts(checkpoint: str, reviews: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Measure sentences a second for the parser alone, and for the encoder alone in batches sorted by length."""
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
        runs = [time_predict(checkpoint, reviews[:size], Path(folder)) for size in sizes]
    return {"runs": runs, **time_parts(checkpoint, reviews[:TIMED_ALONE])}


def write_export(reviews: Sequence[Sequence[str]], path: Path) -> Path:
    """Write reviews with a random product, date and rating.

    Each clause ends in a random word. Otherwise the passages would repeat, and embedding them would seem cheap.
    """
    rng = random.Random(0)
    words = sorted({word for review in reviews for word in re.findall(r"\b[a-z]{4,}\b", " ".join(review))})
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("product", "date", "rating", "review"))
        for review in reviews:
            day = date(2024, 1, 1) + timedelta(rng.randrange(DAYS))
            text = " ".join(CLAUSE_END.sub(lambda _: f" {rng.choice(words)}", sentence) for sentence in review)
            writer.writerow((f"product {rng.randrange(PRODUCTS)}", day, rng.randint(1, 5), text))
    return path


def measure_analysis(checkpoint: str, reviews: Sequence[Sequence[str]], small: int) -> dict[str, Any]:
    """Time `absc analyze` on the first `small` reviews and on all, and compare it with `absc predict`."""
    runs = []

    def run(name: str, size: int, *arguments: str | Path) -> float:
        _, seconds, peak = time_command(*arguments)
        runs.append({"run": name, "rows": size, "seconds": round(seconds, 1), "peak_gb": peak})
        print(runs[-1], file=sys.stderr)
        return seconds

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few = (checkpoint, "--input_file", write_export(reviews[:small], folder / "small.csv"))
        many = (checkpoint, "--input_file", write_export(reviews, folder / "large.csv"))
        predicting = run("predict", small, "predict", *few, "--output_file", folder / "out.csv")
        analyzing = run("analyze", small, "analyze", *few, "--output_dir", folder / "small", *REPORT_FLAGS)
        run("analyze again with other report flags", small, "analyze", *few, "--output_dir", folder / "small")
        large = run("analyze", len(reviews), "analyze", *many, "--output_dir", folder / "large", *REPORT_FLAGS)
    import torch  # only now: a child process would start from this one's peak memory

    from absc.training.provenance import current_commit, describe_hardware

    return {
        "runs": runs,
        "sentences_a_review": round(sum(map(len, reviews)) / len(reviews), 2),
        "analyze_over_predict": round(analyzing / predicting, 2),
        "large_over_small": round(large / analyzing, 2),
        "commit": current_commit(),
        "hardware": describe_hardware(torch.device("cuda" if torch.cuda.is_available() else "cpu"), 1),
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--analyze", action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+", help="default: 10000 100000, or 12000 120000 with --analyze")
    parser.add_argument("--sentences", type=int, default=5, help="the most in a review, with --analyze (default: 5)")
    options = parser.parse_args()
    texts = {example.text.strip() for name in SETS for example in read_split(name, "train").texts}
    if options.analyze:
        sizes = options.sizes or [12_000, 120_000]
        invented = invent_reviews(sorted(texts), max(sizes), options.sentences)
        record = measure_analysis(options.checkpoint, invented, min(sizes))
    else:
        record = measure(options.checkpoint, sorted(texts), options.sizes or [10_000, 100_000])
    print(json.dumps(record, indent=2))
