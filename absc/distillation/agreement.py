"""Measures a student's agreement with its teacher, and the speed of both, on held-out texts."""

import logging
import time
import warnings
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from absc.evaluation.heads import score_heads
from absc.models.heads import TAGGER_HEAD, heads_of
from absc.training.own_answers import add_topics, find_aspects
from absc_preprocessing.document_absc import Document, Topic
from absc_preprocessing.pipeline_absc import AbscPipeline

logger = logging.getLogger(__name__)


def texts_a_second(pipe: AbscPipeline, requests: Sequence[dict[str, Any]]) -> float:
    begun = time.perf_counter()
    pipe(list(requests), errors="return")
    return round(len(requests) / (time.perf_counter() - begun), 1)


def answerable(documents: Sequence[Document], pipe: AbscPipeline) -> list[Document]:
    """Return the documents that the model can process, and log the others. This also warms the model up."""
    has_tagger = TAGGER_HEAD in heads_of(pipe.model.config)
    aspects: list[str] | None = None if has_tagger else []
    requests = [{"text": document.text, "aspects": aspects} for document in documents]
    kept = []
    for document, answer in zip(documents, pipe(requests, errors="return"), strict=True):
        if isinstance(answer, dict):
            logger.warning("Left out %s: %s", document.place, answer["error"])
        else:
            kept.append(document)
    return kept


def compare(
    teacher: AbscPipeline, student: AbscPipeline, held_out: Sequence[Document], topics: Sequence[str]
) -> dict[str, Any]:
    """Score the student with the teacher's predictions as gold labels, and time both models."""
    own_topics = [Document("", topics=tuple(map(Topic, topics)))]
    with warnings.catch_warnings(action="ignore"):  # that noun phrases stand in for aspects
        held_out = answerable(answerable(held_out, teacher), student)
        answers = add_topics(teacher, find_aspects(teacher, held_out), own_topics)
        given = [{"text": doc.text, "aspects": [{"spans": aspect.spans} for aspect in doc.aspects]} for doc in answers]
        hits = [
            result["label"] == aspect.label
            for document, results in zip(answers, student(given, errors="return"), strict=True)
            if isinstance(results, list)
            for aspect, result in zip(document.aspects, results, strict=True)
        ]
        agreement = ({"accuracy": fmean(hits)} if hits else {}) | score_heads(student, answers)
        finds_aspects = any(document.complete for document in answers)
        requests = [{"text": document.text} for document in answers] if finds_aspects else given
        speeds = {"teacher": texts_a_second(teacher, requests), "student": texts_a_second(student, requests)}

    logger.info("Agreement with the teacher on %d held-out texts", len(held_out))
    if not agreement:
        logger.info("  There is no figure, as the teacher found no aspect in them")
    for name, score in agreement.items():
        logger.info("  %s: %.1f%%", name, 100 * score)
    logger.info("Texts a second: %(teacher).1f for the teacher, and %(student).1f for the student", speeds)
    return {"held_out_texts": len(held_out), "agreement": agreement, "texts_a_second": speeds}
