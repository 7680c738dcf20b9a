"""Tells the checkpoint-N folders that were written whole from those that a kill cut short."""

import json
import os
import shutil
from pathlib import Path

from absc.utils.files import write_durably

SEAL = "complete.json"


def seal(checkpoint: Path) -> None:
    """List the files with their sizes, once they are all on disk."""
    sizes = {}
    for path in checkpoint.rglob("*"):
        if path.is_file() and path.name not in (SEAL, "README.md"):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
            sizes[path.relative_to(checkpoint).as_posix()] = path.stat().st_size
    write_durably(checkpoint / SEAL, json.dumps(sizes))


def is_whole(checkpoint: Path) -> bool:
    try:
        sizes = json.loads((checkpoint / SEAL).read_bytes())
        return all((checkpoint / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def list_checkpoints(folder: Path) -> list[Path]:
    """From the first step to the last."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*") if path.is_dir()}
    return sorted((path for path, step in steps.items() if step.isdecimal()), key=lambda path: int(steps[path]))


def last_whole(folder: Path) -> Path | None:
    return next(filter(is_whole, reversed(list_checkpoints(folder))), None)


def remove(checkpoint: Path) -> None:
    (checkpoint / SEAL).unlink(missing_ok=True)
    shutil.rmtree(checkpoint)


def rotate(folder: Path, limit: int | None, keep: list[Path]) -> None:
    """Remove the earliest checkpoints beyond the limit, but none of `keep`."""
    found, kept = list_checkpoints(folder), {path.name for path in keep}
    for checkpoint in [path for path in found if path.name not in kept][: max(0, len(found) - limit) if limit else 0]:
        remove(checkpoint)
