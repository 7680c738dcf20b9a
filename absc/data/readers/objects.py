"""Reads JSON Lines, and JSON that is a list of rows or an object that holds them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from absc.data.readers.cebab import is_cebab, read_cebab
from absc.data.readers.columns import (
    ROLES,
    STANDARD,
    count_known,
    describe_missing_text,
    find_columns,
    list_columns,
    name_key,
)
from absc.data.readers.corenlp import is_parsed, read_sentence
from absc.data.readers.envelopes import (
    describe_two_readings,
    find_content,
    find_lists,
    has_own_text,
    is_feed,
    is_task,
    spread_named_list,
    unwrap_task,
)
from absc.data.readers.inputs import Input, Row
from absc.data.readers.memd import is_memd, read_memd
from absc.data.readers.nested import add_paths, list_paths
from absc.data.readers.quads import document_row
from absc.data.readers.result_columns import is_predictions
from absc.data.readers.tables import read_table
from absc_preprocessing.errors_absc import InputError, excerpt

SHAPE = 'Write one object a line, such as {"text": "Great tea.", "aspect": "tea", "label": "positive"}.'
BROKEN_LINE = "(not JSON)"  # its only cell. With a key of the other rows, it would pass for a rating with no text
SEPARATOR = re.compile(r"\s*[\[{,:]\s*")


def is_research_row(file: Input, cells: dict[str, Any]) -> bool:
    """Return whether the row is in MEMD's or CEBaB's format, and has no ordinary text column."""
    return not count_known(cells, file.options) and (is_memd(cells) or is_cebab(cells))


def read_research_row(file: Input, line: int, cells: dict[str, Any]) -> Row:
    read = read_memd if is_memd(cells) else read_cebab
    try:
        return document_row(file, line, read(file, cells))
    except InputError as error:
        return Row(line, cells, {}, str(error))


def choose_keys(file: Input, cells: dict[str, Any]) -> dict[str, str]:
    """Return the key for each role. A text that a flag names may be absent, which is the same as blank."""
    # A null is no entry, unless a flag names it or it is all there is for a text.
    named = set(map(name_key, file.options.named_columns))
    names = [name for name, value in cells.items() if value is not None or name_key(name) in named]
    # Nor is a key that may stand for the label, if it holds a score or another may too.
    stand_ins = [n for n in names if ROLES.get(name_key(n)) == "label" and name_key(n) not in {"label", *named}]
    usable = [name for name in stand_ins if isinstance(cells[name], str) or cells[name] in range(-9, 100)]
    names = [name for name in names if name not in stand_ins or usable == [name]]
    names += [name for name in file.options.text_columns if name_key(name) not in map(name_key, names)]
    if not count_known(names, file.options):
        names = list(cells)
    if not (count_known(names, file.options) or is_predictions(names)):
        raise InputError(describe_missing_text(list_paths(cells)))
    return find_columns(tuple(names), file.options, file.wants_labels)


def read_plain_object(file: Input, line: int, cells: dict[str, Any]) -> Row:
    try:
        columns = choose_keys(file, cells)
    except InputError as error:
        return Row(line, cells, {}, str(error))
    if name_key(columns["text"]) == "message" and (key := find_content(file, cells)):
        path = max(paths := list_paths({key: cells[key]}), key=lambda name: len(str(paths[name]).split()))
        fix = f"Give --text_column a path such as {path} for the reviews there, or message if that is the review."
        return Row(line, cells, {}, f"the row is an API's answer, with its content under {excerpt(key)}. {fix}")
    return Row(line, cells, columns, describe_two_readings(file, cells, is_whole_file=False))


def read_object(file: Input, line: int, found: Any) -> Iterator[Row]:
    cells = {"text": found} if isinstance(found, str) else found
    if not isinstance(cells, dict):
        yield Row(line, {}, {}, f"the row is {excerpt(found)}. {SHAPE}")
        return
    cells = unwrap_task(file, cells)
    if (entries := spread_named_list(file, cells)) is not None:
        for entry in entries:
            yield from read_object(file, line, entry)
    elif is_parsed(cells) and not count_known(cells, file.options):
        yield from read_sentence(file, line, cells)
    elif is_research_row(file, cells):
        yield read_research_row(file, line, cells)
    elif isinstance(found, str):
        yield Row(line, cells, STANDARD)
    else:
        yield read_plain_object(file, line, add_paths(cells, file.options.named_columns))


def describe_error(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON at column {error.colno} ({error.msg})."
    return "the JSON is nested too deeply, or has a number that is too long."


def read_jsonl(file: Input) -> Iterator[Row]:
    for number, line in file.filled_lines():
        try:
            found = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield Row(number, {BROKEN_LINE: line}, {}, f"{describe_error(error)} {SHAPE}")
        else:
            yield from read_object(file, number, found)


def members(content: str, start: int) -> Iterator[tuple[int, int, Any]]:
    """Yield the line, offset and value of each item of the valid JSON list at `start`.

    An object yields its keys and its values in turn.
    """
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, start
    while (separator := SEPARATOR.match(content, end)) and content[separator.end()] not in "]}":
        line, counted = line + content.count("\n", counted, separator.end()), separator.end()
        value, end = decoder.raw_decode(content, counted)
        yield line, counted, value


def follow(content: str, path: tuple[str, ...]) -> int:
    """Return the offset of the value that a path of keys leads to."""
    offset = 0
    for key in path:
        parts = list(members(content, offset))
        offset = {name: at for (_, _, name), (_, at, _) in zip(parts[::2], parts[1::2], strict=True)}[key]
    return offset


def find_rows(file: Input, content: str, whole: Any) -> Iterator[tuple[int, Any]]:
    if not isinstance(whole, dict):
        yield from ((line, item) for line, _, item in members(content, 0))
        return
    if refusal := describe_two_readings(file, whole, is_whole_file=True):
        raise InputError(f"{file.name}: {refusal}")
    if spread_named_list(file, whole) is not None or add_paths(whole, file.options.text_columns) != whole:
        yield content.count("\n", 0, content.index("{")) + 1, whole
        return
    parts = list(members(content, 0))
    entries = [
        (line, key, offset, value) for (line, _, key), (_, offset, value) in zip(parts[::2], parts[1::2], strict=True)
    ]
    kinds = {type(value) for value in whole.values()}
    lists = [offset for _, _, offset, value in entries if isinstance(value, list) and value]
    plain = [
        key for key, value in whole.items() if not (isinstance(value, list) and value and isinstance(value[0], dict))
    ]
    strings = [key for key, value in whole.items() if isinstance(value, str)]
    named = count_known(plain, file.options) or is_parsed(whole)
    is_columns = named and kinds in ({list}, {dict}) and len(whole) > 1 and not is_parsed(whole)
    is_by_id = kinds == {dict} and (named or any(count_known(row, file.options) for row in whole.values()))
    is_one_row = has_own_text(file, whole) or is_task(whole) or is_parsed(whole) or is_memd(whole)
    is_by_id = is_by_id and not is_feed(file, whole)
    paths = [] if is_columns or is_by_id or is_one_row else find_lists(file, whole)
    if len(paths) > 1:
        names = [".".join(path) for path in paths]
        raise InputError(
            f"{file.name}: the reviews could be in any of the lists {list_columns(names)}. Give --text_column the "
            f"path of their text, as in {names[0]}.text, or save one list by itself."
        )
    if paths:
        file.notes["entries beside the list of rows left out"] = len(entries) - 1
        yield from ((line, item) for line, _, item in members(content, follow(content, paths[0])))
    elif is_columns:  # a value for each column
        file.unit = "row"
        columns = {name: dict(enumerate(cells)) if kinds == {list} else cells for name, cells in whole.items()}
        for number, key in enumerate(dict.fromkeys(key for cells in columns.values() for key in cells), 1):
            yield number, {name: cells.get(key) for name, cells in columns.items()}
    elif kinds == {dict} and named:
        yield from ((line, {parts[0][2]: text}) for line, _, text in list(members(content, parts[1][1]))[1::2])
    elif kinds == {dict}:  # rows under their ids, as in ARTS
        yield from ((line, row if "key" in row else {"key": key, **row}) for line, key, _, row in entries)
    elif len(lists) == 1 and not count_known(strings, file.options) and not is_memd(whole) and not is_task(whole):
        file.notes["entries beside the list of rows left out"] = len(entries) - 1
        yield from ((line, item) for line, _, item in members(content, lists[0]))
    else:
        yield content.count("\n", 0, content.index("{")) + 1, whole


def read_json(file: Input) -> Iterator[Row]:
    content = file.content()
    try:
        whole = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.place(getattr(error, 'lineno', 1))}: {describe_error(error)} Repair it.") from None
    if isinstance(whole, list) and whole and all(isinstance(row, list) for row in whole):  # a header, and its rows
        file.unit = "row"
        yield from read_table(file, enumerate(whole, 1), header_line=1)
        return
    for line, found in find_rows(file, content, whole):
        yield from read_object(file, line, found)
