"""Files that `predict` wrote, as input: people correct them, and train on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from absc.data.readers.columns import ASPECT_ROLES, ROLES, name_key
from absc.data.readers.inputs import Input, Row
from absc.data.readers.merging import meaning_of
from absc.data.readers.records import check_row, read_label, read_offset
from absc.data.readers.result_columns import (
    FIRST_COLUMN,
    OPINION_SEPARATOR,
    TEXT_COLUMN,
    confirm_result_columns,
    find_result_columns,
    is_true,
)
from absc.data.readers.tables import is_blank
from absc.data.readers.topic_tables import read_topic
from absc_preprocessing.document_absc import ASPECTS, OPINIONS, TOPICS, Aspect, Document, Opinion, is_whole_number
from absc_preprocessing.text_absc import find_mentions

LABELLED_ASPECT = ("aspect", "start", "end", "label")


def result_columns(row: Row) -> dict[str, str]:
    return find_result_columns(tuple(row.cells))


def find_own_columns(rows: Sequence[Row]) -> set[str]:
    """Return the columns that are named like a result, but whose cells show them to be the user's."""
    confirmed = confirm_result_columns([row.cells for row in rows])
    return set(result_columns(rows[0]).values()) - set(confirmed.values())


def confirmed_columns(file: Input, row: Row) -> dict[str, str]:
    """Return the columns of a row that `predict` wrote, under their names without the prefix."""
    return {key: name for key, name in result_columns(row).items() if name not in file.own_columns}


def find_text_column(rows: Sequence[Row]) -> str | None:
    """The input's column that has the aspects at their offsets. Else the one named like a text, or the longest."""

    def merit(name: str) -> tuple[int, bool, int]:
        fitting = length = 0
        for row in rows:
            aspect, start, end = (row.cells.get(results[key]) for key in ("aspect", "start", "end"))
            start, end, text = read_offset(start), read_offset(end), row.cells.get(name)
            if isinstance(text, str):
                fitting += is_whole_number(start) and is_whole_number(end) and text[start:end] == aspect
                length += len(text)
        return fitting, ROLES.get(name_key(name)) == "text", length

    results = result_columns(rows[0])
    keys = (FIRST_COLUMN, TEXT_COLUMN, "status", "opinion", "topic", *LABELLED_ASPECT)
    ours = {results[key] for key in keys if key in results}
    return max((name for name in rows[0].cells if name not in ours), key=merit, default=None)


def choose_columns(file: Input, rows: Sequence[Row]) -> Mapping[str, str]:
    """The predicted aspects and labels, unless flags name others or the input had both of its own."""
    columns, results, options = dict(rows[0].columns), result_columns(rows[0]), file.options
    if options.text_column is None:
        columns["text"] = find_text_column(rows) or columns["text"]
    own = {role for role, name in columns.items() if name not in results.values()}
    if options.aspect_column is None and not ("label" in own and own & {"aspect", "aspects"}):
        kept = {role: name for role, name in columns.items() if role not in ASPECT_ROLES}
        label = columns.get("label") if options.label_column else results["label"]
        columns = kept | {role: results[role] for role in LABELLED_ASPECT[:3]} | ({"label": label} if label else {})
    return columns


def has_heads(file: Input, row: Row) -> bool:
    """Whether the row's predictions are the ones to read, and come from a head for opinions or for topics."""
    results = confirmed_columns(file, row)
    return bool(results.keys() & {"implicit", "mentioned"}) and row.columns.get("start") == results.get("start", "")


def list_opinions(file: Input, text: str, aspect: Aspect, cell: Any) -> list[Opinion]:
    """The file has only their words, so each is the mention nearest to its aspect."""
    opinions = []
    for words in filter(str.strip, [] if is_blank(cell) else str(cell).split(OPINION_SEPARATOR)):
        if mentions := find_mentions(text, words):
            nearest = min(mentions, key=lambda span: abs(span[0] - aspect.spans[0][0]))
            opinions.append(Opinion(nearest, aspect.label, (0,)))
        else:
            file.notes["opinions left out, as their words are not in the text"] += 1
    return opinions


def read_request(cell: Any, label: str | None, opinions: int) -> bool | None:
    """Return whether each of a row's opinions is a request. A row with several does not say which of them asks."""
    if is_blank(cell):
        return None
    if not is_true(cell) or meaning_of(label) == "positive":  # a person may have corrected the label alone
        return False
    return True if opinions == 1 else None


def read_prediction(file: Input, row: Row) -> Document:
    """A topic's `aspect` is only its evidence, and an implicit one is an opinion."""
    found = {key: row.cells[name] for key, name in confirmed_columns(file, row).items()}
    if "mentioned" in found and ("implicit" not in found or not is_blank(found["mentioned"])):
        text = check_row(row._replace(columns={"text": row.columns["text"]}), file).text
        topics = read_topic(found.get("topic"), read_label(row.cells.get(row.columns.get("label", ""))))
        return Document(text, topics=topics, complete=frozenset([TOPICS]))
    record = check_row(row, file)
    # With terms, only those were looked for.
    document = Document(record.text, complete=frozenset(() if "topic" in found else (ASPECTS, OPINIONS)))
    if not record.aspects:
        return document
    aspect = Aspect(*record.aspects[0])
    if is_true(found["implicit"]):
        request = read_request(found.get("request"), aspect.label, 1)
        return document._replace(opinions=(Opinion(aspect.spans[0], aspect.label, (), request),))
    opinions = list_opinions(file, record.text, aspect, found.get("opinion"))
    request = read_request(found.get("request"), aspect.label, len(opinions))
    return document._replace(
        aspects=(aspect,), opinions=tuple(opinion._replace(request=request) for opinion in opinions)
    )
