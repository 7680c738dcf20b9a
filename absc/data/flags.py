"""From the flags that say how to read a file, as text or as Python's values, to checked options."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from absc.data.readers import FORMATS, ReadOptions
from absc.utils import values
from absc_preprocessing.errors_absc import InputError, located

READ_FLAGS = [option.name for option in fields(ReadOptions)]
CONVERTERS: dict[str, Callable[[str], Any]] = {
    "format": partial(values.choice, choices=FORMATS),
    "encoding": values.encoding,
    "skip_bad_rows": lambda text: values.switch(text) or None,
}


def read_options(flags: Mapping[str, Any]) -> ReadOptions:
    options = {}
    for name, value in flags.items():
        if name not in READ_FLAGS:
            raise InputError(f"There is no argument {name!r}. Those for reading a file are {', '.join(READ_FLAGS)}.")
        if isinstance(value, list | tuple | Mapping):
            raise InputError(f"argument --{name}: it takes one value, and not {value!r}.")
        with located(f"argument --{name}"):
            options[name] = None if value is None else CONVERTERS.get(name, str)(values.as_text(value))
    return ReadOptions(**options)
