"""From a grid of cells, as CSV and xlsx give it, to rows under a header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from absc.data.readers.columns import count_known, find_columns, list_columns, name_key
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc_preprocessing.errors_absc import InputError, located

SEARCHED = 30  # the header is among the first so many rows that are not empty
TITLE_ROWS = 6
GAPS = r"[\s_.-]*"
PROSE = re.compile(r"^ |[.!?]$|^[\d\W]+$")
# The last header row of Qualtrics, and of SurveyMonkey.
SURVEY_HEADER = re.compile(r'\{\s*"ImportId"|Open-Ended Response$', re.IGNORECASE)

Cells = Sequence[Any]


class Header(NamedTuple):
    known: int  # the number of roles that it names
    width: int
    line: int


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip()) or value != value  # NaN


def filled(cells: Cells) -> list[str]:
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def looks_like_names(cells: Cells) -> bool:
    """Data has numbers, and prose has sentences, and a space after its commas."""
    names = [cell for cell in cells if not is_blank(cell)]
    return all(isinstance(name, str) and len(name.split()) < 5 and not PROSE.search(name) for name in names)


def find_header(first_rows: Iterable[tuple[int, Cells]], options: ReadOptions) -> Header | None:
    """The row that names the text and most else, with only narrower ones above it. Failing that, the first widest."""
    rows = {line: cells for line, cells in first_rows if filled(cells)}
    named = {
        line: Header(count_known(filled(cells), options), len(filled(cells)), line) for line, cells in rows.items()
    }
    headers, above = [], 0
    for header in named.values():
        headers.append(header if header.known > 1 or header.width > above or above == 1 else header._replace(known=0))
        above = max(above, header.width)
    best = max(headers, key=lambda header: (header.known, header.width, -header.line), default=None)
    if best is None or best.known != 1:
        return best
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
    """Blank and repeated names get their column's number, so that no cell is lost."""
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()
        while name in names:
            name += f" ({number})"
        names.append(name)
    return names


def spell_loosely(name: str) -> re.Pattern[str]:
    """A pattern for the spellings that have this name's `name_key`."""
    return re.compile(GAPS.join(["", *map(re.escape, re.sub(GAPS, "", name)), ""]), re.IGNORECASE)


def list_keys(cells: Cells, text_name: re.Pattern[str]) -> list[str]:
    """The row as a header, if one of its cells names the text. Few do, which saves reading every cell as a name."""
    return list(map(name_key, filled(cells))) if any(map(text_name.fullmatch, map(str, cells))) else []


def is_other_header(keys: Sequence[str], header: Sequence[str], text_column: str) -> bool:
    """Whether a row names the text and most other columns, as the header of a second file does."""
    shared = len(set(keys) & set(header))
    return name_key(text_column) in keys and shared > 1 and 2 * shared > len(keys)


def read_table(file: Input, grid: Iterable[tuple[int, Cells | str]], header_line: int) -> Iterator[Row]:
    """A string in place of a row's cells tells what is wrong with it."""
    rows = read_under_header(file, grid, header_line)
    first = list(islice(rows, 2))
    for count, row in enumerate(first, 1):
        if SURVEY_HEADER.match(str(row.cells.get(row.columns.get("text", "")))):
            file.notes["further header rows of a survey tool left out"] = count
            first = first[count:]
    yield from first
    yield from rows


def read_under_header(file: Input, grid: Iterable[tuple[int, Cells | str]], header_line: int) -> Iterator[Row]:
    names: list[str] = []
    header: list[str] = []
    columns: dict[str, str] = {}
    for line, cells in grid:
        if not isinstance(cells, str) and all(map(is_blank, cells)):
            continue
        if line < header_line:
            file.notes["rows above the header left out"] += 1
        elif isinstance(cells, str):
            yield Row(line, {}, columns, cells)
        elif not names:
            last = max(number for number, cell in enumerate(cells, 1) if not is_blank(cell))
            names, header = name_columns(cells[:last]), list(map(name_key, filled(cells)))
            with located(file.place(line)):
                columns = find_columns(tuple(names), file.options, file.wants_labels)
            text_name = spell_loosely(columns["text"])
        elif (keys := list_keys(cells, text_name)) == header:
            file.notes["repeats of the header left out"] += 1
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
            yield Row(line, dict(zip(names, [*cells, *[None] * len(names)], strict=False)), columns, problem)
