"""Detects a file's format from its content."""

import re
from itertools import islice

from absc.data.readers.acos import ACOS_FIELD
from absc.data.readers.arrow import is_dataset
from absc.data.readers.asqp import STRINGS
from absc.data.readers.aware import is_aware
from absc.data.readers.delimited import Dialect, find_dialect, split_records
from absc.data.readers.dmaste import is_dmaste
from absc.data.readers.inputs import Input
from absc.data.readers.iob import TAGGED_TAIL, is_iob, read_line
from absc.data.readers.marked import ASPECT_TAG, MARK, TRIPLETS
from absc.data.readers.semeval import DECLARATION
from absc.data.readers.tables import SEARCHED
from absc_preprocessing.errors_absc import InputError

SIGNATURES = {b"PK\3\4": "xlsx", b"PAR1": "parquet"}
UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as xlsx or CSV, without a password",
    b"\x1f\x8b": "compressed. Unpack it",
    b"%PDF-": "a PDF. Give the reviews as CSV, xlsx or plain text",
    b"{\\rtf": "rich text. Save it as plain text",
}
# What most lines of such a file begin with.
UNREAD_LINES = {
    r"[TRAE]\d+\t\S+ (\d+ \d+|Arg1:|T\d+)": "brat's standoff format, which has no texts. Export to IOB or JSON",
    r"\d+\t[^\t]+(\t[^\t]+){4}\t\d+(\t[^\t]+){3}$": "CoNLL-U. Give each text's parse in a column named parse",
    r"__label__\S": "in fastText's format, which marks no aspect. Save the texts alone",
    r"\s*[^#\s].*####": "a research format with #### that is not read here. Convert it to one in docs/data.md",
    r"\s*(\[\s*[\[{(\"']|\{\s*')": "made of lists or objects that are not JSON. Write one JSON object a line",
}


def detect_format(file: Input) -> str:
    if file.data is None and is_dataset(file.name):
        return "datasets"
    start = file.start()
    for signature, kind in (SIGNATURES | UNREAD).items():
        if start.startswith(signature):
            if signature in UNREAD:
                raise InputError(f"{file.name}: the file is {kind}.")
            return kind
    if DECLARATION.match(start):
        return "xml"
    lines = [line for _, line in islice(file.filled_lines(), SEARCHED)]
    if not lines:
        raise InputError(f"{file.name}: the file is empty. Give a file with at least one example.")
    if 2 * sum("\0" in line for line in lines) > len(lines):
        raise InputError(f"{file.name}: the file is not text. Give CSV, xlsx, Parquet, JSON, XML or plain text.")
    return detect_text_format(file, lines)


def detect_tuples(file: Input) -> str:
    """Distinguish ASTE, DMASTE and ASQP, which all have a list after `####`.

    The whole file is searched, because many of those lists may be empty.
    """
    tails = [line[mark.end() :] for _, line in file.filled_lines() if (mark := TRIPLETS.search(line))]
    filled = [tail for tail in tails if not re.match(r"\[\s*\]", tail)]
    if 2 * sum(STRINGS.match(tail) is not None for tail in filled) > len(filled):
        return "asqp"
    return "dmaste" if is_dmaste(tails) else "aste"


def detect_table(file: Input, dialect: Dialect) -> str:
    """Distinguish AWARE from other tables. With `--text_column`, AWARE is read as an ordinary table."""
    records = split_records(file.lines(), dialect.delimiter, dialect.padded)
    names = next((cells for number, cells in records if number == dialect.header.line), ())
    return "aware" if file.options.text_column is None and is_aware(names) else "csv"


def is_markup(start: str) -> bool:
    """Return whether the start of a file is XML or HTML.

    A review may contain tags, and even begin with one. Markup begins with an element that contains another element.
    """
    if re.match(r"<(\?xml|!DOCTYPE|!--|html|sentences?\b|Reviews?\b)", start):
        return True
    is_nested = re.match(r"<(?!(br|p|b|i|a|em|span|strong)\b)[A-Za-z][^<>]*>\s*<", start) and "</" in start
    return start.startswith("<") and bool(is_nested or "<sentence" in start)


def refuse_unread(file: Input, lines: list[str]) -> None:
    for pattern, kind in UNREAD_LINES.items():
        if 2 * sum(re.match(pattern, line[:1000]) is not None for line in lines) > len(lines):
            raise InputError(f"{file.name}: the file is {kind}. If it has one review a line, pass --format text.")


def detect_text_format(file: Input, lines: list[str]) -> str:
    """Detect the format of a text file from its first lines.

    A review may begin with any character, and may contain any format's marker, so a single marker is seldom enough.
    """
    start = "\n".join(line[:1000].strip() for line in lines)
    if re.match(r'\{\s*["}]', start) or re.match(r"""\{\s*'?\w+'?\s*:""", start):
        # Each line of JSON Lines is an object. A broken first one does not make the file a single document.
        whole = lines[0].rstrip().endswith("}") or all(line.lstrip().startswith('{"') for line in lines[:3])
        return "jsonl" if len(lines) > 1 and whole else "json"
    if re.match(r'\[\s*(\{\s*"|"|\[\s*"|\]\s*$)', start) and MARK not in lines[0][:1000].partition('":')[0]:
        return "json"
    if is_markup(start):
        return "xml"
    marks = {
        "marked": 3 * sum(MARK in line for line in lines),
        "pyabsa": sum(ASPECT_TAG.search(line) is not None for line in lines),
        "aste": sum(TRIPLETS.search(line) is not None for line in lines),
        "e2e": sum(TAGGED_TAIL.search(line) is not None for line in lines),
        "acos": sum(ACOS_FIELD.search(line) is not None for line in lines),
    }
    kind = max(marks, key=marks.__getitem__)
    dialect = find_dialect(file)
    marked = 2 * marks[kind] > len(lines) or (kind == "pyabsa" and ASPECT_TAG.search(lines[0]))
    if marked and (MARK in lines[0] or not (dialect and dialect.header.known)):
        return detect_tuples(file) if kind == "aste" else kind
    is_table = dialect and (dialect.header.known or file.options.text_column)
    if is_iob(lines) and (not is_table or read_line(lines[0]) is not None):
        return "iob"
    if not is_table:
        refuse_unread(file, lines)
    if dialect:
        return detect_table(file, dialect)
    # JSON with something before it, such as a comment, must not pass for reviews.
    for kind, opening in (("jsonl", r'\s*\{\s*"'), ("json", r'\s*("[^"]*"\s*:|[][{}],?\s*$)')):
        if 2 * sum(re.match(opening, line) is not None for line in lines) > len(lines):
            return kind
    if re.match(r"""(```\w*|(//|#).*)\n(\{\s*"|\[\s*[{"])""", start):
        return "json"
    return "text"
