"""`absc.report`: from a table of predictions to the report's page and its table."""

import html
import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from absc.data.readers.columns import name_key
from absc.data.readers.merging import SENTIMENTS, meaning_of
from absc.data.writers import write_csv
from absc.prediction.terms_file import gather_terms
from absc.reporting.cells import is_missing, name_group, read_rating
from absc.reporting.dates import ORDERS, PERIODS, Timeline, make_timeline, read_dates
from absc.reporting.mentions import Predictions, read_predictions
from absc.reporting.page import Page, render
from absc.reporting.phrases import complete_negations
from absc.reporting.table import Table
from absc.reporting.tally import Grouping, Tally
from absc.reporting.topics import gather
from absc.utils import values
from absc.utils.files import naming_failure
from absc.utils.outputs import OutputFile
from absc_preprocessing.errors_absc import InputError, excerpt, located

logger = logging.getLogger(__name__)

SORTS = ("mentions", "negative")


class Report:
    """What `absc.report` returns. A notebook shows it as the page.

    Attributes:
        findings: The sentences that the page opens with.
    """

    def __init__(self, findings: list[str], page: str, table: Table) -> None:
        self.findings = findings
        self._page = page
        self._table = table

    @cached_property
    def table(self) -> Any:
        """The figures, as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(list(self._table), columns=self._table.columns)

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        frame = 'title="Report" sandbox="allow-scripts" style="width: 100%; height: 50em; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self._page)}"></iframe>'

    def _save(self, page: OutputFile, table: OutputFile) -> None:
        table.check()
        with table.writing() as table_draft, page.writing() as page_draft:  # so that neither is new without the other
            with naming_failure(table.path):
                write_csv(table_draft, dict.fromkeys(self._table.columns), self._table)
            page_draft.write_bytes(self._page.encode())


def table_path(page: Path) -> Path:
    return page.with_suffix(".table.csv")


def check_outputs(page: Path, overwrite: bool, sources: Sequence[Any]) -> list[OutputFile]:
    """Return the page and its table, once both are known to be safe to write."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output_file {page} is no web page. End it in .html, and the table is written beside it.")
    outputs = [OutputFile(page, overwrite), OutputFile(table_path(page), overwrite, "The table beside --output_file")]
    for output in outputs:
        output.check([fspath(source) for source in sources if isinstance(source, str | PathLike)])
    return outputs


def check_choices(date_column: str | None, period: str | None, date_order: str | None, sort: str) -> None:
    for flag, value, choices in (
        ("period", period, PERIODS),
        ("date_order", date_order, ORDERS),
        ("sort", sort, SORTS),
    ):
        if value is not None and value not in choices:
            raise InputError(f"--{flag} {value!r} is not valid. Use one of {', '.join(choices)}.")
        if value is not None and flag != "sort" and date_column is None:
            raise InputError(f"--{flag} needs the reviews' dates. Add --date_column.")


def read_timeline(predictions: Predictions, column: str, period: str | None, order: str | None) -> Timeline:
    cells = predictions.cells(column)
    places: dict[str, str] = {}
    for cell, review in zip(cells, predictions.reviews, strict=True):
        if cell not in places and not is_missing(cell):
            places[cell] = predictions.file.place(review.line)
    dates = read_dates(places, order)
    with located(predictions.file.name):
        return make_timeline(list(map(dates.get, cells)), period)


def read_ratings(predictions: Predictions, column: str | None) -> list[float | None]:
    if column is None:
        return [None] * len(predictions.reviews)
    cells = predictions.cells(column)
    lines = dict(zip(reversed(cells), (review.line for review in reversed(predictions.reviews)), strict=True))
    ratings = {}
    for cell in dict.fromkeys(cells):
        with located(predictions.file.place(lines[cell])):
            ratings[cell] = read_rating(cell)
    if all(rating is None for rating in ratings.values()):
        raise InputError(f"{predictions.file.name}: no review has a rating. Give --rating_column the column of stars.")
    return [ratings[cell] for cell in cells]


def list_gaps(predictions: Predictions, tally: Tally, is_rated: bool) -> list[str]:
    """Notes on the reviews that some of the figures leave out."""
    gaps = {
        "Rows left out, as they hold no answered review": predictions.unanswered,
        "Reviews left out of the trends, as their date is missing, too vague or far from the others": tally.timeline
        and tally.timeline.of_review.count(-1),
        "Reviews left out of the stars, as they have no rating": is_rated and tally.ratings.count(None),
    }
    return [f"{gap}: {count:,}." for gap, count in gaps.items() if count]


def list_doubts(predictions: Predictions, tally: Tally) -> list[str]:
    """Notes on labels and columns that may not count as the user expects."""
    notes = []
    if others := [name for name in tally.classes if meaning_of(name) not in SENTIMENTS]:
        counted = f"Only {tally.negative!r} counts as a complaint, and only {tally.positive!r} as praise."
        neither = [name for name in others if name not in (tally.negative, tally.positive)]
        notes.append(f"{counted} These labels count as neither: {excerpt(neither, 200)}." if neither else counted)
    for column in sorted(predictions.predicted_columns):
        notes.append(
            f"{column!r} is a column of the predictions, so a review counts once for each of its values there."
        )
    return notes


def report(
    predictions: Any,
    output_file: str | PathLike[str] | None = None,
    *,
    group_by: str | Iterable[str] | None = None,
    date_column: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    rating_column: str | None = None,
    terms_file: str | PathLike[str] | None = None,
    sort: str = "mentions",
    overwrite: bool = False,
) -> Report:
    """Sum up predictions, as `absc report` does. The keywords are its flags.

    Args:
        predictions: What `absc.predict` returned, or the path of what `absc predict` wrote.
        output_file: Where to write the page, with the table beside it. Without it, nothing is written.
        group_by: A column, or a list of them.
        overwrite: Replace the page and the table even if they were edited, or are not ours.

    Example:
        >>> absc.report(table, "report.html", group_by="product", date_column="date")
    """
    check_choices(date_column, period, date_order, sort)
    outputs = [] if output_file is None else check_outputs(Path(output_file), overwrite, [predictions, terms_file])
    groups = list({name_key(column): column for column in values.name_list(group_by, "group_by")}.values())
    if date_column is not None and name_key(date_column) in map(name_key, groups):
        raise InputError(f"{date_column!r} is both --date_column and --group_by. Drop it from --group_by.")
    terms = None if terms_file is None else gather_terms([], fspath(terms_file))
    columns: list[tuple[str | None, str]] = [(column, "--group_by") for column in groups]
    columns += [(date_column, "--date_column"), (rating_column, "--rating_column")]
    found = read_predictions(predictions, [(column, flag) for column, flag in columns if column is not None])

    tally = Tally(
        gather(list(map(complete_negations, found.mentions)), terms),
        found.classes,
        read_ratings(found, rating_column),
        [Grouping.from_cells(column, list(map(name_group, found.cells(column)))) for column in groups],
        None if date_column is None else read_timeline(found, date_column, period, date_order),
    )
    page = Page(tally)
    data: dict[str, Any] = page.describe() | {"source": Path(found.file.name).name, "sort": sort}
    data["notes"] += list_gaps(found, tally, rating_column is not None)
    data["notes"] += list_doubts(found, tally)
    for note in data["notes"]:
        logger.info("%s", note)
    made = Report(page.findings, render(data), Table(tally, date_column, sort))
    if outputs:
        made._save(*outputs)
    return made
