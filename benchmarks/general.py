"""Scores a checkpoint of `absc train general`: python -m benchmarks.general CHECKPOINT > benchmarks/recipes/NAME.json

With --tuning it reads no test text. The hotels' validation file stands in for their test file, most of whose lines
were never labelled, so tuning takes hotels from the training file.
"""

import json
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import absc
from absc.data.mixing import with_all_topics
from absc.data.named_sets import read_split
from absc.data.readers.examples import label_of, list_examples
from absc.data.readers.labels import Labeller
from absc.evaluation.heads import score_asking, score_finding
from absc.evaluation.scoring import classify
from absc.models.records import read_record
from absc_preprocessing.document_absc import Document
from absc_preprocessing.pipeline_absc import AbscPipeline

HOTEL_TOPICS = ("rooms", "location", "service", "facilities", "food drinks", "price", "cleanliness", "comfort")
TEN_TOPICS = (*HOTEL_TOPICS, "battery life", "ease of use")
TUNING_TEXTS = 600
TIMED_TEXTS = 100
TIMED_ROUNDS = 3

Scores = dict[str, float]


def score_given(pipe: AbscPipeline, documents: Sequence[Document]) -> Scores:
    examples = list_examples(documents)
    results = classify(pipe, examples)
    return {"accuracy": fmean(result.label == label_of(e) for result, e in zip(results, examples, strict=True))}


def score_topics(pipe: AbscPipeline, documents: Sequence[Document]) -> Scores:
    return score_asking(pipe, with_all_topics(documents))


def score_hotels(pipe: AbscPipeline, documents: Sequence[Document]) -> Scores:
    def keep_eight(document: Document) -> Document:
        return document._replace(topics=tuple(topic for topic in document.topics if topic.name in HOTEL_TOPICS))

    return score_topics(pipe, list(map(keep_eight, documents)))


class Evaluation(NamedTuple):
    score: Callable[[AbscPipeline, Sequence[Document]], Scores]
    test: Sequence[str]  # each SET/SPLIT
    tuning: Sequence[str]


TASKS = {
    "dmaste_unseen": Evaluation(
        score_finding,
        ["dmaste_book/test", "dmaste_grocery/test"],
        ["dmaste_book/validation", "dmaste_grocery/validation"],
    ),
    "aste_rest14": Evaluation(score_finding, ["aste_rest14/test"], ["aste_rest14/validation"]),
    "aste_laptop14": Evaluation(score_finding, ["aste_laptop14/test"], ["aste_laptop14/validation"]),
    "mams_acsa": Evaluation(score_topics, ["mams_acsa/test"], ["mams_acsa/validation"]),
    "hotels": Evaluation(score_hotels, ["oats_hotels/validation"], ["oats_hotels/train"]),
    "rest14": Evaluation(score_given, ["rest14/test"], ["aste_rest14/validation"]),
    "laptop14": Evaluation(score_given, ["laptop14/test"], ["aste_laptop14/validation"]),
}


def read_documents(parts: Sequence[str]) -> list[Document]:
    return [document for part in parts for document in Labeller().documents(read_split(*part.split("/")))]


def time_topics(pipe: AbscPipeline) -> float:
    """The time to answer ten topics, over the time to find aspects and opinions. Both start from raw reviews."""
    texts = [document.text for document in read_documents(["dmaste_electronics/validation"])[:TIMED_TEXTS]]

    def seconds(**asked: Any) -> float:
        begun = time.perf_counter()
        pipe([{"text": text, **asked} for text in texts])
        return time.perf_counter() - begun

    return median(seconds(topics=TEN_TOPICS) / seconds() for _ in range(TIMED_ROUNDS))


def measure(checkpoint: Path, tuning: bool) -> dict[str, Any]:
    pipe = absc.load(checkpoint)
    scores = {}
    for name, task in TASKS.items():
        documents = read_documents(task.tuning)[:TUNING_TEXTS] if tuning else read_documents(task.test)
        scores[name] = {"texts": len(documents), **task.score(pipe, documents)}
    if tuning:
        return scores
    return {**read_record(checkpoint), "scores": scores, "ten_topics_over_finding": time_topics(pipe)}


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoint", type=Path)
    flags.add_argument("--tuning", action="store_true")
    print(json.dumps(measure(**vars(flags.parse_args())), indent=2))
