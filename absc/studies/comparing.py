"""The figures of a study's table, from the records of its finished runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from absc.evaluation import correctness
from absc.evaluation.significance import MAX_EPSILON, MIN_SEEDS, almost_stochastic_order, paired_difference
from absc.studies.definition import Study, Variant
from absc.studies.planning import Plan, Run
from absc.training.precision import recorded_precision
from absc.utils.files import read_json
from absc_preprocessing.errors_absc import InputError

RunRecord = dict[str, Any]  # as in results.json
RecordsBySeed = dict[int, RunRecord]
TableRow = dict[str, Any]  # scores are from 0 to 1

METRICS = ("accuracy", "macro_f1", "ars")
TOO_FEW = "too few seeds"
UNPAIRED = "scored on other examples"
REQUIRED_KEYS = ("accuracy", "macro_f1", "validation_accuracy", "validation_macro_f1", "selected_on", "hits")


def record_path(results: Path, run: Run) -> Path:
    return results / f"{run.name}.json"


def read_records(runs: dict[int, Run], results: Path) -> RecordsBySeed:
    """Read the records of those runs that are finished."""
    paths = {seed: path for seed, run in runs.items() if (path := record_path(results, run)).exists()}
    records = {seed: read_json(path) for seed, path in paths.items()}
    for seed, record in records.items():
        if not all(key in record for key in REQUIRED_KEYS):
            raise InputError(f"{paths[seed]} is not the record of a study's run. Delete it, or restore it.")
    return records


def is_finished(run: Run, results: Path) -> bool:
    """Return whether a run has its record, with the aspect robustness score (ARS) if the study asks for that."""
    return any(not run.arts or "ars" in record for record in read_records({0: run}, results).values())


def scored_on(record: RunRecord) -> str:
    """Return the split whose scores go into the table: the test split, unless the run skipped it."""
    return "test" if "test" in record["hits"] else "validation"


def scores(records: Sequence[RunRecord], metric: str) -> list[float]:
    """Return each run's value of a metric, on the split that it was scored on."""
    values = (r.get(metric if scored_on(r) == "test" else f"validation_{metric}") for r in records)
    return [value for value in values if value is not None]


def precisions(records: Iterable[RunRecord]) -> str:
    """Name the precisions that the runs were trained in, as in "bfloat16 and float32"."""
    return " and ".join(sorted({recorded_precision(record) for record in records}))


def difference_columns(ours: Sequence[RunRecord], theirs: Sequence[RunRecord], metric: str) -> TableRow:
    """Return the paired difference in a metric with its interval, or nothing if the runs' examples differ."""
    sides = [[r["hits"].get("ars" if metric == "ars" else scored_on(r)) for r in side] for side in (ours, theirs)]
    found = [entry for side in sides for entry in side]
    if not all(found) or len({entry["examples"] for entry in found}) != 1:
        return {}
    difference, (low, high) = paired_difference(*([correctness.unpack(entry) for entry in side] for side in sides))
    return {f"{metric}_difference": difference, f"{metric}_difference_low": low, f"{metric}_difference_high": high}


def comparison_columns(ours: RecordsBySeed, theirs: RecordsBySeed) -> TableRow:
    """Compare two variants over the seeds that both have.

    "better" and "worse" need both tests to agree: Almost Stochastic Order over seeds, and the bootstrap over examples.
    """
    seeds = [seed for seed in ours if seed in theirs]
    if not seeds:
        return {}
    our_runs = [ours[seed] for seed in seeds]
    their_runs = [theirs[seed] for seed in seeds]
    if not (row := difference_columns(our_runs, their_runs, "accuracy")):
        return {"verdict": UNPAIRED}
    row |= difference_columns(our_runs, their_runs, "ars")
    if len(seeds) < MIN_SEEDS:
        return row | {"verdict": TOO_FEW}
    for metric in ("accuracy", "macro_f1"):
        row[f"{metric}_aso"] = almost_stochastic_order(scores(our_runs, metric), scores(their_runs, metric))
    reverse = almost_stochastic_order(scores(their_runs, "accuracy"), scores(our_runs, "accuracy"))
    better = row["accuracy_aso"] < MAX_EPSILON and row["accuracy_difference_low"] > 0
    worse = reverse < MAX_EPSILON and row["accuracy_difference_high"] < 0
    return row | {"verdict": "better" if better else "worse" if worse else "no clear difference"}


def summarise_variant(dataset: str, variant: Variant, records: RecordsBySeed) -> TableRow:
    """Return a variant's row: how it was trained and scored, and the mean and deviation over seeds."""
    row: TableRow = {"dataset": dataset, "variant": variant.name, "seeds": len(records)}
    for record in records.values():
        row |= {"scored_on": scored_on(record), "selected_on": record["selected_on"]}
        row |= {"averaged": len(record.get("averaged", ())), "extra_data": " ".join(record.get("extra_data", ()))}
    if records:
        row["precision"] = precisions(records.values())
    for metric in METRICS:
        if values := scores(list(records.values()), metric):
            row |= {metric: fmean(values), f"{metric}_deviation": stdev(values) if len(values) > 1 else None}
    for metric, score in variant.published.get(dataset, {}).items():
        row[f"published_{metric}"] = round(score / 100, 6)
    return row


def compare(study: Study, plan: Plan, results: Path) -> list[TableRow]:
    """Return a row for each variant on each data set, finished or not."""
    records = {cell: read_records(runs, results) for cell, runs in plan.items()}
    variants = {variant.name: variant for variant in study.variants}
    rows = []
    for (dataset, name), own in records.items():
        row = summarise_variant(dataset, variants[name], own)
        against = variants[name].against
        if against is not None and (dataset, against) in records:
            row |= {"against": against, **comparison_columns(own, records[dataset, against])}
        rows.append(row)
    return rows


def mixed_rows(rows: Sequence[TableRow]) -> list[TableRow]:
    """Return the rows that mix precisions, among their own runs or with the variant they are compared with."""
    by_cell = {(row["dataset"], row["variant"]): row.get("precision") for row in rows}

    def is_mixed(row: TableRow) -> bool:
        other = by_cell.get((row["dataset"], row.get("against"))) or row["precision"]
        return " and " in row["precision"] or other != row["precision"]

    return [row for row in rows if "precision" in row and is_mixed(row)]
