"""Reads a table with a row for each topic of a text, which gives the text, the topic and its label."""

from absc.data.readers.columns import list_columns, name_key
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import check_row, read_label
from absc.data.readers.tables import is_blank
from absc_preprocessing.document_absc import TOPICS, Document, Topic, check_topic_name
from absc_preprocessing.errors_absc import InputError, excerpt

TOPIC_COLUMNS = ("topic", "aspectcategory")
STAND_INS = ("category", "aspect")  # which more often mean something else, and so count only with --format topics
NOT_MENTIONED = ("none", "notmentioned")


def find_topic_column(row: Row, keys: tuple[str, ...] = TOPIC_COLUMNS) -> str | None:
    return next((name for key in keys for name in row.cells if name_key(str(name)) == key), None)


def is_topic_row(row: Row) -> bool:
    return "label" in row.columns and find_topic_column(row) is not None


def read_topic(name: object, label: str | None) -> tuple[Topic, ...]:
    """Return a row's topic in a tuple. The tuple is empty for a blank topic, which says that the text mentions none."""
    absent = label is not None and name_key(label) in NOT_MENTIONED
    if is_blank(name):
        if label is not None and not absent:
            raise InputError(f"the row has the label {excerpt(label)} and no topic. Name it, or clear the label.")
        return ()
    name = check_topic_name(name).strip()
    return (Topic(name, mentioned=False) if absent else Topic(name, label),)


def read_topic_row(file: Input, row: Row) -> Document:
    text_columns = {role: name for role, name in row.columns.items() if role in ("text", "parse")}
    record = check_row(row._replace(columns=text_columns), file)
    column = find_topic_column(row, TOPIC_COLUMNS + STAND_INS if file.options.format == TOPICS else TOPIC_COLUMNS)
    if column is None:
        raise InputError(f"none of the columns {list_columns(row.cells)} is named topic. Rename or add one.")
    label = read_label(row.cells[row.columns["label"]]) if "label" in row.columns else None
    topics = read_topic(row.cells[column], label)
    return Document(record.text, topics=topics, complete=frozenset({TOPICS}), conllu=record.parse)
