"""Detects the layout of a table's or JSON file's rows: plain aspects, documents, topics, or a tool's export."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from absc.data.readers.annotations import as_documents, find_list_column, is_rejected
from absc.data.readers.checked import is_review_row, keep_checked, read_checked
from absc.data.readers.documents import has_entries, has_layers, is_document, read_layers
from absc.data.readers.inputs import LAYERS_LEFT_OUT, Input, Row
from absc.data.readers.predictions import has_heads, read_prediction
from absc.data.readers.quads import document_row
from absc.data.readers.records import names_aspect
from absc.data.readers.topic_tables import is_topic_row, read_topic_row
from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError

Layout = Callable[[Input, Row], Document]

LAYOUTS: dict[str, Layout] = {"documents": read_layers, "topics": read_topic_row}
FIRST_ROWS = 5  # of which one shows the columns, though another is broken
OTHER_CONTENT = "lists of opinions or topics left out, as their layout is unclear (--format documents reads them)"


def has_aspects(file: Input, row: Row) -> bool:
    """Return whether the row names an aspect, or says that it has none."""
    return any(row.columns.get(role) in row.cells for role in ("aspect", "aspects")) or names_aspect(row, file)


def detect_layout(file: Input, rows: Sequence[Row]) -> Layout | None:
    """Return the function that reads the rows' layout, or None if they have only aspects.

    If the rows have aspects, a column named opinions or topics is not enough evidence, because it may hold anything.
    """
    if file.options.ignores_aspects or any(row.marks for row in rows):
        return None
    if file.options.format in LAYOUTS:
        return LAYOUTS[file.options.format]
    if any(has_heads(file, row) for row in rows):
        return read_prediction
    if any(map(is_document, rows)):
        return read_layers
    listing = [row for row in rows if has_layers(row)]
    if any(has_aspects(file, row) for row in rows):
        if listing:
            file.notes[OTHER_CONTENT] = len(listing)
        return None
    if listing:
        return read_layers
    return read_topic_row if any(map(is_topic_row, rows)) else None


def apply_layout(file: Input, row: Row, layout: Layout) -> Row:
    if row.problem is not None:
        return row
    try:
        return document_row(file, row.line, layout(file, row))
    except InputError as error:
        return row._replace(problem=str(error))


def without_layers(file: Input, rows: Sequence[Row]) -> list[Row]:
    """Reduce documents to plain rows of aspects. A row that lists only opinions or topics then has no aspect."""
    file.notes[LAYERS_LEFT_OUT] = sum(map(has_entries, rows))
    return [row._replace(unmarked=True) if has_layers(row) else row for row in rows]


def read_layout(file: Input, rows: Sequence[Row]) -> Sequence[Row]:
    """Return the rows, each with all the annotations that its layout gives."""
    if not (file.options.ignores_aspects or file.layered):
        if any(map(is_review_row, rows[:FIRST_ROWS])):
            return [apply_layout(file, row, read_checked) for row in keep_checked(file, rows)]
        kept = [row for row in rows if not is_rejected(row)]
        file.notes["rejected or ignored annotations left out"] = len(rows) - len(kept)
        rows = kept
        if file.options.format not in LAYOUTS and (column := find_list_column(file, rows)):
            file.options = replace(file.options, aspect_column=None)  # it named the list, and is no key of the entries
            return [apply_layout(file, row, read_layers) for row in as_documents(file, rows, column)]
    layout = detect_layout(file, rows)
    if layout is None:
        return rows
    if layout is read_layers and not file.wants_layers and any(has_aspects(file, row) for row in rows):
        return without_layers(file, rows)
    return [apply_layout(file, row, layout) for row in rows]
