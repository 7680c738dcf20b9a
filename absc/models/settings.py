"""`--config_overrides k=v,...`: the settings that each model has, and their checks."""

import json
import re
from collections.abc import Collection
from typing import Any

from huggingface_hub.errors import StrictDataclassError

from absc.models.families import find_model
from absc_preprocessing.errors_absc import InputError


def parse_overrides(text: str, known: Collection[str] | None) -> dict[str, Any]:
    """Read `k=v,...`, whose values are JSON (`3`, `false`, `[0,1,2]`) or else strings. None allows every name."""
    fields = {}
    for entry in filter(str.strip, re.split(r",(?![^\[]*\])", text)):  # at commas outside brackets
        name, equals, value = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"--config_overrides: {entry!r} has no value. Write k=v, and a list as vdc=[0,1,2].")
        if known is not None and name not in known:
            raise InputError(f"--config_overrides: this model has no setting {name!r}. It has {', '.join(known)}.")
        try:
            fields[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except json.JSONDecodeError:
            fields[name] = value
    return fields


def read_settings(model: str, overrides: str) -> dict[str, Any]:
    """Return the config fields that the user set, each checked before anything is downloaded."""
    config = find_model(model).default_config()
    fields = parse_overrides(overrides, config.setting_names())
    try:
        for name, value in fields.items():
            setattr(config, name, value)
        if not config.settings_depend_on_backbone:
            config.validate()
    except StrictDataclassError as error:
        raise InputError(f"--config_overrides: {error.__cause__}") from None
    for name, value in fields.items():
        if "dropout" in name and not 0 <= (value or 0) < 1:
            raise InputError(f"--config_overrides: {name}={value} is not valid. Use a rate from 0 to below 1.")
    return fields


def settings_in_use(config: Any) -> dict[str, Any]:
    """Return a model's settings that have an effect."""
    unused = config.unused_settings()
    return {name: getattr(config, name) for name in config.setting_names() if name not in unused}
