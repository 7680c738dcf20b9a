"""Tables in memory: a pandas DataFrame, or a Dataset of the `datasets` library."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from absc.data.readers.columns import find_columns, list_columns
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc.data.readers.result_columns import is_predictions
from absc.data.readers.surveys import MOST_FURTHER_ROWS, count_further_rows
from absc.data.readers.tables import as_texts
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.requests_absc import is_table, list_rows

SURVEY_HEADER = "the row is a survey tool's further header row, not an answer. Drop it."


def list_frame(frame: Any) -> list[dict[str, Any]]:
    """An index that has a name counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise InputError(f"the DataFrame: the columns {list_columns(names)} repeat a name. Rename one.")
    return list_rows(frame.set_axis(names, axis=1))


def list_dataset(dataset: Any) -> list[dict[str, Any]]:
    """The numbers of a `ClassLabel` column become its names."""
    from datasets import ClassLabel

    records = dataset.with_format("arrow")[:].to_pylist()
    for name, feature in dataset.features.items():
        if isinstance(feature, ClassLabel):
            classes = dict(enumerate(feature.names))
            for record in records:
                record[name] = classes.get(record[name])
    return records


def as_input(table: Any, options: ReadOptions) -> Input:
    if is_table(table):
        return Input("the DataFrame", options, wants_labels=False, unit="row", records=list_frame(table))
    from datasets import Dataset

    if not isinstance(table, Dataset):
        raise InputError(f"the table is a {type(table).__name__}. Give a pandas DataFrame, or one split of a data set.")
    return Input("the Dataset", options, wants_labels=False, unit="row", records=list_dataset(table))


def read_records(file: Input) -> Iterator[Row]:
    """Every record gives a row, even a blank one, so that results line up with the table."""
    if not file.records:
        return
    with located(file.name):
        columns = find_columns(tuple(file.records[0]), file.options, file.wants_labels)
    names = [re.sub(r"^Unnamed: \d+$", "", name) for name in file.records[0]]  # as pandas calls a blank name
    first = takewhile(bool, (as_texts(list(cells.values())) for cells in file.records[:MOST_FURTHER_ROWS]))
    header_rows = 0 if is_predictions(names) else count_further_rows(names, list(first))
    for number, cells in enumerate(file.records, 1):
        yield Row(number, cells, columns, SURVEY_HEADER if number <= header_rows else None)
