"""Recipe files: a YAML mapping from `absc train` flags to their values."""

import json
from pathlib import Path

import yaml

from absc_preprocessing.errors_absc import InputError

SWITCHES = ("overwrite_output_dir", "skip_test", "keep_conflict")
PAIRS = ("config_overrides", "label_map")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def recipe_flags(path: str) -> list[str]:
    try:
        # Every scalar stays a string, so `3e-5` and `no` reach the flags as they were written.
        recipe = yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a recipe, or start with a --flag.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(recipe, dict):
        raise InputError(f"{path} is not a recipe. Write one `flag: value` a line, as in `model: sir`.")
    flags = []
    for name, value in recipe.items():
        if name in SWITCHES and as_text(value).lower() in ("true", "false"):
            flags += [f"--{name}"] * (value.lower() == "true")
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
