"""Rewrites the tables of every page, and the plot of the learning curves, from the records: python -m benchmarks.tables

A table stands between `<!-- results: VIEW -->` and `<!-- end -->`. VIEW is one of `FILE_VIEWS`, or for the runs
outside any study `all`, `commands` or `spans`. For a file in studies/ it is `study:NAME` with every column,
`brief:NAME` with the scores, or `tests:NAME` with the significance tests that the brief table leaves out.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from absc.studies.comparing import compare
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs
from absc.studies.tables import COLUMNS, format_table
from absc.training.precision import recorded_precision
from absc.utils.figures import render as render_figure
from benchmarks.views import headline, labelling, papers, scores, timings
from benchmarks.views.records import ROOT, Record, markdown_table

BLOCK = re.compile(r"(<!-- results: ([^>\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)
SELECTION = {"validation": "best on validation", "last": "last step", "test": "**best on test**"}
STUDY_VIEWS = {
    "study": tuple(COLUMNS),
    "brief": (
        *("Data set", "Variant", "Extra data", "Trained in", "Seeds"),
        *("Accuracy", "Macro-F1", "ARS", "Published", "Difference"),
    ),
    "tests": ("Data set", "Variant", "Against", "In ARS", "ASO", "Verdict"),
}
FILE_VIEWS: dict[str, Callable[[], str]] = {
    "bulk": timings.bulk_table,
    "analyze": timings.analyze_table,
    "convolution": timings.convolution_table,
    "corpus": labelling.sources_table,
    "corpus-agreement": labelling.agreement_table,
    "corrections": scores.corrections_table,
    "costs": papers.costs_table,
    "dtypes": scores.dtypes_table,
    "edits": scores.edits_table,
    "fast-paths": timings.fast_paths_table,
    "general": partial(scores.general_table, scores.GENERAL_ROWS),
    "general-raw": partial(scores.general_table, scores.RAW_ROWS),
    "topic-costs": scores.topic_costs_table,
    "general-runs": scores.general_runs_table,
    "headline": headline.headline_table,
    "int8": scores.int8_table,
    "languages": scores.languages_table,
    "papers-protocol": papers.protocol_table,
    "ratios": timings.ratios_table,
    "serving": timings.serving_table,
    "speed": timings.speed_table,
    "student": timings.student_table,
    "students": scores.students_table,
}


def name(record: Record) -> str:
    return f"`{record['model']}`" + (f" with `{record['variant']}`" if record["variant"] else "")


def spans_table(records: Sequence[Record]) -> str:
    """Give each tagger's scores. A record's `joined` holds the output of `absc evaluate --join 5 --json`."""
    rows = (
        (
            record["backbone"].rpartition("/")[2],
            record["dataset"],
            texts,
            *(f"{100 * figures[key]:.1f}" for key in ("span_f1", "span_sentiment_f1", "accuracy")),
        )
        for record in records
        if "span_f1" in record
        for texts, figures in (("single sentences", record), ("five joined sentences", record["joined"]))
    )
    header = ("Backbone", "Test set", "Texts", "Span F1", "Span and sentiment F1", "Accuracy on given aspects")
    return markdown_table(header, rows)


def study_table(kind: str, name: str) -> str:
    study = read_study(str(ROOT / "benchmarks" / "studies" / f"{name}.yaml"))
    rows = [row for row in compare(study, plan_runs(study), ROOT / "benchmarks" / "results") if row["seeds"]]
    if kind == "tests":
        rows = [row for row in rows if "verdict" in row]
    if not rows:
        return "Not measured.\n"
    return format_table(rows, STUDY_VIEWS[kind])


def render(view: str, records: Sequence[Record]) -> str:
    if ":" in view:
        return study_table(*view.split(":"))
    if view == "spans":
        return spans_table(records)
    if view in FILE_VIEWS:
        return FILE_VIEWS[view]()
    if view == "commands":
        rows = ((f"`{record['command']}`", record["commit"], record["hardware"]) for record in records)
        return markdown_table(("Command", "Commit", "Hardware"), rows)
    if view != "all":
        raise ValueError(f"There is no view {view!r}.")
    return markdown_table(
        ("Model", "Backbone or vectors", "Test set", "Trained in", "Accuracy", "Macro-F1", "Checkpoint", "Seed"),
        (
            (
                name(record),
                record["backbone"].rpartition("/")[2],
                record["dataset"],
                recorded_precision(record),
                f"{100 * record['accuracy']:.1f}",
                f"{100 * record['macro_f1']:.1f}",
                SELECTION[record["selected_on"]],
                record["seed"],
            )
            for record in records
        ),
    )


def current_pages() -> dict[Path, str]:
    """Return the text of each page, with its tables regenerated from the records."""
    records = [json.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/results/*.json"))]
    records = [record for record in records if "hits" not in record]
    pages = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", ROOT / "corpus" / "README.md"]
    pages += [ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("model_cards/*.md")]
    return {
        page: BLOCK.sub(lambda block: block[1] + render(block[2], records) + block[3], page.read_text(encoding="utf-8"))
        for page in pages
    }


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, encoding="utf-8")
    (ROOT / "docs" / "curves.png").write_bytes(render_figure(papers.draw_curves, "png"))
