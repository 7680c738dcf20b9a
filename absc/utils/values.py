"""Parses and validates the values of flags and of a recipe's lines."""

import codecs
import json
import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from absc_preprocessing.errors_absc import InputError, excerpt


def as_text(value: object) -> str:
    """Return a Python value as it would be written on the command line."""
    if isinstance(value, Enum):
        return as_text(value.value)
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return json.dumps(value, default=str)


def check_plain(value: object) -> object:
    """Refuse an object where a flag takes a name, a path or a number."""
    is_table = hasattr(value, "shape") and getattr(value, "ndim", 1) > 0
    if is_table or hasattr(value, "forward"):
        raise InputError(f"it takes a name or a path, and not a {type(value).__name__}. Save that first")
    return value


def switch(text: str) -> bool:
    """Read `true` or `false`, in any case."""
    if text.lower() not in ("true", "false"):
        raise InputError(f"{text!r} is neither true nor false")
    return text.lower() == "true"


def choice(text: str, choices: Collection[str]) -> str:
    if text not in choices:
        raise InputError(f"invalid choice: {text!r} (choose from {', '.join(choices)})")
    return text


def positive(text: str) -> int:
    """Read a whole number from 1."""
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{text!r} is not a whole number above 0")
    return int(text)


def count(text: str) -> int:
    """Read a whole number from 0."""
    return 0 if text == "0" else positive(text)


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def rate(text: str) -> float:
    """Read a finite number from 0, such as a learning rate."""
    if not 0 <= number(text) < math.inf:
        raise InputError(f"{text!r} is not a number from 0")
    return float(text)


def share(text: str) -> float:
    """Read a number from 0 to 1."""
    if not 0 <= number(text) <= 1:
        raise InputError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def factor(text: str) -> float:
    """Read a number above 0 and up to 1."""
    if not 0 < number(text) <= 1:
        raise InputError(f"{text!r} is not a number above 0 and up to 1")
    return float(text)


def label_list(value: str | Sequence[object]) -> list[str]:
    """Read class names, from `poor,okay,good` or from a list."""
    labels = [as_text(label).strip() for label in (value.split(",") if isinstance(value, str) else value)]
    if not all(labels) or len(set(labels)) < max(2, len(labels)):
        raise InputError(f"{value!r} is not two or more different names, as in poor,okay,good")
    return labels


def label_map(value: str | Mapping[Any, object]) -> dict[str, str]:
    """Read new names for labels, from `0=negative,1=positive` or from a mapping."""
    entries = [entry.split("=") for entry in value.split(",")] if isinstance(value, str) else value.items()
    pairs = [[as_text(part).strip() for part in entry] for entry in entries]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise InputError(f"{value!r} is not a list of OLD=NEW, as in 0=negative,1=positive")
    return dict(pairs)


def weights(value: str | Mapping[object, object]) -> dict[str, float]:
    """Read names with their weights, from `mams=0.5,own.csv=2` or from a mapping. A name alone has the weight 1."""
    if isinstance(value, str):
        entries = (entry.rpartition("=") for entry in value.split(","))
        value = {name if sign else last: last if sign else 1 for name, sign, last in entries}
    found = {as_text(name).strip(): rate(as_text(weight)) for name, weight in value.items()}
    if not all(found) or not found:
        raise InputError("a name is blank. Give a list of NAME=WEIGHT, as in mams=0.5,own.csv=2")
    return found


def head_lists(value: str | Mapping[object, object]) -> dict[str, str]:
    """Read names with their heads, from `mams=classifier+tagger,own.csv=topics` or from a mapping to lists."""
    if isinstance(value, str):
        value = dict(entry.rpartition("=")[::2] for entry in value.split(","))
    lists = {
        name: heads if isinstance(heads, list | tuple) else as_text(heads).split("+") for name, heads in value.items()
    }
    found = {as_text(name).strip(): "+".join(as_text(head).strip() for head in heads) for name, heads in lists.items()}
    if not (found and all(found) and all(found.values())):
        raise InputError("a name or a head is blank. Give a list of NAME=HEAD+HEAD, as in mams=classifier+tagger")
    return found


def encoding(text: str) -> str:
    """Return Python's own name for a text encoding."""
    try:
        "".encode(text)
    except LookupError:
        raise InputError(f"{text!r} is no encoding. Use a name such as utf-8, cp1250 or shift_jis") from None
    return codecs.lookup(text).name


def name_list(names: object, keyword: str) -> list[str]:
    """Return a list of names from a keyword argument that takes one name or several."""
    if names is None:
        return []
    if isinstance(names, str):
        return [names]
    listed: list[Any] = list(names) if isinstance(names, Iterable) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"{keyword} is {excerpt(names)}. Give a name, or a list of names.")
    return listed
