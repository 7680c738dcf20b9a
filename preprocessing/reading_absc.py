"""Runs a one-pass model's stages and heads, so that one encoding of a text answers all that is asked of it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .batches_absc import check_outputs
from .errors_absc import located
from .finding_absc import Found, ask
from .layouts_absc import DISTANCE_INPUTS, PADDING, Arranger, Query, Tile
from .opinions_absc import MAX_GAP, FoundOpinion, Pairings, is_implicit, list_pairs, opinions_about
from .options_absc import FUNCTIONS, Activation
from .queries_absc import make_arranger
from .tags_absc import LONGEST_FOUND, OTHER, choose_tag, read_marks
from .targets_absc import TARGET_PADDING
from .text_absc import Span
from .topics_absc import TOPIC_INPUTS, FoundTopic, lay_out_questions, list_passages, name_words
from .verdicts_absc import Verdict

MOST_PADDING = 48  # pieces in a batch on a CPU, where more of them cost as much as another batch
PIECES_AT_ONCE = 1024  # in a batch on a CPU, which gains nothing from more. On a GPU only `batch_size` limits a batch
ASPECTS_AT_ONCE = 128
PAIRS_AT_ONCE = 1024
PASSAGES_AT_ONCE = 64
TOPICS_IN_A_ROW = 16
NAME_PIECES_AT_ONCE = 8192  # with their padding. Only unusually long names reach it
# The farthest word whose tag bears on a named aspect: past a gap to an opinion, and past another to a rival aspect.
REACH = 2 * (MAX_GAP + LONGEST_FOUND + 1)
TAGGING = {"tagger": "tag", "opinions": "tag_opinions"}  # each head that tags, and the model's method for it

Item = TypeVar("Item")


class Task(NamedTuple):
    """What is asked of one text. `aspects` is None where they are to be found."""

    text: Query
    aspects: list[tuple[Span, ...]] | None
    topics: Sequence[str] = ()


class Answers(NamedTuple):
    aspects: list[Found]
    topics: Sequence[FoundTopic] = ()


@dataclass
class Reading:
    """What is known so far of one text. A word in several windows belongs to the one that has it most in the middle."""

    number: int
    task: Task
    tiles: list[Tile]
    owners: dict[int, range] = field(default_factory=dict)  # each word's window, where there are several
    passages: dict[range, list[range]] = field(default_factory=dict)  # that each window is asked about
    tags: dict[str, dict[int, int]] = field(default_factory=lambda: {head: {} for head in TAGGING})  # but for OTHER
    probabilities: dict[Sequence[Span], list[float]] = field(default_factory=dict)
    opinions: dict[Span, dict[Span | None, Verdict]] = field(default_factory=dict)
    topics: dict[str, tuple[Verdict, range]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        margins: dict[int, int] = {}
        for window in (tile.window for tile in self.tiles if len(self.tiles) > 1):
            for word in window:
                margin = min(word - window.start, window.stop - 1 - word)
                if margin > margins.get(word, -1):
                    margins[word] = margin
                    self.owners[word] = window
        if self.task.topics:
            self.passages = list_passages(self.task.text.parse, self.tiles)
        elif self.task.aspects and len(self.tiles) > 1:
            self.keep_tiles_near([span for spans in self.task.aspects for span in spans])

    def keep_tiles_near(self, mentions: Sequence[Span]) -> None:
        """Drop the windows that are too far from every mention to change its answer."""
        near = [range(w.start - REACH, w.stop + REACH) for w in map(self.task.text.parse.covering, mentions)]
        kept = [t for t in self.tiles if any(t.window.start < w.stop and w.start < t.window.stop for w in near)]
        self.tiles = kept or self.tiles[:1]

    def owner(self, word: int) -> range:
        return self.owners.get(word, self.tiles[0].window)

    def word_at(self, tile: Tile, column: int) -> int | None:
        """The word that begins in a column, if it belongs to this window."""
        place = bisect_left(tile.columns, column)
        if place == len(tile.columns) or tile.columns[place] != column:
            return None
        return tile.window[place] if self.owner(tile.window[place]) == tile.window else None

    def note_topic(self, name: str, passage: range, verdict: Verdict) -> None:
        """Keep for each topic the passage in which it is most likely mentioned."""
        if name not in self.topics or verdict.presence > self.topics[name][0].presence:
            self.topics[name] = verdict, passage

    @property
    def is_whole(self) -> bool:
        """Whether one window holds the text."""
        return len(self.tiles[0].window) == len(self.task.text.parse.words)

    @property
    def wants_aspects(self) -> bool:
        return self.task.aspects != []

    @cached_property
    def found(self) -> list[Span]:
        """The aspects, once every window has been tagged."""
        return read_marks(self.task.text.parse, self.tags["tagger"])

    @cached_property
    def owned_opinions(self) -> dict[range, list[Span]]:
        """The opinions that begin in each window's own words, once every window has been tagged."""
        owned: dict[range, list[Span]] = {}
        for span in read_marks(self.task.text.parse, self.tags["opinions"]):
            owned.setdefault(self.owner(self.task.text.parse.covering(span).start), []).append(span)
        return owned

    def queries(self) -> list[Query]:
        """The aspects that were asked for, or else those that were found."""
        if self.task.aspects is None:
            return ask(self.number, self.task.text, self.found)
        return [self.task.text._replace(spans=spans) for spans in self.task.aspects]

    def answers(self) -> Answers:
        text, found = self.task.text, set(self.found)
        paired: dict[Span | None, dict[Span, Pairings]] = {}  # the opinions that were scored with each aspect
        for span, pairings in self.opinions.items():
            for aspect in pairings:
                paired.setdefault(aspect, {})[span] = pairings
        aspects = []
        for query in self.queries():
            near = dict(entry for mention in query.spans for entry in paired.get(mention, {}).items())
            aspects.append(Found(query, self.probabilities.get(query.spans), opinions_about(near, query.spans, found)))
        if self.task.aspects is None:
            for span, pairings in self.opinions.items():
                if is_implicit(pairings, found):
                    opinion = FoundOpinion(span, pairings[None].probabilities)
                    query = text._replace(spans=(span,))
                    aspects.append(Found(query, opinion.probabilities, [opinion], True, not self.is_whole))
            aspects.sort(key=lambda aspect: tuple(aspect.query.spans))
        topics = []
        for name in self.task.topics:
            verdict, words = self.topics[name]
            passage = text._replace(spans=((text.parse.starts[words[0]], text.parse.ends[words[-1]]),))
            topics.append(FoundTopic(name, verdict, passage, not self.is_whole))
        return Answers(aspects, topics)


Batch = Sequence[tuple[Reading, Tile]]


def batch_tiles(
    readings: Sequence[Reading], size: int, most_padding: float, most_pieces: float = PIECES_AT_ONCE
) -> Iterator[Batch]:
    tiles = [(reading, tile) for reading in readings for tile in reading.tiles]
    batch: list[tuple[Reading, Tile]] = []
    pieces = 0
    for reading, tile in sorted(tiles, key=lambda entry: len(entry[1].input_ids)):
        length = len(tile.input_ids)
        is_full = len(batch) == size or (len(batch) + 1) * length > most_pieces
        if batch and (is_full or len(batch) * length - pieces > most_padding):
            yield batch
            batch, pieces = [], 0
        batch.append((reading, tile))
        pieces += length
    if batch:
        yield batch


def in_parts(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def to_verdicts(logits: Tensor, activate: Activation) -> list[Verdict]:
    """From (N, 1 + classes) logits."""
    logits = check_outputs(logits).float()
    return list(map(Verdict, logits[:, 0].sigmoid().tolist(), activate(logits[:, 1:]).tolist()))


@dataclass
class Reader:
    """`model` is a one-pass model or its export."""

    model: Any
    processor: Any
    device: torch.device
    activate: Activation = FUNCTIONS["softmax"]  # for the scores of the classes
    before_step: Callable[[], None] = lambda: None  # which may raise to stop the work
    reading_class = Reading

    def __call__(self, tasks: Mapping[int, Task], batch_size: int) -> dict[int, Answers]:
        """The answers for each numbered text. The aspects of a text of several windows are left to classify."""
        return {reading.number: reading.answers() for reading in self.read(tasks, batch_size)}

    @torch.inference_mode()
    def read(self, tasks: Mapping[int, Task], batch_size: int) -> list[Reading]:
        names = {name for task in tasks.values() for name in task.topics}
        arrange = make_arranger(self.processor, (task.text for task in tasks.values()), names)
        readings = []
        for number, task in tasks.items():
            with located(number):
                readings.append(self.reading_class(number, task, arrange.tiles(task.text)))

        for batch in self.plan(readings, batch_size):
            sentences = self.encode(batch)
            whole = [row for row, (reading, _) in enumerate(batch) if reading.is_whole and reading.wants_aspects]
            if any(reading.wants_aspects for reading, _ in batch):
                self.tag(sentences, batch)
            self.classify(sentences, batch, whole, arrange)
            self.pair(sentences, batch, whole)
            self.ask_topics(sentences, batch, arrange)
        # The spans of a longer text are known only now that all its windows are tagged.
        longer = [r for r in readings if not r.is_whole and r.wants_aspects and r.tags["opinions"]]
        for batch in self.plan(longer, batch_size):
            self.pair(self.encode(batch), batch, range(len(batch)))
        return readings

    def plan(self, readings: Sequence[Reading], batch_size: int) -> Iterator[Batch]:
        if self.device.type == "cpu":
            return batch_tiles(readings, batch_size, MOST_PADDING)
        return batch_tiles(readings, batch_size, math.inf, math.inf)

    def tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, device=self.device)

    def pad(self, rows: Sequence[list[Any]], filler: int | list[int], length: int = 0) -> Tensor:
        length = length or max(map(len, rows))
        return self.tensor([row + [filler] * (length - len(row)) for row in rows])

    def encode(self, batch: Batch) -> Any:
        self.before_step()
        ids = self.pad([tile.input_ids for _, tile in batch], self.processor.tokenizer.pad_token_id)
        return self.model.encode(ids, self.pad([[1] * len(tile.input_ids) for _, tile in batch], 0))

    def tag(self, sentences: Any, batch: Batch) -> None:
        for head, method in TAGGING.items():
            if getattr(self.model.config, head, False):
                logits = getattr(self.model, method)(sentences)
                self.note_tags(head, check_outputs(logits).float().softmax(-1), batch)

    def note_tags(self, head: str, probabilities: Tensor, batch: Batch) -> None:
        """Only the few columns that may be in a span are looked at."""
        places = (probabilities[..., OTHER] < 0.51).nonzero()
        for (row, column), scores in zip(places.tolist(), probabilities[places.unbind(1)].tolist(), strict=True):
            reading, tile = batch[row]
            if (word := reading.word_at(tile, column)) is not None and (tag := choose_tag(scores)) != OTHER:
                reading.tags[head][word] = tag

    def classify(self, sentences: Any, batch: Batch, rows: Sequence[int], arrange: Arranger) -> None:
        asked = [(row, query) for row in rows for query in batch[row][0].queries()]
        length = sentences.mask.shape[1]
        for part in in_parts(asked, ASPECTS_AT_ONCE):
            self.before_step()
            encoded = [arrange(query).features for _, query in part]
            features = [self.pad([e[name] for e in encoded], PADDING.get(name, 0), length) for name in DISTANCE_INPUTS]
            logits = self.model.classify(sentences, self.tensor([row for row, _ in part]), *features)
            for (row, query), scores in zip(part, self.activate(check_outputs(logits).float()).tolist(), strict=True):
                batch[row][0].probabilities[query.spans] = scores

    def pair(self, sentences: Any, batch: Batch, rows: Sequence[int]) -> None:
        asked = []
        for row in rows:
            reading, tile = batch[row]
            if not reading.tags["opinions"]:
                continue
            parse = reading.task.text.parse
            aspects = reading.found + [span for spans in reading.task.aspects or () for span in spans]
            held = [aspect for aspect in aspects if tile.holds(parse.covering(aspect))]
            for opinion in reading.owned_opinions.get(tile.window, ()):
                asked += [(row, opinion, *pair) for pair in list_pairs(parse, tile, opinion, held).items()]
        for part in in_parts(asked, PAIRS_AT_ONCE):
            self.before_step()
            sentence_index, _, _, columns = zip(*part, strict=True)
            logits = self.model.score_pairs(sentences, self.tensor(sentence_index), self.tensor(columns))
            for (row, opinion, aspect, _), verdict in zip(part, to_verdicts(logits, self.activate), strict=True):
                batch[row][0].opinions.setdefault(opinion, {})[aspect] = verdict

    def ask_topics(self, sentences: Any, batch: Batch, arrange: Arranger) -> None:
        asked = [
            (row, passage, names)
            for row, (reading, tile) in enumerate(batch)
            for passage in reading.passages.get(tile.window, ())
            for names in in_parts(list(dict.fromkeys(reading.task.topics)), TOPICS_IN_A_ROW)
        ]
        rows_of_names = {tuple(names) for _, _, names in asked}
        sizes = (
            sum(len(arrange.pieces[word]) for name in names for word in name_words(name)) for names in rows_of_names
        )
        rows_at_once = min(max(NAME_PIECES_AT_ONCE // max(sizes, default=1), 1), PASSAGES_AT_ONCE)
        for part in in_parts(asked, rows_at_once):
            self.before_step()
            laid_out = [
                lay_out_questions(((name, batch[row][1].locate(passage)) for name in names), arrange.pieces)
                for row, passage, names in part
            ]
            ids, index, passages = (
                self.pad([q[name] for q in laid_out], TARGET_PADDING[name]) for name in TOPIC_INPUTS
            )
            logits = self.model.ask_topics(sentences, self.tensor([row for row, _, _ in part]), ids, index, passages)
            is_first_piece = index.diff(dim=1, prepend=torch.full_like(index[:, :1], -1)) > 0
            questions = [(batch[row][0], passage, name) for row, passage, names in part for name in names]
            verdicts = to_verdicts(logits[is_first_piece], self.activate)
            for (reading, passage, name), verdict in zip(questions, verdicts, strict=True):
                reading.note_topic(name, passage, verdict)
