"""Reads the input in chunks of rows, and learns what must be known of it before the first row is predicted."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tqdm.auto import tqdm

from absc.data.languages import TextSample
from absc.data.readers import Input, Row, read_rows
from absc.data.readers.examples import report_notes
from absc.data.readers.placeholders import is_placeholder
from absc.data.readers.records import check_texts, names_aspect
from absc_preprocessing.errors_absc import InputError

CHUNK_ROWS = 256
CHUNK_CHARACTERS = 1_000_000


def read_chunks(file: Input, announce: bool = False) -> Iterator[tuple[list[Row], str]]:
    """Yield each chunk of rows with its digest."""
    rows, digest, size = [], hashlib.sha256(), 0
    for row in read_rows(file, announce):
        described = ascii(row)
        rows.append(row)
        digest.update(described.encode())
        size += len(described)
        if len(rows) == CHUNK_ROWS or size >= CHUNK_CHARACTERS:
            yield rows, digest.hexdigest()
            rows, digest, size = [], hashlib.sha256(), 0
    if rows:
        yield rows, digest.hexdigest()


@dataclass
class InputScan:
    """Holds what one pass over the input has shown."""

    file: Input
    digests: list[str] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # the rows of each chunk
    columns: dict[str, set[type]] = field(default_factory=dict)  # in order, with the types of their values
    names_aspects: bool = False
    sample: TextSample = field(default_factory=TextSample)

    def chunks(self) -> Iterator[list[Row]]:
        """Read the chunks again, and refuse a file that has changed since the scan."""
        expected = iter(self.digests)
        for rows, digest in read_chunks(self.file):
            if digest != next(expected, None):
                break
            yield rows
        else:
            if next(expected, None) is None:
                return
        raise InputError(f"{self.file.name} changed while it was being predicted. Restore it, and run this again.")


def scan_input(file: Input, quiet: bool = False, on_review: Callable[[Row], None] | None = None) -> InputScan:
    """Read the whole input once, and refuse it if it has no good row.

    Args:
        on_review: Called with each good row that has a text.
    """
    scan, first_error, any_good = InputScan(file), None, False
    with tqdm(desc="Reading", unit=" rows", disable=quiet, leave=False, delay=2) as progress:
        for rows, digest in read_chunks(file, announce=True):
            scan.digests.append(digest)
            scan.sizes.append(len(rows))
            progress.update(len(rows))
            for row in rows:
                if row.problem is None:
                    scan.names_aspects = scan.names_aspects or names_aspect(row, file)
                try:
                    texts = check_texts(row, file)
                except InputError as error:
                    first_error = first_error or f"{file.place(row.line)}: {error}"
                    continue
                any_good = any_good or bool(texts)
                if texts and on_review:
                    on_review(row)
                for column, record in texts.items():
                    if not is_placeholder(record.text, column):
                        scan.sample.add(record.text)
                for name, value in row.cells.items():
                    large = isinstance(value, int) and abs(value) >= 2**53  # which no column of numbers holds safely
                    scan.columns.setdefault(name, set()).add(str if large else type(value))
    if first_error is None and not any_good:
        raise InputError(f"{file.name}: the file holds no text. Give a file with at least one.")
    if not any_good:
        hint = " If the file's aspects are not words of its texts, pass --aspect_column none." * scan.names_aspects
        raise InputError(f"{first_error} No other row can be used either.{hint}")
    report_notes(file.name, file.notes)
    return scan
