"""Defines the input that every format's reader takes, and the rows that it yields."""

import io
import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from absc_preprocessing.document_absc import Document
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)

NO_COLUMN = "none"
LAYERS_LEFT_OUT = "texts whose opinions or topics are left out (--documents keeps them)"
BLOCK = 1 << 16
WARNINGS_OF_A_KIND = 3
MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")  # which a byte-order mark names
SAVE_AS_UTF8 = 'Save the file as UTF-8, which Excel calls "CSV UTF-8"'
NAME_ENCODING = "or name its encoding: --encoding cp1252 for Excel's plain CSV in Western Europe and the Americas"


@dataclass(frozen=True)
class ReadOptions:
    """Holds the user's options for reading a file. Each field is the flag of the same name."""

    text_column: str | tuple[str, ...] | None = None  # a tuple has two or more, for a command that reads several
    aspect_column: str | None = None
    label_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    split: str | None = None
    skip_bad_rows: bool | None = None

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (self.text_column,) if isinstance(self.text_column, str) else self.text_column or ()

    @property
    def named_columns(self) -> dict[str, str]:
        """Map the name or dotted path of each column that a flag names to that flag."""
        others = {self.aspect_column: "--aspect_column", self.label_column: "--label_column"}
        named = {name: flag for name, flag in others.items() if name is not None and name.casefold() != NO_COLUMN}
        return dict.fromkeys(self.text_columns, "--text_column") | named

    @property
    def ignores_aspects(self) -> bool:
        return (self.aspect_column or "").casefold() == NO_COLUMN


class Row(NamedTuple):
    """Holds one record of a file, before it is checked."""

    line: int
    cells: dict[str, Any]
    columns: Mapping[str, str]  # role, such as "text" -> the name of its cell. Further texts are "text 2" and so on
    problem: str | None = None  # the cause and the fix, where the format itself is broken
    unmarked: bool = False  # the format says that the text has no aspect
    marks: Document | None = None  # what the format marks beyond the cells, and which layers it marks completely

    def __repr__(self) -> str:
        """Leave out the marks, whose sets have no stable order, because a bulk job resumes by a digest of this text."""
        fields = (f"{name}={getattr(self, name)!r}" for name in self._fields if name != "marks")
        return f"Row({', '.join(fields)})"


@dataclass
class Input:
    """Represents a file, or bytes or records that stand in for one. Its notes are reset each time that it is read."""

    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    data: bytes | None = None
    role: str | None = None  # the split to take from a set that has several, unless the options name one
    wants_labels: bool = True
    unit: str = "line"
    notes: Counter[str] = field(default_factory=Counter)
    types: dict[str, Any] = field(default_factory=dict)  # the columns' Arrow types, where the format has them
    layered: bool = False  # its rows are documents, and its examples are their labelled aspects
    wants_layers: bool = True  # if not, the opinions and topics beside aspects are counted, and need not be read
    warned: dict[str, set[int]] = field(default_factory=dict)  # the lines, under the advice that was given
    records: list[dict[str, Any]] | None = None  # the rows of a table in memory
    named_columns: Mapping[str, str] = field(default_factory=dict)  # other columns that are read, each with its flag
    own_columns: set[str] = field(default_factory=set)  # the user's, in predictions, that are named like results
    facts: list[str] = field(default_factory=list)  # how the file was understood, where that needs saying
    encoding_advice: str = f"{SAVE_AS_UTF8}, {NAME_ENCODING}"

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def warn(self, line: int, doubt: str, advice: str) -> None:
        """Warn about a row that was read, but perhaps not as it was meant. Only the first few of a kind are logged."""
        lines = self.warned.setdefault(advice, set())
        if line not in lines and len(lines) < WARNINGS_OF_A_KIND:
            lines.add(line)
            last = " Later ones are not listed." if len(lines) == WARNINGS_OF_A_KIND else ""
            logger.warning("absc: warning: %s: %s. %s%s", self.place(line), doubt, advice, last)

    def open(self) -> IO[bytes]:
        try:
            if self.data is None and not Path(self.name).is_file():  # a pipe can be read only once
                self.data = Path(self.name).read_bytes()
            return Path(self.name).open("rb") if self.data is None else io.BytesIO(self.data)
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}. Give the path of a file that you can read.") from None

    def start(self) -> bytes:
        with self.open() as file:
            return file.read(BLOCK)

    def lines(self) -> Iterator[str]:
        """Decode strictly: as a byte-order mark says, or else as `--encoding` does, or else as UTF-8.

        Every kind of line end becomes a line feed. Files that were joined have a byte-order mark each.
        """
        marked = json.detect_encoding(self.start())
        encoding = marked if marked in MARKED_ENCODINGS else self.options.encoding or marked
        number = 0
        try:
            with io.TextIOWrapper(self.open(), encoding) as file:
                for line in file:
                    number += 1
                    yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            place = self.place(number + len((before + b".").splitlines()))
            name = encoding.removesuffix("-sig").upper()
            raise InputError(f"{place}: the bytes are not {name} text. {self.encoding_advice}.") from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line.removesuffix("\n")) for number, line in enumerate(self.lines(), 1) if line.strip())

    def content(self) -> str:
        return "".join(self.lines())
