"""`absc.predict`: a table of texts in, and the same kind of table out."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from absc.data.flags import read_options
from absc.data.languages import TextSample, warn_before_predicting
from absc.data.readers import Row, read_rows
from absc.data.readers.columns import text_columns
from absc.data.readers.frames import as_input
from absc.data.readers.placeholders import is_placeholder
from absc.data.readers.records import names_aspect
from absc.data.readers.result_columns import FIRST_COLUMN, REJECTED
from absc.data.writers import as_text
from absc.models.loading import load_for_command
from absc.prediction.answers import Answer, Answerer
from absc.prediction.bulk import gather_names
from absc.prediction.merging import free_names, result_rows
from absc.prediction.scanning import CHUNK_ROWS
from absc.prediction.terms_file import read_names
from absc.prediction.topics_file import AskedTopic, read_topics_keyword
from absc.utils.values import label_map
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.requests_absc import is_table

PANDAS_TYPES = {int: "Int64", float: "float64", bool: "boolean", str: None}  # which all allow a missing value
ARROW_TYPES = {int: "int64", float: "float64", bool: "bool", str: "string"}


def describe_answer(row: Row, answer: Answer) -> list[dict[str, Any]]:
    """Return the new cells of the rows that one row of the table gets."""
    if isinstance(answer, str):
        return [{FIRST_COLUMN: row.line, "status": f"{REJECTED}: {answer}"}]
    return result_rows(row.line, row, answer)


def join_results(
    table: Any, rows: Sequence[Row], results: Sequence[Mapping[str, Any]], columns: Mapping[str, type]
) -> Any:
    """Return each of the table's rows as often as it has results, with its nested texts and then their columns."""
    positions = [result[FIRST_COLUMN] - 1 for result in results]
    taken = list(map(str, [*table.columns, *table.index.names] if is_table(table) else table.column_names))
    nested = [name for row in rows[:1] for name in text_columns(row.columns) if name not in taken]
    texts = {row.line: row.cells for row in rows}
    names = free_names(columns, taken)
    cells: dict[str, list[Any]] = {
        name: [as_text(texts[position + 1].get(name)) for position in positions] for name in nested
    }
    cells |= {names[key]: [result.get(key) for result in results] for key in columns}
    kinds = dict.fromkeys(nested, str) | {names[key]: kind for key, kind in columns.items()}
    if is_table(table):
        ours = {name: pd.Series(cells[name], dtype=PANDAS_TYPES[kind]).array for name, kind in kinds.items()}
        return table.iloc[positions].assign(**ours)
    from datasets import Dataset, Features, Value, concatenate_datasets

    features = Features({name: Value(ARROW_TYPES[kind]) for name, kind in kinds.items()})
    if not positions:  # concatenating would drop the empty columns
        features = Features(table.features | features)
        return Dataset.from_dict({name: [] for name in features}, features)
    own = table.with_format(None).select(positions).flatten_indices(keep_in_memory=True)
    return concatenate_datasets([own, Dataset.from_dict(cells, features)], axis=1)


def predict(
    checkpoint: str | PathLike[str] | AbscPipeline,
    table: Any,
    *,
    text_column: str | Iterable[str] | None = None,
    aspect_column: str | None = None,
    aspects: str | Iterable[str] | Mapping[str, Any] | None = None,
    terms_file: str | PathLike[str] | None = None,
    topics: str | Iterable[AskedTopic] | Mapping[str, Any] | None = None,
    topics_file: str | PathLike[str] | None = None,
    model_labels: Mapping[Any, str] | str | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> Any:
    """Answer every row of a table, as `absc predict` answers those of a file. The keywords are its flags.

    Args:
        checkpoint: A folder or a Hub name, also of a stock sentence-pair classifier, or a pipeline from `absc.load`.
        table: A pandas DataFrame, or a `datasets.Dataset`.
        text_column: A column's name or dotted path, or a list of them. A row is still one review.
        aspects: Terms to look for, as `--aspect` gives them, or a dict of topics with their terms, as a terms file has.
        topics: Names to ask the model about, as `--topic` gives them. One with a description is a dict, as in
            `{"topic": "safety", "description": "dangerous driving, harassment"}`.

    Returns:
        A table of the same kind, with a row for each result. A row that has none keeps its place, and its `status`
        says why.

    Example:
        >>> table = absc.predict("outputs/general", frame, text_column="review", topics=["price", "service"])
    """
    terms, names, reading = gather_names(
        read_options({"text_column": text_column, "aspect_column": aspect_column}, several_texts=True),
        read_names(aspects, "aspects"),
        None if terms_file is None else fspath(terms_file),
        read_topics_keyword(topics),
        None if topics_file is None else fspath(topics_file),
    )
    file = as_input(table, reading)
    rows = list(read_rows(file))
    if isinstance(checkpoint, str | PathLike):
        pipe = load_for_command(fspath(checkpoint), device, dtype, batch_size, label_map(model_labels or {}))
    elif not isinstance(checkpoint, AbscPipeline):
        raise InputError(f"checkpoint is a {type(checkpoint).__name__}. Give a folder, a Hub name or `absc.load(...)`.")
    elif any(option is not None for option in (batch_size, device, dtype, model_labels)):
        raise InputError("A pipeline has its own labels, batch_size, device and dtype. Give them to `absc.load`.")
    else:
        pipe = checkpoint
    answer = Answerer(pipe, file, terms, any(names_aspect(row, file) for row in rows), names)
    columns = answer.columns()
    cells = ((row.cells.get(name), name) for row in rows for name in text_columns(row.columns))
    texts = (cell for cell, name in cells if isinstance(cell, str) and cell.strip() and not is_placeholder(cell, name))
    warn_before_predicting(TextSample(texts), pipe.processor)

    answers: list[Answer] = []
    with tqdm(desc="Predicting", total=len(rows), unit=" rows", delay=2) as progress:
        for first in range(0, len(rows), CHUNK_ROWS):
            answers += answer(rows[first : first + CHUNK_ROWS])
            progress.update(len(answers) - first)
    answer.report_unmatched([answers])
    results = [result for pair in zip(rows, answers, strict=True) for result in describe_answer(*pair)]
    if rejected := [result for result in results if result["status"].startswith(REJECTED)]:
        number, status = rejected[0][FIRST_COLUMN], rejected[0]["status"]
        warnings.warn(f"{len(rejected)} of {len(rows)} rows are bad. Row {number} was {status}", stacklevel=2)
    return join_results(table, rows, results, columns)
