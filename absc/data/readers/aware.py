"""Reads the CSV file of AWARE (Alturaief et al. 2021), which has a row for each label of an app review's sentence."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from absc.data.readers.columns import list_columns, name_key
from absc.data.readers.corenlp import read_keys
from absc.data.readers.delimited import read_delimited
from absc.data.readers.inputs import Input, Row
from absc.data.readers.quads import Quad, build_document, document_row
from absc.data.readers.records import read_offset
from absc.data.readers.tables import is_blank
from absc_preprocessing.document_absc import Document, is_whole_number
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, check_text, find_mentions

COLUMNS = ("review_id", "review", "sentence", "is_opinion", "category", "term", "from", "to", "sentiment")
SPLIT_OF_TENTH = ("train",) * 8 + ("validation", "test")


def is_aware(names: Iterable[str]) -> bool:
    return {name_key(name) for name in names} >= {name_key(name) for name in COLUMNS}


def split_of(review_id: str) -> str:
    """Assign a review to a split by its id's hash, as AWARE has no splits. Its sentences all get the same split."""
    digest = hashlib.sha256(review_id.encode()).hexdigest()
    return SPLIT_OF_TENTH[int(digest, 16) % 10]


def find_term(file: Input, text: str, fields: Mapping[str, Any]) -> Span:
    """Return the term's span. `from` counts from 1. If the offsets do not match the term, use its nearest match."""
    term = fields["term"].strip()
    first = read_offset(fields.get("from"))
    start = first - 1 if is_whole_number(first) else 0
    if start >= 0 and text[start : start + len(term)].lower() == term.lower():
        return start, start + len(term)
    mentions = find_mentions(text, term, in_words=True)
    if not mentions:
        raise InputError(f"the term {excerpt(term)} is not in the sentence {excerpt(text)}. Correct it, or write N/A.")
    file.notes["offsets moved to the aspect's nearest match"] += 1
    return min(mentions, key=lambda span: abs(span[0] - start))


def read_sentence(file: Input, cells: Mapping[str, Any]) -> Document:
    fields = {key: value for key, value in read_keys(cells).items() if not is_blank(value) and value.strip() != "N/A"}
    text = check_text(fields.get("sentence"))
    aspect = find_term(file, text, fields) if "term" in fields else None
    return build_document(file, text, [Quad(aspect, None, fields.get("category"), fields.get("sentiment"))], ())


def read_aware(file: Input, split: str | None = None) -> Iterator[Row]:
    """Yield the rows of the whole file, or of one split of it."""
    table = replace(file, options=replace(file.options, text_column="sentence"))
    for row in read_delimited(table):
        if row.problem is not None:
            yield row
            continue
        if not is_aware(row.cells):
            raise InputError(f"{file.name}: AWARE has the columns {list_columns(COLUMNS)}. Add the missing ones.")
        if split is not None and split_of(row.cells["review_id"]) != split:
            continue
        try:
            yield document_row(file, row.line, read_sentence(file, row.cells))
        except InputError as error:
            yield row._replace(problem=str(error))
