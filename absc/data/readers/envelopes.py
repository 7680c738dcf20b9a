"""Objects that only wrap the reviews: an API's answer, or a labelling tool's task."""

from typing import Any

from absc.data.readers.annotations import LIST_NAMES
from absc.data.readers.columns import count_known, name_key
from absc.data.readers.inputs import Input

CONTENT_KEYS = ("data", "items", "results", "result", "payload", "response", "records", "reviews", "texts")
NO_REVIEWS = (*LIST_NAMES, "aspects", "aspectterms", "tokens", "errors", "warnings", "includes", "meta")
DEEPEST = 4  # objects around a list of rows

Keys = tuple[str, ...]


def has_own_text(file: Input, cells: dict[str, Any]) -> bool:
    """`message` is not counted, as APIs put their status there, unless `--text_column` names it."""
    names = [name for name, value in cells.items() if isinstance(value, str)]
    names = [name for name in names if name_key(name) != "message" or file.options.text_column]
    return count_known(names, file.options) > 0


def find_content(file: Input, cells: dict[str, Any]) -> str | None:
    """The key under which an API's answer has its content. None for any other object."""
    if has_own_text(file, cells):
        return None
    return next((key for key in cells if name_key(key) in CONTENT_KEYS and isinstance(cells[key], list | dict)), None)


def find_lists(file: Input, cells: dict[str, Any], depth: int = DEEPEST) -> list[Keys]:
    """The keys that lead to each list of reviews in an object."""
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


def is_task(cells: dict[str, Any]) -> bool:
    """Whether it is one of Label Studio's full export."""
    return isinstance(cells.get("data"), dict) and isinstance(cells.get("annotations"), list)


def unwrap_task(file: Input, cells: dict[str, Any]) -> dict[str, Any]:
    """Label Studio has a task's own columns under `data`, and some versions of doccano have the text there."""
    if is_task(cells):
        return {"id": cells.get("id"), **cells["data"], "annotations": cells["annotations"]}
    if isinstance(cells.get("data"), str) and isinstance(cells.get("label"), list) and not has_own_text(file, cells):
        return {("text" if key == "data" else key): value for key, value in cells.items()}
    return cells
