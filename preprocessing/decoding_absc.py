"""Runs a model over parsed documents, and decodes its logits into predicted documents."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

import torch
from torch import Tensor

from .document_absc import ASPECTS, MAX_ASPECTS, Aspect, Document, Opinion, check_count
from .errors_absc import OutputError, located
from .features_absc import DISTANCE_INPUTS, PADDING, AspectRow, FeatureBuilder, Window
from .requests_absc import FUNCTIONS, Activation
from .targets_absc import MAX_GAP, list_heads, list_pairs
from .text_absc import Span
from .trees_absc import LONGEST_FOUND, OTHER, Parse, choose_tag, read_spans

MOST_PADDING = 200  # subwords in a batch on a CPU, where more of them cost as much as another batch
SUBWORDS_AT_ONCE = 2048  # in a batch on a CPU, which gains nothing from more. On a GPU only `batch_size` limits a batch
ROWS_AT_ONCE = 1024  # whose features are in memory together
ASPECTS_AT_ONCE = 128
PAIRS_AT_ONCE = 1024
SPAN_REACH = LONGEST_FOUND + 1  # in words. A run of tags that goes further is too long to be a span
# The farthest word whose tag bears on a named aspect: past a gap to an opinion, and past another to a rival aspect.
PAIR_REACH = 2 * (MAX_GAP + SPAN_REACH)
TAGGING = {"tagger": "tag", "opinions": "tag_opinions"}  # each head that tags, and the model's method for it
LIKELY = 0.5
REQUESTED = 0.5  # the probability above which an opinion is a request
PRAISE = "positive"  # the class that a request never has
# A span of only these words is a fragment, and no opinion.
FUNCTION_WORDS = frozenset(
    """a an the this that it its i we you they is are was were be been being am 's 're 'm has have had 've do does did
    not n't very really so too quite just and or but to of in on at for with as""".split()  # noqa: SIM905
)
IDIOMS = (["so", "so"],)  # which judge, though they have only such words

Item = TypeVar("Item")
Mentions = tuple[Span, ...]


class Detection(NamedTuple):
    """Holds the model's answer about an opinion-aspect pair, or about a topic in a passage."""

    probability: float  # that it is there
    scores: list[float]  # of each class, if it is
    request: float | None = None  # the probability that a pair's opinion is one, if the model has that head


Pairings = Mapping[Span | None, Detection]  # of one opinion, with each aspect near it and with none


def in_parts(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def check_outputs(logits: Tensor) -> Tensor:
    if not logits.isfinite().all():
        raise OutputError("The model's outputs are not finite. Load it in float32, or train it at a lower rate.")
    return logits.float()


@dataclass
class Decoder:
    """Classifies each aspect in an input of its own, as the papers' models do.

    Args:
        batch_size: The most inputs in a batch.
        activate: Turns the logits of the classes into their scores.
        before_step: Is called before each step of the work, and may raise to stop it.
    """

    model: Any
    processor: Any
    device: torch.device
    batch_size: int
    activate: Activation = FUNCTIONS["softmax"]
    before_step: Callable[[], None] = lambda: None

    def best_label(self, scores: Sequence[float]) -> str:
        return self.model.config.id2label[max(range(len(scores)), key=scores.__getitem__)]

    @torch.inference_mode()
    def __call__(self, documents: Sequence[Document], first: int = 0) -> list[Document]:
        """Return the documents with their predictions. Errors number them from `first`."""
        builders = self.processor.feature_builders(documents)
        asked = [(index, aspect.spans) for index, document in enumerate(documents) for aspect in document.aspects]
        aspects: list[list[Aspect]] = [[] for _ in documents]
        for some in in_parts(asked, ROWS_AT_ONCE):
            rows = []
            for part in in_parts(some, ASPECTS_AT_ONCE):
                self.before_step()
                for index, spans in part:
                    with located(first + index):
                        rows.append(builders[index].aspect_row(spans))
            for (index, spans), row, scores in zip(some, rows, self.score_rows(rows), strict=True):
                aspects[index].append(Aspect(spans, self.best_label(scores), scores, row.windowed))
        return [document._replace(aspects=tuple(own)) for document, own in zip(documents, aspects, strict=True)]

    def score_rows(self, rows: Sequence[AspectRow]) -> list[list[float]]:
        """Return each row's class scores, in the rows' order. The batches go by length."""
        scores: dict[int, list[float]] = {}
        order = sorted(range(len(rows)), key=lambda index: len(rows[index].features["input_ids"]))
        for indices in in_parts(order, self.batch_size):
            self.before_step()
            batch = self.processor.collate([rows[index].features for index in indices])
            outputs = self.model(**{name: tensor.to(self.device) for name, tensor in batch.items()}, return_dict=True)
            scores.update(zip(indices, self.activate(check_outputs(outputs.logits)).tolist(), strict=True))
        return [scores[index] for index in range(len(rows))]


def is_fragment(parse: Parse, span: Span) -> bool:
    words = (parse.words[word].casefold().replace("\u2019", "'") for word in parse.covering(span))
    spelt = [word for word in words if any(map(str.isalnum, word))]
    return FUNCTION_WORDS.issuperset(spelt) and spelt not in IDIOMS


def share_line(builder: FeatureBuilder, one: Span, other: Span) -> bool:
    first, second = sorted(builder.parse.covering(span).start for span in (one, other))
    return not builder.line_ends or builder.line_ends.isdisjoint(range(first, second))


def is_implicit(pairings: Pairings, found: Container[Span]) -> bool:
    """Return whether the opinion is about none of the aspects that were found."""
    return all(pairings[aspect].probability < pairings[None].probability for aspect in pairings if aspect in found)


def is_about(pairings: Pairings, aspect: Span, found: Container[Span]) -> bool:
    """Return whether the aspect is the opinion's best, or is likely beside a better one.

    Its rivals are the aspects that were found, and never others that were asked for. One that overlaps it is no rival.
    """
    if aspect not in pairings or pairings[aspect].probability < pairings[None].probability:
        return False
    probability = pairings[aspect].probability
    others = (other for other in pairings if other is not None and other in found)
    rivals = (other for other in others if other[1] <= aspect[0] or aspect[1] <= other[0])
    return probability > LIKELY or all(pairings[rival].probability <= probability for rival in rivals)


def assign_words(windows: Sequence[range]) -> dict[int, range]:
    """Give each word to the window that has it most in the middle."""
    owners: dict[int, range] = {}
    margins: dict[int, int] = {}
    for window in windows:
        for word in window:
            margin = min(word - window.start, window.stop - 1 - word)
            if word not in margins or margin > margins[word]:
                owners[word], margins[word] = window, margin
    return owners


class DecodingState:
    """Holds what is asked of one text, and what the model has answered so far.

    Args:
        documents: All that have this text, each under the number by which an error names it.
    """

    def __init__(self, builder: FeatureBuilder, documents: Mapping[int, Document], heads: Container[str]) -> None:
        self.builder, self.parse, self.number = builder, builder.parse, min(documents)
        self.finds = any(ASPECTS not in document.complete for document in documents.values())
        named = {aspect.spans: number for number, document in documents.items() for aspect in document.aspects}
        self.named_mentions = list(dict.fromkeys(span for spans in named for span in spans))
        self.needs_tags = self.finds or (bool(named) and "opinions" in heads)
        self.unclassified: dict[range, list[Mentions]] = {}  # under the words of their window
        for spans, number in named.items():
            with located(number):
                self.unclassified.setdefault(builder.words_around(spans), []).append(spans)

        sliding = builder.sliding_words
        reads_all = self.finds or any(document.topics for document in documents.values())
        with located(self.number):
            self.windows = builder.windows() if reads_all else self.windows_near_aspects()
        self.untagged = deque(window.words for window in self.windows)
        self.owners = assign_words(sliding) if self.needs_tags and len(sliding) > 1 else {}

        self.tags: dict[str, dict[int, int]] = {head: {} for head in TAGGING}  # of the words that are in a span
        self.aspects: dict[Mentions, tuple[list[float], range]] = {}  # with their scores and their window's words
        self.opinions: dict[Span, dict[Span | None, Detection]] = {}

    def windows_near_aspects(self) -> list[Window]:
        """Return the sliding windows that can change the answer about a named aspect."""
        sliding = self.builder.sliding_words
        if not self.needs_tags:
            return [self.builder.window(words) for words in sliding if words in self.unclassified]
        near = [range(w.start - PAIR_REACH, w.stop + PAIR_REACH) for w in map(self.parse.covering, self.named_mentions)]
        kept = (words for words in sliding if any(words.start < w.stop and w.start < words.stop for w in near))
        return list(map(self.builder.window, kept))

    def owns(self, window: Window, word: int) -> bool:
        return word in window.words and self.owners.get(word, window.words) == window.words

    def word_at(self, window: Window, column: int) -> int | None:
        """Return the word that begins in a column, if it takes its tag from this window."""
        place = bisect_left(window.columns, column)
        if place == len(window.columns) or window.columns[place] != column:
            return None
        return window.words[place] if self.owns(window, window.words[place]) else None

    def has_tags_around(self, window: Window) -> bool:
        """Return whether every span that touches the window is known. The windows are tagged in their order."""
        return not (self.needs_tags and self.untagged) or self.untagged[0].start >= window.words.stop + SPAN_REACH

    def spans(self, head: str, near: Window | None = None) -> list[Span]:
        """Return the spans that a head has tagged: all of them, or at least those that touch one window."""
        tags = self.tags[head]
        if near is not None and self.owners:
            words = range(near.words.start - SPAN_REACH, near.words.stop + SPAN_REACH)
            tags = {word: tags[word] for word in words if word in tags}
        spans = read_spans(self.parse, tags, self.builder.line_ends)
        return [span for span in spans if not is_fragment(self.parse, span)] if head == "opinions" else spans

    def take_aspects(self, window: Window, found: Sequence[Span]) -> list[Mentions]:
        """Return the aspects to classify in a window: the named ones, and those of `found` that belong to it."""
        aspects = self.unclassified.pop(window.words, [])
        if self.finds and len(self.aspects) <= MAX_ASPECTS + len(self.named_mentions):  # or the text will be refused
            aspects += [(span,) for span in found if self.builder.words_around([span]) == window.words]
        return list(dict.fromkeys(aspects))

    def take_leftover_aspects(self) -> list[Window]:
        """Return a window for each aspect that lies across all the sliding ones."""
        found = self.spans("tagger") if self.finds else []
        check_count(len(found))
        for span in found:
            if (span,) not in self.aspects:
                self.unclassified.setdefault(self.builder.words_around([span]), []).append((span,))
        return list(map(self.builder.window, self.unclassified))


State = TypeVar("State", bound=DecodingState)
Batch = Sequence[tuple[State, Window]]


def batch_windows(windows: Batch, size: int, most_padding: float, most_subwords: float) -> Iterator[Batch]:
    """Cut windows into batches, in the order given."""
    batch: list[tuple[DecodingState, Window]] = []
    subwords = longest = 0
    for state, window in windows:
        length = len(window.input_ids)
        padded = (len(batch) + 1) * max(longest, length)
        if batch and (len(batch) == size or padded > most_subwords or padded - subwords - length > most_padding):
            yield batch
            batch, subwords, longest = [], 0, 0
        batch.append((state, window))
        subwords, longest = subwords + length, max(longest, length)
    if batch:
        yield batch


class OnePassDecoder(Decoder):
    """Runs a one-pass model or its export. One encoding of a window answers all that is asked of it."""

    state_class: ClassVar[type[DecodingState]] = DecodingState

    def __call__(self, documents: Sequence[Document], first: int = 0) -> list[Document]:
        states = self.run(documents, first)
        return [self.decode(state, document) for state, document in zip(states, documents, strict=True)]

    @torch.inference_mode()
    def run(self, documents: Sequence[Document], first: int = 0) -> list[DecodingState]:
        """Run the model, and return each document's state. Documents with the same parse share one."""
        builders = self.processor.feature_builders(documents)
        sharing: dict[FeatureBuilder, dict[int, Document]] = {}
        for number, (builder, document) in enumerate(zip(builders, documents, strict=True), first):
            sharing.setdefault(builder, {})[number] = document
        heads = list_heads(self.model.config)
        states = {builder: self.state_class(builder, own, heads) for builder, own in sharing.items()}

        # Whole texts go by length. A long text's windows stay in order, and each waits only for the tags around it.
        by_length = sorted(states.values(), key=lambda state: sum(state.builder.sizes))
        waiting: deque[tuple[Any, Batch]] = deque()
        for batch in self.plan([(state, window) for state in by_length for window in state.windows]):
            waiting.append((self.encode(batch), batch))
            self.tag(*waiting[-1], heads)
            while waiting and all(state.has_tags_around(window) for state, window in waiting[0][1]):
                self.run_second_stage(*waiting.popleft())

        leftover = []
        for state in states.values():
            with located(state.number):
                leftover += [(state, window) for window in state.take_leftover_aspects()]
        for batch in self.plan(leftover):
            self.classify(self.encode(batch), batch, [[]] * len(batch))
        return [states[builder] for builder in builders]

    def plan(self, windows: Batch) -> Iterator[Batch]:
        limits = (MOST_PADDING, SUBWORDS_AT_ONCE) if self.device.type == "cpu" else (math.inf, math.inf)
        return batch_windows(windows, self.batch_size, *limits)

    def tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, device=self.device)

    def pad(self, rows: Sequence[list[Any]], filler: int | list[int], length: int = 0) -> Tensor:
        length = length or max(map(len, rows))
        return self.tensor([row + [filler] * (length - len(row)) for row in rows])

    def to_detections(self, logits: Tensor, bias: float = 0) -> list[Detection]:
        """Decode (N, 1 + classes) logits, with `bias` added to the first."""
        logits = check_outputs(logits)
        return list(map(Detection, (logits[:, 0] + bias).sigmoid().tolist(), self.activate(logits[:, 1:]).tolist()))

    def decode_pairs(self, logits: Tensor) -> list[Detection]:
        """Decode pairs' logits, which the requests head follows with two of its own."""
        if "requests" not in list_heads(self.model.config):
            return self.to_detections(logits)
        requests = check_outputs(logits[:, -2:]).softmax(1)[:, 1].tolist()
        detections = self.to_detections(logits[:, :-2])
        return [detection._replace(request=request) for detection, request in zip(detections, requests, strict=True)]

    def encode(self, batch: Batch) -> Any:
        return self.encode_ids([window.input_ids for _, window in batch])

    def encode_ids(self, rows: Sequence[list[int]]) -> Any:
        self.before_step()
        ids = self.pad(rows, self.processor.tokenizer.pad_token_id)
        return self.model.encode(ids, self.pad([[1] * len(row) for row in rows], 0))

    def tag(self, sentences: Any, batch: Batch, heads: Container[str]) -> None:
        if any(state.needs_tags for state, _ in batch):
            for head, method in TAGGING.items():
                if head in heads:
                    self.record_tags(head, check_outputs(getattr(self.model, method)(sentences)).softmax(-1), batch)
        for state, _ in batch:
            state.untagged.popleft()

    def record_tags(self, head: str, probabilities: Tensor, batch: Batch) -> None:
        """Look only at the few columns that may be in a span."""
        places = (probabilities[..., OTHER] < 0.51).nonzero()
        for (row, column), scores in zip(places.tolist(), probabilities[places.unbind(1)].tolist(), strict=True):
            state, window = batch[row]
            word = state.word_at(window, column) if state.needs_tags else None
            if word is not None and (tag := choose_tag(scores)) != OTHER:
                state.tags[head][word] = tag

    def run_second_stage(self, sentences: Any, batch: Batch) -> None:
        found = [
            [span for span in state.spans("tagger", window) if window.holds(state.parse.covering(span))]
            for state, window in batch
        ]
        self.classify(sentences, batch, found)
        self.pair(sentences, batch, found)

    def classify(self, sentences: Any, batch: Batch, found: Sequence[Sequence[Span]]) -> None:
        asked = [
            (row, state, window.words, spans)
            for row, (state, window) in enumerate(batch)
            for spans in state.take_aspects(window, found[row])
        ]
        length = sentences.mask.shape[1]
        for part in in_parts(asked, ASPECTS_AT_ONCE):
            self.before_step()
            aspects = [state.builder.syntax_features(spans, words) for _, state, words, spans in part]
            features = [self.pad([a[name] for a in aspects], PADDING.get(name, 0), length) for name in DISTANCE_INPUTS]
            logits = self.model.classify(sentences, self.tensor([row for row, *_ in part]), *features)
            for (_, state, words, spans), scores in zip(
                part, self.activate(check_outputs(logits)).tolist(), strict=True
            ):
                state.aspects[spans] = scores, words

    def pair(self, sentences: Any, batch: Batch, found: Sequence[Sequence[Span]]) -> None:
        asked = []
        for row, (state, window) in enumerate(batch):
            parse = state.parse
            opinions = [
                span for span in state.spans("opinions", window) if state.owns(window, parse.covering(span).start)
            ]
            named = [span for span in state.named_mentions if opinions and window.holds(parse.covering(span))]
            for opinion in opinions:
                aspects = [aspect for aspect in (*found[row], *named) if share_line(state.builder, opinion, aspect)]
                pairs = list_pairs(parse, window, opinion, aspects)
                asked += [(row, opinion, aspect, columns) for aspect, columns in pairs.items()]
        for part in in_parts(asked, PAIRS_AT_ONCE):
            self.before_step()
            sentence_index, _, _, columns = zip(*part, strict=True)
            logits = self.model.score_pairs(sentences, self.tensor(sentence_index), self.tensor(columns))
            for (row, opinion, aspect, _), detection in zip(part, self.decode_pairs(logits), strict=True):
                batch[row][0].opinions.setdefault(opinion, {})[aspect] = detection

    def decode(self, state: DecodingState, document: Document) -> Document:
        """Return the document with the answers to what it asks. An opinion is listed once for each of its aspects."""
        parse, finds = state.parse, ASPECTS not in document.complete
        found = dict.fromkeys(state.spans("tagger"))
        paired: dict[Span | None, list[Span]] = {}  # the opinions that were scored with each aspect
        for span, pairings in state.opinions.items():
            for aspect in pairings:
                paired.setdefault(aspect, []).append(span)

        aspects, opinions = [], []
        mentions = [(span,) for span in found] if finds else [aspect.spans for aspect in document.aspects]
        for number, spans in enumerate(mentions):
            own = []
            for span in sorted({span for mention in spans for span in paired.get(mention, ())}):
                pairings = state.opinions[span]
                if detections := [pairings[mention] for mention in spans if is_about(pairings, mention, found)]:
                    own.append(self.to_opinion(span, max(detections), (number,)))
            scores, words = state.aspects[spans]
            if any(opinion.request for opinion in own) and all(opinion.label != PRAISE for opinion in own):
                scores = self.without_praise(scores)
            aspects.append(Aspect(spans, self.best_label(scores), scores, len(words) < len(parse.words)))
            opinions += own
        if finds:
            implicit = sorted(span for span, pairings in state.opinions.items() if is_implicit(pairings, found))
            opinions += [self.to_opinion(span, state.opinions[span][None], ()) for span in implicit]

        windowed = state.builder.sliding_words != [range(len(parse.words))]
        return document._replace(aspects=tuple(aspects), opinions=tuple(opinions), windowed=windowed)

    def to_opinion(self, span: Span, detection: Detection, aspects: tuple[int, ...]) -> Opinion:
        is_request = None if detection.request is None else detection.request > REQUESTED
        scores = self.without_praise(detection.scores) if is_request else detection.scores
        return Opinion(span, self.best_label(scores), aspects, is_request, scores=scores)

    def without_praise(self, scores: Sequence[float]) -> list[float]:
        """Return a request's scores. If praise is the best class, it changes places with neutral, or with the next."""
        ids, swapped = self.model.config.label2id, list(scores)
        if self.best_label(scores) == PRAISE and len(scores) > 1:
            other = ids.get("neutral", sorted(range(len(scores)), key=scores.__getitem__)[-2])
            swapped[ids[PRAISE]], swapped[other] = scores[other], scores[ids[PRAISE]]
        return swapped
