"""Escapes text that a spreadsheet would run as a formula, and recognises the cells that a spreadsheet has converted."""

import re

# A quote that the text itself has before such a sign gets another, so that taking one away always restores the text.
FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
VALUE = re.compile(rf"(?=.*\d)(?:[\W\d]|{MONTH}|[ap]m|e\+|(?<=\d)t)+|true|false|#[a-z/0]+[?!]?|err:\d+", re.IGNORECASE)


def defuse(text: str) -> str:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def span_as_written(text: str, start: int, end: int) -> tuple[int, int]:
    """Return a span's offsets in `defuse(text)`.

    A span that opens the text includes the quote if its own cell gets one too, so that the two cells agree.
    """
    if defuse(text) == text:
        return start, end
    return (0 if start == 0 and defuse(text[:end]) != text[:end] else start + 1), end + 1


def restore(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def is_converted(cell: object, words: str) -> bool:
    """Return whether a spreadsheet may have turned the words into this value, as it turns `24/7` into `24-Jul`."""
    was_value = VALUE.fullmatch(words) or FORMULA.match(words)
    return bool(was_value and VALUE.fullmatch(str(cell).strip()))
