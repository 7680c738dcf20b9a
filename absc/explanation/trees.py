"""Draws a dependency tree, with displaCy for a page and with matplotlib for an image."""

from collections.abc import Sequence
from html import escape
from typing import Any

from matplotlib.axes import Axes
from spacy.displacy import DependencyRenderer

from absc.explanation.attention import Word
from absc.utils.figures import visible

LEVEL = 0.22  # inches
INK = "#444444"


def list_arcs(words: Sequence[Word]) -> list[dict[str, Any]]:
    return [
        {
            "start": min(index, word.head),
            "end": max(index, word.head),
            "label": visible(word.relation),
            "dir": "left" if index < word.head else "right",
        }
        for index, word in enumerate(words)
        if word.head is not None
    ]


def tree_svg(words: Sequence[Word]) -> str:
    """Return the tree as SVG, with each word's distance under it. displaCy escapes words, but not relations."""
    parsed = {
        "words": [{"text": visible(word.text), "tag": str(word.distance)} for word in words],
        "arcs": [{**arc, "label": escape(arc["label"])} for arc in list_arcs(words)],
    }
    spacing = max(90, *(9 * len(visible(word.text)) for word in words))
    options = {"distance": spacing, "offset_x": spacing // 2, "word_spacing": 25, "arrow_spacing": 10, "arrow_width": 7}
    return DependencyRenderer({**options, "arrow_stroke": 1, "color": INK}).render([parsed])


def tree_height(words: Sequence[Word]) -> float:
    return LEVEL * max(DependencyRenderer().get_levels(list_arcs(words)).values(), default=0) + 0.1


def draw_tree(axes: Axes, words: Sequence[Word], centres: Sequence[float], bottom: float) -> None:
    """Draw the tree on axes that are measured in inches and grow downwards. The arrows end at `bottom`."""
    arcs = list_arcs(words)
    levels = DependencyRenderer().get_levels(arcs)
    for arc in arcs:
        level = levels[arc["start"], arc["end"], arc["label"]]
        head, word = (centres[arc[end]] for end in (("end", "start") if arc["dir"] == "left" else ("start", "end")))
        head += (0.04 + 0.1 / level) * (1 if word > head else -1)  # a head's shorter arcs start further out
        height = bottom - LEVEL * level
        axes.plot([head, head, word, word], [bottom, height, height, bottom - 0.03], color=INK, linewidth=0.7)
        axes.plot(word, bottom - 0.03, marker="v", markersize=3.5, color=INK)
        axes.text((head + word) / 2, height - 0.015, arc["label"], ha="center", va="bottom", size=6.5, color=INK)
