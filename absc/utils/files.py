"""Provides the atomic writes and the locks that every command uses, and reads the package's JSON files."""

import errno
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from absc_preprocessing.errors_absc import InputError

# `owning` deletes files with these names, so they must be names that no user would choose.
DRAFT = ".absc-draft"
LOCK = ".absc-lock"
NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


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


class BusyError(InputError):
    """Another command holds the lock."""


def find_os_error(error: BaseException | None) -> str | None:
    """Return the system's message if an error was caused by a full disk. torch and safetensors wrap such errors."""
    while error is not None:
        if causes := [cause for cause in NO_ROOM if cause in str(error)]:
            return causes[0]
        if re.search("unexpected pos|file write failed|iostream error", str(error)):  # all that torch.save says
            return "a write failed, most likely for lack of room"
        error = error.__context__
    return None


@contextmanager
def naming_failure(place: Path) -> Iterator[None]:
    """Turn a full disk into one message that names the place."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if (cause := find_os_error(error)) is None:
            raise
        raise InputError(f"{place}: {cause}. Make room, and run the same command again.") from None


def publish(draft: Path, target: Path) -> None:
    """Flush a finished file to disk, and move it atomically to its final name."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path to write to. After a crash or an error, `target` holds its old content or all of the new."""
    with naming_failure(target):
        if target.exists() and not target.is_file():  # a pipe or a device
            yield target
            return
        target = target.resolve()  # a link stays one
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:100]}.{os.getpid()}{DRAFT}")
        try:
            yield draft
            publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def write_durably(target: Path, content: str | bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a scratch folder for a model, whose files replace those in `folder` once all of them are written."""
    with naming_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(DRAFT, ".", folder) as name:
            yield Path(name)
            for path in sorted(Path(name).iterdir(), key=lambda path: path.name == "config.json"):  # then it loads
                publish(path, folder / path.name)


def list_content(folder: Path) -> set[str]:
    """Return the names in a folder, except its lock and any temporary files that a killed process left."""
    return {path.name for path in folder.glob("*") if path.name != LOCK and not path.match(f".*{DRAFT}")}


@contextmanager
def locked(lock: Path, wait: bool = False) -> Iterator[None]:
    """Keep other processes out. The system frees the lock of one that is killed."""
    try:
        held = FileLock(lock).acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise BusyError(f"Another command is writing to {lock.parent}. Wait for it, or stop it.") from None
    with held:
        yield


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Lock an output folder and clear its temporary files. A new folder that stays empty is removed again."""
    check_writable(folder)
    is_new = not folder.exists()
    with naming_failure(folder), locked(folder / LOCK):
        try:
            for draft in folder.glob(f".*{DRAFT}"):
                remove = shutil.rmtree if draft.is_dir() else os.unlink
                remove(draft)
            yield
        finally:
            with suppress(OSError):  # Windows removes the lock when it is freed
                (folder / LOCK).unlink()
                if is_new:
                    folder.rmdir()
