"""From the ways of naming an aspect to its character spans."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from .errors_absc import InputError, excerpt
from .terms_absc import find_mentions
from .text_absc import Span, compose

Aspect = str | Mapping[str, Any]

MAX_ASPECTS = 1_000
PART_OF_WORD = "Give the whole word, or offsets if the part is meant."
NAMING_KEYS = ("aspect", "start", "end", "spans", "occurrence")
CARRIED_KEYS = ("text", "parse", "label", "score", "scores", "windowed")  # so that a row or a result can be passed back


def describe_word_part(text: str, span: Span) -> str:
    """Describe a span that cuts a word, for a message."""
    start, end = span
    around = text[max(start - 20, 0) : start].rpartition(" ")[2] + text[start:end] + text[end : end + 20].split(" ")[0]
    return f"{excerpt(text[start:end])} is only a part of {excerpt(around)}"


def same_words(first: str, second: str) -> bool:
    return compose(first).text.casefold().split() == compose(second).text.casefold().split()


def is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_span(text: str, span: Any) -> Span:
    if not isinstance(span, Sequence) or len(span) != 2 or not all(is_whole_number(offset) for offset in span):
        raise InputError(f"the offsets {excerpt(span)} are not two whole numbers. Give both start and end.")
    start, end = int(span[0]), int(span[1])
    if not 0 <= start < end <= len(text):
        raise InputError(f"the offsets ({start}, {end}) are no span of the text. Use 0 <= start < end <= {len(text)}.")
    if text[start:end].isspace():
        raise InputError(f"the offsets ({start}, {end}) cover only whitespace. Point them at the aspect.")
    return start, end


def find_by_name(text: str, name: object, occurrence: Any, in_words: bool) -> Span:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"the aspect is {excerpt(name)}. Give words from the text, or their start and end offsets.")
    if not is_whole_number(occurrence) or occurrence < 0:
        raise InputError(f"the occurrence of {excerpt(name)} is {excerpt(occurrence)}. Give a whole number from 0.")
    mentions = find_mentions(text, name, in_words=in_words)
    if not mentions:
        if parts := find_mentions(text, name, in_words=True):
            raise InputError(
                f"the aspect {excerpt(name)} is not in the text as a whole word: {describe_word_part(text, parts[0])}. "
                f"{PART_OF_WORD}"
            )
        raise InputError(
            f"the aspect {excerpt(name)} is not in the text {excerpt(text)}. Use words that the text has, or give it "
            "as a topic to a model with the topics head."
        )
    if occurrence >= len(mentions):
        raise InputError(
            f"the aspect {excerpt(name)} has no occurrence {occurrence} in the text {excerpt(text)}. "
            f"They count from 0, in exact case if any match has it, and the last is {len(mentions) - 1}. "
            "For another mention, give its start and end."
        )
    return mentions[occurrence]


def resolve_aspect(text: str, aspect: Aspect, in_words: bool = True) -> tuple[Span, ...]:
    """Return the mentions that `aspect` stands for, in the text's order. `in_words` is as in `find_mentions`."""
    # A null is the same as no entry: tables fill the keys that a row lacks with nulls.
    given = {key: value for key, value in aspect.items() if value is not None} if isinstance(aspect, Mapping) else {}
    name = given.get("aspect") if given else aspect
    if "spans" in given:
        if not isinstance(given["spans"], Sequence) or not given["spans"]:
            raise InputError(f"spans is {excerpt(given['spans'])}. Give a list of [start, end] pairs.")
        spans = sorted({check_span(text, span) for span in given["spans"]})
    elif "start" in given or "end" in given:
        spans = [check_span(text, (given.get("start"), given.get("end")))]
    elif unknown := [key for key in given if key not in (*NAMING_KEYS, *CARRIED_KEYS)]:
        # It may be meant to pick a mention, and the first would be answered in silence.
        raise InputError(f"the aspect has the unknown key {excerpt(unknown[0])}. Use {', '.join(NAMING_KEYS)}.")
    else:
        return (find_by_name(text, name, given.get("occurrence", 0), in_words),)
    if name is not None and not any(same_words(text[start:end], str(name)) for start, end in spans):
        raise InputError(
            f"the offsets {spans[0]} give {excerpt(text[slice(*spans[0])])}, not the aspect {excerpt(name)}. "
            "Correct them, or leave them out."
        )
    return tuple(spans)


def check_count(aspects: int) -> None:
    if aspects > MAX_ASPECTS:
        raise InputError(f"the text has {aspects:,} aspects, over the limit of {MAX_ASPECTS:,}. Split it.")


def resolve_aspects(text: str, aspects: Aspect | Sequence[Aspect]) -> list[tuple[Span, ...]]:
    """`resolve_aspect` for one aspect or a list of them."""
    listed: Sequence[Any] = aspects if isinstance(aspects, list | tuple) else [aspects]
    check_count(len(listed))
    return [resolve_aspect(text, aspect, in_words=False) for aspect in listed]


def describe_aspect(text: str, spans: Sequence[Span]) -> dict[str, Any]:
    """The fields that name an aspect in results and converted rows."""
    start, end = spans[0]
    fields = {"aspect": text[start:end], "start": start, "end": end}
    return fields if len(spans) == 1 else {**fields, "spans": [list(span) for span in spans]}
