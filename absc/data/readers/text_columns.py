"""Refuses a column that was taken for the text by its name, and holds none."""

import re
from collections.abc import Sequence

from absc.data.readers.columns import list_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.tables import is_blank
from absc_preprocessing.errors_absc import InputError, excerpt

# A number, a date or a time, a flag, or a sentiment.
CODE = re.compile(r"[\W\d]*\d[\W\dTZ]*|true|false|yes|no|y|n|positive|negative|neutral|pos|neg|neu", re.IGNORECASE)
MOSTLY = 0.9


def list_cells(rows: Sequence[Row], name: str) -> list[str]:
    return [str(row.cells[name]).strip() for row in rows if not is_blank(row.cells.get(name))]


def count_words(rows: Sequence[Row], name: str) -> int:
    texts = (row.cells.get(name) for row in rows)
    return sum(len(text.split()) for text in texts if isinstance(text, str) and not CODE.fullmatch(text.strip()))


def check_text_column(file: Input, rows: Sequence[Row]) -> None:
    """`rows` are the file's first. Whatever `--text_column` names is taken for text."""
    rows = [row for row in rows if row.problem is None and len(row.cells) > 1]
    if not rows or file.options.text_column is not None:
        return
    chosen = rows[0].columns["text"]
    cells = list_cells(rows, chosen)
    if cells and sum(CODE.fullmatch(cell) is not None for cell in cells) >= MOSTLY * len(cells):
        wordiest = max(rows[0].cells, key=lambda name: count_words(rows, name))
        if wordiest != chosen and count_words(rows, wordiest):
            choice = f"The column {excerpt(wordiest)} has the most words"
        else:
            choice = f"The columns are {list_columns(rows[0].cells)}"
        raise InputError(
            f"{file.name}: the column {excerpt(chosen)} is named like a text, but holds values such as "
            f"{excerpt(cells[0])}. {choice}. Name the one with the reviews in --text_column."
        )
