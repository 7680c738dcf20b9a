"""Reads DMASTE (Xu et al. 2023): `Soft strap . Broke very soon .####[([1], [0], 'POS'), ([-1], [3, 5], 'NEG')]`.

`[3, 5]` means the words from 3 to 5, where ASTE would list each index. `[-1]` means no aspect. A line may end with
`####Domain`.
"""

import re
from collections.abc import Iterator, Sequence

from absc.data.readers.inputs import Input, Row
from absc.data.readers.marked import TRIPLETS
from absc.data.readers.nested import read_literal
from absc.data.readers.quads import Quad, build_document, read_lines
from absc.data.readers.records import token_span
from absc_preprocessing.document_absc import ASPECTS, OPINIONS, Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, restore_brackets

ONLY_DMASTE = re.compile(r"[(\[]\s*\[\s*-1\s*\]")
ONLY_ASTE = re.compile(r"\[\s*\d+\s*,\s*\d+\s*,\s*\d")
SHAPE = "Write TEXT####[([1], [3, 5], 'NEG')], with the first and last word of each part, or [-1] for no aspect"


def is_dmaste(tails: Sequence[str]) -> bool:
    """Return whether a file's triplets are DMASTE's. Triplets that fit ASTE too give the same spans in both formats."""
    return any(map(ONLY_DMASTE.search, tails)) and not any(map(ONLY_ASTE.search, tails))


def read_range(words: Sequence[str], numbers: object) -> Span | None:
    match numbers:
        case [int(only)]:
            return token_span(words, only, only + 1)
        case [int(first), int(last)]:
            return token_span(words, first, last + 1)
    return None


def read_triplet(words: Sequence[str], triplet: object) -> Quad:
    match triplet:
        case [aspect, opinion, label]:
            quad = Quad(read_range(words, aspect), read_range(words, opinion), None, label)
            if quad.opinion and (quad.aspect or aspect == [-1]):
                return quad
    raise InputError(f"{excerpt(triplet)} is no triplet of the text. {SHAPE}, counted from 0 to {len(words) - 1}.")


def read_line(file: Input, line: str) -> Document:
    review, *tail = TRIPLETS.split(line, maxsplit=1)
    triplets = read_literal(tail[0].partition("####")[0]) if tail else None
    if not isinstance(triplets, list):
        raise InputError(f"{excerpt(line)} has no list of triplets. {SHAPE}.")
    words = restore_brackets(review).split()
    quads = [read_triplet(words, triplet) for triplet in triplets]
    return build_document(file, " ".join(words), quads, (ASPECTS, OPINIONS))


def read_dmaste(file: Input) -> Iterator[Row]:
    return read_lines(file, read_line)
