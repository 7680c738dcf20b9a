"""Aspects as a list of terms to look for, grouped under topics."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.readers import Input, ReadOptions
from absc_preprocessing.readers.columns import name_key
from absc_preprocessing.readers.delimited import SUFFIXES, split_records
from absc_preprocessing.readers.inputs import UNDECODED
from absc_preprocessing.readers.records import BAD_BYTES
from absc_preprocessing.readers.tables import filled
from absc_preprocessing.readers.workbooks import read_all_sheets
from absc_preprocessing.text_absc import Span, compose

GAP = r"[\s\-\u2010-\u2013]+"
SHAPE = "Write a term a line, or a topic a line as in `battery: charger, power adapter`."
HEADERS = {"topic", "topics", "term", "terms", "synonym", "synonyms", "aspect", "aspects"}


def spelling_key(term: str) -> str:
    """The same for spellings that differ in case, spacing, hyphens and the shape of apostrophes."""
    return re.sub(GAP, " ", compose(term).text.casefold().replace("\u2019", "'")).strip() or term


@cache
def inflector() -> Any:
    import inflect  # which takes seconds

    return inflect.engine()


def plurals(key: str) -> set[str]:
    """The English plurals of a `spelling_key`: the right one, and the regular one that people also write."""
    if not re.search(r"[^\W\d_]{2}$", key):
        return set()
    head, _, last = key.rpartition(" ")
    forms = {f"{head} {inflector().plural_noun(last)}".strip(), key + ("es" if key.endswith("s") else "s")}
    return (forms | {inflector().plural_noun(key)} if " of " in key else forms) - {key}


class Terms:
    """Finds every whole-word mention, in any case. Of terms that overlap, the first and then the longest wins."""

    def __init__(self, topics: Iterable[tuple[str, str]]) -> None:
        """From pairs of a term and its topic."""
        self.topics: dict[str, str] = {}
        for term, topic in topics:
            if not term.strip():
                raise InputError("a term is blank. Give words to look for.")
            first = self.topics.setdefault(spelling_key(term), topic.strip())
            if spelling_key(first) != spelling_key(topic):
                raise InputError(f"the term {excerpt(term)} is under both {first!r} and {topic!r}. Keep one.")
        forms = {form: topic for key, topic in self.topics.items() for form in sorted(plurals(key))} | self.topics
        self.forms = sorted(forms.items(), key=lambda entry: -len(entry[0]))
        choices = (GAP.join(map(re.escape, key.split(" "))).replace("'", "['\u2019]") for key, _ in self.forms)
        self.pattern = re.compile(r"(?<!\w)(?:" + "|".join(f"{choice}()" for choice in choices) + r")(?!\w)")

    def find(self, text: str) -> list[tuple[Span, str]]:
        composed = compose(text)
        folded = composed.text.casefold()
        # Folding makes two characters of some, such as the German sharp s.
        owners: Any = range(len(folded))
        if len(folded) != len(composed.text):
            owners = [index for index, character in enumerate(composed.text) for _ in character.casefold()]
        return [
            (composed.origin(owners[m.start()], owners[m.end() - 1] + 1), self.forms[(m.lastindex or 1) - 1][1])
            for m in self.pattern.finditer(folded)
        ]


def split_terms(value: object) -> list[str]:
    if isinstance(value, list):
        return [term for entry in value for term in split_terms(entry)]
    if not isinstance(value, str):
        raise InputError(f"{excerpt(value)} is no list of terms. {SHAPE}")
    return filled(re.split("[,;\t]", value))


def read_groups(file: Input) -> Iterator[list[str]]:
    """A topic and then its other terms."""
    is_workbook = file.start().startswith(b"PK\3\4")
    content = "" if is_workbook else file.content()
    if UNDECODED.search(content):
        raise InputError(BAD_BYTES)
    if is_workbook or Path(file.name).suffix.lower() in SUFFIXES:
        first = content.lstrip().partition("\n")[0]
        rows = read_all_sheets(file) if is_workbook else split_records(file.lines(), max(",;\t", key=first.count))
        groups = [split_terms(filled(cells)) for _, cells in rows if filled(cells)]
        is_header = groups and {name_key(name).rstrip("0123456789") for name in groups[0]} <= HEADERS
        yield from groups[1:] if is_header else groups
    elif re.search(r"^\s*(-\s|[\[{])|:\s*\[", content, re.MULTILINE):
        try:
            node = yaml.compose(content.replace("\t", " "), yaml.BaseLoader)  # a mapping would lose a repeated topic
        except yaml.YAMLError as error:
            raise InputError(f"{' '.join(str(error).split())}. {SHAPE}") from None
        build = yaml.BaseLoader("").construct_document
        for entry in node.value if isinstance(node, yaml.CollectionNode) else [node]:
            if isinstance(entry, yaml.MappingNode):
                yield from (split_terms([build(topic), build(terms)]) for topic, terms in entry.value)
            else:
                yield split_terms([build(part) for part in (entry if isinstance(entry, tuple) else [entry])])
    else:
        lines = (line for line in content.split("\n") if not line.lstrip().startswith("#"))
        yield from (split_terms(re.split(r":(?!\d)", line, maxsplit=1)) for line in lines)


def gather_terms(terms: Iterable[str], terms_file: str | None) -> Terms:
    """A topic's name is one of its terms, and a term that stands alone is its own topic."""
    pairs = []
    if terms_file is not None:
        file = Input(terms_file, ReadOptions())
        file.start()  # its error has the place already
        with located(terms_file):
            pairs = [(term, group[0]) for group in read_groups(file) for term in group]
            if not pairs:
                raise InputError(f"the file holds no term. {SHAPE}")
    listed = {spelling_key(term) for term, _ in pairs}
    with located(terms_file or "--aspect"):
        return Terms(
            [*pairs, *((term, term) for term in terms if not term.strip() or spelling_key(term) not in listed)]
        )
