"""ARTS (Xing et al. 2020), which holds each SemEval-2014 test example with up to three variations of it."""

import json
from collections.abc import Sequence

from absc.data.readers import Reading, read_bytes

SETS = ("arts-laptop", "arts-rest")
VARIATION = "_adv"  # in an id, between the source example's id and the variation's number


def read_arts(data: bytes, name: str) -> Reading:
    """Every entry, as a score without some would not be the published one. Each example's place ends in its id."""
    entries = json.loads(data)
    misspelled = [entry for entry in entries.values() if entry["term"].casefold() not in entry["sentence"].casefold()]
    for entry in misspelled:
        del entry["term"]
    reading = read_bytes(json.dumps(entries).encode(), name)
    reading.notes["aspects taken from their offsets, as the text spells them otherwise"] = len(misspelled)
    reading.examples = [e._replace(place=f"{name}, {key}") for key, e in zip(entries, reading.examples, strict=True)]
    return reading


def robust_hits(ids: Sequence[str], hits: Sequence[bool]) -> list[bool]:
    """For each source example, whether it and all its variations are right. The mean is the Aspect Robustness Score."""
    solved: dict[str, bool] = {}
    for key, hit in zip(ids, hits, strict=True):
        source = key.partition(VARIATION)[0]
        solved[source] = solved.get(source, True) and hit
    return list(solved.values())
