"""Reads a column of ratings, and puts them on one scale."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from absc.reporting.cells import is_missing
from absc_preprocessing.errors_absc import InputError, excerpt, located

COMMON_SCALE = 5  # to which a column with several scales is converted
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})\b")
UNRATED = {"no rating", "not rated", "unrated", "star rating unspecified"}
VALUE = r"(?P<value>[+-]?\d{1,9}(?:,\d\d?|\.\d+)?(?:e[+-]?0?\d)?)"
UNIT = r"(?:[ -]?(?:stars?|sternen?|étoiles?|estrellas?|stelle|sterren|points?|[\u2605\u2b50*]))?"
SCALE = r"(?: ?(?:/|out of|of|von|sur|de|su|van) ?(?P<scale>[1-9]\d{0,3})(?:[.,]0+)?)?"
SPELLINGS = (
    re.compile(rf"(?:rated |rating: ?)?{VALUE}{UNIT}{SCALE}{UNIT}"),
    re.compile(rf"{VALUE} ?(?P<percent>%)"),
    # A point of a Likert scale with its label: "1 - Very dissatisfied", "5 (Excellent)", "Good (4)".
    re.compile(rf"{VALUE}{UNIT} ?[-\u2013\u2014=:.()] ?[^\W\d]\D*"),
    re.compile(rf"[^\W\d]\D*\({VALUE}\)"),
)
# What a spreadsheet makes of 4/5, by its country: "04-May" or "5-Apr". Either looks like a point with its label.
CONVERTED_TO_DATE = re.compile(r"\d\d?[-.] ?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt)\.?")
ROW_OF_STARS = re.compile("([\u2605\u2b50]+)(\u00bd?)(\u2606*)")


class Rating(NamedTuple):
    value: float
    scale: int | None = None  # the highest rating, if the cell says it


class Ratings(NamedTuple):
    """The ratings of a column.

    Args:
        of_cell: The rating of each distinct cell that has one.
        scale: The highest possible rating, if any cell says it.
        converted_from: The scales of the cells, if they have several.
    """

    of_cell: dict[str, float]
    scale: int | None = None
    converted_from: tuple[int, ...] = ()


def read_rating(cell: str) -> Rating | None:
    """Read `4`, `4,5`, `4/5`, `FOUR`, `4 - Good` or a row of stars. Return None for a review that has no rating."""
    text = cell.casefold().replace("\ufe0f", "").replace("\u2212", "-").replace("_", " ")
    if is_missing(text) or text in UNRATED:
        return None
    if CONVERTED_TO_DATE.fullmatch(text):
        raise InputError(
            f"the rating {excerpt(cell)} is no number, but the date that a spreadsheet makes of one such as 4/5. "
            "Use the file as it was before it was saved there."
        )
    if stars := ROW_OF_STARS.fullmatch(text.replace(" ", "")):
        return Rating(len(stars[1]) + len(stars[2]) / 2, len(stars[0]) if stars[3] else None)
    for spelt in (text, NUMBER_WORD.sub(lambda word: str(NUMBER_WORDS.index(word[0])), text)):
        if match := next(filter(None, (spelling.fullmatch(spelt) for spelling in SPELLINGS)), None):
            parts = match.groupdict()
            scale = 100 if "percent" in parts else int(parts["scale"]) if parts.get("scale") else None
            return Rating(float(parts["value"].replace(",", ".")), scale)
    raise InputError(f"the rating {excerpt(cell)} is no number. Write it as 4 or 4.5, or clear the cell.")


def find_scale(cell: str, rating: Rating, scales: list[int]) -> int:
    """Return the rating's own scale, or else the only one of the column's that it fits."""
    possible = [rating.scale] if rating.scale else scales
    fitting = [scale for scale in possible if rating.value <= scale]
    if not fitting:
        raise InputError(
            f"the rating {excerpt(cell)} is above {possible[-1]}, the top of the scale. Correct it, or write it with "
            "its own scale, as in 8/10."
        )
    if len(fitting) > 1:
        one, other = (f"{rating.value:g}/{scale}" for scale in fitting[:2])
        raise InputError(
            f"the rating {excerpt(cell)} could be {one} or {other}, as other rows have both scales. Write it as one "
            "of those, or give --rating_column a column with one scale."
        )
    return fitting[0]


def read_ratings(places: Mapping[str, str]) -> Ratings:
    """Read each distinct cell of a column. `places` says where each first stands."""
    ratings = {}
    for cell, place in places.items():
        with located(place):
            if rating := read_rating(cell):
                ratings[cell] = rating
    scales = sorted({rating.scale for rating in ratings.values() if rating.scale})
    if not scales:
        return Ratings({cell: rating.value for cell, rating in ratings.items()})
    common = scales[0] if len(scales) == 1 else COMMON_SCALE
    values = {}
    for cell, rating in ratings.items():
        with located(places[cell]):
            values[cell] = rating.value * common / find_scale(cell, rating, scales)
    return Ratings(values, common, tuple(scales) if len(scales) > 1 else ())
