"""Makes progress bars for the short steps of a command."""

from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def transient_bar(iterable: Iterable[Any] | None, title: str, total: int) -> Any:
    """Return a bar that leaves no line behind. It shows only on a terminal or in a notebook, and never in a log."""
    return tqdm(iterable, title, total, leave=False, disable=None, dynamic_ncols=True)
