"""Topics as questions to the passages of a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from .documents_absc import check_topic_name
from .errors_absc import InputError, excerpt
from .layouts_absc import Query, Tile
from .text_absc import compose
from .trees_absc import Parse
from .verdicts_absc import Verdict
from .windows_absc import sentence_cuts

TOPIC_INPUTS = ("topic_ids", "topic_index", "topic_passages")
MAX_TOPICS = 1_000
MENTIONED = 0.5  # the probability above which a topic counts as mentioned
NO_TOPICS = (
    "This checkpoint has no topics head, so it cannot be asked about topics. Get one that has with `absc train "
    "general`, or train a one-pass model on your own topics with --config_overrides topics=true."
)


class FoundTopic(NamedTuple):
    name: str
    verdict: Verdict
    passage: Query  # where it is most likely mentioned
    windowed: bool


def check_topics(topics: object) -> list[str]:
    """The names in a request: one, or a list of them."""
    names = [topics] if isinstance(topics, str) else topics
    if not isinstance(names, list | tuple):
        raise InputError(f"topics is {excerpt(topics)}. Give a list of names.")
    if len(names) > MAX_TOPICS:
        raise InputError(f"there are {len(names):,} topics, over the limit of {MAX_TOPICS:,}. Ask fewer at a time.")
    return [check_topic_name(name) for name in names]


def name_words(name: str) -> list[str]:
    """A name as it goes to the tokenizer. Its case and spacing mean nothing."""
    return [f" {word}" for word in compose(name).text.lower().split()]


def lay_out_questions(
    questions: Iterable[tuple[str, tuple[int, int]]], pieces: Mapping[str, list[int]]
) -> dict[str, list]:
    """The model's inputs for some names, each with the columns of its passage."""
    ids: list[int] = []
    index: list[int] = []
    passages: list[list[int]] = []
    for number, (name, columns) in enumerate(questions):
        own = [piece for word in name_words(name) for piece in pieces[word]]
        ids += own
        index += [number] * len(own)
        passages += [list(columns)] * len(own)
    return dict(zip(TOPIC_INPUTS, (ids, index, passages), strict=True))


def list_passages(parse: Parse, tiles: Sequence[Tile]) -> dict[range, list[range]]:
    """The words of the passages that each window is asked about.

    A sentence goes to the window that has it most in the middle. One that no window holds is asked in parts.
    """
    passages: dict[range, list[range]] = {tile.window: [] for tile in tiles}
    windows = list(passages)
    starts, stops = [window.start for window in windows], [window.stop for window in windows]  # both ascend
    for start, stop in pairwise(sentence_cuts(parse.sentences)):
        touched = windows[bisect_right(stops, start) : bisect_left(starts, stop)]
        margins = {window: min(start - window.start, window.stop - stop) for window in touched}
        if margins and max(margins.values()) >= 0:
            touched = [max(touched, key=margins.__getitem__)]
        for window in touched:
            passages[window].append(range(max(start, window.start), min(stop, window.stop)))
    return passages
