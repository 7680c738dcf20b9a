"""Formats and prints the results that several commands share."""

import sys
from collections.abc import Sequence
from typing import Any

from absc.data.readers.result_columns import NO_ASPECT_FOUND
from absc_preprocessing.document_absc import MENTIONED


def write_out(text: str) -> None:
    """Write to stdout as UTF-8, because the locale's encoding may lack characters of a user's text."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def quoted(words: str) -> str:
    return '"' + " ".join(words.split()) + '"'


def name_of(result: dict[str, Any]) -> str:
    return result["topic" if "mentioned" in result else "aspect"]


def format_result(result: dict[str, Any], width: int) -> str:
    """Return a line with the aspect or topic, its label and score, and the words that support them."""
    cells = [f"{name_of(result):{width}}", f"{result['label']:8}", f"{result['score']:.2f}"]
    if "mentioned" in result:
        if result["mentioned"] <= MENTIONED:
            return f"{cells[0]}  not mentioned"
        cells.append(quoted(result["aspect"]))
    elif "topic" in result:
        cells.append(result["topic"])
    if result.get("implicit"):
        cells.append("(no aspect word)")
    elif result.get("opinions"):
        cells.append(", ".join(quoted(opinion["text"]) for opinion in result["opinions"]))
    if result.get("request"):
        cells.append("(request)")
    if result["windowed"]:
        cells.append("(from a window of the text)")
    return "  ".join(cells)


def format_results(results: Sequence[dict[str, Any]]) -> str:
    if not results:
        return NO_ASPECT_FOUND
    width = max(len(name_of(result)) for result in results)
    return "\n".join(format_result(result, width) for result in results)
