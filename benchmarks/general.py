"""Scores a checkpoint of `absc train general`: python -m benchmarks.general CHECKPOINT > benchmarks/recipes/NAME.json

With --tuning it reads no test text. The hotels' validation file stands in for their test file, most of whose lines
were never labelled, so tuning takes hotels from the training file.
"""

import csv
import io
import json
import random
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import absc
from absc.data.fetching import fetch
from absc.data.mixing import with_all_topics
from absc.data.named_sets import read_split
from absc.data.readers.examples import label_of, list_examples
from absc.data.readers.labels import Labeller
from absc.evaluation.heads import COMPLAINT, score_asking, score_finding
from absc.evaluation.scoring import classify
from absc.models.records import read_record
from absc_preprocessing.document_absc import Document
from absc_preprocessing.pipeline_absc import AbscPipeline

HOTEL_TOPICS = ("rooms", "location", "service", "facilities", "food drinks", "price", "cleanliness", "comfort")
TUNING_TEXTS = 600
EMPLOYERS = 200  # reviews, drawn at random
EMPLOYER_REVIEWS = {
    "path": "exports/glassdoor_reviews.csv",
    "upstream": "andrealianto/glassdoor-reviews/1621ca06aae3c9b713d72b6d44e90157e398319d/glassdoor-app/data/reviews_190428.csv",  # noqa: E501
    "sha256": "dc293416ce073b8a92cc129be19af60d38ee65c11c1b68bd3cc2a95b66b7653b",
}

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


def score_pros_and_cons(pipe: AbscPipeline) -> Scores:
    """Return the shares of employees' own "pros" and "cons" in which the model finds a complaint."""
    rows = list(csv.DictReader(io.StringIO(fetch(**EMPLOYER_REVIEWS).decode(), newline="")))
    chosen = random.Random(0).sample([row for row in rows if row["pros"].strip() and row["cons"].strip()], EMPLOYERS)
    shares = {}
    for column in ("pros", "cons"):
        documents = pipe.predict_documents(Document(row[column]) for row in chosen)
        shares[column] = fmean(any(opinion.label == COMPLAINT for opinion in doc.opinions) for doc in documents)
    return {"texts": EMPLOYERS, **shares}


def measure(checkpoint: Path, tuning: bool, tasks: Sequence[str], raw_review_scores: Path | None) -> dict[str, Any]:
    pipe = absc.load(checkpoint, check_language=False)
    scores = {}
    for name in tasks:
        task = TASKS[name]
        documents = read_documents(task.tuning)[:TUNING_TEXTS] if tuning else read_documents(task.test)
        scores[name] = {"texts": len(documents), **task.score(pipe, documents)}
    if tuning:
        return scores
    scores["employers"] = score_pros_and_cons(pipe)
    for kind, figures in json.loads(raw_review_scores.read_bytes()).items() if raw_review_scores else ():
        scores[f"raw_{kind}"] = {name: round(per_cent / 100, 3) for name, per_cent in figures.items()}
    return {**read_record(checkpoint), "scores": scores}


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoint", type=Path)
    flags.add_argument("--tuning", action="store_true")
    flags.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    flags.add_argument("--raw_review_scores", type=Path, help="a JSON file of scores on the raw reviews, to record")
    print(json.dumps(measure(**vars(flags.parse_args())), indent=2))
