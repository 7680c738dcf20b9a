"""`absc.analyze`: the command `absc analyze` as a function."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from functools import partial
from os import fspath
from pathlib import Path

from absc.analysis.folder import AnalysisFolder
from absc.analysis.steps import run_analysis
from absc.data.flags import read_options
from absc.data.readers.frames import as_input
from absc.prediction.frames import as_pipeline
from absc.reporting.options import DateOrder, Period, Sort, check_options
from absc.reporting.writing import Report
from absc.themes import ENCODER
from absc.utils.keywords import public
from absc.utils.types import Data, Dtype, LabelMap, StrPath
from absc_preprocessing.pipeline_absc import AbscPipeline


@public()
def analyze(
    checkpoint: StrPath | AbscPipeline,
    reviews: Data,
    output_dir: StrPath,
    *,
    text_column: str | Iterable[str] | None = None,
    group_by: str | Iterable[str] | None = None,
    date_column: str | None = None,
    rating_column: str | None = None,
    themes_file: StrPath | None = None,
    encoder: StrPath = ENCODER,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    export_date: str | date | None = None,
    sort: Sort = "mentions",
    aspect_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    split: str | None = None,
    model_labels: LabelMap | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    dtype: Dtype | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> Report:
    """Predict reviews, group what they say into themes, and write a report of what to fix first.

    A call that was interrupted resumes. One with the same reviews, checkpoint and folder does not predict again.

    Args:
        checkpoint: A folder or a Hub name, or a pipeline from `absc.load`.
        reviews: A path, a pandas DataFrame, a `datasets.Dataset` or a `datasets.DatasetDict`. Each row is a review.
        output_dir: The folder for report.html, report.table.csv, predictions.csv and themes.yaml.
        text_column: The column of the reviews' texts, or a list of columns, such as pros and cons. The default is the
            column with a usual name, such as `text` or `review`.
        group_by: The column whose groups to compare, such as a product, or a list of such columns.
        date_column: The column of the reviews' dates, which adds trends.
        rating_column: The column of the reviews' ratings, which adds what each complaint costs in stars.
        themes_file: The themes to use, such as an earlier run's themes.yaml. By default, they are found in the reviews.
        encoder: The Hub name or the folder of the sentence encoder that compares passages for the themes.
        period: The length of a period in the trends. By default, it is chosen from the dates.
        date_order: The order in dates such as 05/06/18, where no row tells the day from the month.
        export_date: The day on which the reviews were exported, from which dates such as "3 weeks ago" count back.
        sort: The order of the full list: by the number of mentions, or by how negative they are.
        aspect_column: The column that names each row's aspects. `"none"` ignores such a column.
        format: The format of a file. By default, it is detected from the content.
        encoding: The encoding of a text file that is not UTF-8, such as `"cp1252"`.
        sheet: The sheet of a workbook that has texts on several.
        split: The split of a data set that has several.
        model_labels: Names for a stock classifier's labels, such as `{"LABEL_0": "negative", ...}`.
        batch_size: The number of aspects in a batch. The default is 32.
        device: Such as `"cpu"` or `"cuda:1"`. The default is a GPU if there is one, but the CPU on a Mac.
        dtype: `"bfloat16"` is faster where the device has it, and a little less exact.
        trust_remote_code: Whether to run the code of a checkpoint that has a model class of its own.
        overwrite: Whether to replace files in `output_dir` that were edited, or that syntax-absc did not write.

    Returns:
        The report, with its findings and its table. A notebook shows it as the page.

    Raises:
        InputError: An argument, a column, a date, a rating or the themes file is wrong, or a file in `output_dir` has
            been edited. All of these are checked before any review is predicted.

    Examples:
        >>> result = absc.analyze("outputs/general", frame, "out", text_column=["pros", "cons"], group_by="company")
        >>> result.findings

        After editing the themes that it found:

        >>> result = absc.analyze("outputs/general", "reviews.csv", "out", themes_file="out/themes.yaml")
    """
    options = check_options(group_by, date_column, period, date_order, export_date, rating_column, sort)
    flags = {"text_column": text_column, "aspect_column": aspect_column, "format": format, "encoding": encoding}
    file = as_input(reviews, read_options(flags | {"sheet": sheet, "split": split}, several_texts=True), "reviews")
    folder = AnalysisFolder(Path(output_dir), None if themes_file is None else fspath(themes_file), overwrite)
    load = partial(
        as_pipeline,
        checkpoint,
        model_labels=model_labels,
        batch_size=batch_size,
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )
    return run_analysis(load, file, folder, options, fspath(encoder))
