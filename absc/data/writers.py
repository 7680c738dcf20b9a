"""Writes rows in the format that a file's name asks for."""

import csv
import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from absc.data.readers.spreadsheets import FORMULA, defuse, span_as_written
from absc_preprocessing.errors_absc import InputError, excerpt

logger = logging.getLogger(__name__)

Columns = Mapping[str, Any]  # name -> an Arrow type, or the set of its values' Python types
Rows = Iterable[Mapping[str, Any]]

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS = 1_048_576, 16_384, 32_767
PARQUET_ROWS = 8192
QUOTING_FORMATS = (".csv", ".tsv")


def jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): jsonable(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int) else str(value)


def as_text(value: Any) -> str | None:
    value = jsonable(value)
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def write_csv(path: Path, columns: Columns, rows: Rows, delimiter: str = ",") -> Counter[str]:
    """Write with the byte-order mark that makes Excel read UTF-8. All text is in double quotes, to stay in its cell.

    Return, for each column, the number of cells that got a `'` in front so that no spreadsheet runs them.
    """
    quoted: Counter[str] = Counter()

    def cell(column: str, value: Any) -> Any:
        if type(value) in (int, float) and value == value:
            return value
        text = (value if type(value) is str else as_text(value)) or ""
        if (written := defuse(text)) != text:
            quoted[column] += 1
        return written

    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(cell(name, name) for name in columns)
        writer.writerows([cell(name, row.get(name)) for name in columns] for row in rows)
    return quoted


def offsets_as_written(output: Path, text: str, result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the result with a `start` and an `end` that index its text as the format of `output` writes it."""
    if output.suffix.lower() not in QUOTING_FORMATS or result.get("start") is None:
        return dict(result)
    start, end = span_as_written(text, result["start"], result["end"])
    return {**result, "start": start, "end": end}


def report_quotes(output: Path, quoted: Counter[str] | None) -> None:
    """Tell the user of the cells that `write_csv` changed."""
    if quoted:
        logger.warning(
            "%s: %s cells in the columns %s got a ' in front, so that no spreadsheet runs them as formulas. Offsets "
            "count that quote. To keep every cell as it is, as for a join on ids, have `absc predict` write .xlsx, "
            ".parquet, .jsonl or .json.",
            output,
            f"{quoted.total():,}",
            excerpt(list(quoted), 400),
        )


def write_json(path: Path, columns: Columns, rows: Rows, lines: bool) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("" if lines else "[")
        for number, row in enumerate(rows):
            text = json.dumps(jsonable(row), ensure_ascii=False)
            file.write(f"{text}\n" if lines else f"{',' if number else ''}\n{text}")
        file.write("" if lines else "\n]\n")


def write_parquet(path: Path, columns: Columns, rows: Rows) -> None:
    """Write the rows as Parquet. A column whose values have no common type is written as text."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    known = [({int}, pa.int64()), ({int, float}, pa.float64()), ({bool}, pa.bool_()), ({datetime}, pa.timestamp("us"))]

    def arrow_type(kinds: Any) -> Any:
        if not isinstance(kinds, set):
            return kinds
        kinds = kinds - {type(None)}
        return next((kind for allowed, kind in known if kinds and kinds <= allowed), None)

    types, remaining = {name: arrow_type(kinds) for name, kinds in columns.items()}, iter(rows)
    schema = pa.schema([(name, pa.string() if kind is None else kind) for name, kind in types.items()])
    with path.open("wb") as file, ParquetWriter(file, schema) as writer:
        while batch := list(islice(remaining, PARQUET_ROWS)):
            values = {name: [row.get(name) for row in batch] for name in types}
            values |= {name: list(map(as_text, values[name])) for name, kind in types.items() if kind is None}
            writer.write_table(pa.Table.from_pydict(values, schema))


def fits_xlsx(value: Any) -> bool:
    return len((as_text(value) or "").encode("utf-16-le", "replace")) <= 2 * XLSX_CHARACTERS


def write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    """Write text into a workbook's cell, so that it never becomes a formula or a link."""
    if text.startswith("<r>") and text.endswith("</r>"):  # which XlsxWriter would take for its own markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


def close_workbook(book: Any) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def write_xlsx(path: Path, columns: Columns, rows: Rows) -> None:
    from xlsxwriter import Workbook

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    sheet, plain = book.add_worksheet("Predictions"), book.add_format({"num_format": "@"})
    moments = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in moments.items()}
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, 18)
    for number, row in enumerate(chain([{name: name for name in columns}], rows)):
        if number == XLSX_ROWS or len(columns) > XLSX_COLUMNS:
            raise InputError(
                f"The results do not fit a sheet's {XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns. Choose an "
                f"--output_file NAME.csv, and to keep the work, first rename {path.parent} to NAME.csv.unfinished."
            )
        for column, value in enumerate(map(row.get, columns)):
            if isinstance(value, bool):
                sheet.write_boolean(number, column, value)
            elif isinstance(value, int | float | Decimal) and abs(float(value)) < 1e15:  # Excel's digits
                sheet.write_number(number, column, value)
            elif type(value) in formats and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
                sheet.write_datetime(number, column, value, formats[type(value)])
            elif text := as_text(value):
                write_text(sheet, number, column, text, plain if FORMULA.match(text) else None)
    close_workbook(book)


WRITERS: dict[str, Callable[[Path, Columns, Rows], Counter[str] | None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".xlsx": write_xlsx,
    ".parquet": write_parquet,
    ".jsonl": partial(write_json, lines=True),
    ".json": partial(write_json, lines=False),
}
