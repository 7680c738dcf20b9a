"""A study's table as Markdown and CSV, and the plot of a sweep."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from absc.data.writers import write_csv
from absc.evaluation.significance import ALPHA, COVERAGE, MAX_EPSILON, MIN_SEEDS
from absc.studies.comparing import TOO_FEW, TableRow, mixed_rows
from absc.studies.definition import Study
from absc.utils.markdown import literal, table
from absc.utils.outputs import OutputFile

SELECTION = {"validation": "best on validation", "last": "last step", "test": "BEST ON TEST"}
CSV_COLUMNS = (
    *("dataset", "variant", "seeds", "scored_on", "selected_on", "averaged", "extra_data"),
    *(metric + part for metric in ("accuracy", "macro_f1", "ars") for part in ("", "_deviation")),
    *("published_accuracy", "against"),
    *(f"{metric}_difference{part}" for metric in ("accuracy", "ars") for part in ("", "_low", "_high")),
    *("accuracy_aso", "macro_f1_aso", "verdict", "precision", "published_macro_f1"),
)


def mean(row: TableRow, metric: str) -> str:
    """Format a metric in per cent, as in "84.2 ± 0.6"."""
    deviation = row.get(f"{metric}_deviation")
    spread = "" if deviation is None else f" ± {100 * deviation:.1f}"
    return f"{100 * row[metric]:.1f}{spread}" if metric in row else ""


def difference(row: TableRow, metric: str) -> str:
    """Format a difference with its interval, as in "+1.2 (-0.3 to +2.6)"."""
    if f"{metric}_difference" not in row:
        return ""
    value, low, high = (100 * row[f"{metric}_difference{suffix}"] for suffix in ("", "_low", "_high"))
    return f"{value:+z.1f} ({low:+z.1f} to {high:+z.1f})"


def format_dataset(row: TableRow) -> str:
    return f"{row['dataset']}, validation" if row.get("scored_on") == "validation" else row["dataset"]


def format_selection(row: TableRow) -> str:
    """Say how the runs' weights were chosen."""
    if row.get("averaged"):
        return f"mean of the last {row['averaged']}"
    return SELECTION.get(row.get("selected_on", ""), "")


COLUMNS: dict[str, Callable[[TableRow], object]] = {
    "Data set": format_dataset,
    "Variant": lambda row: row["variant"],
    "Seeds": lambda row: row["seeds"],
    "Extra data": lambda row: row.get("extra_data", ""),
    "Checkpoint": format_selection,
    "Trained in": lambda row: row.get("precision", ""),
    "Accuracy": lambda row: mean(row, "accuracy"),
    "Macro-F1": lambda row: mean(row, "macro_f1"),
    "ARS": lambda row: mean(row, "ars"),
    "Published": lambda row: mean(row, "published_accuracy"),
    "Published macro-F1": lambda row: mean(row, "published_macro_f1"),
    "Against": lambda row: row.get("against", "") if "verdict" in row else "",
    "Difference": lambda row: difference(row, "accuracy"),
    "In ARS": lambda row: difference(row, "ars"),
    "ASO": lambda row: f"{row['accuracy_aso']:.2f}, {row['macro_f1_aso']:.2f}" if "accuracy_aso" in row else "",
    "Verdict": lambda row: row.get("verdict", ""),
}


def list_precisions(rows: Sequence[TableRow]) -> list[str]:
    return sorted({name for row in rows if "precision" in row for name in row["precision"].split(" and ")})


def format_table(rows: Sequence[TableRow], names: Sequence[str] = tuple(COLUMNS)) -> str:
    """Return the Markdown table, without empty columns, and with the precisions only if there are several."""
    if len(list_precisions(rows)) < 2:
        names = [name for name in names if name != "Trained in"]
    used = tuple(name for name in names if any(COLUMNS[name](row) != "" for row in rows))
    return table(used, ([COLUMNS[name](row) for name in used] for row in rows)) + "\n"


def format_page(study: Study, rows: Sequence[TableRow], flags: Sequence[str]) -> str:
    """Return the study's page: its title, its table, and notes on how to read it."""
    done = sum(row["seeds"] for row in rows)
    planned = len(rows) * len(study.seeds)
    notes = [
        f"Finished runs: {done} of {planned}. Seeds: {', '.join(map(str, study.seeds))}.",
        "Scores are in per cent, as the mean and the sample deviation over seeds.",
    ]
    if len(precisions := list_precisions(rows)) == 1:
        notes.append(f"All runs were trained in {literal(precisions[0])}.")
    if mixed := mixed_rows(rows):
        cells = "; ".join(f"{row['variant']} on {row['dataset']}" for row in mixed)
        notes.append(f"**These rows mix precisions**, among their seeds or with their comparison: {literal(cells)}.")
    if flags:
        notes.append(f"Flags for every run: {literal(shlex.join(flags))}")
    if any("accuracy_difference" in row for row in rows):
        notes.append(
            f"A difference is in accuracy, with its {COVERAGE:.0%} interval by a paired bootstrap over examples."
        )
    if any("accuracy_aso" in row for row in rows):
        notes.append(
            f"ASO is the least epsilon of the Almost Stochastic Order test at alpha {ALPHA}, for accuracy and for "
            f"macro-F1. Better and worse need an epsilon under {MAX_EPSILON} and an interval without 0."
        )
    if any(row.get("verdict") == TOO_FEW for row in rows):
        notes.append(
            f"With fewer than {MIN_SEEDS} seeds nothing is claimed, as the interval ignores the variation over seeds."
        )
    if any(row.get("selected_on") == "test" for row in rows):
        notes.append("Choosing the checkpoint on the test set inflates its scores.")
    parts = [f"# {literal(study.title)}\n", format_table(rows), "".join(f"- {note}\n" for note in notes)]
    if study.note:
        parts.append(f"{literal(study.note)}\n")
    return "\n".join(parts)


def list_outputs(study: Study, folder: Path, overwrite: bool) -> dict[str, OutputFile]:
    """Return the study's page, its CSV and any plot, by their suffixes."""
    suffixes = ("md", "csv", "png") if study.swept else ("md", "csv")
    return {suffix: OutputFile(folder / f"{study.name}.{suffix}", overwrite, "--output_dir") for suffix in suffixes}


def write_summary(study: Study, rows: Sequence[TableRow], outputs: dict[str, OutputFile], flags: Sequence[str]) -> str:
    """Write the files of `list_outputs`, and return the page."""
    for output in outputs.values():
        output.check()
    page = format_page(study, rows, flags)
    outputs["md"].write(page)
    with outputs["csv"].writing() as draft:
        write_csv(draft, dict.fromkeys(CSV_COLUMNS), rows)
    if study.swept and any(row["seeds"] for row in rows):
        from absc.studies.plots import plot_sweep

        outputs["png"].write(plot_sweep(study, rows))
    return page
