"""Compares accuracy in bfloat16 and float32: python -m benchmarks.dtypes CHECKPOINT... > benchmarks/dtypes.json

Each checkpoint is a folder of `absc train`, and is scored on the test split of the set that it was trained on.
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from statistics import fmean

import absc
from absc.data.readers.examples import label_of
from absc.evaluation.scoring import classify
from absc.models.records import read_record
from benchmarks.contenders import Setting, flat
from benchmarks.timing import PRECISIONS, Row


def measure(checkpoint: Path) -> Row:
    record = read_record(checkpoint)
    examples = flat(Setting(record["backbone"], record["dataset"], rounds=0).read("test"))
    row = {name: record[name] for name in ("model", "backbone", "dataset", "seed", "commit")}
    answers = []
    for dtype in PRECISIONS:
        labels = [result.label for result in classify(absc.load(checkpoint, dtype=dtype), examples)]
        row[f"{dtype}_accuracy"] = fmean(label == label_of(e) for label, e in zip(labels, examples, strict=True))
        answers.append(labels)
    return row | {"examples": len(examples), "labels_changed": sum(a != b for a, b in zip(*answers, strict=True))}


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoints", nargs="+", type=Path)
    print(json.dumps([measure(checkpoint) for checkpoint in flags.parse_args().checkpoints], indent=2))
