"""A student's int8 export, from raw text, in bulk and behind the server: python -m benchmarks.student STUDENT EXPORT

Run it on an idle machine.
"""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import absc
from absc.data.named_sets import read_split
from absc.models.records import read_record
from absc.training.provenance import current_commit, describe_hardware
from absc.utils.memory import prepare_for_predicting
from absc_preprocessing.lanes_absc import run_in_lanes
from benchmarks import contenders
from benchmarks.bulk import run_command
from benchmarks.serving import measure_server
from benchmarks.timing import Contender, race

ROUNDS = 4
REVIEWS = ("dmaste_book", "dmaste_grocery", "dmaste_electronics", "dmaste_home")
SCORED = ("mams", "rest14", "laptop14", "dmaste_grocery")
TOPICS = ["price", "quality", "shipping"]
BATCH = 16


def read_reviews() -> list[str]:
    return [document.text for name in REVIEWS for document in read_split(name, "test").documents]


def numbered(reviews: Sequence[str], count: int) -> list[str]:
    """The reviews again and again, each time with a word that no other has."""
    return [f"{review} (ref{number})" for number, review in enumerate(islice(cycle(reviews), count))]


def load(export: str) -> Any:
    """As the commands do."""
    pipe = absc.load(export)
    prepare_for_predicting()
    return pipe


def whole_reviews(export: str, topics: list[str] | None) -> Contender:
    pipe, reviews = load(export), read_reviews()
    return Contender(lambda part: len(pipe(part, topics=topics)), [reviews[:64]], contenders.deal(reviews, ROUNDS))


def encoder_alone(export: str) -> Contender:
    """On batches that are tokenized and sorted by length beforehand, in as many lanes as the pipeline has."""
    pipe = load(export)
    tokenize = partial(pipe.tokenizer, truncation=True, max_length=pipe.processor.max_length)
    reviews = sorted(read_reviews(), key=lambda text: len(tokenize(text).input_ids))
    parts = (reviews[first : first + BATCH] for first in range(0, len(reviews), BATCH))
    batches = [tokenize(part, padding=True, return_tensors="pt") for part in parts]

    def run(some: Sequence[Any]) -> int:
        calls = ((batch.input_ids, batch.attention_mask) for batch in some)
        return sum(len(encoded.mask) for encoded in run_in_lanes(pipe.model.encode, calls, pipe.model.lanes))

    return Contender(run, [batches[-2:]], contenders.deal(batches, ROUNDS))


def score_both(student: str, export: str) -> dict[str, dict[str, list[float]]]:
    """Each score in float32, and then in int8."""
    scores = {}
    for name in SCORED:
        both = [absc.evaluate(checkpoint, dataset=name) for checkpoint in (student, export)]
        scores[name] = {
            key: [round(one[key], 4) for one in both] for key in ("accuracy", "triplet_f1") if key in both[0]
        }
    return scores


def measure(student: str, export: str, requests: int, sizes: Sequence[int]) -> dict[str, Any]:
    commit = current_commit()
    mams = contenders.Setting("FacebookAI/roberta-base", "mams", ROUNDS)
    builders = {
        "stock": partial(contenders.stock_prediction, mams, "float32"),
        "mams": partial(contenders.our_prediction, mams, Path(export), "float32"),
        "encoder": partial(encoder_alone, export),
        "reviews": partial(whole_reviews, export, None),
        "topics": partial(whole_reviews, export, TOPICS),
    }
    rates = {name: result.per_second for name, result in race(builders, count=False).items()}
    reviews = read_reviews()
    pipe = load(export)
    server = measure_server(export, pipe, numbered(reviews, requests), rounds=5)
    with tempfile.TemporaryDirectory() as folder:
        bulk = [run_command(export, [[text] for text in numbered(reviews, size)], Path(folder)) for size in sizes]
    return {
        "layers": pipe.model.config.num_hidden_layers,
        "per_second": rates,
        "server": server,
        "bulk": [{key: run[key] for key in ("rows", "peak_gb")} for run in bulk],
        "scores": score_both(student, export),
        "distillation": read_record(Path(student)).get("distillation"),
        "commit": commit,
        "hardware": describe_hardware(pipe.device, 1),
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("student")
    parser.add_argument("export")
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    print(json.dumps(measure(options.student, options.export, options.requests, options.sizes), indent=2))
