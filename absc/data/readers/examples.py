"""Collects a file's rows into examples and documents."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from absc.data.readers.columns import list_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.layouts import read_layout
from absc.data.readers.merging import count_disagreements, merge_documents
from absc.data.readers.records import NO_ASPECT, CheckedRow, check_row, names_aspect, split_texts
from absc.data.readers.written import has_no_text
from absc_preprocessing.document_absc import ASPECTS, CLASSIFIER, Aspect, Document, Opinion, Topic, describe_aspect
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import find_mentions, restore_brackets

logger = logging.getLogger(__name__)

WITHOUT_ASPECT = "texts without an aspect left out"
WITHOUT_LABEL = "aspects left out, as they have no label or their opinions disagree"
DISAGREEMENTS = "aspects and topics kept without a label, as they are given several"


def to_example(document: Document, aspect: Aspect) -> Document:
    """Return an example, which is a document with one aspect. Benchmarks are counted and scored in examples."""
    return document.without_labels()._replace(aspects=(aspect,))


def label_of(example: Document) -> str | None:
    return example.aspects[0].label if example.aspects else None


def describe_example(example: Document) -> dict[str, Any]:
    """Return the JSON form of an example, or of a text that has no aspect."""
    row: dict[str, Any] = {"text": example.text}
    if example.aspects:
        row |= {**describe_aspect(example.text, example.aspects[0].spans), "label": label_of(example)}
    else:
        row["aspects"] = []
    return row if example.conllu is None else {**row, "parse": example.conllu}


@dataclass
class Reading:
    """Holds a file's documents and examples, and counts everything that was left out or corrected.

    Args:
        documents: There is one for each distinct text, with all its annotation layers.
        examples: There is one for each aspect. The file's order and repeats are kept, so a benchmark keeps its size.
        texts: There is one for each good row, without its labels.
    """

    name: str
    examples: list[Document] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    texts: list[Document] = field(default_factory=list)
    skips: bool = False
    documents: list[Document] = field(default_factory=list)
    label_places: dict[tuple[str, str], str] = field(default_factory=dict)  # (text, label) -> where it first stands
    logged: set[str] = field(default_factory=set, repr=False, compare=False)

    @property
    def has_opinions_or_topics(self) -> bool:
        return any(document.opinions or document.topics for document in self.documents)

    @property
    def has_rejected_words(self) -> bool:
        return any(document.not_aspects or document.not_opinions for document in self.documents)

    def tell(self, message: str) -> None:
        """Log a fact about the file, once."""
        if message not in self.logged:
            self.logged.add(message)
            logger.info("%s: %s", self.name, message)

    def reject(self, message: str) -> None:
        if not self.skips:
            raise InputError(f"{message} --skip_bad_rows leaves such rows out.")
        if message not in self.logged:
            self.logged.add(message)
            logger.warning("Skipped %s", message)
            self.notes["bad rows skipped"] += 1


def report_notes(name: str, notes: Counter[str]) -> None:
    for note, count in notes.items():
        if count:
            logger.info("%s: %d %s", name, count, note)


def row_parts(row: Row, record: CheckedRow, place: str) -> list[Document]:
    """Return the partial documents of a row: one from its cells, and one for any other annotations of its format."""
    aspects = tuple(Aspect(*aspect) for aspect in record.aspects or ())
    complete = frozenset(() if record.aspects is None else {ASPECTS})
    own = Document(record.text, aspects, complete=complete, place=place, conllu=record.parse)
    if row.marks is None or record.aspects is None:
        return [own]
    return [own._replace(complete=row.marks.complete), row.marks._replace(text=record.text, place=place)]


def list_labels(documents: Iterable[Document]) -> list[str]:
    """Return the label of each aspect, opinion and topic that has one."""
    entries: list[Aspect | Opinion | Topic] = []
    for document in documents:
        entries += [*document.aspects, *document.opinions, *document.topics]
    return [entry.label for entry in entries if entry.label is not None]


def list_words(text: str) -> tuple[str, ...]:
    return tuple(restore_brackets(text).split())


def add_documents(reading: Reading, parts: Sequence[Document], skipped_texts: Iterable[object]) -> None:
    """Merge the parts into the reading's documents. A text that had one of its rows skipped is complete in no layer."""
    incomplete = {list_words(text) for text in skipped_texts if isinstance(text, str)}
    for document in merge_documents(parts):
        if incomplete and list_words(document.text) in incomplete:
            document = document._replace(complete=frozenset())
        reading.documents.append(document)
    for part in parts:
        for label in list_labels([part]):
            reading.label_places.setdefault((part.text, label), part.place)
    reading.notes[DISAGREEMENTS] = count_disagreements(parts)


def warn_of_repeated_term(file: Input, earlier: Sequence[Document], row: Row, record: CheckedRow) -> None:
    """Warn if consecutive rows give one mention different labels, as they may mean different mentions of its term."""
    if not (earlier and record.aspects) or row.cells.get(row.columns.get("start", "")) is not None:
        return
    last, (spans, label) = earlier[-1], record.aspects[0]
    term = record.text[slice(*spans[0])]
    is_relabelled = (last.text, last.aspects[0].spans) == (record.text, spans) and label_of(last) != label
    if is_relabelled and find_mentions(last.text, term, in_words=True)[1:]:
        advice = "Tell the mentions apart with a column occurrence, which counts from 0."
        file.warn(row.line, f"this row and the one before both label the same {excerpt(term)}", advice)


def list_examples(documents: Iterable[Document]) -> list[Document]:
    """Return an example for each aspect that has a label for the classifier."""
    teaching = (document for document in documents if document.can_teach(CLASSIFIER))
    return [to_example(doc, aspect) for doc in teaching for aspect in doc.aspects if aspect.label is not None]


def list_text_rows(file: Input, rows: Iterable[Row], needs_aspects: bool) -> list[Row]:
    """Return a row for each text. A row with no text is left out, unless it may be a labelled one that lost it."""
    rows = list(rows)
    is_plain = not needs_aspects and not any(row.marks or names_aspect(row, file) for row in rows)
    texts = []
    for row in rows:
        parts = [row] if row.problem is not None else split_texts(row)
        if has_no_text(file, row) or (is_plain and not parts):
            file.notes["rows with no text left out"] += 1
        else:
            texts += parts or [row]
    return texts


def collect(file: Input, rows: Iterable[Row], needs_aspects: bool = True) -> Reading:
    """Check the rows, and collect them into a `Reading`.

    With `needs_aspects`, a file of unannotated texts is refused. A file with opinions or topics never needs aspects.
    """
    reading = Reading(file.name, notes=file.notes, skips=bool(file.options.skip_bad_rows))
    bare: list[Row] = []
    parts: list[Document] = []
    skipped_texts: list[object] = []
    for row in read_layout(file, list_text_rows(file, rows, needs_aspects)):
        place = file.place(row.line)
        try:
            record = check_row(row, file)
        except InputError as error:
            reading.reject(f"{place}: {error}")
            skipped_texts.append(row.cells.get(row.columns.get("text", "text")))
            continue
        warn_of_repeated_term(file, reading.examples, row, record)
        reading.texts.append(text := Document(record.text, place=place, conllu=record.parse))
        reading.examples += [to_example(text, Aspect(*aspect)) for aspect in record.aspects or ()]
        parts += row_parts(row, record, place)
        if record.aspects is None:
            bare.append(row)
        elif not record.aspects:
            reading.notes[WITHOUT_ASPECT] += 1
    if reading.examples and bare:
        for row in bare:
            reading.reject(f"{file.place(row.line)}: {NO_ASPECT}")
        skipped = {file.place(row.line) for row in bare}
        reading.texts = [text for text in reading.texts if text.place not in skipped]
        parts = [part for part in parts if part.place not in skipped]
    add_documents(reading, parts, skipped_texts)
    if file.layered and reading.examples:
        places = {(e.text, e.aspects[0].spans): e.place for e in reversed(reading.examples)}
        examples = list_examples(reading.documents)
        reading.examples = [e._replace(place=places.get((e.text, e.aspects[0].spans), e.place)) for e in examples]
        reading.notes[WITHOUT_LABEL] = sum(len(doc.aspects) for doc in reading.documents) - len(reading.examples)
    elif not reading.examples:
        check_without_aspects(file, reading, bare, needs_aspects)
    return reading


def check_without_aspects(file: Input, reading: Reading, bare: Sequence[Row], needs_aspects: bool) -> None:
    """Refuse a file that has no aspect, unless it has opinions or topics, or its texts will do and no label is lost."""
    reading.notes.pop(WITHOUT_ASPECT, None)
    if reading.has_opinions_or_topics or reading.has_rejected_words:
        return
    if bare and len(bare[0].cells) > 1 and (needs_aspects or file.options.aspect_column is None):
        cause = f"none of the columns {list_columns(bare[0].cells)} was taken for the aspects"
        if needs_aspects or "label" in bare[0].columns:
            raise InputError(
                f"{file.name}: {cause}. Give --aspect_column, and --label_column if the labels' name is unusual too. "
                "For a table of topics, name their column topic."
                + " For the texts without their labels, pass --aspect_column none."
                * (not needs_aspects)
            )
        reading.tell(f"{cause}, so only the texts are read. --aspect_column names one.")
    if needs_aspects:
        raise InputError(f"{file.name}: the file holds no aspect. Give a file whose texts have their aspects marked.")
    if not reading.texts:
        raise InputError(f"{file.name}: the file holds no text. Give a file with at least one.")
