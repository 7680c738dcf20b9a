"""A whole file as examples."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from absc.data.readers.columns import list_columns
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import NO_ASPECT, check_row
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.spans_absc import describe_aspect
from absc_preprocessing.text_absc import Span

logger = logging.getLogger(__name__)


class Example(NamedTuple):
    """One aspect of one text. `place` is its file and line, for messages, and `parse` is the file's own CoNLL-U.
    With no spans, it stands for a text that has no aspect."""

    text: str
    spans: tuple[Span, ...]
    label: str | None
    place: str
    parse: str | None = None

    def to_row(self) -> dict[str, Any]:
        aspect = {**describe_aspect(self.text, self.spans), "label": self.label} if self.spans else {"aspects": []}
        row = {"text": self.text, **aspect}
        return row if self.parse is None else {**row, "parse": self.parse}

    def to_request(self) -> dict[str, Any]:
        return {"text": self.text, "aspects": [{"spans": self.spans}], "parse": self.parse}


@dataclass
class Reading:
    """A file's examples, and a count of everything that was left out or corrected."""

    name: str
    examples: list[Example] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    texts: list[Example] = field(default_factory=list)  # one for each good row, without its aspects
    skips: bool = False

    def reject(self, message: str) -> None:
        if not self.skips:
            raise InputError(f"{message} --skip_bad_rows leaves such rows out.")
        logger.warning("Skipped %s", message)
        self.notes["bad rows skipped"] += 1


def report_notes(name: str, notes: Counter[str]) -> None:
    for note, count in notes.items():
        if count:
            logger.info("%s: %d %s", name, count, note)


def collect(file: Input, rows: Iterable[Row], needs_aspects: bool = True) -> Reading:
    """Without `needs_aspects`, a file of bare texts is read too."""
    reading, bare = Reading(file.name, notes=file.notes, skips=bool(file.options.skip_bad_rows)), []
    for row in rows:
        try:
            record = check_row(row, file)
        except InputError as error:
            reading.reject(f"{file.place(row.line)}: {error}")
            continue
        place = file.place(row.line)
        reading.texts.append(Example(record.text, (), None, place, record.parse))
        reading.examples += [Example(record.text, *aspect, place, record.parse) for aspect in record.aspects or ()]
        if record.aspects is None:
            bare.append(row)
        elif not record.aspects:
            reading.notes["texts without an aspect left out"] += 1
    if reading.examples:
        for row in bare:
            reading.reject(f"{file.place(row.line)}: {NO_ASPECT}")
        skipped = {file.place(row.line) for row in bare}
        reading.texts = [text for text in reading.texts if text.place not in skipped]
    elif bare and len(bare[0].cells) > 1 and (needs_aspects or file.options.aspect_column is None):
        others = "" if needs_aspects else ", or --aspect_column none for the texts alone"
        raise InputError(
            f"{file.name}: none of the columns {list_columns(bare[0].cells)} is named like an aspect. "
            f"Give --aspect_column, and --label_column if the labels' name is unusual too{others}."
        )
    elif needs_aspects or not reading.texts:
        raise InputError(f"{file.name}: the file holds no aspect. Give a file whose texts have their aspects marked.")
    else:
        reading.notes.pop("texts without an aspect left out", None)
    return reading
