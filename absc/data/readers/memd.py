"""Reads the JSON of MEMD-ABSA (Cai et al. 2023), whose sentences have `raw_words` and `quadruples`."""

from collections.abc import Mapping, Sequence
from typing import Any

from absc.data.readers.corenlp import read_keys
from absc.data.readers.inputs import Input
from absc.data.readers.quads import Quad, build_document
from absc.data.readers.records import read_offset, token_span
from absc_preprocessing.document_absc import LAYERS, Document
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, check_text, compose, restore_brackets

QUAD_KEYS = ("aspect", "category", "opinion", "sentiment")


def is_memd(row: Mapping[str, Any]) -> bool:
    return read_keys(row).keys() >= {"rawwords", "quadruples"}


def letters_of(words: str) -> str:
    return "".join(compose(restore_brackets(words)).text.casefold().split())


def read_words(words: Sequence[str], entry: object) -> Span | None:
    """Return an entry's character span, or None for -1. `from` and `to` count words, and the end is exclusive."""
    fields = read_keys(entry)
    first = read_offset(fields.get("from"))
    if first in (-1, "-1"):
        return None
    span = token_span(words, first, read_offset(fields.get("to")))
    if span is None:
        raise InputError(f"{excerpt(entry)} is no run of words. Use 0 <= from < to <= {len(words)}, or -1 for none.")
    term = fields.get("term")
    marked = " ".join(words)[slice(*span)]
    if isinstance(term, list) and letters_of(" ".join(map(str, term))) != letters_of(marked):
        raise InputError(f"{excerpt(entry)} counts to the words {excerpt(marked)}. Correct from and to, or the term.")
    return span


def read_quad(words: Sequence[str], entry: object) -> Quad:
    fields = read_keys(entry)
    if not fields.keys() >= set(QUAD_KEYS):
        raise InputError(f"{excerpt(entry)} is no quadruple. Give an object with {', '.join(QUAD_KEYS)}.")
    aspect = read_words(words, fields["aspect"])
    opinion = read_words(words, fields["opinion"])
    return Quad(aspect, opinion, fields["category"], fields["sentiment"])


def read_memd(file: Input, row: Mapping[str, Any]) -> Document:
    fields = read_keys(row)
    words = restore_brackets(check_text(fields["rawwords"])).split()
    if not isinstance(fields["quadruples"], list):
        raise InputError(f"quadruples is {excerpt(fields['quadruples'])}. Give a list.")
    quads = [read_quad(words, entry) for entry in fields["quadruples"]]
    return build_document(file, " ".join(words), quads, LAYERS)
