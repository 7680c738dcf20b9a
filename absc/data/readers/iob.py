"""Reads BIO tags: one word on each line (`lid B-ASP Negative` or `lid B-NEG`), or after `####` (`lid=T-NEG`)."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from absc.data.readers.columns import STANDARD
from absc.data.readers.inputs import Input, Row
from absc.data.readers.quads import document_row, read_lines
from absc.data.readers.records import token_span
from absc_preprocessing.document_absc import ASPECTS, Aspect, Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import restore_brackets

TAG = re.compile(r"[Oo]|(?P<place>[BIESTLU]|(?i:[biestlu](?=[-_])))(?:[-_](?P<kind>[\w+-]+))?")
MOST_FIELDS = 5
TAGGED_TAIL = re.compile(r"####\s*\S+=\S+")
SKIPPED = re.compile(r"\s*(-DOCSTART-|# \w+ =|(word|token)\s+(tag|label)\s*$)", re.IGNORECASE)
UNLABELLED = ("asp", "aspect", "term", "target", "-100", "-999", "o", "_", "-")  # PyABSA pads with the numbers


class TaggedWord(NamedTuple):
    word: str
    place: str  # in its aspect, as a capital. Empty outside
    label: str | None


def read_word(word: str, tag: str, label: str | None = None) -> TaggedWord | None:
    """Return the tagged word, or None if the tag is invalid. A label in the tag and a label after it are joined."""
    if (match := TAG.fullmatch(tag)) is None:
        return None
    parts = [part for part in (match["kind"], label) if part and part.casefold() not in UNLABELLED]
    return TaggedWord(restore_brackets(word), (match["place"] or "").upper(), " ".join(dict.fromkeys(parts)) or None)


def read_line(line: str, is_numbered: bool = False) -> TaggedWord | None:
    """Read a line's word and tag. The tag is the last field, or has a label after it. Other fields are ignored."""
    fields = line.split()[is_numbered:]
    if not 2 <= len(fields) <= MOST_FIELDS:
        return None
    return read_word(fields[0], fields[-1]) or (read_word(fields[0], *fields[-2:]) if len(fields) > 2 else None)


def is_iob(lines: Sequence[str]) -> bool:
    lines = [line for line in lines if not SKIPPED.match(line)]
    words = [word for word in map(read_line, lines) if word]
    has_tags = any(re.search(r"\s(O|[BI][-_]\S+)(\s+\S+)?\s*$", line) for line in lines)
    return has_tags and len(words) > max(1, 0.6 * len(lines))


def list_runs(words: Sequence[TaggedWord]) -> list[range]:
    """Return the word range of each aspect.

    `T` tags all the words of an aspect alike. An inside tag that continues no aspect begins a new one.
    """
    runs: list[range] = []
    for index, (_, place, label) in enumerate(words):
        before = words[index - 1] if index else TaggedWord("", "", None)
        if place in ("I", "E", "L", "T") and before.place in ("B", "I", "T") and label in (None, before.label):
            runs[-1] = range(runs[-1].start, index + 1)
        elif place:
            runs.append(range(index, index + 1))
    return runs


def build_document(tagged: Sequence[TaggedWord]) -> Document:
    words = [word.word for word in tagged]
    spans = {run.start: token_span(words, run.start, run.stop) for run in list_runs(tagged)}
    aspects = tuple(Aspect((span,), tagged[first].label) for first, span in spans.items() if span)
    return Document(" ".join(words), aspects, complete=frozenset([ASPECTS]))


def read_block(file: Input, lines: Sequence[tuple[int, str]]) -> Row:
    words = []
    is_numbered = all(re.match(rf"{count}\s+\S+\s+\S", line) for count, (_, line) in enumerate(lines, 1))
    for number, line in lines:
        if (word := read_line(line, is_numbered)) is None:
            problem = f"{excerpt(line.strip())} is no tagged word. Write one a line, as in `lid B-NEG` or `is O`."
            return Row(number, {"text": line}, STANDARD, problem)
        words.append(word)
    return document_row(file, lines[0][0], build_document(words))


def read_iob(file: Input) -> Iterator[Row]:
    """Yield a row for each block of lines. PyABSA repeats a text for each aspect, and the repeats are merged later."""
    lines = ((number, line) for number, line in enumerate(file.lines(), 1) if not SKIPPED.match(line))
    for is_filled, block in groupby(lines, key=lambda entry: bool(entry[1].strip())):
        if is_filled:
            yield read_block(file, list(block))


def read_tagged_line(file: Input, line: str) -> Document:
    words = []
    for part in line.rpartition("####")[2].split() or [line]:
        spelling, _, tag = part.rpartition("=")
        if not spelling or (word := read_word(spelling, tag)) is None:
            raise InputError(f"{excerpt(part)} is no tagged word. Write TEXT####Flimsy=O lid=T-NEG.")
        words.append(word)
    return build_document(words)


def read_e2e(file: Input) -> Iterator[Row]:
    return read_lines(file, read_tagged_line)
