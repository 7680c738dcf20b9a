"""Unwraps the JSON objects that only enclose the reviews, such as an API response or an annotation tool's task."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from absc.data.readers.annotations import LIST_NAMES
from absc.data.readers.columns import count_known, name_key, split_path
from absc.data.readers.inputs import Input
from absc.data.readers.nested import add_paths, list_paths
from absc_preprocessing.errors_absc import excerpt

CONTENT_KEYS = ("data", "items", "results", "result", "payload", "response", "records", "reviews", "texts")
NO_REVIEWS = (*LIST_NAMES, "aspects", "aspectterms", "tokens", "errors", "warnings", "includes", "meta")
PARTS_OF_A_REVIEW = ("opinions", "notaspects", "notopinions", "sentences", "replies", "responses", "attachments")
DEEPEST = 4  # objects around a list of rows

Keys = tuple[str, ...]


def has_own_text(file: Input, cells: dict[str, Any]) -> bool:
    """Return whether the object has a text field.

    `message` counts only if `--text_column` names it, because APIs put their status there.
    """
    names = [name for name, value in add_paths(cells, file.options.text_columns).items() if isinstance(value, str)]
    names = [name for name in names if name_key(name) != "message" or file.options.text_column]
    return count_known(names, file.options) > 0


def find_content(file: Input, cells: dict[str, Any]) -> str | None:
    """Return the key under which an API response has its content, or None for any other object."""
    if has_own_text(file, cells):
        return None
    return next((key for key in cells if name_key(key) in CONTENT_KEYS and isinstance(cells[key], list | dict)), None)


def find_lists(file: Input, cells: dict[str, Any], depth: int = DEEPEST) -> list[Keys]:
    """Return the path of keys that leads to each list of reviews in an object."""
    paths: list[Keys] = []
    for key, value in cells.items():
        if name_key(key) in NO_REVIEWS or key == file.options.aspect_column:
            continue
        if isinstance(value, dict) and depth:
            paths += [(key, *path) for path in find_lists(file, value, depth - 1)]
        elif isinstance(value, list) and value:
            has_text = isinstance(value[0], dict) and count_known(value[0], file.options)
            paths += [(key,)] if has_text or name_key(key) in CONTENT_KEYS else []
    return paths


def describe_two_readings(file: Input, cells: dict[str, Any], is_whole_file: bool) -> str | None:
    """Return the refusal for an object that has a text of its own and also a list of reviews, or else None.

    An object that is one row among others counts only with a list under a key such as `items` or `reviews`.
    """
    if file.options.text_column is not None or is_task(cells) or not (lists := find_lists(file, cells)):
        return None
    own = [name for name in cells if has_own_text(file, {name: cells[name]})]
    for keys in lists if own else ():
        entries: Any = reduce(getitem, keys, cells)
        texts = {name: text for name, text in list_paths({".".join(keys): entries}).items() if isinstance(text, str)}
        if not isinstance(entries[0], dict):
            texts = {keys[-1]: entries[0]} if isinstance(entries[0], str) and " " in entries[0].strip() else {}
        is_named = isinstance(entries[0], dict) and count_known(entries[0], file.options) > 0
        is_content = name_key(keys[-1]) in CONTENT_KEYS
        if texts and name_key(keys[-1]) not in PARTS_OF_A_REVIEW and (is_whole_file or (is_named and is_content)):
            path = max(texts, key=lambda name: len(texts[name].split()))
            return (
                f"the object could be one review, {excerpt(cells[own[0]])}, or hold {len(entries):,} under "
                f"{excerpt('.'.join(keys))}. Give --text_column {own[0]} for the one, "
                f"or --text_column {path} for those."
            )
    return None


def holds_rows(value: Any, depth: int = DEEPEST) -> bool:
    """Return whether the value is a list of objects, or has one inside."""
    if isinstance(value, dict):
        return depth > 0 and any(holds_rows(member, depth - 1) for member in value.values())
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def list_alike(entries: list[dict[str, Any]], path: str) -> list[dict[str, Any]]:
    """Return the entries that share a key with one that the path leads into.

    So a rating with no text stays, and an entry of another kind, such as the developer's reply, is no review.
    """
    leading = (entry for entry in entries if name_key(path) in map(name_key, entry) or any(split_path(entry, path)))
    keys = {key for entry in leading for key in entry}
    return [entry for entry in entries if not keys or not keys.isdisjoint(entry)]


def is_feed(file: Input, cells: dict[str, Any]) -> bool:
    """Return whether the object only wraps a list that has the nested texts, though it may have their keys itself."""
    is_wrapper = len(cells) == 1 and any("." in path for path in file.options.text_columns)
    return is_wrapper and any(name_key(keys[-1]) not in PARTS_OF_A_REVIEW for keys in find_lists(file, cells))


def spread_list(cells: dict[str, Any], path: str) -> list[dict[str, Any]] | None:
    """Return a row for each object of the list that a path such as `items.text` goes through, or None if it has none.

    A row has its object's values under their paths, after the values around the list that are no such lists themselves.
    """
    if name_key(path) in map(name_key, cells):
        return None
    for name, rest in split_path(cells, path):
        value = cells[name]
        around = {key: other for key, other in cells.items() if key != name and not holds_rows(other)}
        if isinstance(value, dict):
            return spread_list(around | {f"{name}.{key}": member for key, member in value.items()}, path)
        is_numbered = rest.partition(".")[0].isdecimal()
        if isinstance(value, list) and not is_numbered and all(isinstance(entry, dict) for entry in value):
            entries = list_alike(value, rest)
            return [around | {f"{name}.{key}": member for key, member in entry.items()} for entry in entries]
    return None


def spread_named_list(file: Input, cells: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the rows of the list that one of the text columns goes through, or None if none does."""
    spread: Iterator[Any] = (spread_list(cells, path) for path in file.options.text_columns if "." in path)
    return next((rows for rows in spread if rows is not None), None)


def is_task(cells: dict[str, Any]) -> bool:
    """Return whether the object is a task in Label Studio's full export."""
    return isinstance(cells.get("data"), dict) and isinstance(cells.get("annotations"), list)


def unwrap_task(file: Input, cells: dict[str, Any]) -> dict[str, Any]:
    """Flatten an annotation tool's task into a row.

    Label Studio keeps a task's own columns under `data`, and some versions of doccano keep the text there.
    """
    if is_task(cells):
        return {"id": cells.get("id"), **cells["data"], "annotations": cells["annotations"]}
    if isinstance(cells.get("data"), str) and isinstance(cells.get("label"), list) and not has_own_text(file, cells):
        return {("text" if key == "data" else key): value for key, value in cells.items()}
    return cells
