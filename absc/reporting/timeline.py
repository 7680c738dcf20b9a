"""The periods that the reviews' dates fall into."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import NamedTuple, TypeVar

from absc.reporting.dates import PERIODS, Dated
from absc_preprocessing.errors_absc import InputError

MAX_PERIODS = 1_000
USUAL_PERIODS = 24
USUAL_REVIEWS = 30  # in a period
TRIMMED_SHARE = 0.05  # the dates at each end that do not decide the period

Ordered = TypeVar("Ordered", date, int)


class Calendar(NamedTuple):
    """Numbers the periods of one length in a row, and names them."""

    number: Callable[[date], int]
    name: Callable[[int], str]


CALENDARS = {
    "day": Calendar(date.toordinal, lambda n: date.fromordinal(n).isoformat()),
    "week": Calendar(lambda day: (day.toordinal() - 1) // 7, lambda n: date.fromordinal(7 * n + 1).isoformat()),
    "month": Calendar(lambda day: 12 * day.year + day.month - 1, lambda n: f"{n // 12}-{n % 12 + 1:02}"),
    "quarter": Calendar(lambda day: 4 * day.year + (day.month - 1) // 3, lambda n: f"{n // 4}-Q{n % 4 + 1}"),
    "year": Calendar(lambda day: day.year, str),
}


class PeriodRange(NamedTuple):
    """Consecutive periods, as indices of a timeline's names. Both ends are included."""

    first: int
    last: int


class Timeline(NamedTuple):
    """The period of each review.

    Args:
        period: The length of a period, such as "month".
        names: Every period from the first review's to the last one's. A week is named by its Monday.
        of_review: Each review's index in `names`, or -1 if its date is missing, too vague or an outlier.
        dates: Each review's date as it was read, including those that have no period.
    """

    period: str
    names: list[str]
    of_review: list[int]
    dates: Sequence[Dated | None] = ()


def trimmed_range(values: Iterable[Ordered]) -> tuple[Ordered, Ordered]:
    """Return the lowest and the highest value, after trimming `TRIMMED_SHARE` at each end."""
    ordered = sorted(values)
    trimmed = int(TRIMMED_SHARE * len(ordered))
    return ordered[trimmed], ordered[-1 - trimmed]


def choose_period(days: Sequence[date], shortest: str) -> str:
    """Return the shortest period that gives a readable chart with enough reviews a point, but never just one point."""
    chosen = shortest
    first, last = trimmed_range(days)
    for period in PERIODS[PERIODS.index(shortest) :]:
        number = CALENDARS[period].number
        count = number(last) - number(first) + 1
        if count == 1:
            break
        chosen = period
        if count <= min(USUAL_PERIODS, len(days) / USUAL_REVIEWS):
            break
    return chosen


def drop_outliers(dates: Sequence[Dated | None]) -> list[Dated | None]:
    """Drop the dates that lie outside the trimmed range by more than its length, and by over a year."""
    first, last = trimmed_range(dated.day.toordinal() for dated in dates if dated)
    reach = max(last - first, 366)
    return [dated if dated and first - reach <= dated.day.toordinal() <= last + reach else None for dated in dates]


def make_timeline(dates: Sequence[Dated | None], period: str | None) -> Timeline:
    """Assign the periods. A few dates such as 1970-01-01 or a bare year are left out, as they would lengthen them."""
    if not any(dates):
        raise InputError("no review has a date. Give --date_column the column that holds them.")
    as_read, dates = dates, drop_outliers(dates)
    _, vaguest = trimmed_range(PERIODS.index(dated.precision) for dated in dates if dated)
    shortest = PERIODS[vaguest]
    period = period or choose_period([dated.day for dated in dates if dated], shortest)
    dates = [dated if dated and PERIODS.index(dated.precision) <= PERIODS.index(period) else None for dated in dates]
    days = [dated.day for dated in dates if dated]
    if not days:
        raise InputError(f"the dates name only a {shortest}, so they fall into no {period}. Use --period {shortest}.")
    number, name = CALENDARS[period]
    first, last = number(min(days)), number(max(days))
    if last - first >= MAX_PERIODS:
        raise InputError(
            f"the dates run from {min(days)} to {max(days)}, which is over {MAX_PERIODS:,} {period}s. "
            "Correct a wrong date, or choose a longer --period."
        )
    names = [name(index) for index in range(first, last + 1)]
    return Timeline(period, names, [number(dated.day) - first if dated else -1 for dated in dates], as_read)
