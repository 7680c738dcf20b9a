"""Recognises the extra header rows that survey tools write: the questions, their parts, and internal ids."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from absc.data.readers.columns import name_key
from absc.data.readers.inputs import ReadOptions
from absc.data.readers.spreadsheets import VALUE

MOST_FURTHER_ROWS = 2
IMPORT_ID = re.compile(r'\{\s*"ImportId"', re.IGNORECASE)  # the third row of Qualtrics's CSV, which its xlsx lacks
QUALTRICS_FIELDS = {"startdate", "enddate", "recordeddate", "responseid", "finished", "progress", "ipaddress"}
STATES = {"finished"}  # a field whose name may be its value too
QUALTRICS_QUESTION = re.compile(r"q(id)?\d+([._#]\w+)*", re.IGNORECASE)
QUALTRICS_LEGACY_FIELD = re.compile(r"v\d+", re.IGNORECASE)
FIELD_VALUE = re.compile(r"^R_|\d|^(yes|no|true|false)$", re.IGNORECASE)  # a response's id, a date or a flag
SURVEYMONKEY_MARKS = {"response", "openendedresponse"}

Texts = Sequence[str]  # a row's cells, stripped, with "" for a blank one


def has_field_values(names: Texts, row: Texts) -> bool:
    """Return whether the row has an id, a date or a flag under one of Qualtrics's fields, as each response does."""
    cells = (cell for name, cell in zip(names, row, strict=False) if name_key(name) in QUALTRICS_FIELDS)
    return any(FIELD_VALUE.search(cell) for cell in cells)


def is_qualtrics_row(names: Texts, row: Texts, next_row: Texts) -> bool:
    """Return whether the row has the wording of the questions that `names` only numbers, and of Qualtrics's fields."""
    pairs = [(name, cell) for name, cell in zip_longest(names, row, fillvalue="") if name]
    if any(name_key(name) == name_key(cell) and name_key(name) in QUALTRICS_FIELDS - STATES for name, cell in pairs):
        return True
    if not all(cell and not VALUE.fullmatch(cell) for _, cell in pairs):
        return False
    if any(QUALTRICS_LEGACY_FIELD.fullmatch(name) and name_key(cell) in QUALTRICS_FIELDS for name, cell in pairs):
        return True
    # The fields may be in another language, or have been deleted.
    questions = [cell for name, cell in pairs if QUALTRICS_QUESTION.fullmatch(name)]
    if not QUALTRICS_FIELDS.isdisjoint(map(name_key, names)):
        return bool(questions) and not has_field_values(names, row) and has_field_values(names, next_row)
    return len(questions) > 1 and all("?" in cell for cell in questions)  # one answer may be a question


def is_surveymonkey_row(names: Texts, row: Texts) -> bool:
    """Return whether the row names the parts of the questions in `names`. It is blank under the respondent's id."""
    keys = list(map(name_key, row))
    has_parts = any(cell and not name for name, cell in zip_longest(names, row))
    if keys[0]:
        return "openendedresponse" in keys and (keys[0] in SURVEYMONKEY_MARKS or has_parts)
    has_id = name_key(names[0]) == "respondentid"
    return "openendedresponse" in keys or ("response" in keys) + has_id + has_parts > 1  # each alone may be chance


def count_further_rows(names: Texts, below: Sequence[Texts]) -> int:
    """Return how many of the rows `below` belong to the header `names`. No row may be empty."""
    for count, row in enumerate(below[:MOST_FURTHER_ROWS], 1):
        if any(map(IMPORT_ID.match, row)):
            return count
    if not below:
        return 0
    next_row = below[1] if len(below) > 1 else []
    return int(is_qualtrics_row(names, below[0], next_row) or is_surveymonkey_row(names, below[0]))


def join_names(names: Texts, labels: Texts, options: ReadOptions) -> list[str]:
    """Name a column by its cell in the second header row if the first is blank there, or if a flag uses that name."""
    wanted = set(map(name_key, options.named_columns)) - set(map(name_key, names))
    pairs = zip_longest(names, labels, fillvalue="")
    return [label if not name or name_key(label) in wanted else name for name, label in pairs]
