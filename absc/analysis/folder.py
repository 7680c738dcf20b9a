"""The output folder of an analysis, with a record of what each of its files was made from.

The record tells a later run which steps it can skip, and which files the user has edited. It lies in the folder, so
this also works after the folder has been moved or copied.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Any, Self

from absc.prediction.merging import rejects_file
from absc.reporting.writing import table_path
from absc.utils.files import read_json, write_durably
from absc.utils.outputs import OutputFile, digest_file
from absc_preprocessing.errors_absc import InputError

RECORD = ".analysis.json"
FORMAT_VERSION = 1

Origin = Mapping[str, Any]  # what a file was made from, in JSON's types


@dataclass(frozen=True)
class RecordedFile(OutputFile):
    """An output whose digest goes into the folder's record.

    Args:
        origin: What to record with the content that is written next.
    """

    flag: str = "--output_dir"
    origin: Origin = field(default_factory=dict)

    def made_from(self, origin: Origin) -> Self:
        return replace(self, origin=origin)

    def read_origin(self) -> Origin | None:
        """Return what the file was made from, or None if it is missing, edited, or not from an analysis."""
        return next(iter(self._read_entry(self._read_record()).values()), None)

    def is_replaceable(self) -> bool:
        return self.overwrite or self.read_origin() is not None or super().is_replaceable()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        with super().writing() as draft:
            yield draft
            self._record(draft)

    def move_in(self, draft: Path) -> None:
        self._record(draft)
        super().move_in(draft)

    def _read_record(self) -> dict[str, Any]:
        record = read_json(self.path.with_name(RECORD))
        return record.get("files", {}) if record.get("format_version") == FORMAT_VERSION else {}

    def _read_entry(self, files: Mapping[str, Any]) -> dict[str, Origin]:
        """Return the digest of the file's present content with its origin, if the record has them."""
        origins = files.get(self.path.name, {})
        digest = digest_file(self.path) if origins and self.path.is_file() else ""
        return {digest: origins[digest]} if digest in origins else {}

    def _record(self, draft: Path) -> None:
        """Record a draft beside the file that it will replace, so that either is known after a kill."""
        if draft.is_file():  # and not a pipe or a device
            files = self._read_record()
            files[self.path.name] = self._read_entry(files) | {digest_file(draft): self.origin}
            write_durably(self.path.with_name(RECORD), json.dumps({"format_version": FORMAT_VERSION, "files": files}))


class AnalysisFolder:
    """The files that an analysis writes.

    Args:
        themes_file: The user's `--themes_file`. If that is the folder's own themes.yaml, it is read and never written.
    """

    def __init__(self, path: Path, themes_file: str | None = None, overwrite: bool = False) -> None:
        self.path = path
        self.page = RecordedFile(path / "report.html", overwrite)
        self.table = RecordedFile(table_path(self.page.path), overwrite)
        self.predictions = RecordedFile(path / "predictions.csv", overwrite)
        self.themes = RecordedFile(path / "themes.yaml", overwrite)
        self.themes_file = themes_file

    @property
    def writes_themes(self) -> bool:
        own, given = self.themes.path, self.themes_file
        return not (given and Path(given).exists() and own.exists() and own.samefile(given))

    @property
    def outputs(self) -> list[RecordedFile]:
        return [self.page, self.table, self.predictions, *([self.themes] if self.writes_themes else [])]

    def has_themes_from(self, origin: Origin) -> bool:
        """Return whether an earlier run has finished the step of the themes, from the same things."""
        has_file = not self.writes_themes or self.themes.read_origin() == origin
        return has_file and self.predictions.read_origin() == origin

    def check(self, source: str | None) -> None:
        """Refuse a folder in which the analysis would replace an input, or lose someone's edits."""
        for file in (*self.outputs, rejects_file(self.predictions)):
            replace(file, overwrite=True).check([source, self.themes_file])
        predictions, page, themes = (quote(str(file.path)) for file in (self.predictions, self.page, self.themes))
        if not self.predictions.is_replaceable():
            raise InputError(
                f"{self.predictions.path} has been edited, or was not written by `absc analyze`. For a report with "
                f"your edits, run `absc report {predictions} --output_file {page}`. To start again from the reviews, "
                "choose another --output_dir, or add --overwrite to discard the edits."
            )
        if self.writes_themes and not self.themes.is_replaceable():
            raise InputError(
                f"{self.themes.path} has been edited, or was not written by `absc analyze`. To use it, give "
                f"--themes_file {themes}. Otherwise move it, or add --overwrite to discard it."
            )
        self.page.check()
        self.table.check()
