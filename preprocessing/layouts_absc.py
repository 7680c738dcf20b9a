"""Lays one aspect of a parsed text out as a model's per-token features.

pair            [s] sentence [/s] [/s] aspect [/s]
pair_distances  the same, with distances and paths
g               [s] [g] sentence [/s] [/s] [g] aspect [/s], with distances and paths
onepass         [s] sentence [/s], with distances and paths
graph           [s] sentence [/s] [/s] aspect [/s], with the tree
word_graph      the sentence alone, with the tree
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Literal, NamedTuple

from .errors_absc import InputError, excerpt
from .pieces_absc import Frame
from .text_absc import Span, compose
from .trees_absc import Parse, path_id, path_vocabulary, surface_offsets, walk_part
from .windows_absc import choose_window, most_central, tile_windows

LayoutName = Literal["g", "pair", "pair_distances", "onepass", "graph", "word_graph"]

OUTSIDE = -1  # the distance, word and head of a token that is no part of the sentence
IGNORED = -100  # a label or a tag that adds nothing to the loss
UNKNOWN = 1  # the id of a relation or tag that the graph's vocabulary lacks
PAIR_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
DISTANCE_INPUTS = ("distances", "surface_distances", "relation_ids")
GRAPH_INPUTS = ("word_index", "head_index", "relation_ids", "tag_ids", "aspect_offsets")


class Layout(NamedTuple):
    """What a model takes. Configs and processors store only its name, which is its key in `LAYOUTS`."""

    inputs: tuple[str, ...]
    has_special_tokens: bool = True
    has_g_tokens: bool = False  # in the input itself
    is_staged: bool = False  # the sentence is encoded once, without its aspect, and each aspect in a second stage
    is_graph: bool = False  # it has the tree's edges, and not distances from the aspect
    needs_parse: bool = True


LAYOUTS: dict[LayoutName, Layout] = {
    "g": Layout((*PAIR_INPUTS, *DISTANCE_INPUTS, "aspect_mask", "g_mask"), has_g_tokens=True),
    "pair": Layout(PAIR_INPUTS, needs_parse=False),
    "pair_distances": Layout((*PAIR_INPUTS, *DISTANCE_INPUTS, "aspect_mask")),
    "onepass": Layout(("input_ids", "attention_mask", *DISTANCE_INPUTS), is_staged=True),
    "graph": Layout((*PAIR_INPUTS, *GRAPH_INPUTS), is_graph=True),
    "word_graph": Layout(("input_ids", "attention_mask", *GRAPH_INPUTS), has_special_tokens=False, is_graph=True),
}
# What a feature holds outside the sentence and in padding, where that is not 0.
PADDING = dict.fromkeys(("distances", "surface_distances", "word_index", "head_index"), OUTSIDE)


def name_vocabulary(names: Iterable[str]) -> list[str]:
    return ["<padding>", "<unknown>", *sorted(set(names))]


def relation_vocabulary(layout: LayoutName, relations: Iterable[str], paths: Iterable[str] = ()) -> list[str]:
    """What `relation_ids` stand for: a word's own relation in a graph, and else its path from the aspect."""
    return name_vocabulary(relations) if LAYOUTS[layout].is_graph else path_vocabulary(relations, paths)


class Query(NamedTuple):
    """One aspect of one text or, with no spans, the text alone."""

    text: str
    parse: Parse
    spans: Sequence[Span] = ()

    def sentence_words(self) -> list[str]:
        """As they go to the tokenizer: BPE tells a word that follows a space from one that starts the text."""
        return [f" {word}" if index else word for index, word in enumerate(self.parse.words)]

    def aspect_words(self) -> list[str]:
        """The first mention's words. A span that ends inside a word takes only its own part of it."""
        if not self.spans:
            return []
        (start, end), parse = self.spans[0], self.parse
        parts = {(max(start, parse.starts[i]), min(end, parse.ends[i])) for i in parse.covering((start, end))}
        return [f" {compose(self.text[slice(*part)]).text}" for part in sorted(parts)]


class Encoded(NamedTuple):
    features: dict[str, list[int]]
    windowed: bool
    window: range  # the words that the input holds


class Tile(NamedTuple):
    """One window of a text, as the one-pass model's first stage takes it."""

    window: range
    input_ids: list[int]
    columns: list[int]  # of each word's first piece
    end: int  # the column after the last word

    def holds(self, words: range) -> bool:
        return self.window.start <= words.start < words.stop <= self.window.stop

    def locate(self, words: range) -> tuple[int, int]:
        """The first column and the end of some words, as far as the window has them."""
        first = max(words.start - self.window.start, 0)
        stop = words.stop - self.window.start
        return self.columns[first], self.columns[stop] if stop < len(self.columns) else self.end

    def spread(self, tags: Sequence[int]) -> list[int]:
        """From a tag for each word of the text to one for each column. Only a word's first piece has one."""
        spread = [IGNORED] * len(self.input_ids)
        for word, column in zip(self.window, self.columns, strict=True):
            spread[column] = tags[word]
        return spread


class SplitText(NamedTuple):
    """What all aspects of a text share."""

    parse: Parse
    pieces: list[list[int]]  # of each word
    sizes: list[int]
    windows: list[range]  # that cover the text, in the one-pass layout
    spelled: dict[range, tuple[list[int], list[int]]]  # what `spell` has given for each window


@dataclass
class Arranger:
    layout: Layout
    frame: Frame
    max_length: int
    pieces: Mapping[str, list[int]]  # of every word that the queries have
    relation_ids: dict[str, int]
    tag_ids: dict[str, int]
    has_tree: bool = True
    texts: dict[int, SplitText] = field(default_factory=dict)  # under the `id` of the parse, which each keeps alive

    def split(self, query: Query) -> SplitText:
        parse = query.parse
        if id(parse) not in self.texts:
            pieces = [self.pieces[word] for word in query.sentence_words()]
            sizes = [len(word) for word in pieces]
            budget = self.max_length - len(self.frame.opening) - len(self.frame.closing)
            windows = tile_windows(sizes, parse.sentences, budget) if self.layout.is_staged else []
            self.texts[id(parse)] = SplitText(parse, pieces, sizes, windows, {})
        return self.texts[id(parse)]

    def spell(self, query: Query, window: range) -> tuple[list[int], list[int]]:
        """A window's pieces, and for each the number of its word in the window."""
        text = self.split(query)
        if window not in text.spelled:
            words = text.pieces[window.start : window.stop]
            owners = [number for number, word in enumerate(words) for _ in word]
            text.spelled[window] = list(chain.from_iterable(words)), owners
        return text.spelled[window]

    def tile(self, query: Query, window: range) -> Tile:
        pieces = self.split(query).pieces[window.start : window.stop]
        input_ids = [*self.frame.opening, *chain.from_iterable(pieces), *self.frame.closing]
        *columns, end = accumulate(map(len, pieces), initial=len(self.frame.opening))
        return Tile(window, input_ids, columns, end)

    def tiles(self, query: Query) -> list[Tile]:
        """The overlapping windows that cover a text."""
        tiles = [self.tile(query, window) for window in self.split(query).windows]
        if not tiles:
            raise InputError(f"no word fits in the {self.max_length} pieces that the model takes. Give plain words.")
        return tiles

    def no_aspect(self, tile: Tile) -> dict[str, list[int]]:
        """What stands in for an aspect's features in a window that has none."""
        return {name: [PADDING.get(name, 0)] * len(tile.input_ids) for name in DISTANCE_INPUTS}

    def __call__(self, query: Query) -> Encoded:
        parse, words, sizes, windows, _ = self.split(query)
        frame = self.frame
        repeated = [] if self.layout.is_staged else query.aspect_words()
        aspect = [piece for word in repeated for piece in self.pieces[word]]
        # [g] borrows the id of [s], and g_mask tells them apart.
        g = frame.opening[:1] if self.layout.has_g_tokens else []
        head, tail = frame.opening + g, frame.middle + g + aspect + frame.closing
        if not self.layout.has_special_tokens:
            head, tail = [], []
        elif self.layout.is_staged:
            tail = frame.closing

        mentions = [parse.covering(span) for span in query.spans]
        budget = self.max_length - len(head) - len(tail)
        if mentions and sum(len(words[word]) for word in mentions[0]) > budget:
            raise InputError(
                f"the aspect {excerpt(query.text[slice(*query.spans[0])])} does not fit in the {self.max_length} "
                "pieces that the model takes. Choose a shorter span."
            )
        window = None
        if not mentions:
            window = self.tiles(query)[0].window
        elif self.layout.is_staged:  # an aspect that lies across all of these gets a window of its own
            window = most_central(windows, sizes, mentions)
        window = window or choose_window(sizes, parse.sentences, mentions, budget)
        pieces, owners = self.spell(query, window)
        input_ids = head + pieces + tail
        second = len(head) + len(owners) + len(frame.middle)  # where the second segment starts

        def mark(places: Sequence[int], value: int = 1) -> list[int]:
            marks = [0] * len(input_ids)
            for place in places:
                if place < len(marks):
                    marks[place] = value
            return marks

        features = {"input_ids": input_ids, "attention_mask": [1] * len(input_ids)}
        if not self.layout.is_staged:
            features["token_type_ids"] = mark(range(second, len(input_ids)), frame.aspect_type)
            features["aspect_mask"] = mark(range(second + len(g), second + len(g) + len(aspect)))
            features["g_mask"] = mark((len(frame.opening), second))
        for name, values in self.word_features(parse, parse.covering_all(query.spans), window).items():
            outside = [PADDING.get(name, 0)]
            features[name] = [*outside * len(head), *map(values.__getitem__, owners), *outside * len(tail)]
        features = {name: features[name] for name in self.layout.inputs}
        return Encoded(features, len(window) < len(words), window)

    def word_features(self, parse: Parse, aspect: list[int], window: range) -> dict[str, Sequence[int]]:
        """The features that a word's pieces inherit, with an entry for each word of the window."""
        if not self.layout.needs_parse:
            return {}
        if not aspect:
            return {name: [PADDING.get(name, 0)] * len(window) for name in DISTANCE_INPUTS}
        offsets = surface_offsets(len(window), [word - window.start for word in aspect])
        if self.layout.is_graph:
            heads = (parse.heads[word] for word in window)
            return {
                "word_index": range(len(window)),
                "head_index": [head - window.start if head in window else OUTSIDE for head in heads],
                "relation_ids": [self.relation_ids.get(parse.relations[word], UNKNOWN) for word in window],
                "tag_ids": [self.tag_ids.get(parse.tags[word], UNKNOWN) for word in window],
                "aspect_offsets": offsets,
            }
        surface = list(map(abs, offsets))
        if not self.has_tree:
            return {"distances": surface, "surface_distances": surface, "relation_ids": [0] * len(window)}
        hops, paths = walk_part(parse, aspect, window)
        return {
            "distances": hops,
            "surface_distances": surface,
            "relation_ids": [path_id(path, self.relation_ids) for path in paths],
        }
