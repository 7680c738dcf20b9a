"""Reads ACOS (Cai et al. 2021), whose lines look like `the fan is loud .<TAB>1,2 FANS&COOLING#QUALITY 0 3,4`.

Each field after the text is a quadruple: the aspect's word indices, the category, the label and the opinion's word
indices. End indices are exclusive, and `-1,-1` means no span.
"""

import re
from collections.abc import Iterator, Sequence

from absc.data.readers.inputs import Input, Row
from absc.data.readers.quads import Quad, build_document, read_lines
from absc.data.readers.records import token_span
from absc_preprocessing.document_absc import ASPECTS, LAYERS, OPINIONS, Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, restore_brackets

WORDS = r"(-?\d{1,9},-?\d{1,9})"
QUAD = re.compile(rf"{WORDS} +(\S+) +(\S+) +{WORDS}")
SEPARATOR = re.compile(r"\t|####")  # some copies have the second
ACOS_FIELD = re.compile(rf"(?:{SEPARATOR.pattern}) *{QUAD.pattern}")
EMPTY_RUN = (0, 0)  # the published restaurants have one
LABELS = {"0": "negative", "1": "neutral", "2": "positive"}
SHAPE = "Write TEXT<TAB>1,2 FOOD#QUALITY 0 3,4: the aspect's words, the category, 0, 1 or 2, and the opinion's words"


def read_words(words: Sequence[str], numbers: str) -> Span | None:
    """Return the character span of some word indices: None for `-1,-1`, and `EMPTY_RUN` for a range such as `3,3`."""
    first, stop = map(int, numbers.split(","))
    if first == stop == -1:
        return None
    if 0 <= first == stop <= len(words):
        return EMPTY_RUN
    span = token_span(words, first, stop)
    if span is None:
        raise InputError(f"{numbers} is no run of words. Use 0 <= first < end <= {len(words)}, or -1,-1 for none.")
    return span


def read_quad(file: Input, words: Sequence[str], field: str) -> tuple[Quad, set[str]]:
    """Return a quadruple, and the layers that it leaves incomplete.

    An empty range means that the text has such a span, but does not say where.
    """
    found = QUAD.fullmatch(field.strip())
    if found is None or found[3] not in LABELS:
        raise InputError(f"{excerpt(field)} is no quad. {SHAPE}.")
    aspect, category, label, opinion = found.groups()
    quad = Quad(read_words(words, aspect), read_words(words, opinion), category, LABELS[label])
    if quad.aspect == EMPTY_RUN:  # its opinion goes too, or it would pass for one that has no aspect
        file.notes["aspects left out with their opinions, as their runs of words are empty"] += 1
        return quad._replace(aspect=None, opinion=None), {ASPECTS, OPINIONS}
    if quad.opinion == EMPTY_RUN:
        file.notes["opinions left out, as their runs of words are empty"] += 1
        return quad._replace(opinion=None), {OPINIONS}
    return quad, set()


def read_line(file: Input, line: str) -> Document:
    sentence, *fields = SEPARATOR.split(line.rstrip())
    if not fields:
        raise InputError(f"{excerpt(line)} has no quad after a tab. {SHAPE}.")
    words = restore_brackets(sentence).split()
    quads = []
    complete = set(LAYERS)
    for field in filter(str.strip, fields):
        quad, incomplete = read_quad(file, words, field)
        quads.append(quad)
        complete -= incomplete
    return build_document(file, " ".join(words), quads, complete)


def read_acos(file: Input) -> Iterator[Row]:
    return read_lines(file, read_line)
