"""From a grid of cells, as CSV and xlsx give it, to rows under a header."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..errors_absc import located
from .columns import count_known, find_columns
from .inputs import Input, ReadOptions, Row

SEARCHED = 30  # the header is among the first so many rows that are not empty

Cells = Sequence[Any]


class Header(NamedTuple):
    known: int  # the number of roles that it names
    width: int
    line: int


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip()) or value != value  # NaN


def filled(cells: Cells) -> list[str]:
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def find_header(first_rows: Iterable[tuple[int, Cells]], options: ReadOptions) -> Header | None:
    """The row that names the text and most else, with only narrower ones above it. Failing that, the first widest."""
    headers, above = [], 0
    for line, cells in first_rows:
        if names := filled(cells):
            known = count_known(names, options)
            headers.append(Header(known if known > 1 or len(names) > above or above == 1 else 0, len(names), line))
            above = max(above, len(names))
    named = [header for header in headers if header.known]
    if named and named[0].width > 1 and max(header.known for header in named) == 1:
        return named[0]
    return max(headers, key=lambda header: (header.known, header.width, -header.line), default=None)


def name_columns(cells: Cells) -> list[str]:
    """Blank and repeated names get their column's number, so that no cell is lost."""
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()
        while name in names:
            name += f" ({number})"
        names.append(name)
    return names


def read_table(file: Input, grid: Iterable[tuple[int, Cells | str]], header_line: int) -> Iterator[Row]:
    """A string in place of a row's cells tells what is wrong with it."""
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
            names, header = name_columns(cells[:last]), filled(cells)
            with located(file.place(line)):
                columns = find_columns(tuple(names), file.options, file.wants_labels)
        elif len(header) > 1 and filled(cells) == header:
            file.notes["repeats of the header left out"] += 1
        else:
            problem = None
            if filled(cells[len(names) :]):
                problem = (
                    f"the row has {len(cells)} cells, and the header {len(names)}. "
                    "Put a text that holds the separator in double quotes, or name the other columns."
                )
            yield Row(line, dict(zip(names, [*cells, *[None] * len(names)], strict=False)), columns, problem)
