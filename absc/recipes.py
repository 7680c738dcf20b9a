"""Recipe files: a YAML mapping from `absc train` flags to their values."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from absc_preprocessing.errors_absc import InputError

SWITCHES = ("overwrite_output_dir", "skip_test", "hold_out", "keep_conflict", "skip_bad_rows")
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipe_files").glob("*.yaml"))}
NEGATABLE = ("balanced_loss", "coupled_weight_decay")
# A flag on the command line displaces the recipe's flags that it excludes.
DISPLACES = {
    "train_file": ("dataset",),
    "dataset": ("train_file", "validation_file", "test_file"),
    "backbone": ("vectors",),
    "vectors": ("backbone",),
}
PAIRS = ("config_overrides", "label_map")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def read_yaml(path: str, shipped: Mapping[str, Path], loader: type[yaml.BaseLoader] = yaml.BaseLoader) -> Any:
    """Every scalar stays a string, so `3e-5` and `no` reach the flags as they were written."""
    try:
        return yaml.load(shipped.get(path, Path(path)).read_bytes(), loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a YAML file, or one of {', '.join(shipped)}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def read_recipe(path: str) -> dict[str, Any]:
    if not isinstance(recipe := read_yaml(path, SHIPPED), dict):
        raise InputError(f"{path} is not a recipe. Write one `flag: value` a line, as in `model: sir`.")
    return recipe


def without_displaced(recipe: Mapping[str, Any], given: Iterable[str]) -> dict[str, Any]:
    displaced = {name for flag in given for name in DISPLACES.get(flag, ())}
    return {name: value for name, value in recipe.items() if name not in displaced}


def recipe_flags(path: str, given: Sequence[str]) -> list[str]:
    """The flags of a file or a shipped recipe, to stand before the `given` ones."""
    return as_flags(without_displaced(read_recipe(path), (flag.partition("=")[0][2:] for flag in given)))


def as_flags(recipe: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in recipe.items():
        if name in (*SWITCHES, *NEGATABLE) and as_text(value).lower() in ("true", "false"):
            flags += [f"--{name}"] if value.lower() == "true" else [f"--no-{name}"] * (name in NEGATABLE)
        elif name in PAIRS and isinstance(value, dict):
            pairs = (
                f"{k}=[{','.join(map(as_text, v))}]" if isinstance(v, list) else f"{k}={v}" for k, v in value.items()
            )
            flags.append(f"--{name}={','.join(pairs)}")
        elif isinstance(value, list):
            flags += (
                [f"--labels={','.join(map(as_text, value))}"]
                if name == "labels"
                else [f"--{name}", *map(as_text, value)]
            )
        else:
            flags.append(f"--{name}={as_text(value)}")
    return flags
