"""Joins the input's rows and their results into the output and the rejects file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from absc.data.readers.columns import ANSWERED, FIRST_COLUMN, NO_ASPECT_FOUND, PREFIX
from absc.data.readers.predictions import OPINION_SEPARATOR
from absc.data.writers import WRITERS, XLSX_CHARACTERS, as_text, fits_xlsx, write_csv
from absc.prediction.survey import Survey
from absc.utils.outputs import OutputFile

REJECT_COLUMNS = dict.fromkeys(("line", FIRST_COLUMN, "cause", "start_of_row"))
QUOTED = 500
TOO_LONG = f"a cell is longer than the {XLSX_CHARACTERS:,} characters that Excel takes. Write CSV, JSON or Parquet."


def rejects_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.rejects.csv")


def rejects_file(output: OutputFile) -> OutputFile:
    return OutputFile(rejects_path(output.path), output.overwrite, "The rejected rows beside --output_file")


def result_columns(
    classes: Sequence[str], with_topics: bool, with_mentioned: bool, with_opinions: bool
) -> dict[str, type]:
    return {
        FIRST_COLUMN: int,
        "status": str,
        **({"topic": str} if with_topics else {}),
        **{"aspect": str, "start": int, "end": int, "label": str, "score": float},
        **{f"score_{name}": float for name in classes},
        "windowed": bool,
        **({"mentioned": float} if with_mentioned else {}),
        **({"implicit": bool, "opinion": str} if with_opinions else {}),
    }


def flatten(result: Mapping[str, Any]) -> dict[str, Any]:
    """A result as cells: a column for each class, and its opinions' words in one."""
    scores = {f"score_{name}": score for name, score in result.get("scores", {}).items()}
    words = OPINION_SEPARATOR.join(opinion["text"] for opinion in result.get("opinions", ()))
    return {**result, **scores, "opinion": words or None}


def result_rows(number: int, results: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Our cells of the rows that one row of the input gets."""
    status = ANSWERED if results else NO_ASPECT_FOUND
    return [{FIRST_COLUMN: number, "status": status} | flatten(result) for result in results or [{}]]


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A name that the input has too, in any case, gets a prefix until it is the input's no more."""
    used, names = {name.strip().casefold() for name in taken}, {}
    for name in wanted:
        names[name] = name
        while names[name].casefold() in used:
            names[name] = PREFIX + names[name]
    return names


def merge(
    survey: Survey, load: Callable[[int], list[Any]], ours: dict[str, type], scratch: Path, output: OutputFile
) -> dict[str, int]:
    """Write both files, each whole or not at all, and return the counts."""
    names, suffix = free_names(ours, survey.columns), output.path.suffix.lower()
    counts = Counter(dict.fromkeys(("rows", "with_results", "aspects", "no_aspect_found", "rejected"), 0))

    def rows(reject: Callable[[str], object]) -> Iterator[dict[str, Any]]:
        for chunk, chunk_rows in enumerate(survey.chunks()):
            for row, answer in zip(chunk_rows, load(chunk), strict=True):
                counts["rows"] += 1
                if suffix == ".xlsx" and not isinstance(answer, str) and not all(map(fits_xlsx, row.cells.values())):
                    answer = TOO_LONG
                if isinstance(answer, str):
                    counts["rejected"] += 1
                    quoted = " | ".join((as_text(v) or "")[:QUOTED] for v in row.cells.values() if is_flat(v))
                    reject(json.dumps([row.line, counts["rows"], answer, quoted[:QUOTED]]) + "\n")
                    continue
                counts.update({"with_results" if answer else "no_aspect_found": 1, "aspects": len(answer)})
                for found in result_rows(counts["rows"], answer):
                    yield row.cells | {name: found.get(key) for key, name in names.items()}

    columns = {name: survey.file.types.get(name, kinds) for name, kinds in survey.columns.items()}
    columns |= {names[key]: {kind} for key, kind in ours.items()}
    draft, rejects = scratch / f"output{suffix}", scratch / "rejects.csv"
    with (scratch / "rejects.jsonl").open("w+", encoding="utf-8") as spool:
        WRITERS[suffix](draft, columns, rows(spool.write))
        spool.seek(0)
        write_csv(rejects, REJECT_COLUMNS, (dict(zip(REJECT_COLUMNS, json.loads(x), strict=True)) for x in spool))
    output.check()  # before the rejects change. The chunks stay, so the same job with --overwrite ends at once
    if counts["rejected"]:
        rejects_file(output).move_in(rejects)
    else:
        rejects_file(output).remove()
    output.move_in(draft)
    return dict(counts)


def is_flat(value: object) -> bool:
    return not isinstance(value, list | dict)
