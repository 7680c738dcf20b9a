"""From a parsed text to a model's per-token features: its subwords, its windows, and the layout of each input.

pair            [s] sentence [/s] [/s] aspect [/s]
pair_distances  the same, with distances and paths
g               [s] [g] sentence [/s] [/s] [g] aspect [/s], with distances and paths
onepass         [s] sentence [/s], with distances and paths
graph           [s] sentence [/s] [/s] aspect [/s], with the tree
word_graph      the sentence alone, with the tree
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import regex

from .document_absc import Document
from .errors_absc import InputError, ModelError, excerpt
from .text_absc import UNSPACED, Span, compose
from .trees_absc import Parse, find_line_ends, path_id, path_vocabulary, surface_offsets, walk_part

if TYPE_CHECKING:  # the readers import this file, and `absc --help` starts without transformers
    from transformers import PreTrainedTokenizerBase

LayoutName = Literal["g", "pair", "pair_distances", "onepass", "graph", "word_graph"]

OUTSIDE = -1  # the distance, word and head of a token that is no part of the sentence
FULL_STOP = " ."  # as `sentence_words` spells it
PUNCTUATED = regex.compile(r"[\p{Terminal_Punctuation}\u2026]$")
IGNORED = -100  # a label or a tag that adds nothing to the loss
UNKNOWN = 1  # the id of a relation or tag that the graph's vocabulary lacks
PAIR_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
DISTANCE_INPUTS = ("distances", "surface_distances", "relation_ids")
TOPIC_INPUTS = ("topic_ids", "topic_index", "topic_passages")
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
    "g": Layout((*PAIR_INPUTS, *DISTANCE_INPUTS, "aspect_mask", "g_token_mask"), has_g_tokens=True),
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
    """Return what `relation_ids` stand for: a word's own relation in a graph, and else its path from the aspect."""
    return name_vocabulary(relations) if LAYOUTS[layout].is_graph else path_vocabulary(relations, paths)


MOST_REMEMBERED = 30_000
# For each tokenizer: its number of added tokens, and the subwords of words as it split them with those.
REMEMBERED: WeakKeyDictionary["PreTrainedTokenizerBase", tuple[int, dict[str, list[int]]]] = WeakKeyDictionary()


class SpecialTokens(NamedTuple):
    """The special tokens of a sentence pair: `opening sentence middle aspect closing`."""

    opening: list[int]
    middle: list[int]
    closing: list[int]
    aspect_type: int  # the token type of the aspect and the closing tokens


def read_special_tokens(tokenizer: "PreTrainedTokenizerBase") -> SpecialTokens:
    if not tokenizer.is_fast:
        raise InputError(f"{type(tokenizer).__name__} has no tokenizer.json. Use a backbone with a fast tokenizer.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of a folder without a tokenizer
        raise InputError(f"{tokenizer.name_or_path} has no tokenizer files. Save the tokenizer there too.")
    pair = tokenizer("a", "a", return_token_type_ids=True)
    ids, sides = pair["input_ids"], pair.sequence_ids()
    first, second = ([index for index, side in enumerate(sides) if side == wanted] for wanted in (0, 1))
    return SpecialTokens(
        ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :], pair["token_type_ids"][second[0]]
    )


def split_words(tokenizer: "PreTrainedTokenizerBase", words: Iterable[str]) -> dict[str, list[int]]:
    """Return the subwords of each distinct word. Most words of a text have been met before, and are remembered."""
    added = len(tokenizer.added_tokens_decoder)
    added_before, known = REMEMBERED.get(tokenizer, (added, {}))
    if added != added_before or len(known) > MOST_REMEMBERED:
        known = {}
    REMEMBERED[tokenizer] = added, known
    distinct = dict.fromkeys(words)
    if new := [word for word in distinct if word not in known]:
        known |= split_new_words(tokenizer, new)
    return {word: known[word] for word in distinct}


def split_new_words(tokenizer: "PreTrainedTokenizerBase", distinct: list[str]) -> dict[str, list[int]]:
    """Return at least one subword for each word, and never a special token other than the unknown one."""

    def encode(strings: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return tokenizer(strings, return_attention_mask=False, **options)["input_ids"] if strings else []

    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    subwords = {}
    for word, ids in zip(distinct, encode(distinct), strict=True):
        if not special.isdisjoint(ids):  # XLM-R's vocabulary matches `<s>` whatever the options say
            ids = [
                subword for character in encode(list(word.strip())) for subword in character if subword not in special
            ]
        subwords[word] = ids or [tokenizer.unk_token_id]
    return subwords


def without_spaces(tokenizer: "PreTrainedTokenizerBase", subwords: dict[str, list[int]]) -> dict[str, list[int]]:
    """SentencePiece starts every word with a space, which it has never seen between Chinese or Japanese characters."""
    characters = [word for word in subwords if not word.isascii() and UNSPACED.fullmatch(word.strip())]
    own = {word: tokenizer.backend_tokenizer.token_to_id(word.strip()) for word in characters}
    return subwords | {word: [subword] for word, subword in own.items() if subword is not None}


def sentence_words(parse: Parse) -> list[str]:
    """Return the words as the tokenizer gets them: BPE tells one that follows a space from one that starts a text."""
    return [f" {word}" if index else word for index, word in enumerate(parse.words)]


def aspect_words(text: str, parse: Parse, span: Span) -> list[str]:
    """Return the words of a mention likewise. A span that ends inside a word takes only its own part of it."""
    parts = {(max(span[0], parse.starts[word]), min(span[1], parse.ends[word])) for word in parse.covering(span)}
    return [f" {compose(text[slice(*part)]).text}" for part in sorted(parts)]


def name_words(name: str) -> list[str]:
    """Return the words of a topic's name likewise. Its case and spacing mean nothing."""
    return [f" {word}" for word in compose(name).text.lower().split()]


def sentence_cuts(sentences: Sequence[int]) -> list[int]:
    """Return the first word of each sentence, and the end of the text."""
    return [0, *(i for i in range(1, len(sentences)) if sentences[i] != sentences[i - 1]), len(sentences)]


def choose_window(sizes: Sequence[int], sentences: Sequence[int], mentions: Sequence[range], budget: int) -> range:
    """Return the words to keep, at most `budget` subwords in all. The first mention must fit.

    The window holds as many whole mentions as fit, and grows evenly on both sides: by whole sentences, or by words
    when the mentions' own sentences are too long.

    Args:
        sizes: The number of subwords in each word.
        sentences: The number of each word's sentence.
        mentions: The words of each mention, in the text's order.
    """
    # A word has a subword at least, so none further than this from the first mention can be in the window.
    near = slice(max(mentions[0].start - budget - 1, 0), mentions[0].start + budget + 1)
    shifted = [range(m.start - near.start, m.stop - near.start) for m in mentions if m.stop <= near.stop]
    window = grow_window(sizes[near], sentences[near], shifted, budget)
    return range(near.start + window.start, near.start + window.stop)


def grow_window(sizes: Sequence[int], sentences: Sequence[int], mentions: Sequence[range], budget: int) -> range:
    before = [0, *accumulate(sizes)]

    def fits(start: int, stop: int) -> bool:
        return before[stop] - before[start] <= budget

    if fits(0, len(sizes)):
        return range(len(sizes))
    start = mentions[0].start
    stop = max(mention.stop for mention in mentions if fits(start, mention.stop))

    cuts: Sequence[int] = sentence_cuts(sentences)
    left, right = bisect_right(cuts, start) - 1, bisect_left(cuts, stop)
    if not fits(cuts[left], cuts[right]):
        cuts, left, right = range(len(sizes) + 1), start, stop
    while True:
        can_left = left > 0 and fits(cuts[left - 1], cuts[right])
        can_right = right < len(cuts) - 1 and fits(cuts[left], cuts[right + 1])
        left_is_shorter = before[start] - before[cuts[left]] <= before[cuts[right]] - before[stop]
        if can_left and (left_is_shorter or not can_right):
            left -= 1
        elif can_right:
            right += 1
        else:
            return range(cuts[left], cuts[right])


def sliding_windows(sizes: Sequence[int], sentences: Sequence[int], budget: int) -> list[range]:
    """Return windows of at most `budget` subwords that overlap by about half, and hold every word that fits in one.

    They depend on the text alone. An edge moves to the end of a sentence when one is within a quarter of the budget.
    """
    before, cuts = [0, *accumulate(sizes)], sentence_cuts(sentences)

    def edge(start: int, subwords: int) -> int:
        """Return the last place to cut within so many subwords of `start`."""
        word = bisect_right(before, before[start] + subwords) - 1
        cut = cuts[bisect_right(cuts, word) - 1]
        return cut if cut > start and before[word] - before[cut] <= budget // 4 else word

    windows: list[range] = []
    start = 0
    while start < len(sizes):
        stop = edge(start, budget)
        if stop > max(start, windows[-1].stop if windows else 0):
            windows.append(range(start, stop))
        if stop == len(sizes):
            break
        start = max(start + 1, edge(start, (before[stop] - before[start]) // 2))
    return windows


def most_central(windows: Sequence[range], sizes: Sequence[int], mentions: Sequence[range]) -> range | None:
    """Choose a window with the whole first mention: by its mentions, and then by the context on its poorer side."""

    def merit(window: range) -> tuple[int, int]:
        held = [mention for mention in mentions if mention.stop <= window.stop]
        return len(held), min(sum(sizes[window.start : held[0].start]), sum(sizes[held[-1].stop : window.stop]))

    holding = [window for window in windows if window.start <= mentions[0].start and mentions[0].stop <= window.stop]
    return holding[0] if len(holding) == 1 else max(holding, key=merit, default=None)


class Window(NamedTuple):
    """A run of a text's words, as the one-pass model's first stage takes it."""

    words: range
    input_ids: list[int]
    columns: list[int]  # of each word's first subword
    end: int  # the column after the last word

    def holds(self, words: range) -> bool:
        return self.words.start <= words.start < words.stop <= self.words.stop

    def locate(self, words: range) -> tuple[int, int]:
        """Return the first column and the end of some words, as far as the window has them."""
        first = max(words.start - self.words.start, 0)
        stop = words.stop - self.words.start
        return self.columns[first], self.columns[stop] if stop < len(self.columns) else self.end

    def align(self, tags: Sequence[Any], ignored: Any = IGNORED) -> list[Any]:
        """Turn a tag for each word of the text into one for each column. Only a word's first subword has one."""
        aligned = [ignored] * len(self.input_ids)
        for word, column in zip(self.words, self.columns, strict=True):
            aligned[column] = tags[word]
        return aligned


class AspectRow(NamedTuple):
    """A model's input for one aspect."""

    features: dict[str, list[int]]
    windowed: bool
    words: range  # that the input holds


class FeatureBuilder:
    """Makes the features of one parsed text. `AbscProcessor.feature_builders` gives these.

    Args:
        processor: The `AbscProcessor`, for its layout, its length limit and its vocabularies.
        subwords: The subword ids of the text's words, and of the aspects and topic names that will be asked about.
    """

    def __init__(self, processor: Any, document: Document, subwords: Mapping[str, list[int]]) -> None:
        self.processor, self.layout = processor, LAYOUTS[processor.layout]
        self.text, self.parse, self.subwords = document.text, document.parse, subwords
        self.subword_ids = [subwords[word] for word in sentence_words(self.parse)]
        # To an older format, a line break is a space.
        self.line_ends = find_line_ends(self.text, self.parse) if processor.parser.reads_signs else set()
        # An encoder has no subword for a line break, and would read on into the next line.
        if self.layout.is_staged and processor.parser.marks_lines:
            for word in self.line_ends:
                if not PUNCTUATED.search(self.parse.words[word]):
                    self.subword_ids[word] = self.subword_ids[word] + subwords[FULL_STOP]
        self.sizes = list(map(len, self.subword_ids))
        self._flattened: dict[range, tuple[list[int], list[int]]] = {}

    def flatten(self, words: range) -> tuple[list[int], list[int]]:
        """Return the subword ids of some words, and for each id the number of its word among them."""
        if words not in self._flattened:
            ids = self.subword_ids[words.start : words.stop]
            owners = [number for number, word in enumerate(ids) for _ in word]
            self._flattened[words] = list(chain.from_iterable(ids)), owners
        return self._flattened[words]

    def window(self, words: range) -> Window:
        special = self.processor.special_tokens
        *columns, end = accumulate(self.sizes[words.start : words.stop], initial=len(special.opening))
        return Window(words, [*special.opening, *self.flatten(words)[0], *special.closing], columns, end)

    @cached_property
    def sliding_words(self) -> list[range]:
        special = self.processor.special_tokens
        budget = self.processor.max_length - len(special.opening) - len(special.closing)
        return sliding_windows(self.sizes, self.parse.sentences, budget)

    def windows(self) -> list[Window]:
        """Return the overlapping windows that cover the text."""
        if not self.sliding_words:
            raise InputError(
                f"no word fits in the {self.processor.max_length} subwords that the model takes. Give plain words."
            )
        return list(map(self.window, self.sliding_words))

    def surround(self, spans: Sequence[Span]) -> tuple[list[int], list[int]]:
        """Return the ids that stand before and after the text in an aspect's input."""
        special = self.processor.special_tokens
        if not self.layout.has_special_tokens:
            return [], []
        if self.layout.is_staged:
            return special.opening, special.closing
        # [g] borrows the id of [s], and g_token_mask tells them apart.
        g = special.opening[:1] if self.layout.has_g_tokens else []
        aspect = chain.from_iterable(self.subwords[word] for word in aspect_words(self.text, self.parse, spans[0]))
        return special.opening + g, [*special.middle, *g, *aspect, *special.closing]

    def words_around(self, spans: Sequence[Span]) -> range:
        """Return the words of the window in which an aspect is classified."""
        mentions = [self.parse.covering(span) for span in spans]
        budget = self.processor.max_length - sum(map(len, self.surround(spans)))
        if sum(self.sizes[word] for word in mentions[0]) > budget:
            raise InputError(
                f"the aspect {excerpt(self.text[slice(*spans[0])])} does not fit in the {self.processor.max_length} "
                "subwords that the model takes. Choose a shorter span."
            )
        # In the one-pass layout, only an aspect that lies across all sliding windows gets a window of its own.
        shared = most_central(self.sliding_words, self.sizes, mentions) if self.layout.is_staged else None
        return shared or choose_window(self.sizes, self.parse.sentences, mentions, budget)

    def syntax_features(self, spans: Sequence[Span], words: range) -> dict[str, list[int]]:
        """Return the per-token features that place the words relative to an aspect. With no spans, they are padding."""
        if not self.layout.needs_parse:
            return {}
        by_word: Mapping[str, Sequence[int]] = {name: [PADDING.get(name, 0)] * len(words) for name in DISTANCE_INPUTS}
        if spans:
            aspect = self.parse.covering_all(spans)
            by_word = self.word_features(aspect, words)
            if self.processor.has_own_distances:
                by_word = {**by_word, "distances": self.own_distances(aspect)[words.start : words.stop]}
        (before, after), owners = self.surround(spans), self.flatten(words)[1]
        features = {}
        for name, values in by_word.items():
            outside = [PADDING.get(name, 0)]
            features[name] = [*outside * len(before), *map(values.__getitem__, owners), *outside * len(after)]
        return features

    def word_features(self, aspect: list[int], words: range) -> dict[str, Sequence[int]]:
        """Return the features that a word's subwords inherit, with an entry for each of the words."""
        parse, relation_ids = self.parse, self.processor.relation_ids
        offsets = surface_offsets(len(words), [word - words.start for word in aspect])
        if self.layout.is_graph:
            heads = (parse.heads[word] for word in words)
            return {
                "word_index": range(len(words)),
                "head_index": [head - words.start if head in words else OUTSIDE for head in heads],
                "relation_ids": [relation_ids.get(parse.relations[word], UNKNOWN) for word in words],
                "tag_ids": [self.processor.tag_ids.get(parse.tags[word], UNKNOWN) for word in words],
                "aspect_offsets": offsets,
            }
        surface = list(map(abs, offsets))
        if not self.processor.parser.has_tree:
            return {"distances": surface, "surface_distances": surface, "relation_ids": [0] * len(words)}
        hops, paths = walk_part(parse, aspect, words)
        return {
            "distances": hops,
            "surface_distances": surface,
            "relation_ids": [path_id(path, relation_ids) for path in paths],
        }

    def own_distances(self, aspect: list[int]) -> list[int]:
        """Return the checked distances that a subclass of the processor gives all words of the text."""
        method, count = f"{type(self.processor).__name__}.word_distances", len(self.parse.words)
        given = self.processor.word_distances(self.parse, list(aspect))
        values = given.tolist() if hasattr(given, "tolist") else given
        if not (isinstance(values, Sequence) and len(values) == count and all(isinstance(v, Integral) for v in values)):
            raise ModelError(
                f"{method} returned {excerpt(given)} for a text of {count} words. Return a list with a whole number "
                "for each of parse.words."
            )
        if self.layout.is_staged and [word for word, value in enumerate(values) if value == 0] != aspect:
            raise ModelError(
                f"{method} returned {excerpt(given)}, and the aspect is the words {aspect}. The one-pass model takes "
                "the words at distance 0 for the aspect, so give 0 to those and to no others."
            )
        return [max(int(value), OUTSIDE) for value in values]

    def word_ids(self, spans: Sequence[Span], words: range) -> list[int | None]:
        """Return the word of each token in an aspect's input, or None for a token that is no part of the text."""
        before, after = self.surround(spans)
        return [*[None] * len(before), *(words[owner] for owner in self.flatten(words)[1]), *[None] * len(after)]

    def aspect_row(self, spans: Sequence[Span]) -> AspectRow:
        """Lay out the input for one aspect. In the one-pass layout, no spans give the text's first window."""
        words = self.words_around(spans) if spans else self.windows()[0].words
        (before, after), ids = self.surround(spans), self.flatten(words)[0]
        length = len(before) + len(ids) + len(after)
        features = {"input_ids": before + ids + after, "attention_mask": [1] * length}
        if "token_type_ids" in self.layout.inputs:
            special = self.processor.special_tokens
            second = len(before) + len(ids) + len(special.middle)  # where the second segment starts
            aspect = range(second + self.layout.has_g_tokens, length - len(special.closing))
            features["token_type_ids"] = [0] * second + [special.aspect_type] * (length - second)
            features["aspect_mask"] = [int(column in aspect) for column in range(length)]
            features["g_token_mask"] = [int(column in (len(special.opening), second)) for column in range(length)]
        features |= self.syntax_features(spans, words)
        return AspectRow({name: features[name] for name in self.layout.inputs}, len(words) < len(self.sizes), words)

    def name_ids(self, name: str) -> list[int]:
        return [subword for word in name_words(name) for subword in self.subwords[word]]

    def topic_inputs(self, questions: Iterable[tuple[str, tuple[int, int]]]) -> dict[str, list]:
        """Lay out some topic names, each with the columns of the passage that it is asked of, a subword at a time."""
        ids: list[int] = []
        index: list[int] = []
        passages: list[list[int]] = []
        for number, (name, columns) in enumerate(questions):
            own = self.name_ids(name)
            ids += own
            index += [number] * len(own)
            passages += [list(columns)] * len(own)
        return dict(zip(TOPIC_INPUTS, (ids, index, passages), strict=True))
