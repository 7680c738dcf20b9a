"""Lists and rotates a run's checkpoint-N folders, and tells complete ones from those that a crash cut short."""

import json
import os
import shutil
from pathlib import Path

from absc.utils.files import write_durably

SEAL = "complete.json"


def seal(checkpoint: Path) -> None:
    """Mark a checkpoint as complete: flush its files to disk, then list them with their sizes in `SEAL`."""
    sizes = {}
    for path in checkpoint.rglob("*"):
        if path.is_file() and path.name not in (SEAL, "README.md"):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
            sizes[path.relative_to(checkpoint).as_posix()] = path.stat().st_size
    write_durably(checkpoint / SEAL, json.dumps(sizes))


def is_whole(checkpoint: Path) -> bool:
    """Return whether a checkpoint was sealed and still has every file at its full size."""
    try:
        sizes = json.loads((checkpoint / SEAL).read_bytes())
        return all((checkpoint / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def list_checkpoints(folder: Path) -> list[Path]:
    """Return a run's checkpoints, complete or not, from the first step to the last."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*") if path.is_dir()}
    return sorted((path for path, step in steps.items() if step.isdecimal()), key=lambda path: int(steps[path]))


def last_whole(folder: Path) -> Path | None:
    """Return the latest complete checkpoint, from which a run can resume."""
    return next(filter(is_whole, reversed(list_checkpoints(folder))), None)


def remove(checkpoint: Path) -> None:
    """Delete a checkpoint, the seal first, so that a half-deleted one never counts as complete."""
    (checkpoint / SEAL).unlink(missing_ok=True)
    shutil.rmtree(checkpoint)


def rotate(folder: Path, limit: int | None, keep: list[Path]) -> None:
    """Remove the earliest checkpoints beyond the limit, but none of `keep`."""
    found = list_checkpoints(folder)
    kept = {path.name for path in keep}
    excess = max(0, len(found) - limit) if limit else 0
    removable = [path for path in found if path.name not in kept]
    for checkpoint in removable[:excess]:
        remove(checkpoint)
