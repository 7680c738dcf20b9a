"""Cuts the sentence around a mention, and its passage: the clause that says what the mention says."""

import heapq
import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from absc.reporting.cells import without_invisible

if TYPE_CHECKING:
    from absc.reporting.mentions import Mention

CONTEXT = 200  # the most characters shown on either side of an aspect
ABBREVIATIONS = ("mr", "mrs", "ms", "dr", "st", "vs", "approx", r"e\.g", r"i\.e")
SENTENCE_END = re.compile(
    "".join(rf"(?<!\b{short})" for short in ABBREVIATIONS) + r"[.!?]+[\"')\u201d]*\s+|[\n\u3002]", re.IGNORECASE
)
PASSAGE_WORDS = 8  # the most that a passage takes on either side of an aspect and its opinion
OPINION_REACH = 80  # the most characters between an aspect and an opinion in its passage
# Reviewers also end sentences with a row of dots or with no space, and write lists on one line.
STOP = re.compile(
    SENTENCE_END.pattern + r"|[.!?]{2,}|(?<=[^\W\d]{3})[.!?](?=[^\W\d]{2})|(?:^|\s)[-*\u2022\u2013]+\s|[\uff01\uff1f]",
    re.IGNORECASE,
)
NOT_IN_WORDS = r"(?!(?<=[a-z])[a-z]| [a-z])"  # which skips most places at once, and so halves the time
CLAUSE_END = re.compile(
    rf"{NOT_IN_WORDS}(?:{STOP.pattern}|,(?!\d{{3}})|[;\u3001\uff0c]|:\s|\s&\s"
    r"|\b(?:but|however|although|though|whereas|and|plus)\b)",
    re.IGNORECASE,
)
TYPICAL_SAMPLE = 300  # mentions, among which the typical one is chosen
TYPICAL_WORDS = range(5, 21)  # a shorter passage only repeats its theme's name
LINE = re.compile(r"[^\r\n]+")
WORD = re.compile(r"\S+")
EDGES = " \t\r\n.,;:!?-*\u2022\u2013"


def cut_sentence(text: str, start: int, end: int) -> tuple[str, str, str]:
    """Return the sentence around a span in three parts: before it, the span, and after it.

    They are for showing, so they lack the marks with which a text could reverse the words around it.
    """
    before = text[max(start - CONTEXT, 0) : start]
    after = text[end : end + CONTEXT]
    if ends := [found.end() for found in SENTENCE_END.finditer(before)]:
        before = before[ends[-1] :]
    elif start > CONTEXT:
        before = "\u2026" + before.partition(" ")[2]
    if found := SENTENCE_END.search(after):
        after = after[: found.end()]
    elif end + CONTEXT < len(text):
        after = after.rpartition(" ")[0] + "\u2026"
    return without_invisible(before).lstrip(), without_invisible(text[start:end]), without_invisible(after).rstrip()


def length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def with_opinion(text: str, start: int, end: int, opinions: Sequence[str]) -> tuple[int, int]:
    """Widen an aspect's span to the nearest of its opinions in the same sentence."""
    spans = []
    for opinion in opinions:
        before = text.rfind(opinion, max(start - OPINION_REACH - len(opinion), 0), end)
        after = text.find(opinion, start, end + OPINION_REACH + len(opinion))
        for first in {before, after} - {-1}:
            gap = text[min(end, first + len(opinion)) : max(start, first)]
            if not STOP.search(gap):
                spans.append(
                    (bool(CLAUSE_END.search(gap)), len(gap), min(start, first), max(end, first + len(opinion)))
                )
    return min(spans)[2:] if spans else (start, end)


def passage_span(text: str, start: int, end: int, opinions: Sequence[str] = ()) -> tuple[int, int]:
    """Return the offsets of the clause that holds an aspect and its nearest opinion.

    A model's spans are often a few words short of what was said, so themes are made from whole clauses.
    """
    start, end = with_opinion(text, start, end, opinions)
    start, end = max((line.span() for line in LINE.finditer(text, start, end)), key=length, default=(start, end))
    first, last = max(start - CONTEXT, 0), min(end + CONTEXT, len(text))
    for mark in CLAUSE_END.finditer(text, first, last):
        if mark.end() <= start:
            first = mark.end()
        elif mark.start() >= end:
            last = mark.start()
            break
    if len(before := list(WORD.finditer(text, first, start))) > PASSAGE_WORDS:
        first = before[-PASSAGE_WORDS].start()
    if len(after := list(WORD.finditer(text, end, last))) > PASSAGE_WORDS:
        last = after[PASSAGE_WORDS - 1].end()
    return start - len(text[first:start].lstrip(EDGES)), end + len(text[end:last].rstrip(EDGES))


def typical_mention(mentions: Sequence["Mention"]) -> "Mention":
    """Return the mention whose passage has most in common with the others', of those that read as a sentence."""
    sample = heapq.nsmallest(TYPICAL_SAMPLE, mentions, key=lambda m: zlib.crc32(b"%d %d" % (m.review, m.start)))
    passages = [cut_sentence(mention.text, *mention.passage()) for mention in sample]
    words = [re.findall(r"\w+", passage.casefold()) for _, passage, _ in passages]
    telling = [sorted({word for word in own if len(word) > 3}) for own in words]
    counts = Counter(word for own in telling for word in own)

    def rank(index: int) -> tuple[bool, bool, float]:
        before, _, after = passages[index]
        is_whole_sentence = not re.search(r"\w", before + after)
        shared = sum(math.log(counts[word]) for word in telling[index])
        return len(words[index]) in TYPICAL_WORDS, is_whole_sentence, shared / (len(telling[index]) + 2)

    return sample[max(range(len(sample)), key=rank)]
