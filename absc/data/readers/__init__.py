"""Files -> rows -> examples and documents. The format is told from the content."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from absc.data.readers.acos import ACOS_FIELD, read_acos
from absc.data.readers.arrow import is_dataset, read_dataset, read_parquet
from absc.data.readers.asqp import STRINGS, read_asqp
from absc.data.readers.aware import is_aware, read_aware
from absc.data.readers.delimited import Dialect, find_dialect, read_delimited, split_records
from absc.data.readers.dmaste import is_dmaste, read_dmaste
from absc.data.readers.examples import Example, Reading, collect
from absc.data.readers.inputs import Input, ReadOptions, Row
from absc.data.readers.layouts import LAYOUTS
from absc.data.readers.marked import ASPECT_TAG, MARK, TRIPLETS, read_aste, read_marked, read_plain, read_pyabsa
from absc.data.readers.objects import read_json, read_jsonl
from absc.data.readers.semeval import read_semeval
from absc.data.readers.tables import SEARCHED
from absc.data.readers.workbooks import read_workbook
from absc_preprocessing.errors_absc import InputError

__all__ = [
    "FORMATS",
    "Example",
    "Input",
    "ReadOptions",
    "Reading",
    "Row",
    "detect_format",
    "read_bytes",
    "read_file",
    "read_rows",
]

logger = logging.getLogger(__name__)


def read_detected(file: Input) -> Iterator[Row]:
    """For a `--format` that names a layout, which any kind of table or JSON may hold."""
    return FORMATS[detect_format(file)](file)


FORMATS: dict[str, Callable[[Input], Iterator[Row]]] = {
    "csv": read_delimited,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "json": read_json,
    "jsonl": read_jsonl,
    "text": read_plain,
    "xml": read_semeval,
    "marked": read_marked,
    "pyabsa": read_pyabsa,
    "aste": read_aste,
    "dmaste": read_dmaste,
    "acos": read_acos,
    "asqp": read_asqp,
    "aware": read_aware,
    "datasets": read_dataset,
    **dict.fromkeys(LAYOUTS, read_detected),
}
SIGNATURES = {b"PK\3\4": "xlsx", b"PAR1": "parquet"}
UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as xlsx or CSV, without a password",
    b"\x1f\x8b": "compressed. Unpack it",
    b"%PDF-": "a PDF. Give the reviews as CSV, xlsx or plain text",
    b"{\\rtf": "rich text. Save it as plain text",
}


def read_file(
    path: str | Path,
    options: ReadOptions | None = None,
    role: str | None = None,
    needs_aspects: bool = True,
    wants_layers: bool = True,
) -> Reading:
    """A file's examples and documents.

    Args:
        role: The split to take from a set that has several.
        needs_aspects: Refuse a file that marks nothing in its texts.
        wants_layers: If false, only the examples are used, and the opinions and topics beside them go unchecked.
    """
    file = Input(str(path), options or ReadOptions(), role=role, wants_layers=wants_layers)
    return collect(file, read_rows(file), needs_aspects)


def read_bytes(data: bytes, name: str) -> Reading:
    file = Input(name, data=data)
    return collect(file, read_rows(file), needs_aspects=True)


def read_rows(file: Input, announce: bool = True) -> Iterator[Row]:
    """One reading of the file. It tells how the file was understood, unless that goes without saying."""
    file.notes.clear()
    kind = file.options.format or detect_format(file)
    for row in FORMATS[kind](file):
        if announce and row.problem is None:
            announce = False
            facts = [f"{role} from {name!r}" for role, name in row.columns.items() if role != name]
            facts += ["one review a line"] * (kind == "text")
            if vars(file).get("encoding") == "cp1252" and not file.options.encoding:
                facts.append("not UTF-8, so read as Windows-1252 (--encoding names another)")
            if facts:
                logger.info("%s: %s", file.name, ", ".join(facts))
        yield row


def detect_format(file: Input) -> str:
    if file.data is None and is_dataset(file.name):
        return "datasets"
    start = file.start()
    for signature, kind in (SIGNATURES | UNREAD).items():
        if start.startswith(signature):
            if kind not in FORMATS:
                raise InputError(f"{file.name}: the file is {kind}.")
            return kind
    lines = [line for _, line in islice(file.filled_lines(), SEARCHED)]
    if not lines:
        raise InputError(f"{file.name}: the file is empty. Give a file with at least one example.")
    if 2 * sum("\0" in line for line in lines) > len(lines):
        raise InputError(f"{file.name}: the file is not text. Give CSV, xlsx, Parquet, JSON, XML or plain text.")
    return detect_text_format(file, lines)


def detect_tuples(file: Input) -> str:
    """Three formats have a list after `####`. The whole file is searched, as many of those lists may be empty."""
    tails = [line[mark.end() :] for _, line in file.filled_lines() if (mark := TRIPLETS.search(line))]
    filled = [tail for tail in tails if not re.match(r"\[\s*\]", tail)]
    if 2 * sum(STRINGS.match(tail) is not None for tail in filled) > len(filled):
        return "asqp"
    return "dmaste" if is_dmaste(tails) else "aste"


def detect_table(file: Input, dialect: Dialect) -> str:
    """With `--text_column`, AWARE is a table like any other."""
    records = split_records(file.lines(), dialect.delimiter, dialect.padded)
    names = next((cells for number, cells in records if number == dialect.header.line), ())
    return "aware" if file.options.text_column is None and is_aware(names) else "csv"


def detect_text_format(file: Input, lines: list[str]) -> str:
    """A review may begin with any character, and may hold any format's mark."""
    start = "\n".join(line[:1000].strip() for line in lines)
    if re.match(r'\{\s*["}]', start) or re.match(r"""\{\s*'?\w+'?\s*:""", start):
        # Each line of JSON Lines is an object. A broken first one does not make the file a single document.
        whole = lines[0].rstrip().endswith("}") or all(line.lstrip().startswith('{"') for line in lines[:3])
        return "jsonl" if len(lines) > 1 and whole else "json"
    if re.match(r'\[\s*(\{\s*"|"|\]\s*$)', start) and MARK not in lines[0][:1000].partition('":')[0]:
        return "json"
    if re.match(r"<(\?xml|!DOCTYPE|!--|html|sentences?\b|Reviews?\b)", start) or (
        start.startswith("<") and "<sentence" in start
    ):
        return "xml"
    marks = {
        "marked": 3 * sum(MARK in line for line in lines),
        "pyabsa": sum(ASPECT_TAG.search(line) is not None for line in lines),
        "aste": sum(TRIPLETS.search(line) is not None for line in lines),
        "acos": sum(ACOS_FIELD.search(line) is not None for line in lines),
    }
    kind = max(marks, key=marks.__getitem__)
    dialect = find_dialect(file)
    marked = 2 * marks[kind] > len(lines) or (kind == "pyabsa" and ASPECT_TAG.search(lines[0]))
    if marked and (MARK in lines[0] or not (dialect and dialect.header.known)):
        return detect_tuples(file) if kind == "aste" else kind
    if dialect:
        return detect_table(file, dialect)
    # JSON with something before it, such as a comment, must not pass for reviews.
    for kind, opening in (("jsonl", r'\s*\{\s*"'), ("json", r'\s*("[^"]*"\s*:|[][{}],?\s*$)')):
        if 2 * sum(re.match(opening, line) is not None for line in lines) > len(lines):
            return kind
    return "text"
