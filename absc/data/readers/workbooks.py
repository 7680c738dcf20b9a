"""Reads Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from absc.data.readers.columns import list_columns, text_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.tables import SEARCHED, Cells, filled, find_header, read_table
from absc_preprocessing.errors_absc import InputError, excerpt

MAX_UNPACKED = 2 << 30
OTHER_TEXTS_SHEET = "Other texts for absc train"  # which `absc review` adds to the rows to check


def read_grid(sheet: Any, blanks: set[int] | None = None) -> Iterator[tuple[int, Cells]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size, and the rows beyond it would be lost
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if filled(cells):
            yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
        elif cells and blanks is not None:
            blanks.add(number)


def choose_sheet(file: Input, sheets: list[Any]) -> tuple[Any, int]:
    """Return the sheet that `--sheet` names or the only one with a text column, and the number of its header row."""
    if (wanted := file.options.sheet) is not None:
        titles = [sheet.title for sheet in sheets]
        sheets = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted.strip().casefold()]
        if not sheets:
            raise InputError(f"{file.name}: there is no sheet {excerpt(wanted)}. Use one of {list_columns(titles)}.")
    else:
        sheets = [sheet for sheet in sheets if sheet.title != OTHER_TEXTS_SHEET]
    headers = {s: header for s in sheets if (header := find_header(islice(read_grid(s), SEARCHED), file.options))}
    chosen = [sheet for sheet, header in headers.items() if header.known] or list(headers)
    if not chosen:
        raise InputError(f"{file.name}: the sheet is empty. Give a workbook with at least one text.")
    if len(chosen) > 1:
        titles = [sheet.title for sheet in chosen]
        raise InputError(f"{file.name}: the texts could be on any of the sheets {list_columns(titles)}. Give --sheet.")
    file.notes[f"sheets other than {excerpt(chosen[0].title)} left out"] = len(headers) - 1
    return chosen[0], headers[chosen[0]].line


@contextmanager
def open_sheets(file: Input, formulas: bool = False) -> Iterator[list[Any]]:
    from openpyxl import load_workbook

    with file.open() as stream:
        try:
            if sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist()) > MAX_UNPACKED:
                raise InputError(f"{file.name}: the workbook unpacks to over {MAX_UNPACKED >> 30} GB. Save it as CSV.")
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
                book = load_workbook(stream, read_only=True, data_only=not formulas, keep_links=False)
            yield book.worksheets
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML libraries raise
            raise InputError(
                f"{file.name}: this is no xlsx workbook that can be read ({excerpt(error.__cause__ or error, 120)}). "
                "Unpack it if it is an archive, or save it again as xlsx or CSV. XML entities are never expanded."
            ) from None


def read_all_sheets(file: Input) -> Iterator[tuple[int, Cells]]:
    with open_sheets(file) as sheets:
        for sheet in sheets:
            yield from read_grid(sheet)


def read_workbook(file: Input) -> Iterator[Row]:
    file.unit = "row"
    blanks: set[int] = set()
    with open_sheets(file) as sheets:
        sheet, header_line = choose_sheet(file, sheets)
        for row in read_table(file, read_grid(sheet, blanks), header_line):
            for name in [*text_columns(row.columns), row.columns.get("aspect", "")]:
                if row.cells.get(name) is not None:  # Excel makes a number of an aspect such as 747
                    row.cells[name] = str(row.cells[name])
            yield row
    if blanks:
        with open_sheets(file, formulas=True) as sheets:
            [again] = (other for other in sheets if other.title == sheet.title)
            count = sum(number in blanks for number, _ in read_grid(again))
        file.notes["rows of formulas with no saved value left out (saving in a spreadsheet computes them)"] = count
