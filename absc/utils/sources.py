"""Tells Hub names from local paths, and gives the name under which a model or a data set is shown to others."""

import re
from collections.abc import Callable
from pathlib import Path

PRIVATE_REPO = "A private or gated one needs a token that may read it: run `hf auth login`, or set HF_TOKEN."
RECIPES = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("training/recipe_files/*.yaml"))}


def is_closed_repo(error: BaseException | None) -> bool:
    """Return whether the Hub said that the repo is missing or closed to this user. The Hub does not say which."""
    from huggingface_hub.errors import RepositoryNotFoundError

    while error is not None and not isinstance(error, RepositoryNotFoundError):
        error = error.__cause__ or error.__context__
    return error is not None


def hub_name(source: str) -> str | None:
    """Return `source` if it is a Hub name, and None for a local path, which must not be published."""
    return source if re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not Path(source).exists() else None


def source_name(source: str) -> str:
    """Return a Hub name whole, and of a local path only the last part."""
    is_on_hub = hub_name(source.partition(":")[0]) and not Path(source).exists()  # a data set may have a :CONFIG
    return source if is_on_hub else Path(source).absolute().name


def holds(fetch: Callable[[str], Path], name: str) -> bool:
    """Return whether a folder or a repo has a file. `fetch` gives a file's local path."""
    try:
        return fetch(name).is_file()
    except OSError:
        return False
