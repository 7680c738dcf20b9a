"""Reads and scores ARTS (Xing et al. 2020), which has each SemEval-2014 test example with up to three variations."""

import json
from collections.abc import Sequence

from absc.data.readers import Reading, read_bytes

SETS = ("arts-laptop", "arts-rest")
VARIATION = "_adv"  # in an id, between the source example's id and the variation's number


def read_arts(data: bytes, name: str) -> Reading:
    """Read every entry of ARTS, so that scores compare with published ones. Each example's place ends in its id."""
    entries = json.loads(data)
    misspelled = [entry for entry in entries.values() if entry["term"].casefold() not in entry["sentence"].casefold()]
    for entry in misspelled:
        del entry["term"]
    reading = read_bytes(json.dumps(entries).encode(), name)
    reading.notes["aspects taken from their offsets, as the text spells them otherwise"] = len(misspelled)
    reading.examples = [e._replace(place=f"{name}, {key}") for key, e in zip(entries, reading.examples, strict=True)]
    return reading


def robust_hits(ids: Sequence[str], hits: Sequence[bool]) -> list[bool]:
    """Return, for each source example, whether it and all its variations were classified correctly.

    The mean of the result is the Aspect Robustness Score.
    """
    solved: dict[str, bool] = {}
    for key, hit in zip(ids, hits, strict=True):
        source = key.partition(VARIATION)[0]
        solved[source] = solved.get(source, True) and hit
    return list(solved.values())
