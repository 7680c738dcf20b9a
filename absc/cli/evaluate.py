"""Score a checkpoint on labelled data."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from absc.cli.flags import DATASETS, add_checkpoint_flags, add_file_flags, add_label_flags, add_overwrite_flag, checked
from absc.cli.output import write_out
from absc.data.splits import dataset_name
from absc.evaluation.significance import COVERAGE
from absc.utils import values


def add_flags(parser: ArgumentParser) -> None:
    add_checkpoint_flags(parser)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--dataset", type=checked(dataset_name), help=f"the test split of {DATASETS}")
    source.add_argument("--test_file", help="a labelled file")
    parser.add_argument(
        "--join", type=checked(values.positive), default=1, metavar="N", help="join every N texts into one review"
    )
    parser.add_argument("--errors_file", help="the wrong answers, as .csv, .tsv, .xlsx, .parquet, .jsonl or .json")
    add_overwrite_flag(parser)
    parser.add_argument("--compare", metavar="CHECKPOINT", help="a second model, for the paired difference")
    add_label_flags(parser, classes_are_open=False)
    add_file_flags(parser)


def format_scores(scores: dict[str, Any]) -> str:
    """Format the scores as text: a line for each single figure, and then a table for each group of figures."""

    def align(rows: Sequence[Sequence[Any]]) -> str:
        cells = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)

    def table(corner: str, rows: dict[str, dict[str, Any]]) -> str:
        return align([[corner, *next(iter(rows.values()))], *([name, *row.values()] for name, row in rows.items())])

    parts = [align([pair for pair in scores.items() if not isinstance(pair[1], dict)])]
    if "accuracy" in scores:
        intervals = {name: {"from": low, "to": high} for name, (low, high) in scores["intervals"].items()}
        parts.append(table(f"{COVERAGE:.0%} interval", intervals))
        parts.append(table("class", scores["classes"]))
        parts.append(table("true \\ predicted", scores["confusion"]))
    if "comparison" in scores:
        parts.append(table("against --compare", scores["comparison"]))
    return "\n".join(parts)


def run(options: Namespace) -> None:
    from absc.evaluation.scoring import evaluate

    scores = evaluate(**{name: value for name, value in vars(options).items() if name not in ("command", "json")})
    write_out(json.dumps(scores) + "\n" if options.json else format_scores(dict(scores)))
