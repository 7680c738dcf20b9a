"""The sentence around an aspect."""

import re

from absc.reporting.cells import without_invisible

CONTEXT = 200  # the most characters shown on either side of an aspect
ABBREVIATIONS = ("mr", "mrs", "ms", "dr", "st", "vs", "approx", r"e\.g", r"i\.e")
SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{short})" for short in ABBREVIATIONS) + r"[.!?]+[\"')\u201d]*\s+|[\n\u3002]", re.IGNORECASE
)


def cut_sentence(text: str, start: int, end: int) -> tuple[str, str, str]:
    """Return the sentence around a span in three parts: before it, the span, and after it.

    They are for showing, so they lack the marks with which a text could reverse the words around it.
    """
    before = text[max(start - CONTEXT, 0) : start]
    after = text[end : end + CONTEXT]
    if ends := [found.end() for found in SENTENCE_END.finditer(before)]:
        before = before[ends[-1] :]
    elif start > CONTEXT:
        before = "\u2026" + before.partition(" ")[2]
    if found := SENTENCE_END.search(after):
        after = after[: found.end()]
    elif end + CONTEXT < len(text):
        after = after.rpartition(" ")[0] + "\u2026"
    return without_invisible(before).lstrip(), without_invisible(text[start:end]), without_invisible(after).rstrip()
