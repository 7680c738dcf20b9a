"""What a spreadsheet does to a cell, and the quote that keeps it from running one as a formula."""

import re

# A quote that the text itself has before such a sign gets another, so that taking one away always restores the text.
FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
VALUE = re.compile(rf"(?=.*\d)(?:[\W\d]|{MONTH}|[ap]m|e\+|(?<=\d)t)+|true|false|#[a-z/0]+[?!]?|err:\d+", re.IGNORECASE)


def defuse(text: str) -> str:
    """So that a spreadsheet takes no text for a formula."""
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
    """Whether a spreadsheet may have made this number, date or error of the words, as it makes `24-Jul` of `24/7`."""
    was_value = VALUE.fullmatch(words) or FORMULA.match(words)
    return bool(was_value and VALUE.fullmatch(str(cell).strip()))
