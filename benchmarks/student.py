"""Times a student's int8 export, from raw text and behind the server: python -m benchmarks.student STUDENT EXPORT

Run it on an idle machine.
"""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch

import absc
from absc.data.named_sets import read_split
from absc.training.provenance import current_commit, describe_hardware
from absc.utils.memory import prepare_for_predicting
from absc_preprocessing.pipeline_absc import run_in_threads
from benchmarks import contenders
from benchmarks.serving import measure_server
from benchmarks.timing import Contender, time_contenders

PARTS = ("speed", "server", "scores")
ROUNDS = 4
REVIEWS = ("dmaste_book", "dmaste_grocery", "dmaste_electronics", "dmaste_home")
SCORED = ("mams", "rest14", "laptop14", "dmaste_grocery")
TOPICS = ["price", "quality", "shipping"]
BATCH = 16


def read_reviews() -> list[str]:
    return [document.text for name in REVIEWS for document in read_split(name, "test").documents]


def numbered(reviews: Sequence[str], count: int) -> list[str]:
    """Repeat the reviews again and again, each time with a word that no other has."""
    return [f"{review} (ref{number})" for number, review in enumerate(islice(cycle(reviews), count))]


def load(export: str) -> Any:
    """Load the model as the commands do."""
    pipe = absc.load(export)
    prepare_for_predicting()
    return pipe


def whole_reviews(export: str, topics: list[str] | None) -> Contender:
    pipe, reviews = load(export), read_reviews()
    return Contender(lambda part: len(pipe(part, topics=topics)), [reviews[:64]], contenders.deal(reviews, ROUNDS))


def encoder_alone(export: str) -> Contender:
    """Time the encoder on batches that are tokenized and sorted beforehand, in as many threads as the pipeline has."""
    pipe = load(export)
    tokenize = partial(pipe.tokenizer, truncation=True, max_length=pipe.processor.max_length)
    reviews = sorted(read_reviews(), key=lambda text: len(tokenize(text).input_ids))
    parts = (reviews[first : first + BATCH] for first in range(0, len(reviews), BATCH))
    batches = [tokenize(part, padding=True, return_tensors="pt") for part in parts]

    def run(some: Sequence[Any]) -> int:
        calls = ((batch.input_ids, batch.attention_mask) for batch in some)
        return sum(len(encoded.mask) for encoded in run_in_threads(pipe.model.encode, calls, pipe.model.threads))

    return Contender(run, [batches[-2:]], contenders.deal(batches, ROUNDS))


def on_mams(export: str, setting: contenders.Setting) -> Contender:
    contender = contenders.our_prediction(setting, Path(export), "float32")
    prepare_for_predicting()
    return contender


def measure_speed(export: str) -> dict[str, Any]:
    mams = contenders.Setting("FacebookAI/roberta-base", "mams", ROUNDS)
    builders = {
        "stock": partial(contenders.stock_prediction, mams, "float32"),
        "mams": partial(on_mams, export, mams),
        "encoder": partial(encoder_alone, export),
        "reviews": partial(whole_reviews, export, None),
        "topics": partial(whole_reviews, export, TOPICS),
    }
    return {name: result.per_second for name, result in time_contenders(builders, count=False).items()}


def measure_serving(export: str, requests: int) -> dict[str, Any]:
    return measure_server(export, load(export), numbered(read_reviews(), requests), rounds=5)


def measure_scores(student: str, export: str) -> dict[str, Any]:
    """Return each score in float32, and then in int8."""
    scores = {}
    for name in SCORED:
        both = [absc.evaluate(checkpoint, dataset=name) for checkpoint in (student, export)]
        scores[name] = {
            key: [round(one[key], 4) for one in both] for key in ("accuracy", "triplet_f1") if key in both[0]
        }
    return scores


def main() -> None:
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("student")
    flags.add_argument("export")
    flags.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    flags.add_argument("--requests", type=int, default=20_000)
    flags.add_argument("--output_dir", type=Path, help="for a file of each part, as in benchmarks/students/three")
    options = flags.parse_args()
    measures = {
        "speed": partial(measure_speed, options.export),
        "server": partial(measure_serving, options.export, options.requests),
        "scores": partial(measure_scores, options.student, options.export),
    }
    origin = {"commit": current_commit(), "hardware": describe_hardware(torch.device("cpu"), 1)}
    for part in options.parts:
        print(text := json.dumps({part: measures[part](), **origin}, indent=2))
        if options.output_dir:
            options.output_dir.mkdir(parents=True, exist_ok=True)
            (options.output_dir / f"{part}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
