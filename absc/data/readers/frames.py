"""Reads tables in memory: a pandas DataFrame, or a Dataset or DatasetDict of the `datasets` library.

A run's config names its data by strings, which go into its record and its messages. So `naming_tables` gives a table
a name, and while the call lasts, the readers take that name as they take a path.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from os import PathLike, fspath
from typing import Any

from absc.data.readers.arrow import choose_split
from absc.data.readers.columns import find_columns, list_columns
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc.data.readers.result_columns import is_predictions
from absc.data.readers.surveys import MOST_FURTHER_ROWS, count_further_rows
from absc.data.readers.tables import as_texts, is_blank
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.requests_absc import is_table, list_rows

SURVEY_HEADER = "the row is a survey tool's further header row, not an answer. Drop it."

named_tables: ContextVar[Mapping[str, Any]] = ContextVar("named_tables")


def check_table(data: object, keyword: str) -> None:
    """Refuse anything but a table, or a mapping from the names of splits to tables."""
    if is_table(data):
        return
    from datasets import Dataset

    is_split = isinstance(data, Mapping) and bool(data)
    for table in data.values() if isinstance(data, Mapping) and data else [data]:
        if not (is_table(table) or isinstance(table, Dataset)):
            raise InputError(
                f"{keyword} {'holds' if is_split else 'is'} an object of the type {type(table).__name__}. "
                "Give a pandas DataFrame, a Dataset, a DatasetDict or a path."
            )


@contextmanager
def naming_tables() -> Iterator[Callable[[object, str], str]]:
    """Yield a function that takes a keyword's data and the keyword, and returns a name to read the data by."""
    tables: dict[str, Any] = {}

    def name_of(data: object, keyword: str) -> str:
        if isinstance(data, str | PathLike):
            return fspath(data)
        check_table(data, keyword)
        name = f"{keyword} (in memory)"
        tables[name] = data
        return name

    token = named_tables.set(tables)
    try:
        yield name_of
    finally:
        named_tables.reset(token)


def find_table(name: str) -> Any:
    """Return the data that `naming_tables` gave this name, or None."""
    return named_tables.get({}).get(name)


def list_frame(frame: Any) -> list[dict[str, Any]]:
    """Return a DataFrame's rows. An index that has a name counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise InputError(f"the DataFrame: the columns {list_columns(names)} repeat a name. Rename one.")
    return list_rows(frame.set_axis(names, axis=1))


def list_dataset(dataset: Any) -> list[dict[str, Any]]:
    """Return a Dataset's rows, with the names of a `ClassLabel` column in place of its numbers."""
    from datasets import ClassLabel

    records = dataset.to_list()
    for name, feature in dataset.features.items():
        if isinstance(feature, ClassLabel):
            classes = dict(enumerate(feature.names))
            for record in records:
                record[name] = classes.get(record[name])
    return records


def fill_records(file: Input, data: Any) -> Input:
    """Give `file` the rows of a table, or those of the split that it asks for."""
    file.unit = "row"
    if isinstance(data, Mapping):
        split = choose_split(file, list(data))
        data, file.unit = data[split], f"{split} row"
    file.records = list_frame(data) if is_table(data) else list_dataset(data)
    return file


def as_input(data: Any, options: ReadOptions, keyword: str = "the table") -> Input:
    """Return the input for unlabelled data, which is a path or a table. `keyword` names it in an error."""
    if isinstance(data, str | PathLike):
        return Input(fspath(data), options, wants_labels=False)
    check_table(data, keyword)
    return fill_records(Input("the DataFrame" if is_table(data) else "the Dataset", options, wants_labels=False), data)


def read_records(file: Input) -> Iterator[Row]:
    """Yield a row for each record. A blank one stays only in unlabelled data, so that results line up with it."""
    if not file.records:
        return
    with located(file.name):
        columns = find_columns(tuple(file.records[0]), file.options, file.wants_labels)
    names = [re.sub(r"^Unnamed: \d+$", "", name) for name in file.records[0]]  # as pandas calls a blank name
    first = takewhile(bool, (as_texts(list(cells.values())) for cells in file.records[:MOST_FURTHER_ROWS]))
    header_rows = 0 if is_predictions(names) else count_further_rows(names, list(first))
    for number, cells in enumerate(file.records, 1):
        if not (file.wants_labels and all(map(is_blank, cells.values()))):
            yield Row(number, cells, columns, SURVEY_HEADER if number <= header_rows else None)
