"""What every format's reader takes and gives."""

import codecs
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from absc_preprocessing.documents_absc import Document
from absc_preprocessing.errors_absc import InputError, excerpt

logger = logging.getLogger(__name__)

NO_COLUMN = "none"
LAYERS_LEFT_OUT = "texts whose opinions or topics are left out (--documents keeps them)"
BLOCK = 1 << 16
WARNINGS_OF_A_KIND = 3
UNDECODED = re.compile("[\ud800-\udfff]")
BEYOND_ASCII = re.compile("[^\0-\x7f]")


@dataclass(frozen=True)
class ReadOptions:
    """What the user may say about a file. Each is the flag of the same name."""

    text_column: str | None = None
    aspect_column: str | None = None
    label_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    split: str | None = None
    skip_bad_rows: bool | None = None

    @property
    def ignores_aspects(self) -> bool:
        return (self.aspect_column or "").casefold() == NO_COLUMN


class Row(NamedTuple):
    """One record of a file, not yet checked."""

    line: int
    cells: dict[str, Any]
    columns: Mapping[str, str]  # role, such as "text" -> the name of its cell
    problem: str | None = None  # the cause and the fix, where the format itself is broken
    unmarked: bool = False  # the format says that the text has no aspect
    marks: Document | None = None  # what the format marks beyond the cells, and which layers it marks completely

    def __repr__(self) -> str:
        """A bulk job resumes by a digest of this, so it leaves out the marks, whose sets have no stable order."""
        fields = (f"{name}={getattr(self, name)!r}" for name in self._fields if name != "marks")
        return f"Row({', '.join(fields)})"


@dataclass
class Input:
    """A file, or bytes or records that stand for one. Each of its readings counts its notes anew."""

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

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def warn(self, line: int, doubt: str, advice: str) -> None:
        """Of a row that is read, though perhaps not as it was meant."""
        lines = self.warned.setdefault(advice, set())
        if line not in lines and len(lines) < WARNINGS_OF_A_KIND:
            lines.add(line)
            last = " Later ones are not listed." if len(lines) == WARNINGS_OF_A_KIND else ""
            logger.warning("absc: warning: %s: %s. %s%s", self.place(line), doubt, advice, last)

    def warn_of_encoding(self) -> None:
        """Once the file has been read as text. The user can tell from a line whether Windows-1252 was right."""
        if vars(self).get("encoding") == "cp1252" and not self.options.encoding:
            number, line = next((number, line) for number, line in self.filled_lines() if not line.isascii())
            first = next(index for index, character in enumerate(line) if not character.isascii())
            doubt = f"not UTF-8, so read as Windows-1252: {excerpt(line[max(first - 40, 0) :])}"
            self.warn(number, doubt, "If that is garbled, save the file as UTF-8, or give --encoding.")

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

    @cached_property
    def encoding(self) -> str:
        """Windows-1252 if most bytes beyond ASCII are not UTF-8. A few stray ones spoil only their own rows."""
        found = self.options.encoding or json.detect_encoding(self.start())
        if self.options.encoding or found != "utf-8":
            return found
        broken = beyond = 0
        with self.open() as file:
            for text in codecs.iterdecode(iter(lambda: file.read(BLOCK), b""), found, "surrogateescape"):
                if not text.isascii():
                    broken, beyond = broken + len(UNDECODED.findall(text)), beyond + len(BEYOND_ASCII.findall(text))
        return "cp1252" if 2 * broken > beyond else found

    def lines(self) -> Iterator[str]:
        """Every kind of line end becomes a line feed. Files that were joined have a byte-order mark each."""
        number = 0
        try:
            with io.TextIOWrapper(self.open(), self.encoding, "surrogateescape") as file:
                for line in file:
                    number += 1
                    yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{self.name}: the bytes after line {number} are not {self.encoding} text. Save the file as UTF-8."
            ) from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line.removesuffix("\n")) for number, line in enumerate(self.lines(), 1) if line.strip())

    def content(self) -> str:
        return "".join(self.lines())
