"""Reads a column of dates, as people and programs write them.

dateparser reads the dates that have words. Dates in digits go to `strptime`, because a whole column has one order of
day, month and year, which a parser would guess anew for each cell.
"""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from absc.data.readers.spreadsheets import MONTH
from absc_preprocessing.errors_absc import InputError, excerpt

PERIODS = ("day", "week", "month", "quarter", "year")
ORDERS = ("dmy", "mdy", "ymd")
# With all of dateparser's languages, one word could be two months: "listopad" is October or November.
LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "zh", "ja", "ko")
LONGEST_CELL = 200
EXCEL_ZERO = datetime(1899, 12, 30)
UNIX_ZERO = datetime(1970, 1, 1)
# A cell is first read as of this day, which shows whether it needs the real day of the export. It ends the last year
# that `strptime` reads from two digits, so that "24" is 2024 on both routes.
ANY_EXPORT_DATE = date(2068, 12, 31)

NUMBER = re.compile(r"[1-9]\d{0,18}([.,]\d+)?(e\+?\d\d?)?", re.IGNORECASE)
COMPACT_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
YEAR_FIRST = re.compile(r"(?<![\w.])(\d{4})( ?[./-] ?| )(\d\d?)\2(\d\d?)(?!\d)")
YEAR_LAST_OR_SHORT = re.compile(r"(?<![\w.])(\d\d?)( ?[./-] ?| )(\d\d?)(?:\2|, )(\d{4}|\d\d)(?!\d)")
DAY_AND_MONTH = re.compile(r"(\d\d?)(?:/|\.(?=\d+\.))(\d\d?)\.?")
MONTH_AND_YEAR = re.compile(r"\d{4}[/-]\d\d?|\d{4}\.\d\d|\d\d?[./-]\d{4}")
SHORT_MONTH_FORMATS = ("%b-%y", "%b '%y", "%B '%y")  # the first is how Excel shows a month
WITH_MONTH_NAME = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th)? (?:of )?)?{MONTH}\.?,? (?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}\b", re.IGNORECASE
)
WITHOUT_YEAR = re.compile(rf"\b(?:\d\d? {MONTH}|{MONTH}\.? \d\d?)$", re.IGNORECASE)
ZONE = rf"(?: ?(?!(?i:{MONTH}))[A-Z]{{1,5}}(?![A-Za-z]))?(?: ?[+-]\d\d?(?::?\d\d)?\b)?(?: \(.*\))?"
AFTER_CLOCK = rf"(?: ?(?i:[ap]\.?m\b\.?|uhr))?{ZONE}"
CLOCK = re.compile(rf"(?:(?<=\d)T|(?<=\d{{4}}):|(?<![\d:]))\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?{AFTER_CLOCK}")
DOTTED_CLOCK = re.compile(rf"(?:(?<=\d)T|(?<![\w./-]))\d\d?\.\d\d(?:\.\d\d(?:[.,]\d{{3,}})?)?(?![\d./]){AFTER_CLOCK}")


class Dated(NamedTuple):
    day: date
    precision: str = "day"  # the shortest period that the cell names
    is_relative: bool = False  # it counts back from the day of the export, as "3 weeks ago" and "May 31" do


def without_time(text: str) -> str:
    """Remove the time of day and its zone, so that the day stays as it is written.

    A time such as `10.11.12` looks like a date, so it is one unless the rest of the cell has a date's two numbers.
    """
    text = unicodedata.normalize("NFKC", text)  # for digits and signs of full width
    rest, clocks = CLOCK.subn(" ", text)
    if not clocks and (dotted := list(DOTTED_CLOCK.finditer(text))):
        shorter = f"{text[: dotted[-1].start()]} {text[dotted[-1].end() :]}"
        rest = shorter if len(re.findall(r"\d+", shorter)) > 1 else text
    return " ".join(rest.split()).strip(" ,")


def read_format(text: str, pattern: str, precision: str = "day") -> Dated | None:
    with suppress(ValueError):
        return Dated(datetime.strptime(text, pattern).date(), precision)
    return None


def read_number(number: float) -> Dated | None:
    """Read a year, digits such as 20240305, a spreadsheet's count of days, or Unix time in any of its four units."""
    digits = str(int(number))
    if number.is_integer() and 1900 <= number <= 2200:
        return Dated(date(int(number), 1, 1), "year")
    if number.is_integer() and digits.startswith(("19", "20")) and len(digits) in COMPACT_FORMATS:
        return read_format(digits, COMPACT_FORMATS[len(digits)], "month" if len(digits) == 6 else "day")
    if 20_000 <= number <= 60_000:
        return Dated((EXCEL_ZERO + timedelta(days=number)).date())
    for seconds in (number, number / 1e3, number / 1e6, number / 1e9):
        if 1e8 <= seconds <= 5e9:
            return Dated((UNIX_ZERO + timedelta(seconds=seconds)).date())
    return None


def read_day_and_month(first: str, second: str, order: str, export_date: date) -> Dated | None:
    """Return the last such day up to the export. 29 February may lie eight years back."""
    pattern = "%d/%m/%Y" if order == "dmy" else "%m/%d/%Y"
    readings = (read_format(f"{first}/{second}/{export_date.year - back}", pattern) for back in range(9))
    return next((dated._replace(is_relative=True) for dated in readings if dated and dated.day <= export_date), None)


@lru_cache(maxsize=16)
def make_parser(kind: str, order: str, export_date: date) -> Any:
    """Return dateparser's parser of `absolute-time` or of `relative-time`."""
    from dateparser.date import DateDataParser

    settings = {
        "PARSERS": [kind],
        "DATE_ORDER": "YMD" if order == "ymd" else "DMY",
        "RELATIVE_BASE": datetime.combine(export_date, time(23, 59)),
        "TIMEZONE": "UTC",
        "PREFER_DATES_FROM": "past",
        "PREFER_DAY_OF_MONTH": "first",
        "IGNORE_SURROUNDING_TEXT": kind == "relative-time",  # the other would read "il y a 2 mois" as February
    }
    return DateDataParser(languages=list(LANGUAGES), use_given_order=True, settings=settings)


def read_words(text: str, order: str, export_date: date) -> Dated | None:
    """Read a date such as `May 31, 2018`, `Q2 2018`, `May 31` or `Edited 2 years ago`."""
    for part in (*WITH_MONTH_NAME.findall(text)[:1], text, *WITHOUT_YEAR.findall(text)):
        found = make_parser("absolute-time", order, export_date).get_date_data(part)
        if found.date_obj is None:
            continue
        day, parts = found.date_obj.date(), set(found.parts)
        if {"month", "day"} <= parts:  # which the name of a weekday gives too
            return Dated(day, is_relative="year" not in parts or not re.search(r"\d", part))
        if "year" in parts and ("month" in parts or found.period == "quarter"):
            return Dated(day, found.period)
    found = make_parser("relative-time", order, export_date).get_date_data(text)
    if found.date_obj is None or found.date_obj.date() > export_date:
        return None
    return Dated(found.date_obj.date(), found.period, is_relative=True)


@lru_cache(maxsize=1 << 14)
def read_day(text: str, order: str, export_date: date) -> Dated | None:
    """Read a cell that has no time of day. Other words may stand around its date."""
    if re.fullmatch(r"(19|20)\d{6}", text):
        return read_format(text, COMPACT_FORMATS[8])
    if digits := YEAR_FIRST.search(text):
        return read_format("/".join(digits.group(1, 3, 4)), "%Y/%m/%d")
    if digits := YEAR_LAST_OR_SHORT.search(text):
        pattern = "/".join("%Y" if part == "y" and len(digits[4]) == 4 else f"%{part}" for part in order)
        return read_format("/".join(digits.group(1, 3, 4)), pattern)
    if digits := DAY_AND_MONTH.fullmatch(text):
        return read_day_and_month(digits[1], digits[2], order, export_date)
    for pattern in SHORT_MONTH_FORMATS:
        if dated := read_format(text, pattern, "month"):
            return dated
    has_words = any(map(str.isalpha, text))
    return read_words(text, order, export_date) if has_words or MONTH_AND_YEAR.fullmatch(text) else None


def read_date(text: str, order: str, export_date: date | None = None) -> Dated | None:
    """Return a cell's day as it is written, in whatever time zone, or None if the cell holds no date."""
    if len(text) > LONGEST_CELL:
        return None
    if NUMBER.fullmatch(text) and (dated := read_number(float(text.replace(",", ".")))):
        return dated
    with suppress(ValueError):
        return Dated(datetime.fromisoformat(text).date())
    day = without_time(text)
    dated = read_day(day, order, ANY_EXPORT_DATE)
    return read_day(day, order, export_date) if export_date and dated and dated.is_relative else dated


def choose_order(places: Mapping[str, str], export_date: date | None = None) -> str:
    """Return the one order of day, month and year in which a column's cells are dates, and none lies far ahead.

    Args:
        places: Where each distinct cell first stands, for the message that refuses an ambiguous column.
    """

    def needs_order(day: str) -> bool:
        if DAY_AND_MONTH.fullmatch(day):
            return export_date is not None
        return not YEAR_FIRST.search(day) and YEAR_LAST_OR_SHORT.search(day) is not None

    by_day = {without_time(text): text for text in reversed(list(places)) if len(text) <= LONGEST_CELL}
    cells = [text for day, text in reversed(by_day.items()) if needs_order(day)]
    latest = (export_date or date.today()) + timedelta(days=366)
    readings = {order: [read_date(text, order, export_date) for text in cells] for order in ORDERS}
    valid = {order: days for order, days in readings.items() if all(days)}
    fitting = {order: days for order, days in valid.items() if all(dated and dated.day <= latest for dated in days)}
    if not valid:  # the order that reads most, so that the message names a cell that is the odd one
        return max(ORDERS, key=lambda order: sum(map(bool, readings[order])))
    first, *others = choices = fitting or valid
    for number, text in enumerate(cells):
        if rival := next((order for order in others if choices[order][number] != choices[first][number]), None):
            one, other = (f"{dated.day:%d %B %Y}" for order in (first, rival) if (dated := choices[order][number]))
            raise InputError(
                f"{places[text]}: the date {excerpt(text)} could be {one} or {other}, and no other row tells which. "
                f"Give --date_order {first} or --date_order {rival}."
            )
    return first


def read_dates(
    places: Mapping[str, str], order: str | None, export_date: date | None = None
) -> dict[str, Dated | None]:
    """Return the date of each distinct cell, which is None if it needs an `export_date` and there is none.

    Args:
        places: Where each distinct cell first stands.
    """
    order = order or choose_order(places, export_date)
    dates: dict[str, Dated | None] = {}
    for text, place in places.items():
        dated = read_date(text, order, export_date)
        if export_date is None and (dated.is_relative if dated else DAY_AND_MONTH.fullmatch(without_time(text))):
            dates[text] = None
        elif dated:
            dates[text] = dated
        else:
            is_ordered = YEAR_LAST_OR_SHORT.search(without_time(text[:LONGEST_CELL]))
            how = f" in the order {order}" if is_ordered else ""
            raise InputError(
                f"{place}: {excerpt(text)} is no date{how} that can be read. Write it as 2018-05-31, or clear the cell."
            )
    return dates
