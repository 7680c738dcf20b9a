"""Scores aspect extraction in six languages.

Usage: python -m benchmarks.languages CHECKPOINT > benchmarks/multilingual/NAME.json
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import absc
from absc.evaluation.heads import score_finding
from absc.models.records import read_record
from absc.training.provenance import current_commit
from benchmarks.general import read_documents

SETS = ("rest16_xml", "rest16_es", "rest16_fr", "rest16_nl", "mabsa_de", "mabsa_zh")


def measure(checkpoint: Path) -> dict[str, Any]:
    pipe = absc.load(checkpoint)
    scores = {name: score_finding(pipe, read_documents([f"{name}/test"])) for name in SETS}
    return {**read_record(checkpoint), "scores": scores, "scored_at_commit": current_commit()}


if __name__ == "__main__":
    flags = ArgumentParser(description=__doc__)
    flags.add_argument("checkpoint", type=Path)
    print(json.dumps(measure(flags.parse_args().checkpoint), indent=2))
