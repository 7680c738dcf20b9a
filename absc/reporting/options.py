"""The options of a report, and the reading of the columns that they name: groups, dates and ratings."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from absc.data.readers.columns import name_key
from absc.reporting.cells import is_missing, without_invisible
from absc.reporting.dates import ORDERS, PERIODS, read_dates
from absc.reporting.group_names import name_groups
from absc.reporting.mentions import Predictions
from absc.reporting.ratings import Ratings, read_ratings
from absc.reporting.tally import Grouping
from absc.reporting.timeline import Timeline, make_timeline
from absc.utils import values
from absc_preprocessing.errors_absc import InputError, excerpt, located

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Sort: TypeAlias = Literal["mentions", "negative"]


@dataclass(frozen=True)
class ReportOptions:
    """The checked options that `absc report` and `absc analyze` share. Each is the flag of the same name."""

    group_by: tuple[str, ...]
    date_column: str | None
    period: str | None
    date_order: str | None
    export_date: date | None
    rating_column: str | None
    sort: str

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The user's columns that the report reads, each with the flag that names it."""
        others = [(self.date_column, "--date_column"), (self.rating_column, "--rating_column")]
        named = [(column, "--group_by") for column in self.group_by]
        return named + [(column, flag) for column, flag in others if column is not None]


class ReviewColumns(NamedTuple):
    """What those columns say about the reviews.

    Args:
        stars: Each review's rating, or None.
        relative_dates: The date of each review that cannot be placed on the timeline without `--export_date`.
    """

    ratings: Ratings
    stars: list[float | None]
    groupings: list[Grouping]
    timeline: Timeline | None
    relative_dates: list[str]


def read_export_date(value: str | date | None) -> date | None:
    try:
        return None if value is None else datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise InputError(f"--export_date {excerpt(value)} is no day. Write it as 2024-05-31.") from None


def check_options(
    group_by: str | Iterable[str] | None,
    date_column: str | None,
    period: str | None,
    date_order: str | None,
    export_date: str | date | None,
    rating_column: str | None,
    sort: str,
) -> ReportOptions:
    """Return the options, and refuse any that are not valid or do not go together."""
    for flag, value, choices in (
        ("period", period, PERIODS),
        ("date_order", date_order, ORDERS),
        ("sort", sort, get_args(Sort)),
    ):
        if value is not None and value not in choices:
            raise InputError(f"--{flag} {value!r} is not valid. Use one of {', '.join(choices)}.")
    for flag, column in (("date_column", date_column), ("rating_column", rating_column)):
        if not isinstance(column, str | None):
            raise InputError(f"--{flag} is {excerpt(column)}. Give the name of one column.")
    export_day = read_export_date(export_date)
    groups = tuple({name_key(column): column for column in values.name_list(group_by, "group_by")}.values())
    for flag, given in (("period", period), ("export_date", export_day), ("date_order", not groups and date_order)):
        if given and date_column is None:
            raise InputError(f"--{flag} needs the reviews' dates. Add --date_column.")
    if date_column is not None and name_key(date_column) in map(name_key, groups):
        raise InputError(f"{date_column!r} is both --date_column and --group_by. Drop it from --group_by.")
    return ReportOptions(groups, date_column, period, date_order, export_day, rating_column, sort)


def read_grouping(predictions: Predictions, column: str, order: str | None) -> Grouping:
    names = name_groups(predictions.cells(column), predictions.places(column), order)
    return Grouping.from_cells(without_invisible(column), names)


def read_timeline(predictions: Predictions, column: str, options: ReportOptions) -> tuple[Timeline | None, list[str]]:
    """Return the timeline, and the cell of each review that cannot be placed on it without an export date."""
    places = {cell: place for cell, place in predictions.places(column).items() if not is_missing(cell)}
    dates = read_dates(places, options.date_order, options.export_date)
    cells = predictions.cells(column)
    relative = [cell for cell in cells if cell in dates and dates[cell] is None]
    if relative and not any(dates.values()):
        return None, relative
    with located(predictions.file.name):
        return make_timeline(list(map(dates.get, cells)), options.period), relative


def read_stars(predictions: Predictions, column: str | None) -> tuple[Ratings, list[float | None]]:
    if column is None:
        return Ratings({}), [None] * len(predictions.reviews)
    ratings = read_ratings(predictions.places(column))
    if not ratings.of_cell:
        raise InputError(f"{predictions.file.name}: no review has a rating. Give --rating_column the column of stars.")
    return ratings, list(map(ratings.of_cell.get, predictions.cells(column)))


def read_review_columns(predictions: Predictions, options: ReportOptions) -> ReviewColumns:
    """Read the reviews' ratings, dates and groups. It needs no mentions, so it can run before the model does."""
    ratings, stars = read_stars(predictions, options.rating_column)
    dated = (None, []) if options.date_column is None else read_timeline(predictions, options.date_column, options)
    groupings = [read_grouping(predictions, column, options.date_order) for column in options.group_by]
    return ReviewColumns(ratings, stars, groupings, *dated)
