"""Reads a file of terms: plain lines, YAML or JSON, or a table."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from absc.data.readers import Input
from absc.data.readers.columns import name_key
from absc.data.readers.delimited import SUFFIXES, split_records
from absc.data.readers.inputs import SAVE_AS_UTF8
from absc.data.readers.tables import SEARCHED, Cells, filled, is_blank
from absc.data.readers.workbooks import read_all_sheets
from absc.utils.values import name_list
from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.requests_absc import is_table
from absc_preprocessing.text_absc import Terms, spelling_key

logger = logging.getLogger(__name__)

SHAPE = "Write a term a line, or a topic a line as in `battery: charger, power adapter`."
TOPIC_NAMES = ("topic", "category", "theme", "group", "aspect", "name")
TERM_NAMES = ("term", "synonym", "keyword", "word", "phrase", "alia", "aliase")  # each without a last s
COLON = re.compile(r":(?!\d)")  # after a topic
QUOTED_LINE = re.compile(r'^"((?:[^"\n]|"")*)"[,;\t ]*$', re.MULTILINE)  # as a spreadsheet saves one with a comma

Group = list[str]  # a topic, and then its other terms
Names = Sequence[str] | Mapping[str, Any]  # as flags give them, or topics with their terms


def split_terms(value: object) -> Group:
    if isinstance(value, list):
        return [term for entry in value for term in split_terms(entry)]
    if not isinstance(value, str):
        raise InputError(f"{excerpt(value)} is no list of terms. {SHAPE}")
    return [re.sub(r"""^(["'])(.+)\1$""", r"\2", term) for term in filled(re.split("[,;\t]", value))]


def find_columns(names: Iterable[object]) -> list[int]:
    """Return the indices of a header's topic columns and then its term columns, or none if it is no header."""
    keys = [re.sub(r"s?\d*$", "", name_key(str(name or ""))) for name in names]
    topics = [keys.index(name) for name in TOPIC_NAMES if name in keys]
    terms = [place for place, key in enumerate(keys) if key in TERM_NAMES]
    if not (topics and terms) and not {*keys} <= {*TOPIC_NAMES, *TERM_NAMES, ""}:
        return []
    return [*topics, *terms, *(place for place, key in enumerate(keys) if not key)]


def read_table(rows: Sequence[Cells]) -> Iterator[Group]:
    """Yield each row's topic and terms.

    Under a header, a row with a blank topic continues the topic above, and other named columns are ignored.
    """
    headers = ((number, find_columns(cells)) for number, cells in enumerate(rows[:SEARCHED]))
    first, columns = next(((n, found) for n, found in headers if len(found) > 1 or (found and n == 0)), (-1, []))
    if not columns and any(COLON.search(str(cells[0] or "")) for cells in rows if cells):
        # A spreadsheet has split the documented lines at their commas. An indent may have become an empty cell.
        lines = (
            " " * is_blank(cells[0]) + ",".join(str(cell) for cell in cells if not is_blank(cell))
            for cells in rows
            if cells
        )
        yield from read_lines("\n".join(lines))
        return
    topic: Group = []
    for cells in rows[first + 1 :]:
        if columns:
            cells = [*(cells[place] if place < len(cells) else None for place in columns), *cells[len(rows[first]) :]]
            topic = filled(cells[:1]) or topic
        yield split_terms(topic + filled(cells))


def read_yaml(content: str) -> Iterator[Group]:
    try:
        node = yaml.compose(content.replace("\t", " "), yaml.BaseLoader)  # a mapping would lose a repeated topic
    except yaml.YAMLError as error:
        raise InputError(f"{' '.join(str(error).split())}. {SHAPE}") from None
    build = yaml.BaseLoader("").construct_document
    if not isinstance(node, yaml.CollectionNode):
        yield from read_lines(content)
        return
    for entry in node.value:
        if not isinstance(entry, yaml.MappingNode):
            yield split_terms([build(part) for part in (entry if isinstance(entry, tuple) else [entry])])
            continue
        pairs = [(build(key), build(value)) for key, value in entry.value]
        if not (columns := find_columns(key for key, _ in pairs)):
            yield from (split_terms(list(pair)) for pair in pairs)
        else:  # as in {"topic": "battery", "terms": ["charger"]}
            yield split_terms([pairs[place][1] for place in columns])


def read_lines(content: str) -> Iterator[Group]:
    """Yield each line's topic and terms. An indented line continues the topic above it."""
    content = QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), content)
    topic: Group = []
    for line in filter(str.strip, (re.sub(r"(^|\s)#(\s.*|$)|^\s*#.*", "", line) for line in content.split("\n"))):
        parts = COLON.split(line, maxsplit=1)
        if len(parts) > 1 or not line[0].isspace():
            topic = split_terms(parts)[:1] if len(parts) > 1 else []
        yield topic + split_terms(parts)


def is_workbook(file: Input) -> bool:
    return file.start().startswith(b"PK\3\4")


def read_cells(file: Input) -> list[Cells] | None:
    """Return the rows of a file that is a table, and None for any other."""
    if is_workbook(file):
        return [cells for _, cells in read_all_sheets(file)]
    if Path(file.name).suffix.lower() not in SUFFIXES:
        return None
    lines = file.content().split("\n")
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in lines))
    return [cells for _, cells in split_records(file.lines(), delimiter) if filled(cells)]


def read_groups(file: Input) -> Iterator[Group]:
    if (rows := read_cells(file)) is not None:
        return read_table(rows)
    content = file.content()
    is_yaml = re.search(r"^\s*(-\s|[\[{])|:\s*\[", content, re.MULTILINE)
    return read_yaml(content) if is_yaml else read_lines(content)


def load_groups(path: str, if_empty: str) -> list[Group]:
    """Read a file of terms or topics. `--encoding` is the reviews' encoding, so it does not apply here."""
    file = Input(path, encoding_advice=SAVE_AS_UTF8)
    if not is_workbook(file):
        file.content()  # the errors of opening and decoding have their place already
    with located(path):
        if not (groups := [group for group in read_groups(file) if group]):
            raise InputError(if_empty)
    return groups


def read_names(names: object, keyword: str) -> Names:
    """Check a keyword that takes a name, a list of names, or a dict of topics with their terms."""
    if is_table(names):
        raise InputError(f"{keyword} is a DataFrame. Give one of its columns, or a dict of topics with their terms.")
    return names if isinstance(names, Mapping) else name_list(names, keyword)


def list_groups(names: Mapping[str, Any], keyword: str) -> list[Group]:
    """Read a dict of topics with their terms as the same dict in a YAML file is read."""
    groups = []
    for topic, terms in names.items():
        listed = name_list(list(terms.items()) if isinstance(terms, Mapping) else terms, f"{keyword}[{topic!r}]")
        with located(keyword):
            groups.append(split_terms([topic, *listed]))
    return list(filter(None, groups))


def gather_terms(terms: Names, terms_file: str | None) -> Terms:
    """Combine the terms of the flags and the file.

    A topic's name is one of its terms, and a term that stands alone is its own topic.
    """
    pairs = []
    if terms_file is not None:
        groups = load_groups(terms_file, f"the file holds no term. {SHAPE}")
        pairs = list(dict.fromkeys((term, group[0]) for group in groups for term in group))
        topics = excerpt(list(dict.fromkeys(topic for _, topic in pairs)), 400)
        logger.info("%s: %d terms under the topics %s", terms_file, len(pairs), topics)
    if isinstance(terms, Mapping):
        pairs += [(term, group[0]) for group in list_groups(terms, "aspects") for term in group]
        terms = []
    listed = {spelling_key(term) for term, _ in pairs}
    with located(terms_file or "--aspect"):
        return Terms([*pairs, *((term, term) for term in terms if spelling_key(term) not in listed)])
