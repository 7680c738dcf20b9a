"""CSV, TSV and their kin."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors_absc import InputError
from ..text_absc import MAX_CHARACTERS
from .inputs import Input, Row
from .tables import SEARCHED, Header, filled, find_header, read_table

DELIMITERS = ",\t;|"
NO_DELIMITER = "\x1f"  # for a single column, whose texts may hold commas without quotes
SUFFIXES = (".csv", ".tsv", ".tab")
LONGEST_CELL = 10 * MAX_CHARACTERS
BAD_QUOTES = (
    f"a double quote opens a cell and does not close it within {LONGEST_CELL:,} characters, or a cell is that long. "
    'Close the quote, and write one inside a cell as "".'
)


class Dialect(NamedTuple):
    header: Header
    delimiter: str
    padded: bool  # a space follows each delimiter


def split_records(
    lines: Iterable[str], delimiter: str, padded: bool = False, width: int = 0
) -> Iterator[tuple[int, Sequence[str] | str]]:
    """Each record with its first line. A stray quote costs at most its own line, and swallows none of the next."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    source, number = iter(lines), 1
    waiting: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := waiting.popleft() if waiting else next(source, None)) is not None:
            taken.append(line)
            yield line

    def mend(line: str) -> Sequence[str] | str:
        if len(line) > LONGEST_CELL:
            return BAD_QUOTES
        trimmed = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)  # stray spaces after a closing quote
        try:
            return next(csv.reader([trimmed], delimiter=delimiter, skipinitialspace=padded, strict=True))
        except csv.Error:  # written with no quoting at all, as TSV often is
            cells = line.removesuffix("\n").split(delimiter)
            return cells if len(cells) == width or not width else BAD_QUOTES

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=padded, strict=True):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield number, mend(taken[0])
            number += 1
            waiting.extendleft(reversed(taken[1:]))
            taken.clear()


def find_dialect(file: Input, forced: bool = False) -> Dialect | None:
    """None for a file that reads better as one text a line."""
    forced = forced or Path(file.name).suffix.lower() in SUFFIXES or file.options.text_column is not None
    dialects = []
    for delimiter in DELIMITERS:
        records = ((n, cells) for n, cells in split_records(file.lines(), delimiter) if filled(cells))
        rows = {number: cells for number, cells in islice(records, SEARCHED) if not isinstance(cells, str)}
        if (header := find_header(rows.items(), file.options)) is None:
            continue
        names, below = rows[header.line], [len(cells) for number, cells in rows.items() if number > header.line]
        padded = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
        regular = 2 * below.count(len(names)) >= len(below)
        if header.width == 1:
            convincing = bool(header.known) and header.line == min(rows)
        elif header.known:
            convincing = regular or header.line == min(rows)
        else:  # prose has a space after its commas, and sentences in place of names
            short = all(len(name.split()) < 5 and not name.endswith((".", "!", "?")) for name in names)
            convincing = regular and bool(below) and short and not any(name.startswith(" ") for name in names)
        if forced or convincing:
            dialects.append(Dialect(header, NO_DELIMITER if len(names) == 1 else delimiter, padded))
    return max(dialects, key=lambda dialect: dialect.header[:2], default=None)


def read_delimited(file: Input) -> Iterator[Row]:
    if (dialect := find_dialect(file, forced=True)) is None:
        raise InputError(f"{file.name}: the table has no header. Name the columns in its first row.")
    header, delimiter, padded = dialect
    records = split_records(file.lines(), delimiter, padded)
    width = next((len(cells) for number, cells in records if number == header.line), header.width)
    try:
        yield from read_table(file, split_records(file.lines(), delimiter, padded, width), header.line)
    except InputError as error:
        if header.known:
            raise
        raise InputError(f"{error} If the file has one review a line and no header, pass --format text.") from None
