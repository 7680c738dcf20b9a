"""A teacher's probabilities for unlabelled texts. They are placed by characters, so any student can use them."""

import hashlib
import json
import os
import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from torch import Tensor
from tqdm.auto import tqdm

from absc.data.features import code_digest
from absc.data.parsers import with_tree
from absc.data.questions import OTHER_NAMES
from absc.models.heads import TAGGER_HEAD, TOPICS_HEAD, heads_of
from absc.prediction.chunks import model_digest
from absc.utils.downloads import cache_folder
from absc.utils.files import BusyError, locked, read_json, write_durably
from absc_preprocessing.documents_absc import MAX_TOPIC_CHARACTERS
from absc_preprocessing.errors_absc import InputError, ModelError
from absc_preprocessing.layouts_absc import Query
from absc_preprocessing.pipeline_absc import BATCH_SIZE, AbscPipeline
from absc_preprocessing.reading_absc import Batch, Reader, Reading, Task
from absc_preprocessing.requests_absc import take_chunks
from absc_preprocessing.tags_absc import read_tags
from absc_preprocessing.text_absc import Span
from absc_preprocessing.verdicts_absc import Verdict

ANSWERS_VERSION = 1  # of what is asked and kept, as a part of the cache's key
USUAL_NAMES = sorted({*OTHER_NAMES, *(name for names in OTHER_NAMES.values() for name in names)})
USUAL_NAMES_A_TEXT = 4
OWN_NAMES_A_TEXT = 2


class SoftAnswer(TypedDict):
    """A finding's probabilities are that of being there, and then each class's."""

    aspects: list[tuple[Span, list[float]]]
    tags: dict[str, list[tuple[Span, list[float]]]]  # of each word, for each head that tags
    pairs: list[tuple[Span, Span | None, list[float]]]  # an opinion, and an aspect or none
    topics: list[tuple[str, Span, list[float]]]  # a name, and a passage


def rounded(probabilities: Sequence[float]) -> list[float]:
    return [round(probability, 4) for probability in probabilities]


def finding(verdict: Verdict) -> list[float]:
    return rounded([verdict.presence, *verdict.probabilities])


def noun_phrases(text: Query) -> list[Span]:
    return read_tags(text.parse, text.parse.phrases)


@dataclass
class SoftReading(Reading):
    """Keeps what a reading for the pipeline only decides by."""

    word_scores: dict[str, dict[int, list[float]]] = field(default_factory=dict)
    verdicts: dict[str, list[tuple[Verdict, range]]] = field(default_factory=dict)

    def queries(self) -> list[Query]:
        """Also noun phrases, since a user may name an aspect that the tagger would pass over."""
        spans = dict.fromkeys([*self.found, *noun_phrases(self.task.text)])
        return [self.task.text._replace(spans=(span,)) for span in spans]

    def note_topic(self, name: str, passage: range, verdict: Verdict) -> None:
        self.verdicts.setdefault(name, []).append((verdict, passage))

    def soft_answer(self) -> SoftAnswer:
        """An aspect of a text of several windows has no probabilities yet."""
        parse = self.task.text.parse
        generator = random.Random(self.task.text.text)
        answer = SoftAnswer(aspects=[], tags={}, pairs=[], topics=[])
        answer["aspects"] = [(q.spans[0], rounded(self.probabilities.get(q.spans, []))) for q in self.queries()]
        for head, scores in self.word_scores.items():
            answer["tags"][head] = [((parse.starts[word], parse.ends[word]), rounded(scores[word])) for word in scores]
        for opinion, pairings in self.opinions.items():
            answer["pairs"] += [(opinion, aspect, finding(verdict)) for aspect, verdict in pairings.items()]
        for name, verdicts in self.verdicts.items():  # the likeliest passage, and any one
            chosen = max(verdicts, key=lambda entry: entry[0].presence), generator.choice(verdicts)
            for words, verdict in {words: verdict for verdict, words in chosen}.items():
                answer["topics"].append((name, (parse.starts[words[0]], parse.ends[words[-1]]), finding(verdict)))
        return answer


class SoftReader(Reader):
    reading_class = SoftReading

    def note_tags(self, head: str, probabilities: Tensor, batch: Batch) -> None:
        super().note_tags(head, probabilities, batch)
        for row, (reading, tile) in zip(probabilities.tolist(), batch, strict=True):
            assert isinstance(reading, SoftReading)
            scores = reading.word_scores.setdefault(head, {})
            words = zip(tile.window, tile.columns, strict=True)
            scores |= {word: row[column] for word, column in words if reading.owner(word) == tile.window}


class Teacher:
    """`topics` are the user's own names, which are asked beside usual ones."""

    def __init__(self, pipe: AbscPipeline, topics: Sequence[str]) -> None:
        self.pipe = pipe
        self.topics = list(topics)
        self.heads = heads_of(pipe.model.config)
        self.classes = [name for _, name in sorted(pipe.model.config.id2label.items())]
        self.digest = model_digest(pipe)

    def choose_topics(self, text: Query) -> list[str]:
        """The names vary, and one is a word of the text, so that the student learns to read a name."""
        if TOPICS_HEAD not in self.heads:
            return []
        generator = random.Random(text.text)
        names = generator.sample(USUAL_NAMES, USUAL_NAMES_A_TEXT)
        names += generator.sample(self.topics, min(len(self.topics), OWN_NAMES_A_TEXT))
        terms = [text.text[slice(*span)] for span in noun_phrases(text)] or text.parse.words
        return [*names, generator.choice(terms)[:MAX_TOPIC_CHARACTERS]]

    def with_phrases(self, text: Query) -> Query:
        phrases = with_tree(text, self.pipe.processor.parser).parse.phrases
        return text._replace(parse=text.parse._replace(phrases=phrases))

    def read(self, texts: Sequence[str]) -> list[SoftAnswer]:
        """What the heads say, and the aspects to classify."""
        pipe = self.pipe
        answers = [SoftAnswer(aspects=[], tags={}, pairs=[], topics=[]) for _ in texts]
        if self.heads:
            parsed = [self.with_phrases(text) for text, _ in pipe.preprocess([{"text": text} for text in texts])]
            tasks = {number: Task(text, None, self.choose_topics(text)) for number, text in enumerate(parsed)}
            readings: Any = SoftReader(pipe.model, pipe.processor, pipe.device).read(
                tasks, pipe._batch_size or BATCH_SIZE
            )
            answers = [reading.soft_answer() for reading in readings]
        if TAGGER_HEAD not in self.heads:
            for answer, results in zip(answers, pipe(list(texts)), strict=True):
                answer["aspects"] = [((r["start"], r["end"]), rounded([*r["scores"].values()])) for r in results]
        for text, answer in zip(texts, answers, strict=True):
            if not all(scores for _, scores in answer["aspects"]):
                spans = [span for span, _ in answer["aspects"]]
                results = pipe({"text": text, "aspects": [{"spans": [span]} for span in spans]})
                answer["aspects"] = [(s, rounded([*r["scores"].values()])) for s, r in zip(spans, results, strict=True)]
        return answers

    def read_or_refuse(self, texts: Sequence[str]) -> list[SoftAnswer | str]:
        """A text that the teacher refuses gets the cause."""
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
