"""Reads ASQP (Zhang et al. 2021) and OATS: `Too pricey .####[['NULL', 'restaurant prices', 'negative', 'pricey']]`.

A quadruple has the aspect, the category, the label and the opinion, without offsets. M-ABSA has only the first three.
"""

import re
from collections.abc import Iterator
from itertools import product

from absc.data.readers.inputs import Input, Row
from absc.data.readers.marked import TRIPLETS
from absc.data.readers.nested import read_literal
from absc.data.readers.quads import Quad, build_document, read_lines
from absc_preprocessing.document_absc import ASPECTS, LAYERS, OPINIONS, Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, check_text, compose, restore_brackets

STRINGS = re.compile(r"""\[\s*[(\[]\s*['"]""")
ABSENT = re.compile(r"NULL|[TO]_NULL?|")  # OATS has all of these
# Of the Latin, Greek and Cyrillic scripts, which put spaces between words.
WORD_CHARACTER = "[0-9A-Za-z\u00c0-\u052f]"
SHAPE = "Write TEXT####[['tea', 'drinks quality', 'negative', 'cold']], with 'NULL' for no aspect or no opinion"
UNMARKED = "lines with an empty list left out, as that may mean they were never labelled"


def find_words(text: str, words: str) -> list[Span]:
    """Return the whole-word matches, preferring those in exact case. Spaces are ignored, so `can't` finds `ca n't`."""
    letters = "".join(compose(restore_brackets(words)).text.split())
    pattern = r"\s*".join(map(re.escape, letters))
    if re.match(WORD_CHARACTER, letters[0]):
        pattern = f"(?<!{WORD_CHARACTER}){pattern}"
    if re.match(WORD_CHARACTER, letters[-1]):
        pattern = f"{pattern}(?!{WORD_CHARACTER})"
    composed = compose(text)
    matches = list(re.finditer(pattern, composed.text, re.IGNORECASE))
    exact = [match for match in matches if "".join(match[0].split()) == letters]
    return [composed.origin(*match.span()) for match in exact or matches]


def find_candidates(text: str, words: str) -> list[Span | None]:
    """Return the spans where the words occur in the text, or `[None]` if they are a marker such as `NULL`."""
    return [None] if ABSENT.fullmatch(words.strip()) else [*find_words(text, words)]


def distance(pair: tuple[Span | None, Span | None]) -> tuple[bool, int]:
    """Return a sort key that puts the closest aspect and opinion first, and overlapping pairs last."""
    aspect, opinion = pair
    gap = max(aspect[0] - opinion[1], opinion[0] - aspect[1]) if aspect and opinion else 0
    return gap < 0, gap


def read_quad(file: Input, text: str, fields: object) -> tuple[Quad, set[str]]:
    """Return a quadruple with its closest aspect and opinion spans, and the layers that it leaves incomplete."""
    match fields:
        case [str(aspect), str(category), label, str(opinion)]:
            incomplete = set()
        case [str(aspect), str(category), label]:
            opinion = ""
            incomplete = {OPINIONS}
        case _:
            raise InputError(f"{excerpt(fields)} is no quad. {SHAPE}.")
    aspects = find_candidates(text, aspect)
    opinions = find_candidates(text, opinion)
    if not aspects:  # its opinion goes too, or it would pass for one that has no aspect
        file.notes["aspects left out with their opinions, as they are not in their texts"] += 1
        return Quad(None, None, category, label), {ASPECTS, OPINIONS}
    if not opinions:
        file.notes["opinions left out, as they are not in their texts"] += 1
        return Quad(aspects[0], None, category, label), {OPINIONS}
    nearest = min(product(aspects, opinions), key=distance)
    return Quad(*nearest, category, label), incomplete


def read_line(file: Input, line: str) -> Document | None:
    sentence, *tail = TRIPLETS.split(line, maxsplit=1)
    listed = read_literal(tail[0]) if tail else None
    if not isinstance(listed, list):
        raise InputError(f"{excerpt(line)} has no readable list of quads. {SHAPE}, and \\' for a ' inside one.")
    if not listed:
        file.notes[UNMARKED] += 1
        return None
    text = check_text(restore_brackets(sentence).strip())
    quads = []
    complete = set(LAYERS)
    for fields in listed:
        quad, incomplete = read_quad(file, text, fields)
        quads.append(quad)
        complete -= incomplete
    return build_document(file, text, quads, complete)


def may_name_opinions(file: Input) -> bool:
    """Return whether every entry has three fields, of which the second occurs in its text, as an opinion would."""
    found = False
    for _, line in file.filled_lines():
        sentence, *tail = TRIPLETS.split(line, maxsplit=1)
        listed = read_literal(tail[0]) if tail else None
        for fields in listed if isinstance(listed, list) else ():
            match fields:
                case [str(), str(second), _] if second.casefold() in sentence.casefold():
                    found = True
                case _:
                    return False
    return found


def read_asqp(file: Input) -> Iterator[Row]:
    if file.options.format is None and may_name_opinions(file):
        raise InputError(
            f"{file.name}: the second of the three fields could be the opinion or the category. Pass --format asqp "
            "for categories. For opinions, write four fields: ['tea', 'NULL', 'negative', 'cold']."
        )
    return read_lines(file, read_line)
