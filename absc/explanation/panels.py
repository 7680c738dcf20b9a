"""Draws a figure with a panel for each model. It uses one pair of axes, measured in inches from the top left."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from absc.explanation.attention import View
from absc.explanation.trees import draw_tree, tree_height
from absc.utils.figures import visible
from absc_preprocessing.document_absc import MENTIONED

ROW, CELL, WORD, GAP = 0.23, 0.4, 0.56, 0.25
ASPECT_COLOUR, GREY, UNSEEN = "#b3430e", "#666666", "#e9e9e9"


def width_of(text: str) -> float:
    return 0.15 + sum(0.135 if unicodedata.east_asian_width(c) in "WF" or c in "MWmw@" else 0.078 for c in text)


def headline(view: View) -> str:
    result = view.prediction
    verdict = f"{visible(result['label'])} ({result['score']:.2f})"
    if result.get("mentioned", 1) <= MENTIONED:
        verdict = "not mentioned"
    subject = result["topic"] if "topic" in result else result["aspect"]
    return f"{visible(view.name, 40)}: {visible(subject)} is {verdict}"


def largest_weight(views: Sequence[View]) -> float:
    """Return the largest attention weight on a word, which sets the colour scale.

    Special tokens are left out, because [s] often takes so much weight that all the words would look alike.
    """
    return max((float(v.attention[:, : len(v.words)].max()) for v in views if v.attention is not None), default=1.0)


def draw_grid(axes: Axes, values: NDArray, edges: Sequence[float], top: float, scale: float, colours: str) -> float:
    """Draw a heat map, and return the position of its bottom edge. Masked cells, which are exactly 0, are grey."""
    rows = top + ROW * np.arange(len(values) + 1)
    axes.fill_between([edges[0], edges[-1]], rows[0], rows[-1], color=UNSEEN, linewidth=0)
    shown = np.ma.masked_equal(values, 0)
    axes.pcolormesh(edges, rows, shown, cmap=colours, vmin=0, vmax=scale, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(values):
        if value >= 0.005:
            x, colour = (edges[column] + edges[column + 1]) / 2, "white" if value > 0.6 * scale else "#222222"
            axes.text(x, top + ROW * (row + 0.5), f"{value:.2f}", ha="center", va="center", size=7, color=colour)
    return float(rows[-1])


def draw_labels(axes: Axes, labels: Sequence[str], right: float, top: float) -> None:
    for row, label in enumerate(labels):
        axes.text(right - 0.08, top + ROW * (row + 0.5), label, ha="right", va="center", size=8, color=GREY)


def draw_numbers(axes: Axes, numbers: Sequence[int], centres: Sequence[float], top: float) -> None:
    for centre, number in zip(centres, numbers, strict=False):
        axes.text(centre, top + ROW / 2, str(number), ha="center", va="center", size=8, color=GREY)


def draw_panel(axes: Axes, view: View, left: float, compared: Sequence[View], alone: bool) -> tuple[float, float]:
    """Draw one model's panel, and return the positions of its right and bottom edges.

    All the `compared` views share one colour scale and the heights of their rows. Unless the panel stands `alone`, it
    has no headline and no tree, because the HTML page draws those.
    """
    words = [visible(word.text) for word in view.words]
    start = left + max(0.75, *(map(width_of, words) if view.pairs is not None else [0]))
    edges = list(
        accumulate([*(max(WORD, width_of(word)) for word in words), *[CELL] * len(view.extras)], initial=start)
    )
    centres, right, y = [(a + b) / 2 for a, b in pairwise(edges)], edges[-1], 0.1
    if alone:
        axes.text(left, y, headline(view), va="top", size=11, weight="bold")
        y += 0.35 + max(tree_height(other.words) for other in compared)
        draw_tree(axes, view.words, centres, y)
    for centre, word, text in zip(centres, view.words, words, strict=False):
        colour, weight = (ASPECT_COLOUR, "bold") if word.distance == 0 else ("black", "normal")
        axes.text(centre, y + ROW * 0.7, text, ha="center", va="center", color=colour, weight=weight)
    draw_numbers(axes, [word.distance for word in view.words], centres, y + ROW)
    for centre, name in zip(centres[len(words) :], view.extras, strict=True):
        axes.text(centre, y + ROW * 0.7, name, ha="center", va="center", color=GREY)
    draw_labels(axes, ["", "distance"], start, y)
    y += 2 * ROW

    notes = list(view.notes)
    if view.subwords and any(count > 1 for other in compared for count in other.subwords):
        draw_numbers(axes, view.subwords, centres, y)
        draw_labels(axes, ["subwords"], start, y)
        y += ROW
        notes.insert(0, "A word has the sum of its subwords, so uniform attention favours split words.")
    if view.radii is not None:
        radii = [right + GAP + CELL * column for column in range(view.radii.shape[1] + 1)]
        axes.text((radii[0] + radii[-1]) / 2, y - ROW * 1.3, "Auto-VDC radius", ha="center", va="center", size=8)
        draw_numbers(axes, range(view.radii.shape[1]), [edge + CELL / 2 for edge in radii[:-1]], y - ROW)
        draw_grid(axes, view.radii, radii, y, 1, "Oranges")
        right = radii[-1] + 0.1
    if view.attention is not None:
        layers = [f"layer {number}" for number in range(1, len(view.attention) + 1)]
        draw_labels(axes, layers if view.is_layered else ["attention"], start, y)
        y = draw_grid(axes, view.attention, edges, y, largest_weight(compared), "Blues")
        unseen = " Grey is out of its reach." * bool((view.attention == 0).any())
        where = "in each layer, as the mean over heads" if view.is_layered else "to the last layer's states"
        notes.insert(0, f"The attention of {view.reader} {where}.{unseen}")
    for note in notes:
        axes.text(left, y := y + ROW, note, va="baseline", size=8, color=GREY)
    if view.pairs is not None:
        axes.text(left, y := y + 2 * ROW, f"Layer {view.layer}: what the word of each row attends to", va="baseline")
        for centre, text in zip(centres, [*words, *view.extras], strict=True):
            axes.text(centre, y + ROW * 0.9, text, ha="center", va="center", size=8, color=GREY)
        draw_labels(axes, words, start, y := y + 1.4 * ROW)
        y = draw_grid(axes, view.pairs, edges, y, float(view.pairs.max()), "Blues")
    captions = [0.8 * width_of(note) for note in notes] + [1.3 * width_of(headline(view))] * alone
    return max([right, *(left + width for width in captions)]), y


def draw(views: Sequence[View], compared: Sequence[View] = (), alone: bool = True) -> Figure:
    figure = Figure()
    axes, left, height = figure.add_axes((0, 0, 1, 1)), GAP, 0.0
    for view in views:
        right, bottom = draw_panel(axes, view, left, compared or views, alone)
        left, height = right + GAP, max(height, bottom + GAP)
    axes.set(xlim=(0, left), ylim=(height, 0))
    axes.set_axis_off()
    figure.set_size_inches(left, height)
    return figure
