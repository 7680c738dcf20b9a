"""Starts a run from a recipe and from settings that win over it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from absc.training.config import TrainConfig, convert
from absc.training.recipes import read_recipe, without_displaced
from absc.utils.keywords import keep_verbatim


def without_token(flags: Sequence[str]) -> Iterator[str]:
    """Yield the flags without the Hub token, as a run's record must hold no secret."""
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
    """Run training, and return its record in the main process. The record shows `argv` as what follows `absc`."""
    inherited = {} if recipe is None else without_displaced(read_recipe(recipe), given)
    keep_verbatim(inherited)
    overrides = [convert("config_overrides", layer.get("config_overrides", "")) for layer in (inherited, given)]
    settings = {**inherited, **given, "config_overrides": ",".join(filter(None, overrides))}
    for name in ("mix", "mix_heads"):
        if name in inherited and name in given:
            settings[name] = convert(name, inherited[name]) | convert(name, given[name])
    config = TrainConfig.from_settings(settings, trainer_flags)
    variant = ",".join(filter(None, [recipe and Path(recipe).stem, overrides[-1]])) or None

    from absc.training.run import run_training  # after the checks, as torch takes seconds to import

    return run_training(config, shlex.join(["absc", *without_token(argv)]), variant, owns_process=owns_process)
