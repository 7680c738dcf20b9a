"""Which opinion is about which aspect: the pairs that the model scores, and what their scores mean."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from .layouts_absc import Tile
from .text_absc import Span
from .trees_absc import Parse
from .verdicts_absc import Verdict

MAX_GAP = 40  # the most words between an opinion and its aspect, which keeps the cost linear
NO_ASPECT = (0, 0)  # its columns
LIKELY = 0.5

Pairings = Mapping[Span | None, Verdict]  # of one opinion, with each aspect near it and with none


class FoundOpinion(NamedTuple):
    span: Span
    probabilities: list[float]


def list_pairs(parse: Parse, tile: Tile, opinion: Span, aspects: Iterable[Span]) -> dict[Span | None, list[int]]:
    """The four columns of an opinion with no aspect, and with each of the window's aspects that is near enough."""
    words = parse.covering(opinion)
    columns = tile.locate(words)
    pairs: dict[Span | None, list[int]] = {None: [*columns, *NO_ASPECT]}
    for aspect in aspects:
        other = parse.covering(aspect)
        if tile.holds(other) and max(other.start - words.stop, words.start - other.stop) <= MAX_GAP:
            pairs[aspect] = [*columns, *tile.locate(other)]
    return pairs


def is_implicit(pairings: Pairings, found: Container[Span]) -> bool:
    """Whether the opinion is about none of the aspects that were found."""
    return all(pairings[aspect].presence < pairings[None].presence for aspect in pairings if aspect in found)


def is_about(pairings: Pairings, aspect: Span, found: Container[Span]) -> bool:
    """Whether the aspect is the opinion's best, or is likely beside a better one.

    Its rivals are the aspects that were found, and never others that were asked for. One that overlaps it is no rival.
    """
    if aspect not in pairings or pairings[aspect].presence < pairings[None].presence:
        return False
    presence = pairings[aspect].presence
    others = (other for other in pairings if other is not None and other in found)
    rivals = (other for other in others if other[1] <= aspect[0] or aspect[1] <= other[0])
    return presence > LIKELY or all(pairings[rival].presence <= presence for rival in rivals)


def opinions_about(
    opinions: Mapping[Span, Pairings], mentions: Sequence[Span], found: Container[Span]
) -> list[FoundOpinion]:
    """The opinions of one aspect, in the text's order."""
    chosen = []
    for span, pairings in sorted(opinions.items()):
        if verdicts := [pairings[mention] for mention in mentions if is_about(pairings, mention, found)]:
            chosen.append(FoundOpinion(span, max(verdicts).probabilities))
    return chosen
