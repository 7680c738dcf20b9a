"""Normalises the user's cells and words, so that they can be compared and displayed."""

import re
import unicodedata

from absc.data.writers import as_text

MISSING = {"", "-", "--", "\u2013", "\u2014", "?", "n/a", "#n/a", "na", "nan", "nat", "<na>", "none", "null", "unknown"}
# Soft hyphens, spaces of no width, and the marks that set a text's direction.
INVISIBLE = re.compile("[\u00ad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]")
JOINERS = "\u200c\u200d"  # which shape Persian words and emoji, so they stay inside a word
FIRST_STRONG_ISOLATE, END_OF_ISOLATE = "\u2068", "\u2069"


def as_cell(value: object) -> str:
    return (value if isinstance(value, str) else as_text(value) or "").strip()


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def without_invisible(text: str) -> str:
    return text if text.isascii() else INVISIBLE.sub("", text)


def visible_words(text: str) -> str:
    """Return the words with single spaces, composed accents and no invisible marks, so that lookalikes are equal."""
    if text.isascii():
        return " ".join(text.split())
    words = unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split()
    return " ".join(filter(None, (word.strip(JOINERS) for word in words)))


def as_words(value: object) -> str:
    return visible_words(as_cell(value))


def isolated(name: str) -> str:
    """Isolate a user's right-to-left words, which would otherwise reorder the figures beside them in our sentence."""
    name = without_invisible(name)
    is_right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in name)
    return f"{FIRST_STRONG_ISOLATE}{name}{END_OF_ISOLATE}" if is_right_to_left else name
