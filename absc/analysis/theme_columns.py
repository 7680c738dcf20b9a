"""Adds the columns `theme` and `bare_verdict` to the CSV file that prediction has written."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from absc.data.readers.result_columns import BARE_VERDICT, THEME
from absc.data.readers.spreadsheets import defuse
from absc.data.writers import as_text
from absc.prediction.merging import free_names
from absc.reporting.mentions import Predictions

COLUMNS = (THEME, BARE_VERDICT)
LINE_END = "\r\n"


def read_records(lines: Iterable[str]) -> Iterator[tuple[int, list[str], str]]:
    """Yield each CSV record's first line number, its cells, and its text as it stands in the file."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    number = 1
    for cells in csv.reader(feed()):
        yield number, cells, "".join(taken)
        number += len(taken)
        taken.clear()


def format_last_cells(cells: Sequence[str]) -> str:
    """Return the end of a record that has these as its last cells, each in quotes as `write_csv` puts it."""
    return "".join(',"' + cell.replace('"', '""') + '"' for cell in cells) + LINE_END


def write_with_themes(predictions: Predictions, target: Path, has_columns: bool) -> None:
    """Copy the file that `predictions` were read from, with each mention's theme at the end of its row.

    The other cells are copied as they are written, so no number or quote changes.

    Args:
        has_columns: Whether the file ends in the two columns already, from an earlier run.
    """
    mentions = dict(zip(predictions.mention_lines, predictions.mentions, strict=True))
    with (
        Path(predictions.file.name).open(encoding="utf-8-sig", newline="") as source,
        target.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        for line, cells, record in read_records(source):
            kept = len(cells) - len(COLUMNS) * has_columns
            if line == 1:
                added = list(free_names(COLUMNS, cells[:kept]).values())
            elif mention := mentions.get(line):
                added = [defuse(mention.theme or ""), as_text(mention.is_verdict) or ""]
            else:
                added = ["", ""]
            file.write(record.removesuffix(format_last_cells(cells[kept:])) + format_last_cells(added))
