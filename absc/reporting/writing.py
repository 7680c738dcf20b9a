"""`absc.report`: from a table of predictions to the report's page and its table."""

import html
import logging
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from absc.data.readers.columns import name_key
from absc.data.writers import write_csv
from absc.prediction.terms_file import gather_terms
from absc.reporting.cells import is_missing, without_invisible
from absc.reporting.dates import ORDERS, PERIODS, read_dates
from absc.reporting.group_names import name_groups
from absc.reporting.mentions import Predictions, read_predictions
from absc.reporting.notes import note_dates, note_labels, note_ratings, note_rows
from absc.reporting.page import Page, render
from absc.reporting.phrases import complete_negations
from absc.reporting.ratings import Ratings, read_ratings
from absc.reporting.table import Table
from absc.reporting.tally import Grouping, Tally
from absc.reporting.timeline import Timeline, make_timeline
from absc.reporting.topics import gather, uses_themes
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


def check_choices(period: str | None, date_order: str | None, sort: str) -> None:
    for flag, value, choices in (
        ("period", period, PERIODS),
        ("date_order", date_order, ORDERS),
        ("sort", sort, SORTS),
    ):
        if value is not None and value not in choices:
            raise InputError(f"--{flag} {value!r} is not valid. Use one of {', '.join(choices)}.")


def read_export_date(value: str | date | None) -> date | None:
    try:
        return None if value is None else datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise InputError(f"--export_date {excerpt(value)} is no day. Write it as 2024-05-31.") from None


def read_grouping(predictions: Predictions, column: str, order: str | None) -> Grouping:
    names = name_groups(predictions.cells(column), predictions.places(column), order)
    return Grouping.from_cells(without_invisible(column), names)


def read_timeline(
    predictions: Predictions, column: str, period: str | None, order: str | None, export_date: date | None
) -> tuple[Timeline | None, list[str]]:
    """Return the timeline, and the cell of each review that cannot be placed on it without an `export_date`."""
    places = {cell: place for cell, place in predictions.places(column).items() if not is_missing(cell)}
    dates = read_dates(places, order, export_date)
    cells = predictions.cells(column)
    relative = [cell for cell in cells if cell in dates and dates[cell] is None]
    if relative and not any(dates.values()):
        return None, relative
    with located(predictions.file.name):
        return make_timeline(list(map(dates.get, cells)), period), relative


def read_rating_column(predictions: Predictions, column: str) -> Ratings:
    ratings = read_ratings(predictions.places(column))
    if not ratings.of_cell:
        raise InputError(f"{predictions.file.name}: no review has a rating. Give --rating_column the column of stars.")
    return ratings


def report(
    predictions: Any,
    output_file: str | PathLike[str] | None = None,
    *,
    group_by: str | Iterable[str] | None = None,
    date_column: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    export_date: str | date | None = None,
    rating_column: str | None = None,
    terms_file: str | PathLike[str] | None = None,
    sort: str = "mentions",
    encoding: str | None = None,
    overwrite: bool = False,
) -> Report:
    """Sum up predictions, as `absc report` does. The keywords are its flags.

    Args:
        predictions: What `absc.predict` returned, or the path of what `absc predict` wrote.
        output_file: Where to write the page, with the table beside it. Without it, nothing is written.
        group_by: A column, or a list of them.
        export_date: The day on which the reviews were exported, from which dates such as `3 weeks ago` count back.
        encoding: That of a text file of predictions which is not UTF-8, such as `cp1252`.
        overwrite: Replace the page and the table even if they were edited, or are not ours.

    Example:
        >>> absc.report(table, "report.html", group_by="product", date_column="date")
    """
    check_choices(period, date_order, sort)
    export_day = read_export_date(export_date)
    outputs = [] if output_file is None else check_outputs(Path(output_file), overwrite, [predictions, terms_file])
    groups = list({name_key(column): column for column in values.name_list(group_by, "group_by")}.values())
    for flag, value in (("period", period), ("export_date", export_date), ("date_order", not groups and date_order)):
        if value and date_column is None:
            raise InputError(f"--{flag} needs the reviews' dates. Add --date_column.")
    if date_column is not None and name_key(date_column) in map(name_key, groups):
        raise InputError(f"{date_column!r} is both --date_column and --group_by. Drop it from --group_by.")
    terms = None if terms_file is None else gather_terms([], fspath(terms_file))
    columns: list[tuple[str | None, str]] = [(column, "--group_by") for column in groups]
    columns += [(date_column, "--date_column"), (rating_column, "--rating_column")]
    found = read_predictions(predictions, [(column, flag) for column, flag in columns if column is not None], encoding)

    ratings = Ratings({}) if rating_column is None else read_rating_column(found, rating_column)
    rating_cells = [""] * len(found.reviews) if rating_column is None else found.cells(rating_column)
    timeline: Timeline | None = None
    relative: list[str] = []
    if date_column is not None:
        timeline, relative = read_timeline(found, date_column, period, date_order, export_day)
    mentions = list(map(complete_negations, found.mentions))
    tally = Tally(
        gather(mentions, terms),
        found.classes,
        list(map(ratings.of_cell.get, rating_cells)),
        [read_grouping(found, column, date_order) for column in groups],
        timeline,
        mentions=mentions,
        has_themes=uses_themes(mentions, terms),
    )
    page = Page(tally)
    source = without_invisible(Path(found.file.name).name)
    data: dict[str, Any] = page.describe() | {"source": source, "sort": sort, "scale": ratings.scale}
    data["notes"] += note_rows(found)
    data["notes"] += [] if date_column is None else note_dates(tally, relative)
    data["notes"] += [] if rating_column is None else note_ratings(tally, ratings)
    data["notes"] += note_labels(found, tally)
    for note in data["notes"]:
        logger.info("%s", note)
    made = Report(page.findings, render(data), Table(tally, date_column, sort))
    if outputs:
        made._save(*outputs)
    return made
