"""Files -> examples. The format is told from the content."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from ..errors_absc import InputError
from .corenlp import read_corenlp
from .examples import Example, Reading
from .jsonl import read_jsonl
from .marked import MARK, read_marked
from .semeval import read_semeval

__all__ = ["Example", "Reading", "read_bytes", "read_file"]


def read_file(path: str | Path) -> Reading:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a file that you can read.") from None
    return read_bytes(data, str(path))


def read_bytes(data: bytes, name: str) -> Reading:
    reading = Reading(name)
    encoding = json.detect_encoding(data)  # UTF-8, 16 or 32, with or without a byte-order mark
    try:
        content = data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        place = reading.place(data[: error.start].count(b"\n") + 1)
        raise InputError(f"{place}: the bytes are not {encoding} text. Save the file as UTF-8.") from None
    choose_reader(content, name)(content, reading)
    if not reading.examples:
        raise InputError(f"{name}: the file holds no aspect. Give a file whose texts have their aspects marked.")
    return reading


def choose_reader(content: str, name: str) -> Callable[[str, Reading], None]:
    first = content.lstrip().partition("\n")[0].rstrip()
    if not first:
        raise InputError(f"{name}: the file is empty. Give a file with at least one example.")
    # A marked sentence may begin with any character, "{" and "<" too.
    if first.startswith("{") and (MARK not in first or first.startswith('{"')):
        return read_jsonl
    if first.startswith("<") and (MARK not in first or "<sentence" in first):
        return read_semeval
    if re.match(r'\s*\[\s*\{\s*"', content):
        return read_corenlp
    if MARK in content:
        return read_marked
    raise InputError(
        f"{name}: the format is not one that absc reads. Use JSON Lines, SemEval XML, CoreNLP JSON or {MARK} lines."
    )
