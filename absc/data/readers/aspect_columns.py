"""Tells a column of aspects from a column of the user's that only has such a name, as a school's `Term` does."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from absc.data.readers.columns import ASPECT_ROLES, name_key, text_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import has_offsets, is_null, list_entries, names_aspect, pick, read_offset
from absc_preprocessing.document_absc import is_whole_number
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import find_mentions, is_inside_word

# The share of a column's values that must be in their texts. A name with `aspect` in it is evidence of its own.
FITTING_SHARE, FITTING_SHARE_IF_NAMED = 0.9, 0.5
SEVERAL_TEXTS = (
    "the rows name their aspects, and do not say in which of the text columns. Give one --text_column to answer "
    "those aspects, or --aspect_column none to ignore them."
)


def is_in_text(text: str, name: object) -> bool:
    words = str(name).strip()
    return bool(words) and (is_null(text, name) or bool(find_mentions(text, words, in_words=False)))


def covers_words(text: str, start: int, end: int) -> bool:
    return 0 <= start < end <= len(text) and not (is_inside_word(text, start) or is_inside_word(text, end))


def check_values(file: Input, row: Row) -> list[bool]:
    """Return, for each aspect that the row would give, whether it is words of one of the row's texts."""
    texts = [
        text for name in text_columns(row.columns) if isinstance(text := row.cells.get(name), str) and text.strip()
    ]
    fields = pick(file, row.cells, row.columns)
    start, end = (read_offset(fields.get(key)) for key in ("start", "end"))
    if not texts or "spans" in fields:
        return []
    with suppress(InputError):  # a broken list is refused later, with its row
        names = list_entries(fields) or ([fields["aspect"]] if fields.get("aspect", []) != [] else [])
        offsets_fit = (
            is_whole_number(start) and is_whole_number(end) and any(covers_words(t, start, end) for t in texts)
        )
        if names:
            return [offsets_fit or isinstance(n, dict) or any(is_in_text(text, n) for text in texts) for n in names]
        return [offsets_fit] if has_offsets(fields) and not file.wants_labels else []
    return []


def has_false_aspects(file: Input, rows: Sequence[Row]) -> bool:
    """Return whether the column that has the name of aspects holds something else, and note why.

    In labelled data, a column with `aspect` in its name keeps its role, so that each of its bad rows is named.
    """
    names = [row.columns[role] for role in ("aspect", "aspects", "start") for row in rows if role in row.columns]
    is_named = bool(names) and "aspect" in name_key(names[0])
    if not names or file.options.aspect_column is not None or (is_named and file.wants_labels):
        return False
    fits = [fit for row in rows for fit in check_values(file, row)]
    if sum(fits) >= len(fits) * (FITTING_SHARE_IF_NAMED if is_named else FITTING_SHARE):
        return False
    file.facts.append(
        f"{excerpt(names[0])} is not read as the aspects, since {len(fits) - sum(fits)} of its first {len(fits)} "
        "values are not words of their texts (--aspect_column reads it all the same)"
    )
    return True


def without_aspects(row: Row, others: Sequence[str] = ()) -> Row:
    return row._replace(
        columns={role: name for role, name in row.columns.items() if role not in (*ASPECT_ROLES, *others)}
    )


def settle_aspect_columns(file: Input, first: Sequence[Row], rows: Iterable[Row]) -> Iterator[Row]:
    """Return the rows, without the roles that their columns do not really have. `first` are the first good ones.

    Rows of a research format or of a labelling tool have their aspects for certain.
    """
    is_false = not any(row.marks or row.unmarked for row in first) and has_false_aspects(file, first)
    if len(file.options.text_columns) < 2:
        return map(without_aspects, rows) if is_false else iter(rows)
    if not is_false and any(names_aspect(row, file) for row in first):
        raise InputError(f"{file.name}: {SEVERAL_TEXTS}")
    return (without_aspects(row, ["parse"]) for row in rows)
