"""Undoes what `absc predict` did to write a row: the quotes of CSV, and the choice among several text columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from absc.data.readers.columns import name_key
from absc.data.readers.inputs import Input, Row
from absc.data.readers.predictions import confirmed_columns, result_columns
from absc.data.readers.records import read_offset
from absc.data.readers.result_columns import BLANK_TEXT, OPINION_SEPARATOR, REJECTED, TEXT_COLUMN, is_predictions
from absc.data.readers.spreadsheets import restore
from absc_preprocessing.document_absc import is_whole_number


def indexed_column(row: Row) -> str | None:
    """Return the name of the cell that the row's offsets index. None where the row does not say, as in older files."""
    name = row.cells.get(result_columns(row).get(TEXT_COLUMN, ""))
    if name is None:
        return None
    if isinstance(name, str) and name in row.cells:
        return name
    key = name_key(restore(str(name)))
    return next((column for column in row.cells if name_key(restore(column)) == key), None)


def read_span(row: Row) -> tuple[str, int, int] | None:
    """Return the row's aspect with its offsets, or None if it lacks one of them."""
    aspect, start, end = (row.cells.get(result_columns(row).get(key, "")) for key in ("aspect", "start", "end"))
    start, end = read_offset(start), read_offset(end)
    return (str(aspect), start, end) if aspect and is_whole_number(start) and is_whole_number(end) else None


def list_texts(row: Row) -> list[str]:
    """Return the text that the row's offsets index or, where the row does not say, each cell that could be it."""
    column = indexed_column(row)
    ours = [name for key, name in result_columns(row).items() if key != "request"]  # which may be a column of texts
    cells = [row.cells[column]] if column else [cell for name, cell in row.cells.items() if name not in ours]
    return [cell for cell in cells if isinstance(cell, str)]


def counts_quote(row: Row) -> bool:
    """Return whether the offsets count a quote that `write_csv` put before their text. In older files they do not."""
    quoted = [text for text in list_texts(row) if restore(text) != text]
    if not quoted or (span := read_span(row)) is None:
        return False
    aspect, start, end = span
    return indexed_column(row) is not None or any(text[start:end] in (aspect, restore(aspect)) for text in quoted)


def unquote(row: Row) -> Row:
    """Take off each quote that `write_csv` put before a cell that would be a formula, and out of the offsets too."""
    cells = {name: restore(cell) for name, cell in row.cells.items() if isinstance(cell, str) and cell[:1] == "'"}
    if cells and counts_quote(row):
        offsets = (result_columns(row)[key] for key in ("start", "end"))
        cells |= {name: str(max(read_offset(row.cells[name]) - 1, 0)) for name in offsets}
    return row._replace(cells=row.cells | cells) if cells else row


def unquote_results(row: Row) -> Row:
    """Take the quotes off the aspect and the opinion, in a table that may have been a CSV file before.

    The user's cells stay as they are, since a quote there may be their own. The text shows whose a result's quote is.
    """
    results = result_columns(row)
    phrases = {name: row.cells[name] for key, name in results.items() if key in ("aspect", "opinion")}
    quoted = {name: cell for name, cell in phrases.items() if isinstance(cell, str) and restore(cell) != cell}
    if not quoted or (span := read_span(row)) is None:
        return row
    texts, (aspect, start, end) = list_texts(row), span
    cells: dict[str, Any] = {
        name: restore(cell)
        for name, cell in quoted.items()
        if not any(cell.split(OPINION_SEPARATOR)[0] in text[1:] for text in texts)
    }
    if results["aspect"] in cells and start == 0 and any(text[:end] == aspect for text in texts):
        cells[results["start"]] = 1
    return row._replace(cells=row.cells | cells)


def has_no_text(file: Input, row: Row) -> bool:
    """Return whether it is a row of predictions that only keeps the place of a blank or a bad text."""
    if not is_predictions(row.cells):
        return False
    status = row.cells.get(confirmed_columns(file, row).get("status", ""))
    return str(status).strip().startswith((BLANK_TEXT, f"{REJECTED}:"))


def assign_columns(file: Input, rows: Iterable[Row], columns: Mapping[str, str]) -> Iterator[Row]:
    """Give rows of predictions the file's columns, and as their text the one that their offsets index."""
    for row in rows:
        if row.problem is not None:
            yield row
            continue
        column = indexed_column(row) or columns["text"]
        uses_offsets = columns.get("start") == result_columns(row).get("start")
        if file.options.text_column is None:
            yield row._replace(columns={**columns, "text": column})
        elif column == columns["text"] or len(file.options.text_columns) > 1 or not uses_offsets:
            yield row._replace(columns=columns)
        else:
            file.notes["predictions for other text columns left out"] += 1
