"""Files that `predict` wrote, as input: people correct them, and train on them."""

from collections.abc import Mapping, Sequence
from typing import Any

from absc.data.readers.columns import ASPECT_ROLES, FIRST_COLUMN, ROLES, find_result_columns, name_key
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import check_row, read_label, read_offset
from absc.data.readers.spreadsheets import restore
from absc.data.readers.tables import is_blank
from absc.data.readers.topic_tables import read_topic
from absc_preprocessing.documents_absc import ASPECTS, OPINIONS, TOPICS, Document, MarkedAspect, Opinion
from absc_preprocessing.spans_absc import find_mentions, is_whole_number

OPINION_SEPARATOR = " | "
LABELLED_ASPECT = ("aspect", "start", "end", "label")


def result_columns(row: Row) -> dict[str, str]:
    return find_result_columns(tuple(row.cells))


def unprotect(row: Row) -> Row:
    """Take off the quote that `write_csv` puts before a cell that would be a formula."""
    quoted = {name: restore(cell) for name, cell in row.cells.items() if isinstance(cell, str) and cell[:1] == "'"}
    return row._replace(cells=row.cells | quoted) if quoted else row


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
    ours = {results[key] for key in (FIRST_COLUMN, "status", "opinion", "topic", *LABELLED_ASPECT) if key in results}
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


def has_heads(row: Row) -> bool:
    """Whether the row's predictions are the ones to read, and come from a head for opinions or for topics."""
    results = result_columns(row)
    return bool(results.keys() & {"implicit", "mentioned"}) and row.columns.get("start") == results.get("start", "")


def list_opinions(file: Input, text: str, aspect: MarkedAspect, cell: Any) -> list[Opinion]:
    """The file has only their words, so each is the mention nearest to its aspect."""
    opinions = []
    for words in filter(str.strip, [] if is_blank(cell) else str(cell).split(OPINION_SEPARATOR)):
        if mentions := find_mentions(text, words):
            nearest = min(mentions, key=lambda span: abs(span[0] - aspect.spans[0][0]))
            opinions.append(Opinion(nearest, aspect.label, (0,)))
        else:
            file.notes["opinions left out, as their words are not in the text"] += 1
    return opinions


def read_prediction(file: Input, row: Row) -> Document:
    """A topic's `aspect` is only its evidence, and an implicit one is an opinion."""
    found = {key: row.cells[name] for key, name in result_columns(row).items()}
    if "mentioned" in found and ("implicit" not in found or not is_blank(found["mentioned"])):
        text = check_row(row._replace(columns={"text": row.columns["text"]}), file).text
        topics = read_topic(found.get("topic"), read_label(row.cells.get(row.columns.get("label", ""))))
        return Document(text, topics=topics, complete=frozenset([TOPICS]))
    record = check_row(row, file)
    # With terms, only those were looked for.
    document = Document(record.text, complete=frozenset(() if "topic" in found else (ASPECTS, OPINIONS)))
    if not record.aspects:
        return document
    aspect = MarkedAspect(*record.aspects[0])
    if str(found["implicit"]).strip().casefold() in ("true", "1"):
        return document._replace(opinions=(Opinion(aspect.spans[0], aspect.label, ()),))
    opinions = list_opinions(file, record.text, aspect, found.get("opinion"))
    return document._replace(aspects=(aspect,), opinions=tuple(opinions))
