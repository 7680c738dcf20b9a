"""Turns mentions into passages, the units that themes are made of."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from absc.reporting.cells import visible_words
from absc.reporting.mentions import Mention
from absc.reporting.tally import find_class
from absc.themes.wording import gist_of, with_endings

COMPLAINTS, REQUESTS, PRAISE = KINDS = ("complaints", "requests", "praise")


class Passage(NamedTuple):
    """The clause around a mention."""

    review: int
    kind: str | None  # one of KINDS, or None for a neutral remark
    text: str
    gist: str  # which is empty for a bare verdict


def read_passages(mentions: Sequence[Mention], classes: Sequence[str], product_words: Collection[str]) -> list[Passage]:
    """Return each mention's passage."""
    kinds = {find_class(classes, "positive"): PRAISE, find_class(classes, "negative"): COMPLAINTS}
    ignored = with_endings(product_words)

    @cache
    def read(clause: str) -> tuple[str, str]:
        text = visible_words(clause)
        return text, gist_of(text, ignored)

    return [
        Passage(m.review, REQUESTS if m.request else kinds.get(m.label), *read(m.text[slice(*m.passage())]))
        for m in mentions
    ]
