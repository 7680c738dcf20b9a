"""Defines `absc.predict`, which takes a table of texts and returns the results as the same kind of table."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

import pandas as pd
from tqdm.auto import tqdm

from absc.data.flags import read_options
from absc.data.languages import TextSample, warn_before_predicting
from absc.data.readers import Input, ReadOptions, Row, read_rows
from absc.data.readers.arrow import choose_split
from absc.data.readers.columns import text_columns
from absc.data.readers.frames import as_input, check_table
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
from absc.utils.keywords import public
from absc.utils.types import Data, Dtype, LabelMap, StrPath
from absc.utils.values import label_map
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.pipeline_absc import AbscPipeline
from absc_preprocessing.requests_absc import is_table

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

PANDAS_TYPES = {int: "Int64", float: "float64", bool: "boolean", str: None}  # which all allow a missing value
ARROW_TYPES = {int: "int64", float: "float64", bool: "bool", str: "string"}


def describe_answer(number: int, row: Row, answer: Answer) -> list[dict[str, Any]]:
    """Return the new cells of the rows that one row of the table gets. Rows are numbered from 1."""
    if isinstance(answer, str):
        return [{FIRST_COLUMN: number, "status": f"{REJECTED}: {answer}"}]
    return result_rows(number, row, answer)


def join_results(
    table: Any, rows: Sequence[Row], results: Sequence[Mapping[str, Any]], columns: Mapping[str, type]
) -> Any:
    """Return each of the table's rows as often as it has results, with its nested texts and then their columns."""
    positions = [result[FIRST_COLUMN] - 1 for result in results]
    taken = list(map(str, [*table.columns, *table.index.names] if is_table(table) else table.column_names))
    nested = [name for row in rows[:1] for name in text_columns(row.columns) if name not in taken]
    names = free_names(columns, taken)
    cells: dict[str, list[Any]] = {
        name: [as_text(rows[position].cells.get(name)) for position in positions] for name in nested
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


def as_pipeline(
    checkpoint: StrPath | AbscPipeline,
    *,
    model_labels: LabelMap | None,
    batch_size: int | None,
    device: str | None,
    dtype: str | None,
    trust_remote_code: bool = False,
) -> AbscPipeline:
    """Load a checkpoint with these options, or return the pipeline that the user has loaded."""
    if isinstance(checkpoint, str | PathLike):
        labels = label_map(model_labels or {})
        return load_for_command(fspath(checkpoint), device, dtype, batch_size, labels, trust_remote_code)
    if not isinstance(checkpoint, AbscPipeline):
        raise InputError(f"checkpoint is a {type(checkpoint).__name__}. Give a folder, a Hub name or `absc.load(...)`.")
    if any(option is not None for option in (batch_size, device, dtype, model_labels)):
        raise InputError("A pipeline has its own labels, batch_size, device and dtype. Give them to `absc.load`.")
    return checkpoint


def list_tables(data: Any, options: ReadOptions) -> dict[str, Any]:
    """Return the tables to predict under the names of their splits. A path or a single table has the name ""."""
    if not isinstance(data, Mapping):
        return {"": data}
    check_table(data, "the table")
    names = list(data) if options.split is None else [choose_split(Input("the table", options), list(data))]
    return {name: data[name] for name in names}


def list_input_rows(file: Input) -> list[Row]:
    rows = list(read_rows(file))
    if file.records is None and not rows:
        raise InputError(f"{file.name}: the file holds no text. Give a file with at least one.")
    return rows


def predict_rows(table: Any, rows: Sequence[Row], answer: Answerer) -> Any:
    """Predict the rows that were read from a table or a path, and return them with their results."""
    columns = answer.columns()
    answers: list[Answer] = []
    with tqdm(desc="Predicting", total=len(rows), unit=" rows", delay=2) as progress:
        for first in range(0, len(rows), CHUNK_ROWS):
            answers += answer(rows[first : first + CHUNK_ROWS])
            progress.update(len(answers) - first)
    answer.report_unmatched([answers])
    pairs = enumerate(zip(rows, answers, strict=True), 1)
    results = [result for number, pair in pairs for result in describe_answer(number, *pair)]
    if rejected := [result for result in results if result["status"].startswith(REJECTED)]:
        number, status = rejected[0][FIRST_COLUMN], rejected[0]["status"]
        warnings.warn(f"{len(rejected)} of {len(rows)} rows are bad. Row {number} was {status}", stacklevel=1)
    if isinstance(table, str | PathLike):
        table = pd.DataFrame([row.cells for row in rows])
    return join_results(table, rows, results, columns)


def list_texts(rows: Iterable[Row]) -> Iterator[str]:
    cells = ((row.cells.get(name), name) for row in rows for name in text_columns(row.columns))
    return (cell for cell, name in cells if isinstance(cell, str) and cell.strip() and not is_placeholder(cell, name))


class PredictOptions(TypedDict, total=False):
    """Lists the keywords of `predict`, for its overloads."""

    text_column: str | Iterable[str] | None
    aspect_column: str | None
    aspects: str | Iterable[str] | Mapping[str, Any] | None
    terms_file: StrPath | None
    topics: str | Iterable[AskedTopic] | Mapping[str, Any] | None
    topics_file: StrPath | None
    model_labels: LabelMap | None
    batch_size: int | None
    device: str | None
    dtype: Dtype | None
    trust_remote_code: bool
    format: str | None
    encoding: str | None
    sheet: str | None
    split: str | None


# mypy takes the classes of a library without type information for Any, and so sees no difference between these.
@overload
def predict(
    checkpoint: StrPath | AbscPipeline, table: StrPath | pd.DataFrame, **options: Unpack[PredictOptions]
) -> pd.DataFrame: ...
@overload
def predict(  # type: ignore[overload-cannot-match]
    checkpoint: StrPath | AbscPipeline, table: Dataset, **options: Unpack[PredictOptions]
) -> Dataset: ...
@overload
def predict(  # type: ignore[overload-cannot-match]
    checkpoint: StrPath | AbscPipeline, table: DatasetDict, **options: Unpack[PredictOptions]
) -> DatasetDict: ...


@public()
def predict(
    checkpoint: StrPath | AbscPipeline,
    table: Data,
    *,
    text_column: str | Iterable[str] | None = None,
    aspect_column: str | None = None,
    aspects: str | Iterable[str] | Mapping[str, Any] | None = None,
    terms_file: StrPath | None = None,
    topics: str | Iterable[AskedTopic] | Mapping[str, Any] | None = None,
    topics_file: StrPath | None = None,
    model_labels: LabelMap | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    dtype: Dtype | None = None,
    trust_remote_code: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    split: str | None = None,
) -> pd.DataFrame | Dataset | DatasetDict:
    """Predict every row of a table or a file, as `absc predict` does, and return the results as a table.

    Args:
        checkpoint: A folder or a Hub name, also of a stock sentence-pair classifier, or a pipeline from `absc.load`.
        table: A path, a pandas DataFrame, a `datasets.Dataset` or a `datasets.DatasetDict`.
        text_column: A column's name or dotted path, or a list of them. A row is still one review. The default is the
            column with a usual name, such as `text` or `review`.
        aspect_column: The column that names each row's aspects. `"none"` ignores such a column.
        aspects: Terms to look for, or a dict of topics with their terms, such as `{"battery": ["charger"]}`. By
            default, the model finds the aspects.
        terms_file: A file of such terms, with a topic on each line, as in `battery: charger, adapter`.
        topics: Names to ask the model about, which need not be in the text. One with a description is a dict, as in
            `{"topic": "safety", "description": "dangerous driving, harassment"}`.
        topics_file: A file of such topics.
        model_labels: Names for a stock classifier's labels, such as `{"LABEL_0": "negative", ...}`.
        batch_size: The number of aspects in a batch. The default is 32.
        device: Such as `"cpu"` or `"cuda:1"`. The default is a GPU if there is one, but the CPU on a Mac.
        dtype: `"bfloat16"` is faster where the device has it, and a little less exact.
        trust_remote_code: Run the code of a model, processor or convolution that the checkpoint's author wrote.
        format: The format of a file. By default it is detected from the content.
        encoding: The encoding of a text file that is not UTF-8.
        sheet: The sheet of a workbook that has texts on several.
        split: The split to predict, of a data set's folder or Hub name. A DatasetDict is predicted whole by default.

    Returns:
        A table of the same kind, or a DataFrame for a path, with a row for each result. A row that has no result
            keeps its place, and its `status` says why.

    Raises:
        InputError: An argument or the checkpoint is wrong, or the table has no column of texts.

    Examples:
        >>> table = absc.predict("outputs/general", frame, text_column="review", topics=["price", "service"])
        >>> table = absc.predict("outputs/general", "reviews.csv")
    """
    flags = {"text_column": text_column, "aspect_column": aspect_column, "format": format}
    terms, names, reading = gather_names(
        read_options(flags | {"encoding": encoding, "sheet": sheet, "split": split}, several_texts=True),
        read_names(aspects, "aspects"),
        None if terms_file is None else fspath(terms_file),
        read_topics_keyword(topics),
        None if topics_file is None else fspath(topics_file),
    )
    tables = list_tables(table, reading)
    files = {name: as_input(part, reading) for name, part in tables.items()}
    rows = {name: list_input_rows(file) for name, file in files.items()}
    pipe = as_pipeline(
        checkpoint,
        model_labels=model_labels,
        batch_size=batch_size,
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )
    answerers = {
        name: Answerer(pipe, file, terms, any(names_aspect(row, file) for row in rows[name]), names)
        for name, file in files.items()
    }
    warn_before_predicting(TextSample(list_texts(chain(*rows.values()))), pipe.processor)
    results = {name: predict_rows(part, rows[name], answerers[name]) for name, part in tables.items()}
    if not isinstance(table, Mapping):
        return results[""]
    from datasets import DatasetDict

    return DatasetDict(results) if isinstance(table, DatasetDict) else results
