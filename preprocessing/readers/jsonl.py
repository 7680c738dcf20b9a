"""JSON Lines: an aspect a line, as `absc convert` writes it, or a text a line with a list of `aspects`."""

import json
from typing import Any

from ..errors_absc import InputError, excerpt
from .examples import Reading, read_offset

SHAPE = '{"text": "Great tea.", "aspect": "tea", "label": "positive"}'
NUMBERS = {"start": "from", "end": "to", "occurrence": "ordinal"}  # each with the name that other tools give it
ASPECT_KEYS = {"aspect", "aspects", "start", "from", "spans"}


def read_keys(row: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in row.items() if value is not None}


def read_jsonl(content: str, reading: Reading) -> None:
    for number, line in enumerate(content.split("\n"), 1):
        if not line.strip():
            continue
        fix = f"Write one object a line, such as {SHAPE}."
        try:
            found = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{reading.place(number)}: not JSON at column {error.colno} ({error.msg}). {fix}"
            ) from None
        row = read_keys(found) if isinstance(found, dict) else {}
        if "text" not in row or ASPECT_KEYS.isdisjoint(row):
            holds = f"the keys {excerpt(list(row))}" if row else excerpt(found)
            raise InputError(f"{reading.place(number)}: the row has {holds}, and needs a text and an aspect. {fix}")
        aspects = row.get("aspects", [row])
        if not isinstance(aspects, list):
            raise InputError(f"{reading.place(number)}: aspects is {excerpt(aspects)}. Give a list.")
        if not aspects:
            reading.notes["texts without an aspect left out"] += 1
        for entry in aspects:
            fields = read_keys(entry) if isinstance(entry, dict) else {"aspect": entry}
            aspect = {key: read_offset(fields.get(key, fields.get(other))) for key, other in NUMBERS.items()}
            aspect |= {key: fields.get(key) for key in ("aspect", "spans")}
            reading.add(number, row["text"], aspect, fields.get("label", row.get("label")), row.get("parse"))
