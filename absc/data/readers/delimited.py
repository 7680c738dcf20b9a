"""Reads CSV, TSV and other delimited tables."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from absc.data.readers.columns import count_known
from absc.data.readers.inputs import Input, Row
from absc.data.readers.tables import SEARCHED, Header, filled, find_header, looks_like_names, read_table
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import MAX_CHARACTERS

DELIMITERS = ",\t;|"
NO_DELIMITER = "\x1f"  # for a single column, whose texts may hold commas without quotes
UNQUOTED = ("\t", NO_DELIMITER)  # with these, files are often written without any quoting
SUFFIXES = (".csv", ".tsv", ".tab")
LONGEST_CELL = 10 * MAX_CHARACTERS
BAD_QUOTES = 'its double quotes do not pair up around whole cells. Close each, and write one inside a cell as "".'
STRAY_QUOTES = 'If two stray double quotes have paired up, put each such cell in quotes, and write the stray one as "".'
TOO_LONG = f"it has over {LONGEST_CELL:,} characters. Split it."


class Dialect(NamedTuple):
    header: Header
    delimiter: str
    padded: bool  # a space follows each delimiter


def split_strictly(lines: Iterable[str], delimiter: str, padded: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)


def recover_lines(lines: Sequence[str], delimiter: str, padded: bool, width: int) -> tuple[Sequence[str] | str, int]:
    """Recover a record from the lines that the csv module read before it failed.

    Return its cells, or a description of the problem, and the number of lines that were used.
    """
    first = lines[0].removesuffix("\n")
    if len(first) > LONGEST_CELL:
        return f"the line starts {excerpt(first[:100])}, and {TOO_LONG}", 1
    trimmed = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', "".join(lines))  # stray spaces after a closing quote
    with suppress(csv.Error):
        return next(split_strictly([trimmed], delimiter, padded)), len(lines)
    cells = first.split(delimiter)  # written with no quoting at all
    if not width or (len(cells) == width and (delimiter in UNQUOTED or first.count('"') % 2 == 0)):
        return cells, 1
    return f"the line is {excerpt(first)}, and {BAD_QUOTES}", 1


def look_like_rows(lines: Sequence[str], delimiter: str, padded: bool, width: int) -> bool:
    """Return whether each line has a whole row's cells, and either all or none of the lines start with a digit.

    A delimiter with a space after it is taken for prose and is not counted, unless the file pads its delimiters.
    """
    separator = re.escape(delimiter) + ("" if padded else "(?! )")
    counts = [len(re.findall(separator, line)) + 1 for line in lines]
    return width > 1 and min(counts) >= width and len({line[:1].isdigit() for line in lines}) == 1


def are_joined_rows(lines: Sequence[str], delimiter: str, padded: bool, width: int) -> bool:
    """Return whether the lines of one record can only be whole rows, which two stray double quotes have joined.

    A real cell with line breaks leaves its first line short of the columns after it, and its last of those before.
    """
    if len(lines) < 2 or not all(line.count(delimiter) + 1 == width > 1 for line in lines):
        return False
    column = lines[0].partition('"')[0].count(delimiter)
    is_inner = lines[0].count('"') == 1 and 0 < column < width - 1
    return delimiter == "\t" or (is_inner and look_like_rows(lines, delimiter, padded, width))


def split_records(
    lines: Iterable[str], delimiter: str, padded: bool = False, width: int = 0, file: Input | None = None
) -> Iterator[tuple[int, Sequence[str] | str]]:
    """Yield each record with the number of its first line. The lines after a malformed quote are parsed again."""
    source, number, in_pieces = iter(lines), 1, False
    waiting: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := waiting.popleft() if waiting else next(source, None)) is not None:
            taken.append(line)
            yield line

    records = split_strictly(feed(), delimiter, padded)
    while True:
        cells: Sequence[str] | str
        try:
            cells, used = next(records), len(taken)
        except StopIteration:
            return
        except csv.Error:
            cells, used = recover_lines(taken, delimiter, padded, width)
            records, in_pieces = split_strictly(feed(), delimiter, padded), isinstance(cells, str)
        else:
            if are_joined_rows(taken, delimiter, padded, width):
                cells, used = taken[0].removesuffix("\n").split(delimiter), 1
                if file is not None:
                    file.notes["stray double quotes read as a part of their text"] += 1
            elif in_pieces and filled(cells):  # what follows may be the rest of the broken cell
                closes = taken[0].count('"') % 2 == 1 and any(cell.endswith('"') for cell in cells)
                in_pieces = len(cells) != width or closes
                cells = (
                    f"the line is {excerpt(taken[0])}, and may continue the broken row above. Repair that."
                    if in_pieces
                    else cells
                )
        if file is not None and used > 1 and not isinstance(cells, str) and filled(cells):
            file.notes["rows with line breaks inside double quotes"] += 1
            if look_like_rows(taken[:used], delimiter, padded, width):
                doubt = f"lines {number} to {number + used - 1} are read as one row, though each looks like a whole one"
                file.warn(number, doubt, STRAY_QUOTES)
        yield number, cells
        number += used
        waiting.extendleft(reversed(taken[used:]))
        taken.clear()


def find_dialect(file: Input, forced: bool = False) -> Dialect | None:
    """Detect the header and the delimiter. Return None for a file that is better read as one text on each line."""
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
            convincing = header.known > 0 and count_known(filled(rows[min(rows)]), file.options) > 0
        elif header.known:
            convincing = regular or header.line == min(rows)
        else:
            convincing = regular and bool(below) and looks_like_names(names)
        if forced or convincing:
            dialects.append(Dialect(header, NO_DELIMITER if len(names) == 1 else delimiter, padded))
    return max(dialects, key=lambda dialect: (dialect.header.width > 1, *dialect.header[:2]), default=None)


def read_delimited(file: Input) -> Iterator[Row]:
    if (dialect := find_dialect(file, forced=True)) is None:
        raise InputError(f"{file.name}: the table has no header. Name the columns in its first row.")
    header, delimiter, padded = dialect
    records = split_records(file.lines(), delimiter, padded)
    width = next((len(cells) for number, cells in records if number == header.line), header.width)
    try:
        yield from read_table(file, split_records(file.lines(), delimiter, padded, width, file), header.line)
    except InputError as error:
        if header.known:
            raise
        raise InputError(f"{error} If the file has one review a line and no header, pass --format text.") from None
