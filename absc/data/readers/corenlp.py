"""Reads the CoreNLP-parsed JSON that TextGT and its predecessors use.

The file is a list of sentences, each with its tokens, tags, dependency tree and aspects. The text is the tokens joined
by spaces, and the parse is kept as CoNLL-U.
"""

import re
from collections.abc import Iterator
from typing import Any

from absc.data.readers.columns import STANDARD, name_key
from absc.data.readers.inputs import Input, Row
from absc.data.readers.records import NULL_TARGETS, read_offset, token_span
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import restore_brackets

COLUMNS = ("token", "pos", "head", "deprel")


def read_keys(row: object) -> dict[str, Any]:
    return {name_key(str(key)): value for key, value in row.items()} if isinstance(row, dict) else {}


def is_parsed(row: dict[str, Any]) -> bool:
    return isinstance(read_keys(row).get("token"), list)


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
            "For texts without parses, give each row a text."
        )
    for name, column in zip(COLUMNS, lists, strict=True):
        for value in column:
            if name != "head" and not (isinstance(value, str) and value.strip()):
                raise InputError(f"{name} holds {excerpt(value)}. Give a string for each word.")
    return [
        [re.sub(r"[\t\n]", " ", str(read_offset(value) if name == "head" else value).strip()) for value in column]
        for name, column in zip(COLUMNS, lists, strict=True)
    ]


def is_null(entry: object) -> bool:
    aspect = read_keys(entry)
    return aspect.get("term") in ([], "", ["NULL"], "NULL") and aspect.get("from") == aspect.get("to")


def read_sentence(file: Input, line: int, item: dict[str, Any]) -> Iterator[Row]:
    sentence = read_keys(item)
    try:
        tokens, *others = read_columns(sentence)
    except InputError as error:
        yield Row(line, item, {}, str(error))
        return
    words = [restore_brackets(token) for token in tokens]
    rows = enumerate(zip(words, *others, strict=True), 1)
    parse = "".join(
        f"{n}\t{word}\t_\t_\t{tag}\t_\t{head}\t{relation}\t_\t_\n" for n, (word, tag, head, relation) in rows
    )
    cells = {"text": " ".join(words), "parse": parse}
    entries = [entry for entry in sentence["aspects"] if not is_null(entry)]
    file.notes[NULL_TARGETS] += len(sentence["aspects"]) - len(entries)
    if not entries:
        yield Row(line, cells, STANDARD, unmarked=True)
    for entry in entries:
        aspect = read_keys(entry)
        if (span := token_span(words, read_offset(aspect.get("from")), read_offset(aspect.get("to")))) is None:
            problem = f"the aspect {excerpt(entry)} is no run of tokens. Use 0 <= from < to <= {len(words)}."
            yield Row(line, cells, STANDARD, problem)
            continue
        term = aspect.get("term")
        name = " ".join(map(str, term)) if isinstance(term, list) else term
        found = {"aspect": name and restore_brackets(str(name)), "start": span[0], "end": span[1]}
        yield Row(line, {**cells, **found, "label": aspect.get("polarity")}, STANDARD)
