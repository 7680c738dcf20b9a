"""Estimates the time that each of the papers' tables takes here: python -m benchmarks.costs > benchmarks/costs.json

The hours are the estimate of `absc experiment STUDY --dry_run`, with the flags of the papers' protocol.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from absc.studies.costs import Estimator, without_notes
from absc.studies.definition import SHIPPED, Study, read_study
from absc.studies.planning import plan_runs
from absc.training.provenance import current_commit

PROTOCOL = ("--select_on", "test", "--eval_steps", "20", "--save_strategy", "best")


def estimate(study: Study, estimator: Estimator) -> dict[str, float]:
    """Return the number of a study's runs, and their hours in all."""
    cells = [list(runs.values()) for runs in plan_runs(study, PROTOCOL).values()]
    with TemporaryDirectory() as folder, without_notes():
        seconds = sum(len(runs) * estimator.seconds(runs[0], Path(folder)) for runs in cells)
    return {"runs": sum(map(len, cells)), "hours": round(seconds / 3600, 1)}


def measure() -> dict[str, Any]:
    estimator = Estimator()
    studies = {name: estimate(read_study(name), estimator) for name in SHIPPED}
    return {"studies": studies, "hardware": " and ".join(sorted(estimator.hardware)), "commit": current_commit()}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
