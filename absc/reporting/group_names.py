"""Names the group that each cell of a `--group_by` column stands for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from absc.data.readers.spreadsheets import MONTH
from absc.reporting.dates import LONGEST_CELL, choose_order, read_date, without_time

NO_GROUP = "(blank)"
OTHER_GROUPS = "(other)"
UNNAMED = (NO_GROUP, OTHER_GROUPS, "unknown")  # these groups get no verdict
# Fewer than for a date or a rating, because "NA" may be a region and "None" a plan.
BLANK_GROUP = re.compile(r"(?i:|[-\u2013\u2014]+|#?n/a|null|<na>|\(blank\))|nan|NaN|NaT")
# A day and nothing else. With dots or hyphens it needs its century, or the version 24.10.15 would be one.
WHOLE_DAY = re.compile(
    rf"""\d{{4}} ([-/]) \d\d? \1 \d\d? | \d{{4}} \. \d\d \. \d\d
      | \d\d? / \d\d? / \d\d (\d\d)? | \d\d? [.-]\ ? \d\d? [.-]\ ? \d{{4}}
      | ([a-z]{{3,9}},?\ )? ( \d\d? (st|nd|rd|th|\.)? [ -] {MONTH} | {MONTH} \.? \ \d\d? (st|nd|rd|th)? )
        \.? ,? [ -] \d\d (\d\d)?""",
    re.IGNORECASE | re.VERBOSE,
)
VERSION = re.compile(r"v?\d+(\.\d+)+|v\d+", re.IGNORECASE)
PRE_RELEASE = re.compile(r"[-_. ]?(dev|alpha|beta|pre|preview|rc)[-_. ]?")


def natural_order(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts "store 2" before "store 10", 4.9 before 4.10, and v2.0-beta before 2.0.

    `packaging` would order versions too, but it refuses names such as "iOS 17.2" and "4.10 (1234)".
    """
    key = []
    for index, part in enumerate(re.split(r"(\d+)", re.sub(r"^v(?=\d)", "", name.casefold()))):
        if index % 2:
            digits = part.lstrip("0")
            key.append((len(digits), digits))
        else:
            key.append((0 if index and PRE_RELEASE.fullmatch(part) else 1, part))
    return key


def name_months(places: Mapping[str, str], order: str | None) -> dict[str, str]:
    """Return the month of each cell that is a day, unless so few are that the column must hold codes."""
    days = {
        cell: place
        for cell, place in places.items()
        if len(cell) <= LONGEST_CELL and WHOLE_DAY.fullmatch(without_time(cell))
    }
    if 2 * len(days) < len(places):
        return {}
    order = order or choose_order(days)
    months = {cell: f"{dated.day:%Y-%m}" for cell in days if (dated := read_date(cell, order))}
    return months if 2 * len(months) >= len(places) else {}


def without_zero_decimals(cells: Collection[str]) -> dict[str, str]:
    """Map "3.0" to "3", as a table with blanks stores whole numbers so. Beside "3.1", it is a version and stays."""
    whole = {cell: match[1] for cell in cells if (match := re.fullmatch(r"(-?\d+)\.0", cell))}
    has_versions = any(VERSION.match(cell) for cell in cells if cell not in whole)
    return {cell: number for cell, number in whole.items() if not has_versions or number in cells}


def fold(name: str) -> str:
    """Return a key that ignores case and the width of letters."""
    return unicodedata.normalize("NFKC", name).casefold()


def name_groups(cells: Sequence[str], places: Mapping[str, str], order: str | None = None) -> list[str]:
    """Return each cell's group. Spellings that differ in case are one, which has the most common as its name.

    Args:
        places: Where each distinct cell first stands.
        order: The order of day, month and year, if the column holds dates and its cells leave it open.
    """
    filled = {cell: place for cell, place in places.items() if not BLANK_GROUP.fullmatch(cell)}
    months = name_months(filled, order)
    shortened = without_zero_decimals(filled)
    spellings = {cell: months.get(cell) or shortened.get(cell, cell) for cell in filled}
    counts = Counter(spellings[cell] for cell in cells if cell in spellings)
    # Among equally common ones, "Leeds" wins over "leeds" and "LEEDS".
    ranked = sorted(counts, key=lambda name: (counts[name], not (name.islower() or name.isupper()), name))
    usual = {fold(name): name for name in ranked}
    return [usual[fold(spellings[cell])] if cell in spellings else NO_GROUP for cell in cells]
