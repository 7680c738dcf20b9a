"""Resolves dotted paths, such as `attributes.body`, which name a value inside a cell."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from absc.data.readers.columns import list_columns, name_key, split_path
from absc.data.readers.inputs import Input, Row
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import MAX_CHARACTERS

LISTED_DEPTH = 5  # of the paths that a message lists
LISTED_ROWS = 200  # whose paths a message lists


def read_literal(text: str) -> Any:
    """Return the list or object that was written into a cell, as JSON or by Python, or else the text as it is."""
    for parse in (json.loads, ast.literal_eval) if len(text) <= MAX_CHARACTERS else (json.loads,):
        try:
            return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def list_members(value: Any) -> dict[str, Any]:
    """Return the values of an object by key, or those of a list by number. Either may have been written as text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = read_literal(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {str(key): member for key, member in pairs}


def follow_path(cells: Mapping[str, Any], path: str) -> Iterator[Any]:
    """Yield the values that a path leads to. There may be several, since a key may hold dots itself."""
    for name, rest in split_path(cells, path):
        members = list_members(cells[name])
        if rest in members:
            yield members[rest]
        yield from (value for key, value in members.items() if name_key(key) == name_key(rest))
        yield from follow_path(members, rest)


def add_paths(cells: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """Return the cells and, under each dotted path that is not yet a column's name, the value that it leads to."""
    for path in paths:
        if "." in path and name_key(path) not in map(name_key, cells):
            for value in follow_path(cells, path):
                cells = cells | {path: value}
                break
    return cells


def list_paths(cells: Mapping[str, Any], depth: int = LISTED_DEPTH) -> dict[str, Any]:
    """Return each plain value under its path. The first object of a list stands for all of them."""
    paths: dict[str, Any] = {}
    for name, value in cells.items():
        members = list_members(value) if depth else {}
        if "0" in members:
            members = list_members(members["0"])
        inner = list_paths(members, depth - 1) if members else {}
        paths |= {f"{name}.{path}": leaf for path, leaf in inner.items()} or {name: value}
    return paths


def reach_named_columns(file: Input, rows: Iterable[Row]) -> Iterator[Row]:
    """Give each row a cell for each dotted path that a flag names.

    A row of JSON may lack a key that others have, so a name is refused only at the end, if no row had it.
    """
    flags = file.options.named_columns | {name: flag for name, flag in file.named_columns.items() if "." in name}
    unseen = set(flags)
    needed = set(file.named_columns)  # a format that has no columns ignores the other flags
    paths: dict[str, Any] = {}
    for number, row in enumerate(rows):
        if flags and row.problem is None:
            row = row._replace(cells=add_paths(row.cells, flags))
            if unseen:
                keys = set(map(name_key, row.cells))
                unseen = {name for name in unseen if name_key(name) not in keys}
                needed.update(row.columns.values())
                paths |= list_paths(row.cells) if number < LISTED_ROWS else {}
        yield row
    for name in sorted(unseen & needed) if paths else ():
        hint = " For one entry of a list, add its number, as in comments.0.text." * (name in paths)
        raise InputError(
            f"{file.name}: there is no column {excerpt(name)}. Give {flags[name]} one of {list_columns(paths)}.{hint}"
        )
