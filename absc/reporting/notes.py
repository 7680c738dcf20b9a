"""The notes under the report's findings: what its figures leave out, and what may not count as the user expects."""

from absc.data.readers.merging import SENTIMENTS, meaning_of
from absc.reporting.mentions import Predictions
from absc.reporting.options import ReportOptions, ReviewColumns
from absc.reporting.ratings import Ratings
from absc.reporting.tally import Tally
from absc.reporting.wording import list_names
from absc_preprocessing.errors_absc import excerpt


def note_rows(predictions: Predictions) -> list[str]:
    notes = []
    if predictions.unanswered:
        notes.append(f"Rows left out, as they have no text or were rejected: {predictions.unanswered:,}.")
    if placeholders := len(predictions.placeholders):
        notes.append(
            f"Texts that give no answer, such as \u201cnone\u201d or \u201cN/A\u201d: {placeholders:,}. "
            "They are neither complaint nor praise, and their reviews count in the total."
        )
    return notes


def note_dates(tally: Tally, relative: list[str]) -> list[str]:
    """Note the reviews with no usable date. `relative` has those dates that need the day of the export."""
    notes = []
    undated = tally.timeline.of_review.count(-1) if tally.timeline else tally.size
    if others := undated - len(relative):
        notes.append(
            f"Reviews left out of the trends, as their date is missing, too vague or far from the others: {others:,}."
        )
    if relative:
        notes.append(
            f"Reviews left out of the trends, as their date, such as {excerpt(relative[0])}, depends on the day of the "
            f"export: {len(relative):,}. Give that day in --export_date."
        )
    return notes


def note_ratings(tally: Tally, ratings: Ratings) -> list[str]:
    notes = []
    if unrated := tally.ratings.count(None):
        notes.append(f"Reviews left out of the stars, as they have no rating: {unrated:,}.")
    if scales := [f"out of {scale}" for scale in ratings.converted_from]:
        notes.append(f"The ratings are {list_names(scales)}, so all are converted to a scale of {ratings.scale}.")
    return notes


def note_labels(predictions: Predictions, tally: Tally) -> list[str]:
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


def list_notes(predictions: Predictions, tally: Tally, options: ReportOptions, columns: ReviewColumns) -> list[str]:
    notes = note_rows(predictions)
    if predictions.has_themes and not any(mention.theme for mention in predictions.mentions):
        notes.append("No mention has a theme, as happens with few reviews, so the report groups them by aspect.")
    if options.date_column is not None:
        notes += note_dates(tally, columns.relative_dates)
    if options.rating_column is not None:
        notes += note_ratings(tally, columns.ratings)
    return notes + note_labels(predictions, tally)
