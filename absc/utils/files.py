"""Checks on output paths, atomic writes, and reading the package's own JSON files."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from absc_preprocessing.errors_absc import InputError


def check_output_file(target: Path, sources: Iterable[str | None], flag: str = "--output_file") -> None:
    """Refuse a target that cannot be written, is one of the input files, or lies inside an input folder."""
    for source in (Path(name) for name in sources if name and Path(name).exists()):
        if target.exists() and target.samefile(source):
            raise InputError(f"{flag}: {target} is the input file. Choose another name.")
        if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{flag}: {target} is inside the input folder {source}. Choose another place.")
    nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
    if (nearest == target) == nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{flag}: {target} cannot be written as a file. Choose another name.")


def check_writable(folder: Path) -> None:
    """Refuse an `--output_dir` that can be neither written to nor created."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--output_dir {folder}: {nearest} is not a folder that you can write to. Choose another.")


def read_json(path: Path) -> dict[str, Any]:
    """Return a file's JSON object, or an empty one if there is no such file."""
    try:
        found = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise InputError(f"{path} is damaged. Delete it, or restore it.")
    return found


def write_durably(path: Path, text: str) -> None:
    """Write atomically: after a crash the file holds its old content or all of the new."""
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def publish(draft: Path, target: Path) -> None:
    """Flush a finished file to disk, and move it atomically to its final name."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(target)
