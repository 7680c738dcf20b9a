"""A predictions file as mentions of aspects."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from absc.data.readers import Input, ReadOptions, Row, read_rows
from absc.data.readers.columns import FIRST_COLUMN, RESULT_COLUMNS, ROLES, choose_column, find_result_columns, name_key
from absc.data.readers.inputs import NO_COLUMN
from absc.data.readers.merging import meaning_of
from absc.data.readers.records import read_offset
from absc.data.readers.spreadsheets import is_converted, restore
from absc.data.writers import as_text
from absc_preprocessing.errors_absc import InputError, located
from absc_preprocessing.spans_absc import find_mentions, is_whole_number

READ_COLUMNS = (*RESULT_COLUMNS, "topic")
NO_GROUP = "(blank)"
CONTEXT = 200  # the most characters shown on either side of an aspect
ABBREVIATIONS = ("mr", "mrs", "ms", "dr", "st", "vs", "approx", r"e\.g", r"i\.e")
SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{short})" for short in ABBREVIATIONS) + r"[.!?]+[\"')\u201d]*\s+|[\n\u3002]", re.IGNORECASE
)
FIX = "Give the --output_file of `absc predict`, with all its columns."


class Mention(NamedTuple):
    """One predicted aspect, with the input row that it came from."""

    row: str
    group: str
    topic: str | None
    label: str
    sentence: tuple[str, str, str]  # before the aspect, the aspect, and after it


def cut_sentence(text: str, start: int, end: int) -> tuple[str, str, str]:
    """Return the sentence around a span in three parts: before it, the span, and after it."""
    before = text[max(start - CONTEXT, 0) : start]
    after = text[end : end + CONTEXT]
    if ends := [found.end() for found in SENTENCE_END.finditer(before)]:
        before = before[ends[-1] :]
    elif start > CONTEXT:
        before = "\u2026" + before.partition(" ")[2]
    if found := SENTENCE_END.search(after):
        after = after[: found.end()]
    elif end + CONTEXT < len(text):
        after = after.rpartition(" ")[0] + "\u2026"
    return before.lstrip(), text[start:end], after.rstrip()


def name_group(value: object) -> str:
    """Return the group that a cell of the `--group_by` column names. A date counts as its month."""
    name = (as_text(value) or "").strip() or NO_GROUP
    if date := re.fullmatch(r"(\d{4}-\d\d)-\d\d([T ]\d\d:.*)?", name):
        return date[1]
    return re.sub(r"^(-?\d+)\.0$", r"\1", name)


@dataclass
class Predictions:
    """Iterates over the mentions of a predictions file, and notes its classes and rows on the way."""

    name: str
    group_by: str | None = None
    classes: list[str] = field(default_factory=list)  # in the model's order
    rows: set[str] = field(default_factory=set)  # of the input, with or without an aspect
    has_group: bool = False
    text_column: str | None = None

    def __iter__(self) -> Iterator[Mention]:
        file = Input(self.name, ReadOptions(FIRST_COLUMN, NO_COLUMN), wants_labels=False)
        names: tuple[str, ...] = ()
        for row in self.read(file):
            cells = {restore(name): value for name, value in row.cells.items()}
            names = tuple(cells)
            with located(file.place(row.line)):
                result_columns = find_result_columns(names)
                if row.problem is not None and row.columns:
                    raise InputError(row.problem)
                if missing := [name for name in RESULT_COLUMNS if name not in result_columns]:
                    raise InputError(f"the row has no column {missing[0]!r}. {FIX}")
                mention = self.read_mention(cells, result_columns)
            if mention is not None:
                yield mention
        if self.group_by is not None and names and not self.has_group:
            with located(self.name):
                choose_column("group", names, self.group_by, "--group_by")

    def read(self, file: Input) -> Iterator[Row]:
        try:
            yield from read_rows(file, announce=False)
        except InputError as error:
            if f"no column {FIRST_COLUMN!r}" not in str(error):
                raise
            raise InputError(f"{self.name} holds no predictions. {FIX}") from None

    def read_mention(self, cells: Mapping[str, Any], result_columns: Mapping[str, str]) -> Mention | None:
        """Return a row's mention, or None if it has no aspect. `result_columns` names our columns in the file."""
        found = {key: as_text(cells[name]) or "" for key, name in result_columns.items() if key in READ_COLUMNS}
        row = str(read_offset(found[FIRST_COLUMN]))
        self.rows.add(row)
        if not self.classes:
            self.classes = [
                name.partition("score_")[2] for key, name in result_columns.items() if key.startswith("score_")
            ]
        group = ""
        if self.group_by is not None:
            names = [name for name in cells if name_key(name) == name_key(self.group_by)]
            self.has_group = self.has_group or bool(names)
            group = name_group(cells.get(self.group_by, cells[names[0]]) if names else None)
        if not found["aspect"].strip():
            return None
        start = read_offset(found["start"])
        end = read_offset(found["end"])
        label = self.name_class(found["label"].strip())
        if not (is_whole_number(start) and is_whole_number(end) and label):
            raise InputError(f"the aspect lacks its start, its end or its label. {FIX}")
        texts = {
            name: value
            for name, value in cells.items()
            if name not in result_columns.values() and isinstance(value, str)
        }
        sentence = self.find_sentence(texts, found["aspect"], start, end)
        return Mention(row, group, found.get("topic") or None, label, sentence)

    def name_class(self, label: str) -> str:
        """A label that was typed in, such as `Positive` or `NEG`, as the model spells it."""
        if label in self.classes:
            return label
        return next((name for name in self.classes if meaning_of(name) == meaning_of(label)), label)

    def find_sentence(self, cells: Mapping[str, str], aspect: str, start: int, end: int) -> tuple[str, str, str]:
        """Find the aspect's sentence, in the column that has the aspect at its offsets.

        Saving the file again may have shifted the text. Then the nearest occurrence of the aspect is taken.
        """
        if fitting := [name for name, text in cells.items() if text[start:end] == aspect]:
            if self.text_column not in fitting:
                self.text_column = max(fitting, key=lambda n: (ROLES.get(name_key(n)) == "text", len(cells[n])))
            return cut_sentence(cells[str(self.text_column)], start, end)
        for name in sorted(cells, key=lambda name: (name != self.text_column, -len(cells[name]))):
            if end <= len(cells[name]) and is_converted(aspect, cells[name][start:end]):
                return cut_sentence(cells[name], start, end)
            if spans := find_mentions(cells[name], aspect):
                return cut_sentence(cells[name], *min(spans, key=lambda span: abs(span[0] - start)))
        raise InputError(f"no column holds a text with the aspect {aspect[:80]!r}. {FIX}")
