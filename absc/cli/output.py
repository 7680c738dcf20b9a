"""What several commands print."""

import sys
from collections.abc import Sequence
from typing import Any

from absc.prediction.merging import NO_ASPECT_FOUND


def write_out(text: str) -> None:
    """As UTF-8, because the locale's encoding may not have every character of a user's text."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def format_results(results: Sequence[dict[str, Any]]) -> str:
    if not results:
        return NO_ASPECT_FOUND
    width = max(len(result["aspect"]) for result in results)
    return "\n".join(
        f"{result['aspect']:{width}}  {result['label']:8}  {result['score']:.2f}"
        + (f"  {result['topic']}" if "topic" in result else "")
        + ("  (from a window of the text)" if result["windowed"] else "")
        for result in results
    )
