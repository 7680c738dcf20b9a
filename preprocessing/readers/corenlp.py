"""The CoreNLP-parsed JSON that TextGT and its predecessors use: a list of sentences with tokens, tags, trees and
aspects. The text is the tokens joined by spaces, and the parse is kept as CoNLL-U."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..errors_absc import InputError, excerpt, located
from ..spans_absc import is_whole_number
from ..text_absc import restore_brackets
from .examples import Reading, read_offset
from .jsonl import read_keys

COLUMNS = ("token", "pos", "head", "deprel")
SEPARATOR = re.compile(r"\s*[\[,]\s*")


def numbered_items(content: str, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each item of a JSON list, with the line on which it starts."""
    try:
        count = len(json.loads(content))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{reading.place(error.lineno)}: not JSON at column {error.colno} ({error.msg}). Repair it."
        ) from None
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, 0
    for _ in range(count):
        start = next(SEPARATOR.finditer(content, end)).end()
        line, counted = line + content.count("\n", counted, start), start
        item, end = decoder.raw_decode(content, start)
        yield line, item


def read_columns(sentence: dict[str, Any]) -> list[list[str]]:
    columns = [sentence.get(name) for name in COLUMNS]
    lists = [column for column in columns if isinstance(column, list)]
    if (
        len(lists) < len(COLUMNS)
        or len({len(column) for column in lists}) > 1
        or not isinstance(sentence.get("aspects"), list)
    ):
        raise InputError(
            f"the sentence needs the lists {', '.join(COLUMNS)}, all of one length, and aspects. "
            "For texts without parses, use JSON Lines."
        )
    for name, column in zip(COLUMNS, lists, strict=True):
        for value in column:
            if name != "head" and not (isinstance(value, str) and value.strip()):
                raise InputError(f"{name} holds {excerpt(value)}. Give a string for each word.")
    return [
        [re.sub(r"[\t\n]", " ", str(read_offset(value) if name == "head" else value).strip()) for value in column]
        for name, column in zip(COLUMNS, lists, strict=True)
    ]


def read_corenlp(content: str, reading: Reading) -> None:
    for line, item in numbered_items(content, reading):
        sentence = read_keys(item) if isinstance(item, dict) else {}
        with located(reading.place(line)):
            tokens, *others = read_columns(sentence)
        words = [restore_brackets(token) for token in tokens]
        starts = [0, *accumulate(len(word) + 1 for word in words)]
        rows = enumerate(zip(words, *others, strict=True), 1)
        parse = "".join(
            f"{n}\t{word}\t_\t_\t{tag}\t_\t{head}\t{relation}\t_\t_\n" for n, (word, tag, head, relation) in rows
        )
        if not sentence["aspects"]:
            reading.notes["sentences without an aspect left out"] += 1
        for entry in sentence["aspects"]:
            aspect = read_keys(entry) if isinstance(entry, dict) else {}
            first: Any = read_offset(aspect.get("from"))
            stop: Any = read_offset(aspect.get("to"))
            if not (is_whole_number(first) and is_whole_number(stop) and 0 <= first < stop <= len(words)):
                raise InputError(
                    f"{reading.place(line)}: the aspect {excerpt(entry)} is no run of tokens. "
                    f"Use 0 <= from < to <= {len(words)}."
                )
            term = aspect.get("term")
            name = " ".join(map(str, term)) if isinstance(term, list) else term
            span = {"aspect": name and restore_brackets(str(name)), "start": starts[first], "end": starts[stop] - 1}
            reading.add(line, " ".join(words), span, aspect.get("polarity"), parse)
