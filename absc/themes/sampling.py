"""Draws the gists that are clustered. The sample depends on the gists alone, and not on their order."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from absc.themes.clustering import Weights
from absc.themes.passages import Passage

MOST_GISTS = 8_000  # which bounds the time and the memory


def group_by_gist(passages: Sequence[Passage]) -> dict[str, list[Passage]]:
    """Return the distinct passages of each gist."""
    by_gist = defaultdict(list)
    for passage in dict.fromkeys(passages):
        by_gist[passage.gist].append(passage)
    return by_gist


def draw(text: str) -> float:
    """Return a number between 0 and 1 that looks random, and depends on nothing but the text."""
    return (zlib.crc32(ascii(text).encode()) + 1) / 2**32


def sample_gists(by_gist: dict[str, list[Passage]]) -> tuple[list[str], Weights]:
    """Return at most MOST_GISTS gists, each with the number of reviews that it stands for, by priority sampling."""
    reviews = {gist: len({passage.review for passage in some}) for gist, some in by_gist.items()}
    gists = sorted(reviews, key=lambda gist: (-reviews[gist] / draw(gist), gist))
    floor = reviews[gists[MOST_GISTS]] / draw(gists[MOST_GISTS]) if len(gists) > MOST_GISTS else 0
    return gists[:MOST_GISTS], np.array([max(reviews[gist], floor) for gist in gists[:MOST_GISTS]], np.float32)
