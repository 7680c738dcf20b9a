"""Compares the papers' models with their published scores, and shows what selection on the test set adds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from matplotlib.figure import Figure

from absc.studies.comparing import read_records
from absc.studies.definition import read_study
from absc.studies.planning import plan_runs
from absc.training.curves import LAST_EPOCHS, list_epochs, summarise_curve
from benchmarks.views.records import ROOT, Record, markdown_table, read_json

# The studies that follow the papers' protocol.
PROTOCOL_STUDIES = ("paper", "paper-vectors")
METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
PLOT_COLUMNS = 2


class Cell(NamedTuple):
    """A cell holds the recorded runs of one variant on one data set, with its published scores."""

    variant: str
    dataset: str
    records: list[Record]
    published: Mapping[str, float]


def read_cells(*names: str) -> Iterator[Cell]:
    """Yield the cells of our studies that have any recorded run."""
    for name in names:
        study = read_study(str(ROOT / "benchmarks" / "studies" / f"{name}.yaml"))
        published = {variant.name: variant.published for variant in study.variants}
        for (dataset, variant), runs in plan_runs(study).items():
            if records := read_records(runs, ROOT / "benchmarks" / "results"):
                yield Cell(variant, dataset, list(records.values()), published[variant].get(dataset, {}))


def format_mean(scores: Sequence[float]) -> str:
    return f"{100 * fmean(scores):.1f}" + (f" ± {100 * stdev(scores):.1f}" if len(scores) > 1 else "")


def protocol_table() -> str:
    rows = []
    for variant, dataset, records, published in read_cells(*PROTOCOL_STUDIES):
        for metric, title in METRICS.items():
            readings = zip(*(summarise_curve(record, metric) for record in records), strict=True)
            rows.append(
                (variant, dataset, len(records), title, f"{published[metric]:.1f}", *map(format_mean, readings))
            )
    readings_header = ("Best on test", f"Mean of the last {LAST_EPOCHS} epochs", "Last step")
    return markdown_table(("Model", "Test set", "Seeds", "Score", "Published", *readings_header), rows)


def costs_table() -> str:
    costs = read_json("costs")
    rows = (
        (f"`{name}`", read_study(name).title, cost["runs"], f"{cost['hours']:,.0f}")
        for name, cost in sorted(costs["studies"].items(), key=lambda item: (item[0][:3], len(item[0]), item[0]))
    )
    table = markdown_table(("Study", "Reproduces", "Runs", "Hours"), rows)
    return f"{table}\nEstimated on {costs['hardware']}, at commit {costs['commit']}.\n"


def draw_curves() -> Figure:
    """Plot each run's test accuracy during training, with its best evaluation marked."""
    cells = list(read_cells(*PROTOCOL_STUDIES))
    rows = math.ceil(len(cells) / PLOT_COLUMNS)
    figure = Figure((4.8 * PLOT_COLUMNS, 3.4 * rows), layout="constrained")
    for place, cell in enumerate(cells, 1):
        axes = figure.add_subplot(rows, PLOT_COLUMNS, place)
        for record in cell.records:
            epochs, scores = list_epochs(record), [100 * score for score in record["curve"]["accuracy"]]
            [line] = axes.plot(epochs, scores, linewidth=0.6, alpha=0.7, label=f"Seed {record['seed']}")
            best = scores.index(max(scores))
            axes.plot(epochs[best], scores[best], "o", color=line.get_color(), markeredgecolor="black", zorder=3)
        late = 100 * fmean(summarise_curve(record, "accuracy").last_epochs for record in cell.records)
        published = cell.published["accuracy"]
        axes.axhline(published, color="black", linestyle="--", linewidth=1, label="Published")
        axes.axhline(late, color="black", linestyle=":", linewidth=1, label=f"Mean of the last {LAST_EPOCHS} epochs")
        axes.set(title=f"{cell.variant}, {cell.dataset}", xlabel="Epoch", ylabel="Test accuracy, %")
        axes.set_ylim(bottom=min(late, published) - 9)
    lines, labels = max((axes.get_legend_handles_labels() for axes in figure.axes), key=lambda found: len(found[1]))
    figure.legend(lines, labels, loc="outside lower center", ncols=len(labels))
    return figure
