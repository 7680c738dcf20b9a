"""Reads the reviews once before they are predicted, so that no bad column, date or rating is found only afterwards."""

from absc.data.readers import Input, Row
from absc.data.readers.columns import choose_column
from absc.data.readers.nested import add_paths, list_paths
from absc.data.readers.result_columns import is_predictions
from absc.prediction.scanning import InputScan, scan_input
from absc.reporting.cells import as_words
from absc.reporting.mentions import Predictions, Review, find_column
from absc.reporting.options import ReportOptions, read_review_columns
from absc_preprocessing.errors_absc import InputError, located


def scan_reviews(file: Input, options: ReportOptions) -> InputScan:
    """Scan the input, and refuse whatever the report would refuse in its columns, with the place in the input.

    The options leave the scan's digests as they are, so that a run with other options finds the same predictions.
    """
    reviews = Predictions(file, options.columns)
    columns = [column for column, _ in options.columns]
    unseen = dict(options.columns)
    paths: list[str] = []

    def add_review(row: Row) -> None:
        if not reviews.reviews and is_predictions(row.cells):
            raise InputError(
                f"{file.name} holds predictions, with several rows for one review, and each row would count as a "
                "review. Give the original file of reviews, or run `absc report` on this one."
            )
        cells = add_paths(row.cells, columns)
        names = [find_column(cells, column) for column in columns]
        for column, name in zip(columns, names, strict=True):
            if name is not None:
                unseen.pop(column, None)
        if not reviews.reviews:
            paths.extend(list_paths(row.cells))
        reviews.reviews.append(Review(None, row.line, tuple(as_words(cells[name]) if name else "" for name in names)))

    scan = scan_input(file, on_review=add_review)
    for column, flag in unseen.items():
        with located(file.name):
            choose_column("column", list(dict.fromkeys([*scan.columns, *paths])), column, flag)
    read_review_columns(reviews, options)
    return scan
