"""Accuracy against the setting that a study sweeps."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from absc.studies.comparing import TableRow
from absc.studies.definition import Study
from absc.utils.figures import render, visible

MARKERS = "os^Dv<>p"


def draw_sweep(study: Study, rows: Sequence[TableRow]) -> Figure:
    """Draw a plot for each data set, with a line for each variant. The bars are the deviation over seeds."""
    points = {variant.name: variant.point for variant in study.variants if variant.point}
    names, values = (list(dict.fromkeys(part)) for part in zip(*points.values(), strict=True))
    is_numeric = all(map(str.isdecimal, values))
    positions = {value: float(value if is_numeric else index) for index, value in enumerate(values)}
    finished = [row for row in rows if row["seeds"]]
    datasets = list(dict.fromkeys(row["dataset"] for row in finished))
    figure = Figure((5.5 * len(datasets), 3.6), layout="constrained")
    for axes, dataset in zip(figure.subplots(1, len(datasets), squeeze=False)[0], datasets, strict=True):
        own = {points[row["variant"]]: row for row in finished if row["dataset"] == dataset}
        lines = {}
        for number, name in enumerate(names):
            if line := sorted((positions[v], own[name, v]) for v in values if (name, v) in own):
                means = [100 * row["accuracy"] for _, row in line]
                bars = [100 * (row["accuracy_deviation"] or 0) for _, row in line]
                style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)]}
                lines[name] = axes.errorbar([x for x, _ in line], means, bars, capsize=3, **style)
        split = next(iter(own.values()))["scored_on"]
        axes.set(title=visible(dataset, 50), xlabel=study.swept, ylabel=f"Accuracy on {split}, %")
        axes.set_xticks(list(positions.values()), list(map(visible, values)))
        axes.grid(alpha=0.3)
        axes.legend(lines.values(), [visible(name, 50) for name in lines])
    return figure


def plot_sweep(study: Study, rows: Sequence[TableRow]) -> bytes:
    return render(lambda: draw_sweep(study, rows), "png")
