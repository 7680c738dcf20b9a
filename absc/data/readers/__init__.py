"""Reads files into rows, and rows into examples and documents. A file's format is detected from its content."""

import logging
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from absc.data.readers.acos import read_acos
from absc.data.readers.arrow import read_dataset, read_parquet
from absc.data.readers.aspect_columns import settle_aspect_columns
from absc.data.readers.asqp import read_asqp
from absc.data.readers.aware import read_aware
from absc.data.readers.delimited import read_delimited
from absc.data.readers.detection import detect_format
from absc.data.readers.dmaste import read_dmaste
from absc.data.readers.examples import Reading, collect
from absc.data.readers.frames import fill_records, find_table, read_records
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc.data.readers.iob import read_e2e, read_iob
from absc.data.readers.layouts import LAYOUTS
from absc.data.readers.marked import read_aste, read_marked, read_plain, read_pyabsa
from absc.data.readers.nested import reach_named_columns
from absc.data.readers.objects import read_json, read_jsonl
from absc.data.readers.predictions import choose_columns, find_own_columns
from absc.data.readers.result_columns import is_predictions
from absc.data.readers.semeval import read_semeval
from absc.data.readers.text_columns import check_text_column, read_absent_texts
from absc.data.readers.workbooks import read_workbook
from absc.data.readers.written import assign_columns, unquote, unquote_results

__all__ = [
    "FORMATS",
    "Input",
    "ReadOptions",
    "Reading",
    "Row",
    "detect_format",
    "read_bytes",
    "read_file",
    "read_rows",
]

logger = logging.getLogger(__name__)


def read_detected(file: Input) -> Iterator[Row]:
    """Detect the file's format and read it. `--format` named only a layout, which any table or JSON may have."""
    return FORMATS[detect_format(file)](file)


FORMATS: dict[str, Callable[[Input], Iterator[Row]]] = {
    "csv": read_delimited,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "json": read_json,
    "jsonl": read_jsonl,
    "text": read_plain,
    "xml": read_semeval,
    "marked": read_marked,
    "pyabsa": read_pyabsa,
    "iob": read_iob,
    "e2e": read_e2e,
    "aste": read_aste,
    "dmaste": read_dmaste,
    "acos": read_acos,
    "asqp": read_asqp,
    "aware": read_aware,
    "datasets": read_dataset,
    **dict.fromkeys(LAYOUTS, read_detected),
}
CHECKED_ROWS = 200


def read_file(
    path: str | Path,
    options: ReadOptions | None = None,
    role: str | None = None,
    needs_aspects: bool = True,
    wants_layers: bool = True,
) -> Reading:
    """Read a file's examples and documents.

    Args:
        path: A file, a data set's folder or Hub name, or the name of a table in memory.
        role: The split to take from a set that has several.
        needs_aspects: Refuse a file that marks nothing in its texts.
        wants_layers: If false, only the examples are used, and the opinions and topics beside them go unchecked.
    """
    file = Input(str(path), options or ReadOptions(), role=role, wants_layers=wants_layers)
    if (table := find_table(file.name)) is not None:
        fill_records(file, table)
    return collect(file, read_rows(file), needs_aspects)


def read_bytes(data: bytes, name: str) -> Reading:
    file = Input(name, data=data)
    return collect(file, read_rows(file), needs_aspects=True)


def settle_columns(file: Input, rows: Iterator[Row], kind: str) -> Iterator[Row]:
    """Check the choice of columns against the first rows' cells."""
    first = list(islice(rows, CHECKED_ROWS))
    good = [row for row in first if row.problem is None]
    rows = chain(first, rows)
    if not (good and is_predictions(good[0].cells)):
        check_text_column(file, good)
        return settle_aspect_columns(file, good, read_absent_texts(good, rows))
    mend = unquote if kind == "csv" else unquote_results
    good, rows = list(map(mend, good)), map(mend, rows)
    file.own_columns = find_own_columns(good)
    columns = choose_columns(file, good)
    rows = assign_columns(file, rows, columns)
    if len(file.options.text_columns) < 2:
        return rows
    return settle_aspect_columns(file, [row._replace(columns=columns) for row in good], rows)


def read_rows(file: Input, announce: bool = True) -> Iterator[Row]:
    """Yield the file's rows. With `announce`, log how its columns were interpreted, unless that is obvious."""
    file.notes.clear()
    file.facts.clear()
    if file.records is None:
        kind = file.options.format or detect_format(file)
        rows = FORMATS[kind](file)
    else:
        kind, rows = "records", read_records(file)
    for row in settle_columns(file, reach_named_columns(file, rows), kind):
        if announce and row.problem is None:
            announce = False
            facts = [f"{role} from {name!r}" for role, name in row.columns.items() if role != name]
            facts += ["one review a line"] * (kind == "text")
            for fact in filter(None, [", ".join(facts), *file.facts]):
                logger.info("%s: %s", file.name, fact)
        yield row
