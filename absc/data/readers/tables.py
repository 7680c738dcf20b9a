"""Finds the header in a grid of cells from CSV or xlsx, and turns the grid into rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from absc.data.readers.columns import count_known, find_columns, list_columns, name_key, text_columns
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc.data.readers.nested import add_paths
from absc.data.readers.surveys import MOST_FURTHER_ROWS, count_further_rows, join_names
from absc_preprocessing.errors_absc import InputError, excerpt, located

SEARCHED = 30  # the header is among the first so many rows that are not empty
TITLE_ROWS = 6
REPEATED_HEADER = "repeats of the header left out"
GAPS = r"[\s_.-]*"
PROSE = re.compile(r"^ |[.!?]$|^[\d\W]+$")
TOTALS = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)

Cells = Sequence[Any]
Grid = Iterable[tuple[int, Cells | str]]  # rows with their lines. A string in place of the cells tells what is wrong


class Header(NamedTuple):
    known: int  # the number of roles that it names
    width: int
    line: int


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip()) or value != value  # NaN


def filled(cells: Cells) -> list[str]:
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def as_texts(cells: Cells) -> list[str]:
    """Return the cells up to the last one that is filled, as stripped text."""
    texts = ["" if is_blank(cell) else str(cell).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def looks_like_names(cells: Cells) -> bool:
    """Return whether the cells look like column names, and not like numbers or pieces of prose."""
    names = [cell for cell in cells if not is_blank(cell)]
    return all(isinstance(name, str) and len(name.split()) < 5 and not PROSE.search(name) for name in names)


def find_survey_header(rows: Mapping[int, Cells], options: ReadOptions) -> Header | None:
    """Return the header of a survey tool, which has several rows and comes after nothing but narrower titles."""
    first = [(line, as_texts(cells)) for line, cells in islice(rows.items(), TITLE_ROWS + MOST_FURTHER_ROWS)]
    for index, (line, names) in enumerate(first[:TITLE_ROWS]):
        below = [row for _, row in first[index + 1 :]]
        is_widest = all(len(above) < len(names) for _, above in first[:index])
        is_title = len(below) > 1 and len(names) < len(below[0]) and count_further_rows(below[0], below[1:])
        if is_widest and not is_title and count_further_rows(names, below):
            joined = filled(join_names(names, below[0], options))
            return Header(count_known(joined, options), len(joined), line)
    return None


def find_unnamed_header(rows: Mapping[int, Cells], widest: Header) -> Header:
    """Return the header where no row names a text: the first widest row, or one above it that leaves columns unnamed.

    R and pandas leave the name of the index blank.
    """
    for line, cells in rows.items():
        width = len(filled(cells))
        is_above_data = width > 1 and looks_like_names(cells) and not looks_like_names(rows[widest.line])
        spans_table = len(as_texts(cells)) >= widest.width or (is_above_data and line + 1 == widest.line)
        if line < widest.line and 2 * width >= widest.width and spans_table:
            return Header(0, widest.width, line)
    return widest


def find_header(first_rows: Iterable[tuple[int, Cells]], options: ReadOptions) -> Header | None:
    """Return the row that names the text column and the most other roles, and has only narrower rows above it.

    If no row names a text column, fall back on the first of the widest rows.
    """
    rows = {line: cells for line, cells in first_rows if filled(cells)}
    if survey := find_survey_header(rows, options):
        return survey
    named = {
        line: Header(count_known(filled(cells), options), len(filled(cells)), line) for line, cells in rows.items()
    }
    headers, above = [], 0
    for header in named.values():
        headers.append(header if header.known > 1 or header.width > above or above == 1 else header._replace(known=0))
        above = max(above, header.width)
    best = max(headers, key=lambda header: (header.known, header.width, -header.line), default=None)
    if best is None or best.known > 1:
        return best
    if not best.known:
        return find_unnamed_header(rows, best)
    best = next((header for header in headers if header.known and header.width > 1), best)

    # A title may read like a header too, as "Reviews" does. Then the real one starts the block of rows beneath it.
    below = [header for header in named.values() if header.line > best.line]
    after_gap = next((header for header in below[:TITLE_ROWS] if header.line - 1 not in rows), None)
    for header in filter(None, [after_gap, *below[:1]]):
        widths = {len(rows[other.line]) for other in below if other.line >= header.line}
        if header.line + 1 in rows and not named[header.line + 1].known and looks_like_names(rows[header.line]):
            if header is after_gap and header.known and header.width >= best.width:
                return header
            if best.width == 1 < header.width and len(widths) == 1 and options.text_column is None:
                return header
    return best


def name_columns(cells: Cells) -> list[str]:
    """Return unique column names. A blank or repeated name gets its column's number, so that no cell is lost."""
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()
        while name in names:
            name += f" ({number})"
        names.append(name)
    return names


def spell_loosely(name: str) -> re.Pattern[str]:
    """Return a pattern that matches every spelling with the same `name_key` as this name."""
    return re.compile(GAPS.join(["", *map(re.escape, re.sub(GAPS, "", name)), ""]), re.IGNORECASE)


def list_keys(cells: Cells, text_name: re.Pattern[str]) -> list[str]:
    """Return the `name_key` of each cell if one of the cells names the text column, or else an empty list.

    Few rows pass that cheap test, which saves normalising every cell of the file.
    """
    return list(map(name_key, filled(cells))) if any(map(text_name.fullmatch, map(str, cells))) else []


def is_other_header(keys: Sequence[str], header: Sequence[str], text_column: str) -> bool:
    """Return whether a row names the text and most other columns, as the header of a second file does."""
    shared = len(set(keys) & set(header))
    return name_key(text_column) in keys and shared > 1 and 2 * shared > len(keys)


def is_totals(row: Row) -> bool:
    """Return whether the row sums up the others, as a spreadsheet's last row may. It has no text."""
    if not any(map(TOTALS.fullmatch, filled(list(row.cells.values()))[:1])):
        return False
    names = text_columns(row.columns)
    cells = add_paths(row.cells, names)
    return all(is_blank(cells.get(name)) for name in names)


def join_header_rows(file: Input, grid: Grid, header_line: int) -> Grid:
    """Return the rows that are not empty, with the header rows of a survey tool joined into one."""
    rows = ((line, cells) for line, cells in grid if isinstance(cells, str) or not all(map(is_blank, cells)))
    header_rows: list[list[str]] = []
    for line, cells in rows:
        if line == header_line:
            below = list(islice(rows, MOST_FURTHER_ROWS))
            names, texts = as_texts(cells), [as_texts([row] if isinstance(row, str) else row) for _, row in below]
            if count := count_further_rows(names, texts):
                file.notes[f"further header rows of a survey tool left out, such as {excerpt(texts[0])}"] = count
                header_rows, cells = [names, *texts[:count]], join_names(names, texts[0], file.options)
            yield line, cells
            yield from below[count:]
        elif header_rows and as_texts(cells) in header_rows:  # of a second export in the same file
            file.notes[REPEATED_HEADER] += 1
        else:
            yield line, cells


def read_table(file: Input, grid: Grid, header_line: int) -> Iterator[Row]:
    names: list[str] = []
    header: list[str] = []
    columns: dict[str, str] = {}
    for line, cells in join_header_rows(file, grid, header_line):
        if line < header_line:
            file.notes["rows above the header left out"] += 1
        elif isinstance(cells, str):
            yield Row(line, {}, columns, cells)
        elif not names:
            names, header = name_columns(as_texts(cells)), list(map(name_key, filled(cells)))
            with located(file.place(line)):
                columns = find_columns(tuple(names), file.options, file.wants_labels)
            text_name = spell_loosely(columns["text"])
        elif (keys := list_keys(cells, text_name)) == header:
            file.notes[REPEATED_HEADER] += 1
        elif keys and is_other_header(keys, header, columns["text"]):
            raise InputError(
                f"{file.place(line)}: a second header, {list_columns(filled(cells))}, differs from the first, "
                f"{list_columns(names)}. Give all parts of the file the same columns, or read each by itself."
            )
        else:
            problem = None
            if filled(cells[len(names) :]):
                problem = (
                    f"the row has {len(cells)} cells, and the header {len(names)}. "
                    "Put a text that holds the separator in double quotes, or name the other columns."
                )
            row = Row(line, dict(zip(names, [*cells, *[None] * len(names)], strict=False)), columns, problem)
            if is_totals(row):
                file.notes["rows of totals left out"] += 1
            else:
                yield row
