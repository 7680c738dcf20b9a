"""Turns a figure into a file's bytes, with no window and no change to the caller's matplotlib."""

import io
import unicodedata
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.figure import Figure

from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError

KINDS = {".html": "html", ".htm": "html", ".png": "png", ".svg": "svg"}
STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "absc", "font.size": 9, "savefig.dpi": 130}


def check_picture_file(output: OutputFile) -> str:
    """Check that a picture can be written, and return its format: "html", "png" or "svg"."""
    path = output.path
    if path.suffix.lower() not in KINDS:
        raise InputError(f"{output.flag}: {path} names no format. End it in .html, .png or .svg.")
    output.check()
    return KINDS[path.suffix.lower()]


def visible(text: str, limit: int = 24) -> str:
    """Shorten a text for drawing, and replace the control characters that XML forbids."""
    text = "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in " ".join(text.split()))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def render(draw: Callable[[], Figure], kind: str) -> bytes:
    """Call `draw` under our style, and return its figure as a "png" or "svg" file."""
    content = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        draw().savefig(content, format=kind, metadata={"Date": None} if kind == "svg" else None)
    # An SVG holds its words as text, which the viewer's fonts draw.
    if kind == "png" and any("missing from" in str(warning.message) for warning in caught):
        warnings.warn("The PNG's font lacks some of these characters. Write .svg or .html to see them.", stacklevel=1)
    return content.getvalue()
