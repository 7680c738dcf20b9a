"""`--config_overrides k=v,...`."""

import json
import re
from collections.abc import Collection
from typing import Any

from absc_preprocessing.errors_absc import InputError


def parse_overrides(text: str, known: Collection[str]) -> dict[str, Any]:
    """Values are JSON (`3`, `false`, `[0,1,2]`) or else plain strings."""
    fields = {}
    for entry in filter(str.strip, re.split(r",(?![^\[]*\])", text)):  # at commas outside brackets
        name, equals, value = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"--config_overrides: {entry!r} has no value. Write k=v, and a list as vdc=[0,1,2].")
        if name not in known:
            raise InputError(f"--config_overrides: this model has no setting {name!r}. It has {', '.join(known)}.")
        try:
            fields[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except json.JSONDecodeError:
            fields[name] = value
    return fields
