"""Checks the flags that say how to read a file, whether they come as text or as Python's values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from absc.data.readers import FORMATS, ReadOptions
from absc.data.readers.columns import name_key
from absc.utils import values
from absc_preprocessing.errors_absc import InputError, located

CONVERTERS: dict[str, Callable[[str], Any]] = {
    "format": partial(values.choice, choices=FORMATS),
    "encoding": values.encoding,
    "skip_bad_rows": lambda text: values.switch(text) or None,
}


def text_column_option(names: Sequence[str]) -> str | tuple[str, ...] | None:
    """Return the value of `ReadOptions.text_column` for any number of names. A repeated one counts once."""
    distinct = tuple({name_key(name): name for name in names}.values())
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def read_options(flags: Mapping[str, Any], several_texts: bool = False) -> ReadOptions:
    """Check the flags. `text_column` may be a list only for a caller that reads `several_texts`."""
    options: dict[str, Any] = {}
    for name, value in flags.items():
        if name == "text_column" and several_texts and isinstance(value, Iterable) and not isinstance(value, str):
            options[name] = text_column_option([values.as_text(column) for column in value])
            continue
        if isinstance(value, list | tuple | Mapping):
            raise InputError(f"argument --{name}: it takes one value, and not {value!r}.")
        with located(f"argument --{name}"):
            options[name] = None if value is None else CONVERTERS.get(name, str)(values.as_text(value))
    return ReadOptions(**options)
