"""What every reader produces."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..conllu_absc import read_conllu
from ..errors_absc import InputError, excerpt, located
from ..spans_absc import describe_aspect, find_mentions, is_whole_number, resolve_aspect
from ..text_absc import Span, check_text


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
    texts: dict[str, Example] = field(default_factory=dict)  # in the file's order, each without its aspects

    def add_text(self, line: int, text: object, parse: Any = None) -> None:
        if isinstance(text, str) and text.strip():
            self.texts.setdefault(text, Example(text, (), None, self.place(line), parse))

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def add(self, line: int, text: object, aspect: Mapping[str, Any], label: object, parse: Any = None) -> None:
        """Check one aspect, given as the pipeline takes it, and keep it."""
        with located(self.place(line)):
            text = check_text(text)
            spans = self._locate(text, aspect)
            if parse is not None:
                read_conllu(text, parse)
            self.examples.append(Example(text, spans, read_label(label), self.place(line), parse))
        self.add_text(line, text, parse)

    def _locate(self, text: str, aspect: Mapping[str, Any]) -> tuple[Span, ...]:
        try:
            return resolve_aspect(text, aspect)
        except InputError:
            name, start = aspect.get("aspect"), aspect.get("start")
            if aspect.get("spans") or not (isinstance(name, str) and name.strip() and is_whole_number(start)):
                raise
            mentions = find_mentions(text, name, [re.IGNORECASE])
            if not mentions:
                raise
            self.notes["offsets moved to the aspect's nearest match"] += 1
            return (min(mentions, key=lambda span: abs(span[0] - aspect["start"])),)


def read_label(label: object) -> str | None:
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if isinstance(label, list | dict):
        raise InputError(f"the label is {excerpt(label)}. Give one name or number for each aspect.")
    if label is None or isinstance(label, str):
        return (label or "").strip() or None
    return json.dumps(label)


def read_offset(value: object) -> object:
    """An offset that was saved as `"4"` or `4.0`, as a number. Anything else is left for the span check to refuse."""
    if isinstance(value, str) and value.strip().isdecimal():
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
