"""Builds documents from the research formats' quadruples of aspect, opinion, category and label."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from absc.data.readers.categories import read_category
from absc.data.readers.columns import STANDARD
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import read_label
from absc_preprocessing.document_absc import (
    EXPLICIT_OPINIONS,
    OPINIONS,
    Aspect,
    Document,
    Opinion,
    Topic,
    describe_aspect,
)
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.text_absc import Span


class Quad(NamedTuple):
    """Holds one quadruple. Any of its parts may be absent."""

    aspect: Span | None
    opinion: Span | None
    category: object
    label: object


def build_document(file: Input, text: str, quads: Iterable[Quad], complete: Iterable[str]) -> Document:
    """Build a document with an entry for each quadruple. Duplicates are merged once the whole file has been read.

    A quadruple with no opinion span means that the text has an implicit opinion, so its opinions are not complete.
    """
    complete = set(complete)
    aspects: list[Aspect] = []
    opinions: list[Opinion] = []
    topics: list[Topic] = []
    for quad in quads:
        label = read_label(quad.label)
        if quad.opinion is not None:
            opinions.append(Opinion(quad.opinion, label, () if quad.aspect is None else (len(aspects),)))
        elif OPINIONS in complete:
            complete = complete - {OPINIONS} | {EXPLICIT_OPINIONS}
        if quad.aspect is not None:
            aspects.append(Aspect((quad.aspect,), label))
        if quad.category is not None:
            topics += read_category(file, quad.category, label)
    return Document(text, tuple(aspects), tuple(opinions), tuple(topics), frozenset(complete))


def document_row(file: Input, line: int, document: Document) -> Row:
    """Wrap a document in a row whose cells give its text and aspects, for commands that read one row at a time."""
    file.layered = True
    mentions = dict.fromkeys(aspect.spans for aspect in document.aspects)
    cells: dict[str, Any] = {
        "text": document.text,
        "aspects": [describe_aspect(document.text, spans) for spans in mentions],
    }
    if document.conllu is not None:
        cells["parse"] = document.conllu
    return Row(line, cells, STANDARD, marks=document)


def read_lines(file: Input, read_line: Callable[[Input, str], Document | None]) -> Iterator[Row]:
    """Read a format that has one text on each line. `read_line` returns None for a line that it skips."""
    for number, line in file.filled_lines():
        try:
            document = read_line(file, line)
        except InputError as error:
            yield Row(number, {"text": line}, STANDARD, str(error))
            continue
        if document is not None:
            yield document_row(file, number, document)
