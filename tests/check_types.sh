#!/usr/bin/env bash
# Checks that mypy in a user's project sees the types in a wheel, and catches wrong calls: tests/check_types.sh WHEEL
# The wheel is installed without its dependencies, which come from .venv.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$root/.venv/bin/python" -m pip install --quiet --no-compile --no-deps --target "$work/site" "$1"
mkdir "$work/project"
cd "$work/project"
# Each `type: ignore` marks a mistake. mypy fails if it does not find that mistake there.
cat > user.py <<'PYTHON'
from pathlib import Path
from typing import Any, assert_type

import absc
import modeling_sir_absc
import modeling_textgt

pipe = absc.load("outputs/demo")
assert_type(pipe, absc.AbscPipeline)
assert_type(pipe("Good tea."), list[dict[str, Any]])
assert_type(pipe(["Good tea."], aspects=["tea"]), list[list[dict[str, Any]]])
assert_type(absc.evaluate(Path("outputs/demo"), dataset="laptop14")["accuracy"], float)
assert_type(absc.train("recommended", dataset="laptop14", learning_rate=3e-5), absc.TrainingRecord | None)
assert_type(absc.from_backbone("roberta-base", revision="main")[1], absc.AbscProcessor)
assert_type(absc.report("predictions.csv"), absc.Report)
assert_type(absc.InputError("A cause.").text_index, int | None)
absc.predict(pipe, "reviews.csv", topics=["price"])

absc.trian()  # type: ignore[attr-defined]
absc.train(select_on="best")  # type: ignore[arg-type]
absc.evaluate("outputs/demo", datset="laptop14")  # type: ignore[call-arg]
absc.evaluate("outputs/demo", dataset="laptop14")["acuracy"]  # type: ignore[misc]
absc.predict(pipe, "reviews.csv", batch_size="8")  # type: ignore[call-overload]
modeling_sir_absc.SirAbscModel.from_backbone(3)  # type: ignore[arg-type]
modeling_textgt.TextGtModel.from_backbone(3)  # type: ignore[arg-type]
PYTHON
PYTHONPATH="$work/site" "$root/.venv/bin/python" -m mypy --strict user.py
