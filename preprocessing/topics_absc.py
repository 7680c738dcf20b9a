"""Extends the one-pass decoder with topics: each name is scored in each sentence, and its best sentence answers."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor

from .decoding_absc import Batch, DecodingState, Detection, OnePassDecoder, in_parts
from .document_absc import MAX_TOPICS, MENTIONED, Document, Topic
from .features_absc import TOPIC_INPUTS, FeatureBuilder, sentence_cuts
from .targets_absc import TARGET_COLUMNS
from .trees_absc import Parse

PASSAGES_AT_ONCE = 64
NAMES_AT_ONCE = 128  # for the bi-encoder head
TOPICS_IN_A_ROW = 16  # for the cross-attention head
NAME_SUBWORDS_AT_ONCE = 8192  # likewise, with their padding. Only unusually long names reach it


def list_passages(parse: Parse, windows: Sequence[range]) -> dict[range, list[range]]:
    """Return the words of the passages that each window is asked about.

    A sentence goes to the window that has it most in the middle. One that no window holds is asked in parts.
    """
    passages: dict[range, list[range]] = {window: [] for window in windows}
    starts, stops = [window.start for window in windows], [window.stop for window in windows]  # both ascend
    for start, stop in pairwise(sentence_cuts(parse.sentences)):
        touched = windows[bisect_right(stops, start) : bisect_left(starts, stop)]
        margins = {window: min(start - window.start, window.stop - stop) for window in touched}
        if margins and max(margins.values()) >= 0:
            touched = [max(touched, key=margins.__getitem__)]
        for window in touched:
            passages[window].append(range(max(start, window.start), min(stop, window.stop)))
    return passages


class TopicState(DecodingState):
    """Also holds the topics that are asked of a text, each with the passage that most likely mentions it."""

    def __init__(self, builder: FeatureBuilder, documents: Mapping[int, Document], heads: Container[str]) -> None:
        super().__init__(builder, documents, heads)
        self.topic_names = list(dict.fromkeys(topic.query for own in documents.values() for topic in own.topics))
        self.passages = list_passages(self.parse, builder.sliding_words) if self.topic_names else {}
        self.topics: dict[str, tuple[Detection, range]] = {}

    def record_topic(self, name: str, passage: range, detection: Detection) -> None:
        if name not in self.topics or detection.probability > self.topics[name][0].probability:
            self.topics[name] = detection, passage


@dataclass
class TopicDecoder(OnePassDecoder):
    """Runs a one-pass model that has a topics head."""

    name_vectors: dict[str, Tensor] = field(default_factory=dict)
    state_class: ClassVar[type[DecodingState]] = TopicState

    def run_second_stage(self, sentences: Any, batch: Batch[TopicState]) -> None:
        super().run_second_stage(sentences, batch)
        if any(state.topic_names for state, _ in batch):
            is_bi_encoder = self.model.config.topic_head == "bi_encoder"
            (self.match_topics if is_bi_encoder else self.ask_topics)(sentences, batch)

    def embed_names(self, names: Sequence[str], builder: FeatureBuilder) -> Tensor:
        """Return the (names, D) mean states of topics' names. Each is encoded once, for all the texts of a call."""
        special, vectors = self.processor.special_tokens, self.name_vectors
        if len(vectors) > MAX_TOPICS:  # the requests each bring their own
            vectors = self.name_vectors = {}
        room = self.model.config.max_pieces - len(special.opening) - len(special.closing)
        new = sorted((name for name in names if name not in vectors), key=len)
        for part in in_parts(new, self.batch_size):
            rows = [[*special.opening, *builder.name_ids(name)[:room], *special.closing] for name in part]
            states = self.encode_ids(rows).states[-1].split(list(map(len, rows)))
            vectors.update(zip(part, (own.mean(0) for own in states), strict=True))
        return torch.stack([vectors[name] for name in names])

    def match_topics(self, sentences: Any, batch: Batch[TopicState]) -> None:
        """Score topics with the bi-encoder head, which compares each name's own encoding with each passage."""
        asking: dict[tuple[str, ...], list[tuple[int, range]]] = {}
        for row, (state, window) in enumerate(batch):
            for names in in_parts(state.topic_names, NAMES_AT_ONCE):
                asking.setdefault(tuple(names), []).extend((row, passage) for passage in state.passages[window.words])
        for names, asked in asking.items():
            vectors = self.embed_names(names, batch[0][0].builder)
            for part in in_parts(asked, PASSAGES_AT_ONCE):
                self.before_step()
                columns = self.tensor([[batch[row][1].locate(passage)] for row, passage in part])
                questions = vectors.expand(len(part), -1, -1), columns.expand(-1, len(names), -1)
                logits = self.model.match_topics(sentences, self.tensor([row for row, _ in part]), *questions)
                detections = iter(self.to_detections(logits.flatten(0, 1), self.model.config.topic_bias))
                for row, passage in part:
                    for name in names:
                        batch[row][0].record_topic(name, passage, next(detections))

    def ask_topics(self, sentences: Any, batch: Batch[TopicState]) -> None:
        """Score topics with the cross-attention head, in which each name goes through the layers for each passage."""
        asked = [
            (row, passage, names)
            for row, (state, window) in enumerate(batch)
            for passage in state.passages.get(window.words, ())
            for names in in_parts(state.topic_names, TOPICS_IN_A_ROW)
        ]
        name_ids = batch[0][0].builder.name_ids
        sizes = (sum(len(name_ids(name)) for name in names) for names in {tuple(names) for _, _, names in asked})
        rows_at_once = min(max(NAME_SUBWORDS_AT_ONCE // max(sizes, default=1), 1), PASSAGES_AT_ONCE)
        for part in in_parts(asked, rows_at_once):
            self.before_step()
            rows = [
                batch[row][0].builder.topic_inputs((name, batch[row][1].locate(passage)) for name in names)
                for row, passage, names in part
            ]
            fillers: list[int | list[int]] = [0, TARGET_COLUMNS["topic_index"].filler, [0, 0]]
            ids, index, passages = map(self.pad, ([row[name] for row in rows] for name in TOPIC_INPUTS), fillers)
            logits = self.model.ask_topics(sentences, self.tensor([row for row, _, _ in part]), ids, index, passages)
            is_first_subword = index.diff(dim=1, prepend=torch.full_like(index[:, :1], -1)) > 0
            questions = [(batch[row][0], passage, name) for row, passage, names in part for name in names]
            for (state, passage, name), detection in zip(
                questions, self.to_detections(logits[is_first_subword], self.model.config.topic_bias), strict=True
            ):
                state.record_topic(name, passage, detection)

    def decode(self, state: Any, document: Document) -> Document:
        topics = []
        for topic in document.topics:
            (probability, scores, _), words = state.topics[topic.query]
            passage = state.parse.starts[words[0]], state.parse.ends[words[-1]]
            label, is_mentioned = self.best_label(scores), probability > MENTIONED
            topics.append(Topic(topic.name, label, is_mentioned, passage, scores, probability, topic.description))
        return super().decode(state, document)._replace(topics=tuple(topics))
