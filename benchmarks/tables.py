"""Rewrites the tables in the README, the docs and benchmarks/README.md from the records: python -m benchmarks.tables

A table stands between `<!-- results: VIEW -->` and `<!-- end -->`. VIEW is one of `FILE_VIEWS`, or for the runs
outside any study `all`, `commands` or `spans`. For a file in studies/ it is `study:NAME`, `brief:NAME` with fewer
columns, or `accuracy:NAME` with a column for each data set.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from absc.studies.comparing import compare
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs
from absc.studies.tables import COLUMNS, format_table, mean
from absc.training.precision import recorded_precision

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- results: ([^>\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)
SELECTION = {"validation": "best on validation", "last": "last step", "test": "**best on test**"}
BRIEF = (
    *("Data set", "Variant", "Extra data", "Trained in", "Seeds"),
    *("Accuracy", "Macro-F1", "ARS", "Published", "Difference"),
)
MODEL_NAMES = {"sir": "SIR-ABSC", "sir-onepass": "one-pass"}
# A row's title, and its figures as TASK/SCORE of benchmarks/general.py.
GENERAL_ROWS = {
    "DMASTE book and grocery, unseen: triplet F1": ["dmaste_unseen/triplet_f1"],
    "The same: complaint recall / precision": ["dmaste_unseen/complaint_recall", "dmaste_unseen/complaint_precision"],
    "ASTE rest14 / laptop14: triplet F1": ["aste_rest14/triplet_f1", "aste_laptop14/triplet_f1"],
    "mams_acsa: topic accuracy": ["mams_acsa/topic_accuracy"],
    "OATS hotels, unseen: topic detection F1": ["hotels/topic_detection_f1"],
    "rest14 / laptop14: accuracy": ["rest14/accuracy", "laptop14/accuracy"],
}
GENERAL_HEADLINE = {
    "Share of complaints that it finds, for kinds of product that it never saw": ["dmaste_unseen/complaint_recall"],
    "Share of the complaints it reports there that people marked too": ["dmaste_unseen/complaint_precision"],
    "Right sentiment of a named aspect, restaurants / laptops": ["rest14/accuracy", "laptop14/accuracy"],
}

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


def read_speeds() -> list[Record]:
    return [json.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/speeds/*.json"), reverse=True)]


def ratios_table() -> str:
    """Our models' rates as multiples of the stock model's, at the same precision."""
    rows = []
    for record in read_speeds():
        rates = {(row["task"], row["contender"], row["precision"]): row["per_second"] for row in record["rows"]}
        [model] = {contender for _, contender, _ in rates if contender in MODEL_NAMES}
        ratios = (
            f"{rates[task, model, precision] / rates[task, 'stock', precision]:.2f}x"
            for task in ("training", "prediction")
            for precision in ("float32", "bfloat16")
        )
        rows.append((MODEL_NAMES[model], record["dataset"], *ratios))
    header = ("Model", "Set", "Training, float32", "Training, bfloat16", "Prediction, float32", "Prediction, bfloat16")
    return markdown_table(header, rows)


def speed_table() -> str:
    records = read_speeds()
    rows = (
        (
            row["task"],
            record["dataset"],
            MODEL_NAMES.get(row["contender"], row["contender"]),
            row["precision"],
            *(f"{row[key]:.1f}" for key in ("per_second", "peak_gb")),
            f"{row['ceiling_share']:.0%}",
        )
        for record in records
        for row in record["rows"]
    )
    header = ("Task", "Set", "Model", "Precision", "Examples a second", "Peak GB", "Share of the ceiling")
    notes = (
        f"- {record['dataset']}: {record['backbone']}; {record['hardware']}; commit {record['commit']}. Ceilings in "
        f"GFLOP/s: {', '.join(f'{rate} in {name}' for name, rate in record['ceiling_gflops'].items())}.\n"
        for record in records
    )
    return "".join([markdown_table(header, rows), "\n", *notes])


def commits_table() -> str:
    """A column for each run of `benchmarks.commits`."""
    paths = sorted(ROOT.glob("benchmarks/commit_races/*.json"), reverse=True)
    records = [json.loads(path.read_text()) for path in paths]
    ratios: dict[tuple[str, ...], list[str]] = {}
    for column, record in enumerate(records):
        for race in record["rows"]:
            names = race["task"], MODEL_NAMES[race["model"]], race["backbone"].rpartition("/")[2], race["dataset"]
            ratios.setdefault(names, [""] * len(records))[column] = f"{race['ratio']:.2f}x"
    rows = ((*names, *cells) for names, cells in ratios.items())
    header = ("Task", "Model", "Backbone", "Set", *(f"With {record['instructions']}" for record in records))
    note = "- {instructions}: commit {commit} against {against}; {hardware}.\n"
    return "".join([markdown_table(header, rows), "\n", *(note.format(**record) for record in records)])


def dtypes_table() -> str:
    """A row for each backbone, over its checkpoints."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for row in json.loads((ROOT / "benchmarks" / "dtypes.json").read_text()):
        groups.setdefault((row["backbone"].rpartition("/")[2], row["dataset"]), []).append(row)
    rows = (
        (
            *names,
            len(runs),
            *(f"{100 * fmean(run[f'{dtype}_accuracy'] for run in runs):.1f}" for dtype in ("float32", "bfloat16")),
            f"{sum(run['labels_changed'] for run in runs)} of {sum(run['examples'] for run in runs):,}",
        )
        for names, runs in groups.items()
    )
    header = ("Backbone", "Test set", "Checkpoints", "Accuracy in float32", "In bfloat16", "Labels changed")
    return markdown_table(header, rows)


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


def read_general() -> dict[str, Record]:
    paths = sorted(ROOT.glob("benchmarks/recipes/*.json"), key=lambda path: path.stem)
    return {path.stem: json.loads(path.read_text()) for path in paths}


def general_table(figures: Mapping[str, Sequence[str]]) -> str:
    """A column for each recipe."""

    def cell(record: Record, paths: Sequence[str]) -> str:
        places = (path.split("/") for path in paths)
        return " / ".join(f"{100 * record['scores'][task][score]:.1f}" for task, score in places)

    records = read_general()
    rows = ((title, *(cell(record, paths) for record in records.values())) for title, paths in figures.items())
    return markdown_table(("Per cent", *(f"`{recipe}`" for recipe in records)), rows)


def corrections_table() -> str:
    record = json.loads((ROOT / "benchmarks" / "corrections.json").read_text())
    ways = {"default": "Corrected", "own_texts": "With `--other_texts`", "plain": "`--no-corrections`"}
    runs = [record["one_sided"][way] for way in ("before", *ways)]
    rows = [
        ["One-sided: aspects found", *(run["aspects"] for run in runs)],
        ["One-sided: per cent negative", *(f"{100 * run['negative_share']:.1f}" for run in runs)],
    ]
    scores = {"accuracy": "accuracy", "span_sentiment_f1": "span and sentiment F1", "triplet_f1": "triplet F1"}
    for source in ("sheet", "file"):
        runs = [record["hotels"]["before"], *(record["hotels"][f"{source}/{way}"] for way in ways)]
        rows += [
            [f"Hotels, {source}: {title}", *(f"{100 * run[key]:.1f}" for run in runs)] for key, title in scores.items()
        ]
    return markdown_table(["", "Before", *ways.values()], rows)


def general_runs_table() -> str:
    rows = (
        (
            f"`{recipe}`",
            round(record["train_seconds"] / 60),
            recorded_precision(record),
            record["hardware"],
            f"{record['ten_topics_over_finding']:.1f}x",
            record["commit"],
        )
        for recipe, record in read_general().items()
    )
    header = ("Recipe", "Minutes of training", "In", "Hardware", "Time for ten topics, against finding", "Commit")
    return markdown_table(header, rows)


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


def accuracy_table(rows: Sequence[Record]) -> str:
    datasets = list(dict.fromkeys(row["dataset"] for row in rows))
    cells = {(row["variant"], row["dataset"]): mean(row, "accuracy") for row in rows}
    variants = dict.fromkeys(row["variant"] for row in rows)
    lines = ([variant, *(cells.get((variant, dataset), "") for dataset in datasets)] for variant in variants)
    return markdown_table(("Model", *datasets), lines)


def study_table(kind: str, name: str) -> str:
    study = read_study(str(ROOT / "benchmarks" / "studies" / f"{name}.yaml"))
    rows = [row for row in compare(study, plan_runs(study), ROOT / "benchmarks" / "results") if row["seeds"]]
    if not rows:
        return "Not measured.\n"
    if kind == "accuracy":
        return accuracy_table(rows)
    return format_table(rows, BRIEF if kind == "brief" else list(COLUMNS))


FILE_VIEWS: dict[str, Callable[[], str]] = {
    "bulk": bulk_table,
    "commits": commits_table,
    "convolution": convolution_table,
    "corrections": corrections_table,
    "dtypes": dtypes_table,
    "general": partial(general_table, GENERAL_ROWS),
    "general-headline": partial(general_table, GENERAL_HEADLINE),
    "general-runs": general_runs_table,
    "ratios": ratios_table,
    "speed": speed_table,
}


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
    """Each page as it should read."""
    records = [json.loads(path.read_text()) for path in sorted(ROOT.glob("benchmarks/results/*.json"))]
    records = [record for record in records if "hits" not in record]
    pages = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", *ROOT.glob("docs/**/*.md")]
    pages += ROOT.glob("model_cards/*.md")
    return {
        page: BLOCK.sub(lambda block: block[1] + render(block[2], records) + block[3], page.read_text(encoding="utf-8"))
        for page in pages
    }


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, encoding="utf-8")
