"""Lays one aspect of a parsed text out as a model's per-token features.

pair            [s] sentence [/s] [/s] aspect [/s]
pair_distances  the same, with distances and paths
g               [s] [g] sentence [/s] [/s] [g] aspect [/s], with distances and paths
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from .errors_absc import InputError, excerpt
from .pieces_absc import Frame
from .text_absc import Span, compose
from .trees_absc import Parse, path_id, surface_distances, walk_tree
from .windows_absc import choose_window

Layout = Literal["g", "pair", "pair_distances"]

OUTSIDE = -1  # the distance of a token that is no part of the sentence
PAIR_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
SYNTAX_INPUTS = (*PAIR_INPUTS, "distances", "surface_distances", "relation_ids", "aspect_mask")
INPUT_NAMES: dict[Layout, tuple[str, ...]] = {
    "g": (*SYNTAX_INPUTS, "g_mask"),
    "pair": PAIR_INPUTS,
    "pair_distances": SYNTAX_INPUTS,
}
PADDING = {"distances": OUTSIDE, "surface_distances": OUTSIDE}  # all else but input_ids pads with 0


class Query(NamedTuple):
    """One aspect of one text."""

    text: str
    parse: Parse
    spans: Sequence[Span]

    def sentence_words(self) -> list[str]:
        """As they go to the tokenizer: BPE tells a word that follows a space from one that starts the text."""
        return [f" {word}" if index else word for index, word in enumerate(self.parse.words)]

    def aspect_words(self) -> list[str]:
        """The first mention's words. A span that ends inside a word takes only its own part of it."""
        (start, end), parse = self.spans[0], self.parse
        parts = (self.text[max(start, parse.starts[i]) : min(end, parse.ends[i])] for i in parse.covering((start, end)))
        return [f" {compose(part).text}" for part in parts]


class Encoded(NamedTuple):
    features: dict[str, list[int]]
    windowed: bool


def lay_out(
    query: Query,
    pieces: Mapping[str, list[int]],
    frame: Frame,
    layout: Layout,
    max_length: int,
    relation_ids: dict[str, int],
) -> Encoded:
    parse = query.parse
    words = [pieces[word] for word in query.sentence_words()]
    aspect = [piece for word in query.aspect_words() for piece in pieces[word]]
    g = frame.opening[:1] if layout == "g" else []  # [g] borrows the id of [s], and g_mask tells them apart
    head, tail = frame.opening + g, frame.middle + g + aspect + frame.closing

    mentions = [parse.covering(span) for span in query.spans]
    budget = max_length - len(head) - len(tail)
    if sum(len(words[word]) for word in mentions[0]) > budget:
        raise InputError(
            f"the aspect {excerpt(query.text[slice(*query.spans[0])])} does not fit in the {max_length} pieces that "
            "the model takes. Choose a shorter span."
        )
    window = choose_window([len(word) for word in words], parse.sentences, mentions, budget)
    owners = [word for word in window for _ in words[word]]
    input_ids = head + [piece for word in window for piece in words[word]] + tail
    second = len(head) + len(owners) + len(frame.middle)  # where the second segment starts

    def spread(values: Sequence[int], outside: int) -> list[int]:
        return [outside] * len(head) + [values[word] for word in owners] + [outside] * len(tail)

    def mark(places: Sequence[int], value: int = 1) -> list[int]:
        return [value if place in places else 0 for place in range(len(input_ids))]

    features = {
        "input_ids": input_ids,
        "attention_mask": [1] * len(input_ids),
        "token_type_ids": mark(range(second, len(input_ids)), frame.aspect_type),
    }
    if layout != "pair":
        anchors = parse.covering_all(query.spans)
        hops, paths = walk_tree(parse.heads, parse.relations, anchors)
        features["distances"] = spread(hops, OUTSIDE)
        features["surface_distances"] = spread(surface_distances(len(words), anchors), OUTSIDE)
        features["relation_ids"] = spread([path_id(path, relation_ids) for path in paths], 0)
        features["aspect_mask"] = mark(range(second + len(g), second + len(g) + len(aspect)))
    if g:
        features["g_mask"] = mark((len(frame.opening), second))
    return Encoded(features, windowed=len(window) < len(words))
