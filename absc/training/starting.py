"""Starts a run from a recipe and from settings that win over it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from absc.training.config import TrainConfig, convert
from absc.training.recipes import as_flags, read_recipe, without_displaced


def without_token(flags: Sequence[str]) -> Iterator[str]:
    """The flags for a run's record, which holds no secret."""
    remaining = iter(flags)
    for flag in remaining:
        name, has_value, _ = flag.partition("=")
        if name.replace("-", "_") != "__hub_token":
            yield flag
        elif not has_value:
            next(remaining, None)


def start_run(
    recipe: str | None, given: Mapping[str, Any], trainer_flags: Sequence[str], argv: Sequence[str], owns_process: bool
) -> dict[str, Any] | None:
    """`argv` is what follows `absc` in the command that the record shows. Only the main process gets the record."""
    inherited = {} if recipe is None else without_displaced(read_recipe(recipe), given)
    overrides = [convert("config_overrides", layer.get("config_overrides", "")) for layer in (inherited, given)]
    settings = {**inherited, **given, "config_overrides": ",".join(filter(None, overrides))}
    for name in ("mix", "mix_heads"):
        if name in inherited and name in given:
            settings[name] = convert(name, inherited[name]) | convert(name, given[name])
    config = TrainConfig.from_settings(settings, trainer_flags)
    variant = ",".join(filter(None, [recipe and Path(recipe).stem, overrides[-1]])) or None

    from absc.training.run import run_training  # after the checks, as torch takes seconds to import

    return run_training(config, shlex.join(["absc", *without_token(argv)]), variant, owns_process=owns_process)


def train(recipe: str | PathLike[str] | None = None, **flags: Any) -> dict[str, Any] | None:
    """Train a model and save a complete checkpoint, as `absc train` does.

    Args:
        recipe: A YAML file of flags, or the name of one of the package's, such as `"recommended"`.
        flags: Those of `absc train`, and so of `transformers.TrainingArguments` too. They win over the recipe's.

    Returns:
        The run's record, as saved in results.json. Under a launcher, the other processes get None.

    Example:
        >>> record = absc.train("recommended", dataset="laptop14", output_dir="out")
        >>> record["accuracy"]
    """
    recipes = [] if recipe is None else [fspath(recipe)]
    given = {name: value for name, value in flags.items() if value is not None}
    return start_run(next(iter(recipes), None), given, [], ["train", *recipes, *as_flags(given)], owns_process=False)
