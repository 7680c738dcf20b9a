"""Decides whether a command may replace an output file.

A file may be replaced if we wrote it and it has not changed since, so that a command can be run again. Any other file
may hold someone's work, and needs `overwrite`. To tell them apart, the user's cache keeps a digest of each output.
"""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from absc.utils.downloads import cache_folder
from absc.utils.files import publish, replacing, write_durably
from absc_preprocessing.errors_absc import InputError

logger = logging.getLogger(__name__)


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class OutputFile:
    """Writes a file for the user, and checks first that nothing would be lost.

    Args:
        overwrite: Whether the user allows any file at `path` to be replaced.
        flag: The flag that chose the path, for messages.
    """

    path: Path
    overwrite: bool = False
    flag: str = "--output_file"

    def check(self, sources: Iterable[str | None] = ()) -> None:
        """Before any work is done, refuse a path that cannot be written, may not be replaced, or is in an input."""
        path = self.path
        for source in (Path(name) for name in sources if name and Path(name).exists()):
            if path.exists() and path.samefile(source):
                raise InputError(f"{self.flag}: {path} is the input file. Choose another name.")
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                raise InputError(f"{self.flag}: {path} is inside the input folder {source}. Choose another place.")
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if (nearest == path) == nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{self.flag}: {path} cannot be written as a file. Choose another name.")
        if not self.is_replaceable():
            raise InputError(
                f"{self.flag}: {path} exists, and has changed since syntax-absc wrote it, or is not known to be its "
                "output. Move it, choose another name, or add --overwrite to replace it."
            )

    def is_replaceable(self) -> bool:
        """Return whether writing here would lose nothing, or the user has allowed the loss."""
        if self.overwrite or not self.path.is_file() or not self.path.stat().st_size:
            return True
        with suppress(OSError):
            return self._digest_path().read_text() == digest_file(self.path)
        return False

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Give a draft to write to, which then replaces the file atomically."""
        with replacing(self.path) as draft:
            yield draft
            self.check()  # again, as the user may have edited the file while the command ran
        self._remember()

    def write(self, content: str | bytes) -> None:
        with self.writing() as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)

    def move_in(self, draft: Path) -> None:
        """Replace the file with a finished draft from the same file system."""
        self.check()
        publish(draft, self.path)
        self._remember()

    def remove(self) -> None:
        """Delete an earlier run's file, which this run does not write."""
        self.check()
        self.path.unlink(missing_ok=True)

    def _digest_path(self) -> Path:
        return cache_folder("outputs") / hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()

    def _remember(self) -> None:
        try:
            if self.path.is_file():  # and not a pipe or a device
                write_durably(self._digest_path(), digest_file(self.path))
        except (OSError, InputError) as error:
            logger.warning("The cache cannot be written (%s), so replacing %s will need --overwrite.", error, self.path)
