"""Checks on the file that a command is about to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from absc_preprocessing.errors_absc import InputError


def check_output_file(target: Path, sources: Iterable[str | None], flag: str = "--output_file") -> None:
    """It must be writable, and neither a source nor a file of a source that is a folder."""
    for source in (Path(name) for name in sources if name and Path(name).exists()):
        if target.exists() and target.samefile(source):
            raise InputError(f"{flag}: {target} is the input file. Choose another name.")
        if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{flag}: {target} is inside the input folder {source}. Choose another place.")
    nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
    if (nearest == target) == nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{flag}: {target} cannot be written as a file. Choose another name.")
