"""Assigns roles, such as text, aspect and label, to a table's columns by their names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from absc.data.readers.inputs import NO_COLUMN, ReadOptions
from absc.data.readers.result_columns import FIRST_COLUMN, find_result_columns, is_predictions
from absc_preprocessing.errors_absc import InputError, excerpt

# The first name of a role wins over the others.
NAMES = {
    "text": "text sentence sentences review reviews reviewtext reviewbody reviewcontent body comment comments content "
    "feedback tweet message document texts",
    "aspect": "aspect aspectterm term span target textpair",
    "aspects": "aspects aspectterms",
    "label": "label polarity sentiment goldlabel sentimentlabel",
    "start": "start from",
    "end": "end to",
    "occurrence": "occurrence ordinal",
    "spans": "spans",
    "parse": "parse",
}
ROLES = {name: role for role, names in NAMES.items() for name in names.split()}
ASPECT_ROLES = ("aspect", "aspects", "start", "end", "occurrence", "spans")
LAST_RESORT = "rawtext"  # a name for the text, where no other column has one
STANDARD = {role: role for role in NAMES}


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """Normalise a column name, so that `Aspect Term`, `aspect_term` and `aspectTerm` are equal."""
    return re.sub(r"[\s_.-]+", "", name).casefold()


def list_columns(names: Iterable[str]) -> str:
    return excerpt(list(names), 2000)


def text_columns(columns: Mapping[str, str]) -> list[str]:
    """Return the names of a row's text columns, in the order of their flags."""
    return [name for role, name in columns.items() if role.startswith("text")]


def split_path(names: Iterable[str], path: str) -> Iterator[tuple[str, str]]:
    """Yield each of the names that a dotted path starts with, and the rest of the path. Longer names come first."""
    for dot in reversed(list(re.finditer(r"\.", path))):
        key = name_key(path[: dot.start()])
        yield from ((name, path[dot.end() :]) for name in names if name_key(name) == key)


def add_path_names(names: Sequence[str], options: ReadOptions) -> list[str]:
    """Return the names, and the dotted paths of the flags that lead into those columns."""
    paths = [path for path in options.named_columns if "." in path and any(split_path(names, path))]
    return [*names, *(path for path in paths if name_key(path) not in map(name_key, names))]


def count_known(names: Iterable[str], options: ReadOptions) -> int:
    """Count the roles that these names would fill as a header. Return 0 if none of them names the text."""
    given = {"text": options.text_column, "aspect": options.aspect_column, "label": options.label_column}
    roles = {name: role for name, role in ROLES.items() if not given.get(role)}
    roles |= {name_key(name): flag[2:].removesuffix("_column") for name, flag in options.named_columns.items()}
    roles |= {} if given["text"] else {LAST_RESORT: "text"}
    found = {roles[key] for name in add_path_names(list(names), options) if (key := name_key(name)) in roles}
    return len(found) if "text" in found else 0


def choose_column(role: str, names: Sequence[str], given: str | None, flag: str | None = None) -> str | None:
    flag = flag or f"--{role}_column"
    if given is not None:
        found = [given] if given in names else [name for name in names if name_key(name) == name_key(given)]
        if not found:
            raise InputError(f"there is no column {excerpt(given)}. Give {flag} one of {list_columns(names)}.")
    else:
        found = [name for name in names if ROLES.get(name_key(name)) == role]
        found = [name for name in found if name == role] or [name for name in found if name_key(name) == role] or found
    if len(found) > 1:
        fix = f"Choose one with {flag}" if role in ("text", "aspect", "label") else "Rename one"
        fix += ", or repeat it to predict several" * (role == "text" and given is None)
        raise InputError(f"the {role} could be in any of the columns {list_columns(found)}. {fix}.")
    return found[0] if found else None


def choose_text(names: Sequence[str]) -> str | None:
    """Return the name of the text column, or None if there is none.

    In a file of predictions the text may have any name, so the first result column stands in for it until the offsets
    show which column it is.
    """
    named = [name for name in names if ROLES.get(name_key(name)) == "text"]
    if len(named) != 1 and is_predictions(names):
        return find_result_columns(tuple(names))[FIRST_COLUMN]
    return choose_column("text", names, None) or next((name for name in names if name_key(name) == LAST_RESORT), None)


def describe_missing_text(names: Iterable[str]) -> str:
    return (
        f"none of the columns {list_columns(names)} is named like a text. Give --text_column, once for each column of "
        "texts, and with dots for one inside another, as in attributes.body."
    )


@lru_cache(maxsize=256)
def find_columns(
    names: tuple[str, ...], options: ReadOptions, wants_labels: bool = True, nested: bool = False
) -> dict[str, str]:
    """Map each role to its column's name.

    Set `nested` for an entry of a list of aspects, which needs no text, and may lack a column that a flag names.
    """
    names = tuple(add_path_names(names, options))
    given = {"aspect": options.aspect_column, "label": options.label_column}
    unused = {role for role, name in given.items() if name is not None and name.casefold() == NO_COLUMN}
    unused |= {*ASPECT_ROLES, "label"} if "aspect" in unused else set()
    unused |= {"text"} if nested or options.text_columns else set()
    keys = {name_key(name) for name in names}
    if nested or any(ROLES.get(key) == "aspects" for key in keys):  # a flag may name a key of either level
        given |= {role: None for role in ("aspect", "label") if name_key(given[role] or "") not in keys}
    if given["aspect"] and given["label"] and name_key(given["label"]) not in keys:  # it may be in the aspects' cell
        unused.add("label")
    columns: dict[str, str] = {}
    for number, flagged in enumerate(() if nested else options.text_columns, 1):
        columns["text" if number == 1 else f"text {number}"] = choose_column("text", names, flagged) or flagged
    for role in sorted(NAMES.keys() - unused, key=lambda role: (given.get(role) is None, list(NAMES).index(role))):
        free = [name for name in names if name not in columns.values()]
        try:
            name = choose_text(free) if role == "text" else choose_column(role, free, given.get(role))
        except InputError:
            if role != "label" or wants_labels:
                raise
            name = None
        if name is not None:
            columns[role] = name
    if "text" not in columns and not nested:
        raise InputError(describe_missing_text(names))
    names_one = not columns.keys().isdisjoint(("aspect", "start", "spans"))
    if given["aspect"] is not None or (names_one and name_key(columns.get("aspects", "")) != "aspects"):
        columns.pop("aspects", None)
    return columns
