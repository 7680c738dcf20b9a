"""Recipe files: a YAML mapping from `absc train` flags to their values."""

import json
from collections.abc import Sequence
from pathlib import Path

import yaml

from absc_preprocessing.errors_absc import InputError

SWITCHES = ("overwrite_output_dir", "skip_test", "keep_conflict")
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


def recipe_flags(path: str, given: Sequence[str]) -> list[str]:
    """The flags of a file or a shipped recipe, to stand before the `given` ones."""
    try:
        # Every scalar stays a string, so `3e-5` and `no` reach the flags as they were written.
        recipe = yaml.load(SHIPPED.get(path, Path(path)).read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a YAML file, or one of {', '.join(SHIPPED)}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(recipe, dict):
        raise InputError(f"{path} is not a recipe. Write one `flag: value` a line, as in `model: sir`.")
    flags = []
    displaced = {name for flag in given for name in DISPLACES.get(flag.partition("=")[0][2:], ())}
    for name, value in recipe.items():
        if name in displaced:
            continue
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
