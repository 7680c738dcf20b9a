"""Rewrites the result tables in the README, the docs and the cards from results/: python -m benchmarks.tables

A table stands between `<!-- results: VIEW -->` and `<!-- end -->`. VIEW is `all`, `bulk`, `commands`,
`convolution`, `spans`, `speed`, `targets` or a model's name, for the runs outside any study. For a file in studies/ it
is `study:NAME`, `brief:NAME` with fewer columns or `goals:NAME`. `:VARIANT,...` after it keeps only those rows, on the
sets where the last of them is measured.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from absc.studies.comparing import compare
from absc.studies.planning import plan_runs
from absc.studies.reading import read_study
from absc.studies.writing import COLUMNS, format_table
from benchmarks import goals

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- results: ([^>\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)
SELECTION = {"validation": "best on validation", "last": "last step", "test": "**best on test**"}
BRIEF = ("Data set", "Variant", "Extra data", "Seeds", "Accuracy", "Macro-F1", "ARS", "Published", "Difference")

Record = dict[str, Any]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def name(record: Record) -> str:
    return f"`{record['model']}`" + (f" with `{record['variant']}`" if record["variant"] else "")


def convolution_table() -> str:
    record = json.loads((ROOT / "benchmarks" / "convolution.json").read_text())
    rows = []
    for row in record["rows"]:
        cells = [f"`{row['conv']}`", row["pieces"]]
        for unit in ("ms", "mb"):
            edges, dense = row[f"edges_{unit}"], row.get(f"dense_{unit}")
            cells += [f"{edges:,}", f"{dense:,} ({dense / edges:.1f}x)" if dense else ""]
        rows.append(cells)
    table = markdown_table(("Convolution", "Pieces", "Edges, ms", "Dense, ms", "Edges, MB", "Dense, MB"), rows)
    return f"{table}\nTexts of {record['dataset']}; {record['hardware']}; commit {record['commit']}.\n"


def speed_table(targets: bool) -> str:
    records = [json.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/speeds/*.json"), reverse=True)]
    if targets:
        keys = ("task", "dataset", "contender", "against")
        return markdown_table(
            ("Task", "Set", "Model", "Against", "Ratio", "Target"),
            (
                (
                    *(row[key] for key in keys),
                    f"{row['ratio']:.2f}x",
                    f"{row['target']}x{', **missed**' * (row['ratio'] < row['target'])}",
                )
                for record in records
                for row in record["targets"]
            ),
        )
    best = max(record["ceiling_gflops"] for record in records)  # a run may have measured its own in a slow spell
    rows = (
        (
            *(row[key] for key in ("task", "dataset", "contender")),
            *(f"{row[key]:.1f}" for key in ("per_second", "peak_gb")),
            f"{row['ceiling_share'] * record['ceiling_gflops'] / best:.0%}" if row["ceiling_share"] else "",
        )
        for record in records
        for row in record["rows"]
    )
    table = markdown_table(("Task", "Set", "Model", "Examples a second", "Peak GB", "Share of the ceiling"), rows)
    note = "- {dataset}: {backbone}; {hardware}; ceiling {ceiling_gflops} GFLOPS; commit {commit}.\n"
    return "".join([table, "\n", *(note.format(**record) for record in records)])


def bulk_table() -> str:
    record = json.loads((ROOT / "benchmarks" / "bulk.json").read_text())
    alone = record["alone_per_second"]
    rows = (
        (
            *(f"{run[key]:,.0f}" for key in ("rows", "sentences", "aspects", "seconds", "per_second")),
            f"{run['per_second'] / alone['both']:.0%}",
            f"{run['peak_gb']:.2f}",
        )
        for run in record["runs"]
    )
    header = ("Reviews", "Sentences", "Aspects", "Seconds", "Sentences a second", "Share of the limit", "Peak GB")
    return (
        f"{markdown_table(header, rows)}\nAlone, the parser takes {alone['parser']:.0f} sentences a second and the "
        f"encoder {alone['encoder']:.0f}, for a limit of {alone['both']:.0f}. {record['hardware']}; "
        f"commit {record['commit']}.\n"
    )


def spans_table(records: Sequence[Record]) -> str:
    """`joined` holds what `absc evaluate --join 5 --json` printed for the run."""
    rows = (
        (
            record["backbone"].rpartition("/")[2],
            record["dataset"],
            texts,
            *(f"{100 * scores[key]:.1f}" for key in ("span_f1", "span_sentiment_f1", "accuracy")),
        )
        for record in records
        if "span_f1" in record
        for texts, scores in (("single sentences", record), ("five joined", record["joined"]))
    )
    header = ("Backbone", "Test set", "Texts", "Span F1", "Span and sentiment F1", "Accuracy on given aspects")
    return markdown_table(header, rows)


def study_table(kind: str, name: str, variants: str = "") -> str:
    study = read_study(str(ROOT / "benchmarks" / "studies" / f"{name}.yaml"))
    rows = [row for row in compare(study, plan_runs(study), ROOT / "benchmarks" / "results") if row["seeds"]]
    if variants:
        names = variants.split(",")
        datasets = {row["dataset"] for row in rows if row["variant"] == names[-1]}
        rows = [row for row in rows if row["variant"] in names and row["dataset"] in datasets]
    if kind == "goals":
        return markdown_table(goals.HEADER, goals.goal_rows(rows))
    return format_table(rows, BRIEF if kind == "brief" else list(COLUMNS)) if rows else "Not measured.\n"


def render(view: str, records: Sequence[Record]) -> str:
    if ":" in view:
        return study_table(*view.split(":"))
    if view == "spans":
        return spans_table(records)
    if view == "bulk":
        return bulk_table()
    if view == "convolution":
        return convolution_table()
    if view in ("speed", "targets"):
        return speed_table(view == "targets")
    if view == "commands":
        rows = ((f"`{record['command']}`", record["commit"], record["hardware"]) for record in records)
        return markdown_table(("Command", "Commit", "Hardware"), rows)
    return markdown_table(
        ("Model", "Backbone or vectors", "Test set", "Accuracy", "Macro-F1", "Checkpoint", "Seed"),
        (
            (
                name(record),
                record["backbone"].rpartition("/")[2],
                record["dataset"],
                f"{100 * record['accuracy']:.1f}",
                f"{100 * record['macro_f1']:.1f}",
                SELECTION[record["selected_on"]],
                record["seed"],
            )
            for record in records
            if view in ("all", record["model"])
        ),
    )


def current_pages() -> dict[Path, str]:
    """Each page as it should read."""
    records = [json.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/results/*.json"))]
    records = [record for record in records if "hits" not in record]
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("model_cards/*.md")]
    return {
        page: BLOCK.sub(lambda block: block[1] + render(block[2], records) + block[3], page.read_text(encoding="utf-8"))
        for page in pages
    }


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, encoding="utf-8")
