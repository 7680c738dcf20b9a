"""Turns rows into the pipeline's results, or into the reason why a row has none."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from absc.data.readers import Input, Row
from absc.data.readers.placeholders import is_placeholder
from absc.data.readers.records import NO_ASPECT, CheckedRow, check_texts
from absc.data.readers.result_columns import TEXT_COLUMN
from absc.models.heads import OPINIONS_HEAD, REQUESTS_HEAD, TOPICS_HEAD, heads_of
from absc.prediction.merging import result_types
from absc.prediction.terms_file import gather_terms
from absc.prediction.topics_file import AskedTopic, topic_name
from absc_preprocessing.document_absc import MENTIONED, NO_TOPICS, check_count, resolve_aspects
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Terms, check_text

logger = logging.getLogger(__name__)

Answer = list[dict[str, Any]] | str  # the results of all of a row's texts, or why the row is bad


class Question(NamedTuple):
    request: dict[str, Any]
    term_topics: Sequence[str] = ()  # under which each of its aspects stands in a list of terms

    def label(self, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not self.term_topics:
            return results
        return [{**result, "topic": topic} for result, topic in zip(results, self.term_topics, strict=True)]


def ask_for_terms(text: str, terms: Terms, parse: str | None = None) -> Question:
    found = terms.find(text)
    check_count(len(found))
    request = {"text": text, "aspects": [{"spans": [span]} for span, _ in found], "parse": parse}
    return Question(request, [topic for _, topic in found])


def ask_about_text(text: str, aspects: Sequence[str], terms_file: str | None, topics: Sequence[AskedTopic]) -> Question:
    """Build the request for one text.

    With a terms file, `aspects` are more terms to search for. Without one, each aspect must occur in the text.
    """
    text = check_text(text)
    if terms_file:
        return ask_for_terms(text, gather_terms(aspects, terms_file))
    resolve_aspects(text, aspects)
    return Question({"text": text, "aspects": aspects or None, "topics": topics or None})


def only_mentioned(results: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the results without the topics that the text does not mention."""
    return [result for result in results if result.get("mentioned", 1) > MENTIONED]


class Answerer(NamedTuple):
    pipe: Any
    file: Input
    terms: Terms | None
    names_aspects: bool
    topics: Sequence[AskedTopic] = ()

    def __call__(self, rows: Sequence[Row]) -> list[Answer]:
        answers: list[Answer] = [[] for _ in rows]
        questions: dict[tuple[int, str], Question] = {}
        for index, row in enumerate(rows):
            try:
                questions |= {(index, column): question for column, question in self.ask_row(row).items()}
            except InputError as error:
                answers[index] = str(error)
        for (index, column), answer in zip(questions, self.answer(list(questions.values())), strict=True):
            if isinstance(answer, str):
                answers[index] = answer
            elif isinstance(results := answers[index], list):
                results.extend(result | {TEXT_COLUMN: column} for result in answer)
        return answers

    def columns(self) -> dict[str, type]:
        """Return the result columns and their types. Raise an error for topics if the model has no topic head."""
        config = self.pipe.model.config
        heads = heads_of(config)
        if self.topics and TOPICS_HEAD not in heads:
            raise InputError(NO_TOPICS)
        has_opinions = OPINIONS_HEAD in heads and (self.names_aspects or not self.topics)
        with_topics = bool(self.terms or self.topics)
        has_requests = has_opinions and REQUESTS_HEAD in heads
        return result_types(list(config.id2label.values()), with_topics, bool(self.topics), has_opinions, has_requests)

    def report_unmatched(self, chunks: Iterable[list[Answer]]) -> None:
        if not (names := dict.fromkeys(self.terms.topics.values() if self.terms else map(topic_name, self.topics))):
            return
        answers = (answer for chunk in chunks for answer in chunk if isinstance(answer, list))
        seen = {result.get("topic") for answer in answers for result in answer}
        if unseen := [name for name in names if name not in seen]:
            logger.warning("No text mentions %s.", excerpt(unseen, 400))

    def ask_row(self, row: Row) -> dict[str, Question]:
        """Return the question for each text column, but for those that are placeholders or have nothing to ask."""
        texts = check_texts(row, self.file).items()
        asked = {name: self.ask(one) for name, one in texts if one.aspects or not is_placeholder(one.text, name)}
        return {name: question for name, question in asked.items() if question.request["aspects"] != [] or self.topics}

    def ask(self, record: CheckedRow) -> Question:
        text, aspects, parse = record
        if self.terms is not None:
            return ask_for_terms(text, self.terms, parse)
        if self.names_aspects and aspects is None:
            raise InputError(NO_ASPECT)
        given = [{"spans": spans} for spans, _ in aspects or ()] if self.names_aspects else None
        return Question({"text": text, "aspects": given, "topics": self.topics or None, "parse": parse})

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """Run the pipeline without its language check, which the callers make on a sample of the whole input."""
        answers = self.pipe([question.request for question in questions], errors="return", check_language=False)
        return [
            answer["error"] if isinstance(answer, dict) else question.label(only_mentioned(answer))
            for question, answer in zip(questions, answers, strict=True)
        ]
