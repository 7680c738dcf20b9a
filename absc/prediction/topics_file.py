"""Collects the topics to ask a model about, with their descriptions, from flags, keywords and a file."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from absc.data.readers import Input
from absc.data.readers.columns import name_key
from absc.data.readers.inputs import SAVE_AS_UTF8
from absc.data.readers.tables import SEARCHED, Cells, is_blank
from absc.prediction.terms_file import TOPIC_NAMES, find_columns, list_groups, load_groups, read_cells, read_names
from absc_preprocessing.document_absc import read_asked_topics
from absc_preprocessing.errors_absc import excerpt, located
from absc_preprocessing.requests_absc import is_table
from absc_preprocessing.text_absc import spelling_key

logger = logging.getLogger(__name__)

AskedTopic = str | Mapping[str, Any]  # as the pipeline takes it: a name, or its `topic` and `description`
AskedTopics = Sequence[AskedTopic] | Mapping[str, Any]  # or topics with their terms


def topic_name(topic: AskedTopic) -> str:
    return topic if isinstance(topic, str) else topic["topic"]


def find_described_columns(names: Iterable[object]) -> tuple[int, int] | None:
    """Return the places of the topic and its description in a header. One that has terms is a terms file's."""
    keys = [name_key(str(name or "")).removesuffix("s") for name in names]
    topics = [keys.index(name) for name in TOPIC_NAMES if name in keys]
    return (
        (topics[0], keys.index("description")) if topics and "description" in keys and not find_columns(keys) else None
    )


def read_described_table(rows: Sequence[Cells]) -> list[AskedTopic]:
    def read_row(cells: Cells, columns: Sequence[int]) -> dict[str, str]:
        values = (cells[place] if place < len(cells) else None for place in columns)
        return dict(zip(("topic", "description"), ("" if is_blank(v) else str(v) for v in values), strict=True))

    for number, header in enumerate(rows[:SEARCHED]):
        if columns := find_described_columns(header):
            entries = (read_row(cells, columns) for cells in rows[number + 1 :])
            return [entry for entry in entries if any(entry.values())]
    return []


def read_described(path: str) -> list[AskedTopic]:
    """Return the topics of a table or a YAML list that has descriptions. For any other file, return none."""
    file = Input(path, encoding_advice=SAVE_AS_UTF8)
    if (rows := read_cells(file)) is not None:
        return read_described_table(rows)
    try:
        entries = yaml.load(file.content().replace("\t", " "), yaml.BaseLoader)
    except yaml.YAMLError:  # plain lines need not be YAML
        return []
    is_described = isinstance(entries, list) and any(isinstance(e, dict) and find_described_columns(e) for e in entries)
    return entries if is_described else []


def read_topics_keyword(topics: Any) -> AskedTopics:
    """Check `topics=`, which takes what `read_names` does, and described topics among the names."""
    if isinstance(topics, Mapping) and topics.keys() == {"topic", "description"}:
        return [topics]
    if isinstance(topics, Iterable) and not isinstance(topics, str | Mapping) and not is_table(topics):
        topics = list(topics)
        if any(isinstance(topic, Mapping) for topic in topics):
            return topics
    return read_names(topics, "topics")


def gather_topics(given: AskedTopics, topics_file: str | None) -> list[AskedTopic]:
    """Return each topic once. A file of terms will do, of which only the topics' names are used."""
    groups, described = [], []
    if topics_file is not None and not (described := read_described(topics_file)):
        groups = load_groups(topics_file, "the file holds no topic. Write a name a line.")
    with located(topics_file or "--topic"):
        in_file = read_asked_topics([*described, *(group[0] for group in groups)])
    if in_file:
        logger.info("%s: the topics %s", topics_file, excerpt(list(dict.fromkeys(t.name for t in in_file)), 400))
    if isinstance(given, Mapping):
        groups, given = groups + list_groups(given, "topics"), []
    if terms := [term for group in groups for term in group if term != group[0]]:
        place = topics_file or "topics"
        logger.warning("%s: only a topic's name is asked, so %s are not asked about.", place, excerpt(terms))
    for name in given:
        if isinstance(name, str) and "," in name:
            logger.warning("--topic %s is asked as one name. For several, repeat --topic.", excerpt(name))
    with located("--topic"):
        asked = read_asked_topics([*described, *(group[0] for group in groups), *given])
    topics: dict[str, AskedTopic] = {}
    for topic in asked:  # the first spelling of a name is kept, and its last description
        key = spelling_key(topic.name)
        name = topic_name(topics.setdefault(key, topic.name.strip()))
        if topic.description:
            topics[key] = {"topic": name, "description": topic.description.strip()}
    return list(topics.values())
