"""Tidied copies of a text that remember where each character came from."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex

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
# spaCy's tokenizer takes time by the square of such a run's length. The letters of scripts without spaces are no part.
LONG_RUN = re.compile(r"(?:[!-~]|[^\w\s\0-\x7f]){500}(?=\S)")
# Han and kana, which are written without spaces, and their punctuation.
UNSPACED = re.compile(r"[\u3001-\u30ff\u3400-\u9fff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]")
# Direction marks, soft hyphens, zero-width spaces and their like. The two joiners are part of the spelling in Persian,
# in Indic scripts and in emoji, so they count as invisible only after Latin, Greek, Cyrillic and their neighbours.
IGNORABLE = r"\p{Default_Ignorable_Code_Point}"
INVISIBLE = regex.compile(rf"(?:(?![\u200c\u200d]){IGNORABLE}|(?<![^\0-\u05ff{IGNORABLE}])[\u200c\u200d])+")
# The most characters in a letter with its accents. No language has more, and composing takes time by its square.
LONGEST_CLUSTER = 32


class Traced(NamedTuple):
    """A text whose character i came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def origin(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]

    def replace(self, pattern: Any, replacement: Callable[[Any], str]) -> "Traced":
        """As `pattern.sub`. What a match begins with and keeps has its own origin, and the rest that of the match."""
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for match in pattern.finditer(self.text):
            new = replacement(match)
            kept = match.end() if new.startswith(match[0]) else match.start()
            added = new[kept - match.start() :]
            start, end = self.origin(*match.span())
            parts += [self.text[done:kept], added]
            starts += [*self.starts[done:kept], *[start] * len(added)]
            ends += [*self.ends[done:kept], *[end] * len(added)]
            done = match.end()
        if not done:
            return self
        return Traced("".join(parts) + self.text[done:], [*starts, *self.starts[done:]], [*ends, *self.ends[done:]])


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


def joins(cluster: str, character: str) -> bool:
    """Return whether composing may join the character to those before it."""
    if character.isascii():
        return False
    if unicodedata.combining(character):
        return True
    apart = unicodedata.normalize("NFC", cluster) + unicodedata.normalize("NFC", character)
    return not unicodedata.is_normalized("NFC", apart)


@lru_cache(maxsize=4)  # a text is searched for each of its aspects in turn
def compose(text: str) -> Traced:
    """The text in Unicode's composed form (NFC)."""
    if unicodedata.is_normalized("NFC", text):
        return Traced(text, range(len(text)), range(1, len(text) + 1))
    clusters: list[Span] = [(0, 1)]
    for index, character in enumerate(text[1:], 1):
        start = clusters[-1][0]
        if index - start < LONGEST_CLUSTER and joins(text[start:index], character):
            clusters[-1] = (start, index + 1)
        else:
            clusters.append((index, index + 1))
    rows = [(new, start, end) for start, end in clusters for new in unicodedata.normalize("NFC", text[start:end])]
    characters, starts, ends = zip(*rows, strict=True)
    return Traced("".join(characters), starts, ends)


def tidy(composed: Traced) -> Traced:
    """The text as the parser gets it: spaced so that `food .` and `food.` are the same string."""
    spaced = composed.replace(SPARE_SPACE, lambda _: "").replace(LONG_RUN, lambda run: f"{run[0]} ")
    return spaced._replace(text=re.sub(r"\s", " ", spaced.text))
