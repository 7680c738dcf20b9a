"""Renders an explanation as HTML that needs no script and no network."""

import base64
from collections.abc import Sequence
from html import escape

from absc.explanation.attention import View
from absc.explanation.panels import draw, headline
from absc.explanation.trees import tree_svg
from absc.utils.figures import render


def section(view: View, compared: Sequence[View]) -> str:
    image = base64.b64encode(render(lambda: draw([view], compared, alone=False), "svg")).decode()
    return (
        f'<section style="flex: 1 1 30em; min-width: 0; overflow-x: auto"><h3>{escape(headline(view))}</h3>'
        f'{tree_svg(view.words)}<br><img style="max-width: none" alt="Distances, and attention by layer" '
        f'src="data:image/svg+xml;base64,{image}"></section>'
    )


def fragment(views: Sequence[View]) -> str:
    style = "display: flex; flex-wrap: wrap; gap: 2em; font: 14px sans-serif; color: #222; background: #fff"
    return f'<div style="{style}">{"".join(section(view, views) for view in views)}</div>'


def page(views: Sequence[View]) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" '
        f'content="{policy}"><title>{escape(headline(views[0]))}</title></head><body>{fragment(views)}</body></html>\n'
    )
