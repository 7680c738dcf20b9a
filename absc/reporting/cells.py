"""The user's own cells that a report reads: a review's group and its rating."""

import re
from functools import lru_cache

from absc.data.writers import as_text
from absc.reporting.dates import NUMERIC, read_date
from absc_preprocessing.errors_absc import InputError, excerpt

NO_GROUP = "(blank)"
MISSING = {"", "-", "?", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "unknown"}
DATE_START = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[ -][a-z]{3,9}\.?,?[ -]\d\d|[a-z]{3,9}\.? \d\d?,? \d{4}", re.IGNORECASE)
RATING = re.compile(
    r"""(?:rated\ )? ([+-]?\d{1,9} (?: ,\d\d? | \.\d+ )?)
        (?: \ ? (?:/|out\ of|of) \ ? \d+ (?:[.,]0)? )?
        [ -]? (?: stars? | [\u2605\u2b50*] )?""",
    re.IGNORECASE | re.VERBOSE,
)
STARS = re.compile("([\u2605\u2b50]+)\u2606*")


def as_cell(value: object) -> str:
    return (value if isinstance(value, str) else as_text(value) or "").strip()


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


@lru_cache(maxsize=1 << 16)
def name_group(cell: str) -> str:
    """Return the group that a cell of a `--group_by` column names. A date that is not ambiguous counts as its month."""
    if DATE_START.match(cell) and not NUMERIC.match(cell):
        is_whole = re.fullmatch(rf"(?:{DATE_START.pattern})(\d\d)?([T ,]+\d\d?:.*)?", cell, re.IGNORECASE)
        if is_whole and (dated := read_date(cell)):
            return f"{dated.day:%Y-%m}"
    return re.sub(r"^(-?\d+)\.0$", r"\1", cell) or NO_GROUP


@lru_cache(maxsize=1024)
def read_rating(cell: str) -> float | None:
    """From `4`, `4,5`, `4/5`, `4.0 out of 5 stars` or a row of stars. None for a review that has no rating."""
    cell = cell.replace("\ufe0f", "")
    if is_missing(cell):
        return None
    if stars := STARS.fullmatch(cell.replace(" ", "")):
        return len(stars[1])
    if number := RATING.fullmatch(" ".join(cell.split())):
        return float(number[1].replace(",", "."))
    raise InputError(f"the rating {excerpt(cell)} is no number. Write it as 4 or 4.5, or clear the cell.")
