"""Checks the column that was taken for the text by its name against the first rows."""

import re
from collections.abc import Iterable, Iterator, Sequence

from absc.data.readers.columns import list_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.nested import list_paths
from absc.data.readers.records import names_aspect
from absc.data.readers.spreadsheets import VALUE
from absc.data.readers.tables import is_blank
from absc_preprocessing.errors_absc import InputError, excerpt

# A flag, a sentiment, an address or an id.
CODE = re.compile(
    r"true|false|yes|no|y|n|positive|negative|neutral|pos|neg|neu|https?://\S+|[\w-]*\d[\w-]*", re.I | re.A
)
MOSTLY = 0.9


def is_code(cell: str) -> bool:
    return len(cell) < 500 and bool(CODE.fullmatch(cell) or VALUE.fullmatch(cell))


def list_cells(rows: Sequence[Row], name: str) -> list[str]:
    return [str(row.cells[name]).strip() for row in rows if not is_blank(row.cells.get(name))]


def count_words(rows: Sequence[Row], name: str) -> int:
    texts = (row.cells.get(name) for row in rows)
    return sum(len(text.split()) for text in texts if isinstance(text, str) and not is_code(text.strip()))


def check_nesting(file: Input, rows: Sequence[Row]) -> None:
    """Refuse a text column that holds objects, and list the paths into them."""
    name = rows[0].columns["text"] if rows else ""
    cells = [cell for row in rows if (cell := row.cells.get(row.columns["text"])) is not None]
    if not all(isinstance(cell, dict | list) for cell in cells):
        return
    if paths := dict.fromkeys(path for cell in cells for path in list_paths({name: cell}) if path != name):
        raise InputError(
            f"{file.name}: the column {excerpt(name)} holds objects, not texts. "
            f"Give --text_column one of {list_columns(paths)}."
        )


def read_absent_texts(first: Sequence[Row], rows: Iterable[Row]) -> Iterator[Row]:
    """Read a JSON object that has the other rows' keys but for the text, such as a bare rating, as a blank text."""
    others = {name for row in first for name in row.cells if name != row.columns["text"]}
    for row in rows:
        lacks_text = row.problem and not row.columns and row.cells and row.cells.keys() <= others
        yield row._replace(columns={"text": first[0].columns["text"]}, problem=None) if lacks_text else row


def check_text_column(file: Input, rows: Sequence[Row]) -> None:
    """Refuse a column that was chosen as the text by its name, but holds values such as ids or numbers.

    `rows` are the file's first good rows. The values are not checked if `--text_column` names the column, or if the
    rows name aspects.
    """
    check_nesting(file, rows)
    rows = [row for row in rows if len(row.cells) > 1]
    if not rows or file.options.text_column is not None or names_aspect(rows[0], file):
        return
    chosen = rows[0].columns["text"]
    cells = list_cells(rows, chosen)
    codes = list(filter(is_code, cells))
    if not codes or len(codes) < MOSTLY * len(cells):
        return
    wordiest = max(rows[0].cells, key=lambda name: count_words(rows, name))
    if not count_words(rows, wordiest):
        choice = f"The columns are {list_columns(rows[0].cells)}"
    elif wordiest != chosen:
        choice = f"The column {excerpt(wordiest)} has the most words"
    else:
        return  # such as the answers to "Anything else?"
    raise InputError(
        f"{file.name}: the column {excerpt(chosen)} is named like a text, but holds values such as "
        f"{excerpt(codes[0])}. {choice}. Name the one with the reviews in --text_column."
    )
