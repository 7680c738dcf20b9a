"""Limits the size of one request. Its work and the size of its response are estimated before any text is parsed."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from absc_preprocessing.text_absc import MAX_CHARACTERS

MOST_BYTES = 1_000_000
MOST_INPUTS = 256
MOST_WORK = 5_000_000
MOST_ANSWER_BYTES = 16_000_000

# The work for a text is its characters times the sum of READING and its questions, which are its aspects and topics.
READING = 5
LEAST_CHARACTERS = 100  # a shorter text counts as so many
NAME_CHARACTERS = 25  # a longer name counts as several questions
RESULT_BYTES = 250  # of a result, without the words that it quotes

TOO_MANY_BYTES = f"The body has over {MOST_BYTES:,} bytes. Send fewer texts at a time."
ASK_LESS = "Send fewer or shorter texts, or fewer aspects and topics, at a time."


class TooLarge(Exception):
    """A request is past one of the limits. The message says which."""


def count_questions(asked: object) -> int:
    """Count one aspect or topic, or a list of them. An aspect with several spans counts once for each."""
    count = 0
    for entry in asked if isinstance(asked, list) else [] if asked is None else [asked]:
        fields = entry if isinstance(entry, dict) else {"aspect": entry}
        name = "".join(str(fields.get(key) or "") for key in ("aspect", "topic", "description"))
        spans = fields.get("spans")
        mentions = len(spans) if isinstance(spans, list) and spans else 1
        count += mentions * (math.ceil(len(name) / NAME_CHARACTERS) or 1)
    return count


def check_work(requests: Sequence[Any], parameters: Mapping[str, Any]) -> int:
    """Return the work that the requests ask for, or raise `TooLarge`. A bad text is left to the pipeline."""
    shared = {key: count_questions(parameters.get(key)) for key in ("aspects", "topics")}
    work = answer_bytes = 0
    for request in requests:
        fields = request if isinstance(request, dict) else {"text": request}
        text = fields.get("text")
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            continue
        questions = sum(shared[key] if fields.get(key) is None else count_questions(fields[key]) for key in shared)
        work += max(len(text), LEAST_CHARACTERS) * (READING + questions)
        answer_bytes += questions * (RESULT_BYTES + len(json.dumps(text)))  # a result may quote its whole text
    if work > MOST_WORK:
        raise TooLarge(
            f"The request asks for {work:,} units of work, over the limit of {MOST_WORK:,}. Each character of a text "
            f"counts {READING} times, and once more for each of its aspects and topics. {ASK_LESS}"
        )
    if answer_bytes > MOST_ANSWER_BYTES:
        raise TooLarge(
            f"The answer could have {answer_bytes:,} bytes, over the limit of {MOST_ANSWER_BYTES:,}. {ASK_LESS}"
        )
    return work


def encode_answer(entries: Sequence[Any]) -> bytes:
    """Return a list as JSON, or raise `TooLarge` at the entry that passes the limit, as aspects that were found may."""
    parts, size = [], 0
    for entry in entries:
        parts.append(json.dumps(entry).encode())
        size += len(parts[-1]) + len(b", ")
        if size > MOST_ANSWER_BYTES:
            raise TooLarge(f"The answer has over {MOST_ANSWER_BYTES:,} bytes. {ASK_LESS}")
    return b"[%b]" % b", ".join(parts)
