"""Computes and caches a teacher's probabilities for unlabelled texts.

They are located by character offsets, so a student with any tokenizer can use them.
"""

import hashlib
import json
import os
import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from torch import Tensor
from tqdm.auto import tqdm

from absc.data.features import code_digest
from absc.data.parsers import with_tree
from absc.data.topic_sampling import OTHER_NAMES
from absc.models.heads import TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc.prediction.chunks import model_digest
from absc.utils.downloads import cache_folder
from absc.utils.files import BusyError, locked, read_json, write_durably
from absc_preprocessing.decoding_absc import Batch, Detection
from absc_preprocessing.document_absc import MAX_ASPECTS, MAX_TOPIC_CHARACTERS, Document
from absc_preprocessing.errors_absc import InputError, ModelError
from absc_preprocessing.pipeline_absc import BATCH_SIZE, AbscPipeline
from absc_preprocessing.requests_absc import take_chunks
from absc_preprocessing.text_absc import Span
from absc_preprocessing.topics_absc import TopicDecoder, TopicState
from absc_preprocessing.trees_absc import noun_phrases

ANSWERS_VERSION = 3  # of what is asked and kept, as a part of the cache's key
USUAL_NAMES = sorted({*OTHER_NAMES, *(name for names in OTHER_NAMES.values() for name in names)})
USUAL_NAMES_A_TEXT = 4
OWN_NAMES_A_TEXT = 2


class SoftAnswer(TypedDict):
    """Holds a teacher's probabilities for one text.

    For a pair or a topic, the first number is the probability that it is present. The class probabilities follow.
    """

    aspects: list[tuple[Span, list[float]]]
    tags: dict[str, list[tuple[Span, list[float]]]]  # of each word, for each head that tags
    pairs: list[tuple[Span, Span | None, list[float]]]  # an opinion, and an aspect or none
    requests: list[float]  # with that head, the probability that each pair's opinion is a request
    topics: list[tuple[str, Span, list[float]]]  # a name, and a passage


def classified(aspects: list[tuple[Span, list[float]]]) -> SoftAnswer:
    """Return an answer that has only the classifier's probabilities."""
    return SoftAnswer(aspects=aspects, tags={}, pairs=[], requests=[], topics=[])


def rounded(probabilities: Sequence[float]) -> list[float]:
    return [round(probability, 4) for probability in probabilities]


def flatten(detection: Detection) -> list[float]:
    return rounded([detection.probability, *detection.scores])


class SoftState(TopicState):
    """Keeps the probabilities of tags and topics, which ordinary decoding discards once it has chosen the best."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.word_scores: dict[str, dict[int, list[float]]] = {}
        self.detections: dict[str, list[tuple[Detection, range]]] = {}

    def record_topic(self, name: str, passage: range, detection: Detection) -> None:
        self.detections.setdefault(name, []).append((detection, passage))

    def soft_answer(self) -> SoftAnswer:
        parse, found = self.parse, {None, *self.spans("tagger")}
        generator = random.Random(self.builder.text)
        answer = classified([(spans[0], rounded(scores)) for spans, (scores, _) in self.aspects.items()])
        for head, scores in self.word_scores.items():
            answer["tags"][head] = [((parse.starts[word], parse.ends[word]), rounded(scores[word])) for word in scores]
        for opinion, pairings in self.opinions.items():
            kept = {aspect: detection for aspect, detection in pairings.items() if aspect in found}
            answer["pairs"] += [(opinion, aspect, flatten(detection)) for aspect, detection in kept.items()]
            answer["requests"] += rounded([pair.request for pair in kept.values() if pair.request is not None])
        for name, detections in self.detections.items():  # the likeliest passage, and any one
            chosen = max(detections, key=lambda entry: entry[0].probability), generator.choice(detections)
            for words, detection in {words: detection for detection, words in chosen}.items():
                answer["topics"].append((name, (parse.starts[words[0]], parse.ends[words[-1]]), flatten(detection)))
        return answer


class SoftDecoder(TopicDecoder):
    state_class = SoftState

    def record_tags(self, head: str, probabilities: Tensor, batch: Batch) -> None:
        super().record_tags(head, probabilities, batch)
        for row, (state, window) in zip(probabilities.tolist(), batch, strict=True):
            assert isinstance(state, SoftState)
            words = zip(window.words, window.columns, strict=True)
            scores = {word: row[column] for word, column in words if state.owns(window, word)}
            state.word_scores.setdefault(head, {}).update(scores)


class Teacher:
    """Labels texts with a pipeline's probabilities. It asks about the user's `topics` as well as common ones."""

    def __init__(self, pipe: AbscPipeline, topics: Sequence[str]) -> None:
        self.pipe = pipe
        self.topics = list(topics)
        self.heads = heads_of(pipe.model.config)
        self.classes = [name for _, name in sorted(pipe.model.config.id2label.items())]
        self.digest = model_digest(pipe)

    def ask(self, document: Document) -> Document:
        """Return the aspects and topics to ask about in a parsed text, in addition to those that the tagger finds.

        Noun phrases are classified, since a user may name one that the tagger would not find. The topic names vary, and
        one is taken from the text, so that the student learns to generalise to new names.
        """
        phrases = noun_phrases(with_tree(document, self.pipe.processor.parser).parse)[:MAX_ASPECTS]
        names = []
        if TOPICS_HEAD in self.heads:
            generator = random.Random(document.text)
            names = generator.sample(USUAL_NAMES, USUAL_NAMES_A_TEXT)
            names += generator.sample(self.topics, min(len(self.topics), OWN_NAMES_A_TEXT))
            terms = [document.text[slice(*span)] for span in phrases] or document.parse.words
            names.append(generator.choice(terms)[:MAX_TOPIC_CHARACTERS])
        request = document.asking([(span,) for span in phrases], names)
        return request._replace(complete=frozenset()) if TAGGER_HEAD in self.heads else request

    def read(self, texts: Sequence[str]) -> list[SoftAnswer]:
        pipe, documents = self.pipe, list(map(Document, texts))
        if not self.heads:
            return [
                classified([(aspect.spans[0], rounded(aspect.scores)) for aspect in answer.aspects])
                for answer in pipe.predict_documents(documents)
            ]
        decoder = SoftDecoder(pipe.model, pipe.processor, pipe.device, pipe._batch_size or BATCH_SIZE)
        states: Any = decoder.run(list(map(self.ask, pipe.processor.parse_documents(documents, with_phrases=True))))
        return [state.soft_answer() for state in states]

    def read_or_refuse(self, texts: Sequence[str]) -> list[SoftAnswer | str]:
        """Return each text's probabilities, or the error message for a text that the teacher cannot process."""
        try:
            return list(self.read(texts))
        except ModelError as error:
            if error.text_index is None:
                raise
            raise InputError(
                "The teacher has no tagging head, and no noun phrases can be found in its language, so there is "
                "nothing to ask it about. Choose a teacher that finds aspects."
            ) from None
        except InputError as error:
            return [error.cause] if len(texts) == 1 else [self.read_or_refuse([text])[0] for text in texts]

    def read_into_cache(self, texts: Sequence[str], path: Path, wait: bool) -> None:
        """Store the answers for a chunk of texts at `path`, unless they are there already."""
        with locked(path.with_suffix(".lock"), wait):
            if "answers" not in read_json(path):
                with warnings.catch_warnings(action="ignore"):  # that noun phrases stand in for aspects
                    write_durably(path, json.dumps({"answers": self.read_or_refuse(texts)}))

    def answer(self, texts: Sequence[str]) -> Iterator[list[SoftAnswer | str]]:
        """Yield the answers a chunk at a time.

        Processes that share a cache share the work: each reads the chunks that no other has begun, and only then waits
        for the rest. So they all finish within one chunk of each other.
        """
        folder = cache_folder("answers")
        code = code_digest()
        chunks = []
        for chunk in take_chunks(texts):
            some = [request["text"] for request in chunk]
            key = json.dumps([ANSWERS_VERSION, code, self.digest, self.topics, some])
            chunks.append((folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json", some))
        is_main = os.environ.get("RANK", "0") == "0"
        with tqdm(desc="The teacher reads", total=len(texts), unit=" texts", disable=not is_main) as progress:
            for path, some in chunks:
                with suppress(BusyError):
                    self.read_into_cache(some, path, wait=False)
                progress.update(len(some))
        for path, some in chunks:
            self.read_into_cache(some, path, wait=True)  # a process that had begun it may have been killed
            yield read_json(path)["answers"]
