"""Joins the input's rows and their results into the output and the rejects file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from absc.data.readers import Row
from absc.data.readers.placeholders import is_placeholder
from absc.data.readers.records import split_texts
from absc.data.readers.result_columns import (
    ANSWERED,
    BLANK_TEXT,
    FIRST_COLUMN,
    NO_ANSWER,
    NO_ASPECT_FOUND,
    OPINION_SEPARATOR,
    PREFIX,
    TEXT_COLUMN,
)
from absc.data.writers import WRITERS, XLSX_CHARACTERS, as_text, fits_xlsx, offsets_as_written, report_quotes, write_csv
from absc.prediction.scanning import InputScan
from absc.utils.outputs import OutputFile

REJECT_COLUMNS = dict.fromkeys(("line", FIRST_COLUMN, "cause", "start_of_row"))
QUOTED = 500
# A row is counted under the first of these statuses that one of its texts has.
COUNTED = {
    ANSWERED: "with_results",
    NO_ASPECT_FOUND: "no_aspect_found",
    NO_ANSWER: "no_answer",
    BLANK_TEXT: "blank_text",
}
TOO_LONG = f"a cell is longer than the {XLSX_CHARACTERS:,} characters that Excel takes. Write CSV, JSON or Parquet."


def rejects_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.rejects.csv")


def rejects_file(output: OutputFile) -> OutputFile:
    return replace(output, path=rejects_path(output.path), flag=f"The rejected rows beside {output.flag}")


def result_types(
    classes: Sequence[str], with_topics: bool, with_mentioned: bool, with_opinions: bool, with_requests: bool
) -> dict[str, type]:
    """Return the columns that `predict` writes, in their order, each with the type of its values."""
    return {
        FIRST_COLUMN: int,
        TEXT_COLUMN: str,
        "status": str,
        **({"topic": str} if with_topics else {}),
        **{"aspect": str, "start": int, "end": int, "label": str, "score": float},
        **{f"score_{name}": float for name in classes},
        "windowed": bool,
        **({"mentioned": float} if with_mentioned else {}),
        **({"implicit": bool, "opinion": str} if with_opinions else {}),
        **({"request": bool} if with_requests else {}),
    }


def flatten(result: Mapping[str, Any]) -> dict[str, Any]:
    """Return a result as cells, with a column for each class's score and one for the words of its opinions."""
    scores = {f"score_{name}": score for name, score in result.get("scores", {}).items()}
    words = OPINION_SEPARATOR.join(opinion["text"] for opinion in result.get("opinions", ()))
    return {**result, **scores, "opinion": words or None}


def result_rows(number: int, row: Row, results: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return our cells of the rows that one row of the input gets: one for each result, or for a text that has none."""
    first = row.columns["text"]
    found = []
    for column in (part.columns["text"] for part in split_texts(row)):
        own = [flatten(result) | {"status": ANSWERED} for result in results if result.get(TEXT_COLUMN, first) == column]
        own = own or [{"status": NO_ANSWER if is_placeholder(row.cells[column], column) else NO_ASPECT_FOUND}]
        found += [cells | {TEXT_COLUMN: column} for cells in own]
    return [{FIRST_COLUMN: number} | cells for cells in found or [{TEXT_COLUMN: first, "status": BLANK_TEXT}]]


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Return a name for each wanted column. One that the input has too, in any case, is prefixed until it is unique."""
    used, names = {name.strip().casefold() for name in taken}, {}
    for name in wanted:
        names[name] = name
        while names[name].casefold() in used:
            names[name] = PREFIX + names[name]
    return names


def merge(
    scan: InputScan, load: Callable[[int], list[Any]], ours: dict[str, type], scratch: Path, output: OutputFile
) -> dict[str, int]:
    """Write the output and the rejects file, each whole or not at all, and return the counts."""
    names, suffix = free_names(ours, scan.columns), output.path.suffix.lower()
    counts = Counter(dict.fromkeys(("rows", "aspects", *COUNTED.values(), "rejected"), 0))

    def rows(reject: Callable[[str], object]) -> Iterator[dict[str, Any]]:
        for chunk, chunk_rows in enumerate(scan.chunks()):
            for row, answer in zip(chunk_rows, load(chunk), strict=True):
                counts["rows"] += 1
                if suffix == ".xlsx" and not isinstance(answer, str) and not all(map(fits_xlsx, row.cells.values())):
                    answer = TOO_LONG
                if isinstance(answer, str):
                    counts["rejected"] += 1
                    start = " | ".join((as_text(v) or "")[:QUOTED] for v in row.cells.values() if is_flat(v))
                    reject(json.dumps([row.line, counts["rows"], answer, start[:QUOTED]]) + "\n")
                    continue
                results = result_rows(counts["rows"], row, answer)
                status = min((result["status"] for result in results), key=list(COUNTED).index)
                counts.update({COUNTED[status]: 1, "aspects": sum(r["status"] == ANSWERED for r in results)})
                for result in results:
                    found = offsets_as_written(output.path, row.cells.get(result[TEXT_COLUMN], ""), result)
                    yield row.cells | {name: found.get(key) for key, name in names.items()}

    columns = {name: scan.file.types.get(name, kinds) for name, kinds in scan.columns.items()}
    columns |= {names[key]: {kind} for key, kind in ours.items()}
    draft, rejects = scratch / f"output{suffix}", scratch / "rejects.csv"
    with (scratch / "rejects.jsonl").open("w+", encoding="utf-8") as spool:
        quoted = WRITERS[suffix](draft, columns, rows(spool.write))
        spool.seek(0)
        write_csv(rejects, REJECT_COLUMNS, (dict(zip(REJECT_COLUMNS, json.loads(x), strict=True)) for x in spool))
    output.check()  # before the rejects change. The chunks stay, so the same job with --overwrite ends at once
    if counts["rejected"]:
        rejects_file(output).move_in(rejects)
    else:
        rejects_file(output).remove()
    output.move_in(draft)
    report_quotes(output.path, quoted)
    return dict(counts)


def is_flat(value: object) -> bool:
    return not isinstance(value, list | dict)
