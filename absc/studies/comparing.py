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

Record = dict[str, Any]
Records = dict[int, Record]  # by seed
TableRow = dict[str, Any]  # scores are from 0 to 1

METRICS = ("accuracy", "macro_f1", "ars")
TOO_FEW = "too few seeds"
UNPAIRED = "scored on other examples"
NEEDED = ("accuracy", "macro_f1", "validation_accuracy", "validation_macro_f1", "selected_on", "hits")


def record_path(results: Path, run: Run) -> Path:
    return results / f"{run.name}.json"


def read_records(runs: dict[int, Run], results: Path) -> Records:
    paths = {seed: path for seed, run in runs.items() if (path := record_path(results, run)).exists()}
    records = {seed: read_json(path) for seed, path in paths.items()}
    for seed, record in records.items():
        if not all(key in record for key in NEEDED):
            raise InputError(f"{paths[seed]} is not the record of a study's run. Delete it, or restore it.")
    return records


def is_finished(run: Run, results: Path) -> bool:
    """A record from a study without `ars` does not serve one with it."""
    return any(not run.arts or "ars" in record for record in read_records({0: run}, results).values())


def scored_on(record: Record) -> str:
    return "test" if "test" in record["hits"] else "validation"


def scores(records: Sequence[Record], metric: str) -> list[float]:
    values = (r.get(metric if scored_on(r) == "test" else f"validation_{metric}") for r in records)
    return [value for value in values if value is not None]


def precisions(records: Iterable[Record]) -> str:
    return " and ".join(sorted({recorded_precision(record) for record in records}))


def differences(ours: Sequence[Record], theirs: Sequence[Record], metric: str) -> TableRow:
    sides = [[r["hits"].get("ars" if metric == "ars" else scored_on(r)) for r in side] for side in (ours, theirs)]
    found = [entry for side in sides for entry in side]
    if not all(found) or len({entry["examples"] for entry in found}) != 1:
        return {}
    difference, (low, high) = paired_difference(*([correctness.unpack(entry) for entry in side] for side in sides))
    return {f"{metric}_difference": difference, f"{metric}_difference_low": low, f"{metric}_difference_high": high}


def contrast(ours: Records, theirs: Records) -> TableRow:
    """Over the seeds that both have. A verdict needs the test over seeds and the one over examples to agree."""
    seeds = [seed for seed in ours if seed in theirs]
    if not seeds:
        return {}
    sides = [ours[seed] for seed in seeds], [theirs[seed] for seed in seeds]
    if not (row := differences(*sides, "accuracy")):
        return {"verdict": UNPAIRED}
    row |= differences(*sides, "ars")
    if len(seeds) < MIN_SEEDS:
        return row | {"verdict": TOO_FEW}
    for metric in ("accuracy", "macro_f1"):
        row[f"{metric}_aso"] = almost_stochastic_order(scores(sides[0], metric), scores(sides[1], metric))
    reverse = almost_stochastic_order(scores(sides[1], "accuracy"), scores(sides[0], "accuracy"))
    better = row["accuracy_aso"] < MAX_EPSILON and row["accuracy_difference_low"] > 0
    worse = reverse < MAX_EPSILON and row["accuracy_difference_high"] < 0
    return row | {"verdict": "better" if better else "worse" if worse else "no clear difference"}


def describe(dataset: str, variant: Variant, records: Records) -> TableRow:
    row: TableRow = {"dataset": dataset, "variant": variant.name, "seeds": len(records)}
    for record in records.values():
        row |= {"scored_on": scored_on(record), "selected_on": record["selected_on"]}
        row |= {"averaged": len(record.get("averaged", ())), "extra_data": " ".join(record.get("extra_data", ()))}
    if records:
        row["precision"] = precisions(records.values())
    for metric in METRICS:
        if values := scores(list(records.values()), metric):
            row |= {metric: fmean(values), f"{metric}_deviation": stdev(values) if len(values) > 1 else None}
    if dataset in variant.published:
        row["published_accuracy"] = round(variant.published[dataset] / 100, 6)
    return row


def compare(study: Study, plan: Plan, results: Path) -> list[TableRow]:
    """A row for each variant on each data set, finished or not."""
    records, variants = (
        {c: read_records(runs, results) for c, runs in plan.items()},
        {v.name: v for v in study.variants},
    )
    rows = []
    for (dataset, name), own in records.items():
        row, against = describe(dataset, variants[name], own), variants[name].against
        if against is not None and (dataset, against) in records:
            row |= {"against": against, **contrast(own, records[dataset, against])}
        rows.append(row)
    return rows


def mixed_rows(rows: Sequence[TableRow]) -> list[TableRow]:
    """Those whose own runs, or those that they are compared with, were trained in more than one precision."""
    by_cell = {(row["dataset"], row["variant"]): row.get("precision") for row in rows}

    def is_mixed(row: TableRow) -> bool:
        other = by_cell.get((row["dataset"], row.get("against"))) or row["precision"]
        return " and " in row["precision"] or other != row["precision"]

    return [row for row in rows if "precision" in row and is_mixed(row)]
