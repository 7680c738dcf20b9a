"""Scores reviews edited to reverse their sentiment: python -m benchmarks.edits CHECKPOINT... > benchmarks/edits.json

These are CEBaB's test edits that reverse the raters' label for the food or the service, and contain that word.
"""

import io
import json
import zipfile
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import absc
from absc.data.named_sets import BENCHMARKS, fetch
from absc.data.readers.examples import label_of
from absc.evaluation.scoring import classify
from absc.models.records import read_record
from absc_preprocessing.document_absc import Aspect, Document
from absc_preprocessing.text_absc import find_mentions

ASPECTS = ("food", "service")
VERDICTS = {"Positive", "Negative"}


def reversing_edits(rows: Sequence[Mapping[str, Any]]) -> list[Document]:
    originals = {row["original_id"]: row for row in rows if row["is_original"]}
    edits = []
    for row in rows:
        aspect, text = row["edit_type"], row["description"]
        if aspect not in ASPECTS or row["original_id"] not in originals:
            continue
        before, after = (version[f"{aspect}_aspect_majority"] for version in (originals[row["original_id"]], row))
        if {before, after} == VERDICTS and (mentions := find_mentions(text, aspect)):
            edits.append(Document(text, (Aspect((mentions[0],), after.lower()),), place=row["id"]))
    return edits


def read_edits() -> list[Document]:
    with zipfile.ZipFile(io.BytesIO(fetch(**BENCHMARKS["cebab"]["splits"]["test"]))) as archive:
        return reversing_edits(json.loads(archive.read("CEBaB-v1.1/test.json")))


def measure(checkpoint: Path, edits: Sequence[Document]) -> dict[str, Any]:
    record = read_record(checkpoint)
    results = classify(absc.load(checkpoint), edits)
    return {
        "run": checkpoint.name,
        "negate": record["hyperparameters"].get("negate", 0),
        "edits": len(edits),
        "accuracy": fmean(result.label == label_of(edit) for result, edit in zip(results, edits, strict=True)),
    }


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoints", type=Path, nargs="+")
    edits = read_edits()
    print(json.dumps([measure(checkpoint, edits) for checkpoint in flags.parse_args().checkpoints], indent=2))
