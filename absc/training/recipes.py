"""Reads recipes, which are YAML mappings from the flags of `absc train` to their values."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from absc.utils.sources import RECIPES
from absc.utils.values import as_text, head_lists
from absc_preprocessing.errors_absc import InputError

SWITCHES = ("overwrite_output_dir", "skip_test", "hold_out", "keep_conflict", "skip_bad_rows")
NEGATABLE = ("balanced_loss", "coupled_weight_decay", "corrections")
# A flag on the command line displaces the recipe's flags that it excludes.
DISPLACES = {
    "train_file": ("dataset",),
    "dataset": ("train_file", "validation_file", "test_file"),
    "backbone": ("vectors",),
    "vectors": ("backbone",),
}


def read_yaml(path: str, shipped: Mapping[str, Path], loader: type[yaml.BaseLoader] = yaml.BaseLoader) -> Any:
    """Read a YAML file with every scalar as a string, so that `3e-5` and `no` reach the flags as they were written."""
    try:
        return yaml.load(shipped.get(path, Path(path)).read_bytes(), loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a YAML file, or one of {', '.join(shipped)}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def read_recipe(path: str) -> dict[str, Any]:
    if not isinstance(recipe := read_yaml(path, RECIPES), dict):
        raise InputError(f"{path} is not a recipe. Write one `flag: value` a line, as in `model: sir`.")
    return recipe


def without_displaced(recipe: Mapping[str, Any], given: Iterable[str]) -> dict[str, Any]:
    displaced = {name for flag in given for name in DISPLACES.get(flag, ())}
    return {name: value for name, value in recipe.items() if name not in displaced}


def format_pairs(pairs: Mapping[Any, Any]) -> str:
    """Format a mapping as `--config_overrides` and `--label_map` take it, such as `vdc=[0,1],daa=none`."""

    def format_value(value: Any) -> str:
        return f"[{','.join(map(as_text, value))}]" if isinstance(value, list | tuple) else as_text(value)

    return ",".join(f"{name}={format_value(value)}" for name, value in pairs.items())


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    """Convert settings to command-line flags."""
    flags = []
    for name, value in settings.items():
        text = as_text(value)
        if name in (*SWITCHES, *NEGATABLE) and text.lower() == "true":
            flags.append(f"--{name}")
        elif name in (*SWITCHES, *NEGATABLE) and text.lower() == "false":
            flags += [f"--no-{name}"] if name in NEGATABLE else []
        elif name in ("config_overrides", "label_map", "mix") and isinstance(value, Mapping):
            flags.append(f"--{name}={format_pairs(value)}")
        elif name == "mix_heads" and isinstance(value, Mapping):
            flags.append(f"--{name}={format_pairs(head_lists(value))}")
        elif name == "labels" and isinstance(value, list | tuple):
            flags.append(f"--labels={','.join(map(as_text, value))}")
        elif isinstance(value, list | tuple):
            flags += [f"--{name}", *map(as_text, value or (["none"] if name == "report_to" else []))]
        else:
            flags.append(f"--{name}={text}")
    return flags
