"""A column of dates, as people write them, and the periods that they fall into."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple, TypeVar

from dateutil import parser

from absc.data.readers.spreadsheets import MONTH
from absc_preprocessing.errors_absc import InputError, excerpt

PERIODS = ("day", "week", "month", "quarter", "year")
ORDERS = ("dmy", "mdy", "ymd")
MOST_PERIODS = 1_000
USUAL_PERIODS = 24
USUAL_REVIEWS = 30  # in a period
STRAY_SHARE = 0.05  # of the dates, which do not decide the period
NUMERIC = re.compile(r"(?<![\w:.])(\d\d?)( ?[./-] ?| )(\d\d?)(?:\2|, )(\d{4}(?!\d)|\d\d(?![\d:]))")
WITH_MONTH = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th)? (?:of )?)?{MONTH}\.?,? (?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}\b", re.IGNORECASE
)
CLOCK = re.compile(r"(?<![\d:+-])\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\b\.?)?", re.IGNORECASE)
STAND_INS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # for the parts that a cell leaves out
EXCEL_ZERO = datetime(1899, 12, 30)
UNIX_ZERO = datetime(1970, 1, 1)

Ordered = TypeVar("Ordered", date, int)


class Dated(NamedTuple):
    day: date
    precision: str = "day"  # the shortest period that the cell names


def read_number(number: float) -> Dated | None:
    """A year, a spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    if number.is_integer() and 1900 <= number <= 2200:
        return Dated(date(int(number), 1, 1), "year")
    if 20_000 <= number <= 60_000:
        return Dated((EXCEL_ZERO + timedelta(days=number)).date())
    seconds = number / 1000 if number > 1e11 else number
    return Dated((UNIX_ZERO + timedelta(seconds=seconds)).date()) if 1e8 <= seconds <= 5e9 else None


@lru_cache(maxsize=1 << 14)
def read_words(text: str, order: str) -> Dated | None:
    """Other words may stand around a date, as in `Reviewed in Canada on May 31, 2018`."""
    if numeric := NUMERIC.search(text):  # dateutil would swap a day and a month that do not fit the order
        pattern = "/".join("%Y" if part == "y" and len(numeric[4]) == 4 else f"%{part}" for part in order)
        with suppress(ValueError):
            return Dated(datetime.strptime("/".join(numeric.group(1, 3, 4)), pattern).date())
        return None
    if quarter := re.fullmatch(r"(?=.*(\d{4}))(?:\d{4}[ -]?q([1-4])|q([1-4])[ -]?\d{4})", text, re.IGNORECASE):
        return Dated(date(int(quarter[1]), 3 * int(quarter[2] or quarter[3]) - 2, 1), "quarter")
    with suppress(ValueError):
        return Dated(datetime.strptime(text, "%b-%y").date(), "month")  # as Excel shows one
    for part in (text, *WITH_MONTH.findall(text)[:1]):
        with suppress(ValueError, OverflowError):
            one, other = (parser.parse(part, default=default, ignoretz=True).date() for default in STAND_INS)
            if (one.year, one.month) == (other.year, other.month):
                return Dated(one) if one == other else Dated(one.replace(day=1), "month")
    return None


def read_date(text: str, order: str = "mdy") -> Dated | None:
    """The day as it is written, in whatever time zone."""
    if re.fullmatch(r"[1-9]\d{0,12}([.,]\d+)?", text) and (dated := read_number(float(text.replace(",", ".")))):
        return dated
    with suppress(ValueError):
        return Dated(datetime.fromisoformat(text).date())
    if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])", text):
        return Dated(date(int(text[:4]), int(text[4:]), 1), "month")
    if text.isdigit() or len(text) > 200:
        return None
    return read_words(CLOCK.sub("00:00", text), order)  # so that the times of one day share their reading


def choose_order(places: Mapping[str, str]) -> str:
    """The one order of day, month and year in which all of a column's cells are dates, and none lies far ahead."""
    numeric = {match[0]: text for text in places if (match := NUMERIC.search(text))}
    latest = date.today() + timedelta(days=366)
    readings = {order: [read_words(digits, order) for digits in numeric] for order in ORDERS}
    valid = {order: days for order, days in readings.items() if all(days)}
    fitting = {order: days for order, days in valid.items() if all(dated and dated.day <= latest for dated in days)}
    if not valid:  # the order that reads most, so that the message names a cell that is the odd one
        return max(ORDERS, key=lambda order: sum(map(bool, readings[order])))
    first, *others = choices = fitting or valid
    for number, text in enumerate(numeric.values()):
        if rival := next((order for order in others if choices[order][number] != choices[first][number]), None):
            one, other = (f"{dated.day:%d %B %Y}" for order in (first, rival) if (dated := choices[order][number]))
            raise InputError(
                f"{places[text]}: the date {excerpt(text)} could be {one} or {other}, and no other row tells which. "
                f"Give --date_order {first} or --date_order {rival}."
            )
    return first


def read_dates(places: Mapping[str, str], order: str | None) -> dict[str, Dated]:
    """The date of each distinct cell. `places` says where each first stands."""
    order = order or choose_order(places)
    dates = {}
    for text, place in places.items():
        if (dated := read_date(text, order)) is None:
            how = f" in the order {order}" if NUMERIC.search(text) else ""
            raise InputError(
                f"{place}: {excerpt(text)} is no date{how} that can be read. Write it as 2018-05-31, or clear the cell."
            )
        dates[text] = dated
    return dates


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


class Timeline(NamedTuple):
    period: str
    names: list[str]  # of every period from the first review's to the last one's. A week has that of its Monday
    of_review: list[int]  # -1 for a review with no date, or a stray one


def ends_of_bulk(values: Iterable[Ordered]) -> tuple[Ordered, Ordered]:
    """The lowest and the highest, but for the strays at each end."""
    ordered = sorted(values)
    strays = int(STRAY_SHARE * len(ordered))
    return ordered[strays], ordered[-1 - strays]


def choose_period(days: Sequence[date], shortest: str) -> str:
    """The shortest that gives a readable chart, and enough reviews for each point. It never leaves only one point."""
    chosen = shortest
    first, last = ends_of_bulk(days)
    for period in PERIODS[PERIODS.index(shortest) :]:
        number = CALENDARS[period].number
        count = number(last) - number(first) + 1
        if count == 1:
            break
        chosen = period
        if count <= min(USUAL_PERIODS, len(days) / USUAL_REVIEWS):
            break
    return chosen


def drop_far(dates: Sequence[Dated | None]) -> list[Dated | None]:
    """Drop the dates that lie further from the bulk than the bulk is long, and by over a year."""
    first, last = ends_of_bulk(dated.day.toordinal() for dated in dates if dated)
    reach = max(last - first, 366)
    return [dated if dated and first - reach <= dated.day.toordinal() <= last + reach else None for dated in dates]


def make_timeline(dates: Sequence[Dated | None], period: str | None) -> Timeline:
    """A few stray dates, such as 1970-01-01 or a bare year, are left out, as they would make every period too long."""
    if not any(dates):
        raise InputError("no review has a date. Give --date_column the column that holds them.")
    dates = drop_far(dates)
    _, vaguest = ends_of_bulk(PERIODS.index(dated.precision) for dated in dates if dated)
    shortest = PERIODS[vaguest]
    period = period or choose_period([dated.day for dated in dates if dated], shortest)
    if PERIODS.index(period) < PERIODS.index(shortest):
        raise InputError(f"many dates name only a {shortest}, so they fall into no {period}. Use --period {shortest}.")
    dates = [dated if dated and PERIODS.index(dated.precision) <= PERIODS.index(period) else None for dated in dates]
    days = [dated.day for dated in dates if dated]
    number, name = CALENDARS[period]
    first, last = number(min(days)), number(max(days))
    if last - first >= MOST_PERIODS:
        raise InputError(
            f"the dates run from {min(days)} to {max(days)}, which is over {MOST_PERIODS:,} {period}s. "
            "Correct a wrong date, or choose a longer --period."
        )
    names = [name(index) for index in range(first, last + 1)]
    return Timeline(period, names, [number(dated.day) - first if dated else -1 for dated in dates])
