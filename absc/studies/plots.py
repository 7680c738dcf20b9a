"""Accuracy against the setting that a study sweeps."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from absc.studies.comparing import TableRow
from absc.studies.definition import Study
from absc.utils.figures import render, visible

MARKERS = "os^Dv<>p"


def draw_sweep(study: Study, rows: Sequence[TableRow]) -> Figure:
    """A plot for each data set, with a line for each variant. The bars are the deviation over seeds."""
    points = {variant.name: variant.point for variant in study.variants if variant.point}
    families, values = (list(dict.fromkeys(part)) for part in zip(*points.values(), strict=True))
    places = {v: float(v) if all(map(str.isdecimal, values)) else float(n) for n, v in enumerate(values)}
    finished = [row for row in rows if row["seeds"]]
    datasets = list(dict.fromkeys(row["dataset"] for row in finished))
    figure = Figure((5.5 * len(datasets), 3.6), layout="constrained")
    for axes, dataset in zip(figure.subplots(1, len(datasets), squeeze=False)[0], datasets, strict=True):
        own, lines = {points[row["variant"]]: row for row in finished if row["dataset"] == dataset}, {}
        for number, family in enumerate(families):
            if line := sorted((places[v], own[family, v]) for v in values if (family, v) in own):
                means, bars = ([100 * (row[key] or 0) for _, row in line] for key in ("accuracy", "accuracy_deviation"))
                style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)]}
                lines[family] = axes.errorbar([x for x, _ in line], means, bars, capsize=3, **style)
        split = next(iter(own.values()))["scored_on"]
        axes.set(title=visible(dataset, 50), xlabel=study.swept, ylabel=f"Accuracy on {split}, %")
        axes.set_xticks(list(places.values()), list(map(visible, values)))
        axes.grid(alpha=0.3)
        axes.legend(lines.values(), [visible(name, 50) for name in lines])
    return figure


def plot_sweep(study: Study, rows: Sequence[TableRow], path: Path) -> None:
    path.write_bytes(render(lambda: draw_sweep(study, rows), "png"))
