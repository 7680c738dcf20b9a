"""Tidied copies of a text that remember where each character came from."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from .errors_absc import InputError, excerpt

Span = tuple[int, int]

MAX_CHARACTERS = 100_000
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# Whitespace that the parser should not see: at the ends, all but the first of a run, and what a tokenizer leaves
# before closing punctuation and clitics or after an opening bracket.
SPARE_SPACE = re.compile(
    r"""(?<!\S)\s+ | (?<=[(\[])\s+
      | \s+(?= $ | [)\]] | [.,!?;:%]+ (?:\s|$) | (?: n['\u2019]t | ['\u2019](?:s|d|m|ll|re|ve) ) \b )""",
    re.VERBOSE | re.IGNORECASE,
)


class Traced(NamedTuple):
    """A text whose character i came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def origin(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]


def check_text(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"the text is {excerpt(text)}. Give a string with at least one word.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}. Split it.")
    if broken := re.search("[\ud800-\udfff]", text):
        raise InputError(f"the text has a broken character at offset {broken.start()}. Remove it, or save as UTF-8.")
    return text


def restore_brackets(text: str) -> str:
    """Undo the Penn Treebank's names for brackets."""
    return re.sub("|".join(BRACKETS), lambda match: BRACKETS[match[0].upper()], text, flags=re.IGNORECASE)


def compose(text: str) -> Traced:
    """The text in Unicode's composed form (NFC)."""
    if unicodedata.is_normalized("NFC", text):
        return Traced(text, range(len(text)), range(1, len(text) + 1))
    clusters: list[Span] = [(0, 1)]
    for index, character in enumerate(text[1:], 1):
        start = clusters[-1][0]
        if unicodedata.combining(character) or not unicodedata.is_normalized(
            "NFC", unicodedata.normalize("NFC", text[start:index]) + character
        ):
            clusters[-1] = (start, index + 1)
        else:
            clusters.append((index, index + 1))
    rows = [(new, start, end) for start, end in clusters for new in unicodedata.normalize("NFC", text[start:end])]
    characters, starts, ends = zip(*rows, strict=True)
    return Traced("".join(characters), starts, ends)


def tidy(text: str) -> Traced:
    """The text as the parser gets it: composed, and spaced so that `food .` and `food.` are the same string."""
    composed = compose(text)
    spare = {index for match in SPARE_SPACE.finditer(composed.text) for index in range(*match.span())}
    kept = [index for index in range(len(composed.text)) if index not in spare]
    return Traced(
        re.sub(r"\s", " ", "".join(composed.text[index] for index in kept)),
        [composed.starts[index] for index in kept],
        [composed.ends[index] for index in kept],
    )
