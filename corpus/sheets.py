"""Formats and reads labelling sheets, which quote each opinion's words. corpus/README.md describes the notation."""

import re
from collections.abc import Iterator, Sequence

from absc.data.corpus.labels import LabelledOpinion, LabelledText
from absc_preprocessing.errors_absc import InputError, excerpt, located
from absc_preprocessing.text_absc import Span

KINDS = {
    "+": ("positive", False),
    "-": ("negative", False),
    "0": ("neutral", False),
    "?": ("neutral", True),
    "?-": ("negative", True),
}
NO_ASPECT = "_"
MAX_TOPICS = 3
TOPIC = re.compile(r"[a-z0-9][a-z0-9'/-]*( [a-z0-9'/-]+){0,3}")


def format_sheet(texts: Sequence[LabelledText]) -> str:
    return "".join(f"#{number} {text.text}\n" for number, text in enumerate(texts, 1))


def find_quote(text: str, quote: str) -> list[Span]:
    """Return where the quoted words stand as whole words. `words@2` means their second occurrence alone."""
    words, occurrence = match.groups() if (match := re.fullmatch(r"(.+)@(\d+)", quote)) else (quote, None)
    pattern = r"\s+".join(map(re.escape, words.replace("\u2019", "'").split()))
    pattern = re.sub(r"^(?=\w)", r"(?<!\\w)", pattern) + (r"(?!\w)" if words[-1:].isalnum() else "")
    spans = [match.span() for match in re.finditer(pattern, text.replace("\u2019", "'"))] if words else []
    if occurrence:
        spans = spans[int(occurrence) - 1 : int(occurrence)]
    if not spans:
        raise InputError(f"{excerpt(quote)} is not in the text. Quote whole words exactly, with their case and typos.")
    return spans


def gap(one: Span, other: Span) -> int:
    """Return the number of characters between two spans, which is negative if they overlap."""
    return max(one[0], other[0]) - min(one[1], other[1])


def split_names(field: str) -> list[str]:
    return [name for part in field.split(";") if (name := part.strip()) not in ("", NO_ASPECT)]


def read_opinion(text: str, line: str, after: int) -> LabelledOpinion:
    """Read one line of answers. Its span is the first match from `after` on, and each aspect is the nearest match."""
    fields = [field.strip() for field in line.split("|")]
    if len(fields) != 4 or fields[0] not in KINDS:
        raise InputError(f"write `kind | aspects | opinion | topics`, where the kind is one of {' '.join(KINDS)}.")
    kind, aspects, quote, topics = fields
    span = next((span for span in find_quote(text, quote) if span[0] >= after), None)
    if span is None:
        raise InputError("it overlaps the opinion before it, or precedes it. List opinions in the order of the text.")
    if "\n" in text[slice(*span)]:
        raise InputError("it crosses a line break. Shorten it, or make it two opinions.")
    names = split_names(topics)
    if len(names) > MAX_TOPICS or not all(map(TOPIC.fullmatch, names)):
        raise InputError(f"give up to {MAX_TOPICS} topics of one to four words in lower case, with `;` between them.")

    def distance(mention: Span) -> tuple[bool, bool, int]:
        between = text[min(mention[1], span[1]) : max(mention[0], span[0])]
        return gap(mention, span) < 0, bool(re.search(r"[.!?]\s|\n", between)), gap(mention, span)

    mentions = sorted({min(find_quote(text, aspect), key=distance) for aspect in split_names(aspects)})
    return LabelledOpinion(span, *KINDS[kind], tuple(mentions), tuple(dict.fromkeys(names)))


def read_opinions(text: str, lines: Sequence[str]) -> tuple[LabelledOpinion, ...]:
    opinions: list[LabelledOpinion] = []
    for line in lines:
        with located(excerpt(line)):
            opinions.append(read_opinion(text, line, opinions[-1].span[1] if opinions else 0))
    aspects = {aspect for opinion in opinions for aspect in opinion.aspects}
    for aspect in sorted(aspects):
        for other in (*(opinion.span for opinion in opinions), *(aspects - {aspect})):
            if gap(aspect, other) < 0:
                raise InputError(
                    f"the aspect {excerpt(text[slice(*aspect)])} overlaps {excerpt(text[slice(*other)])}. "
                    "Shorten one of them, or give no aspect."
                )
    return tuple(opinions)


def split_answers(answers: str) -> Iterator[tuple[int, list[str]]]:
    before, *parts = re.split(r"^#(\d+)[ \t\r]*$", answers, flags=re.MULTILINE)
    if before.strip():
        raise InputError(f"{excerpt(before)} stands before the first text's number. Begin with the line #1.")
    for number, block in zip(parts[::2], parts[1::2], strict=True):
        yield int(number), [line for line in block.splitlines() if line.strip()]


def read_answers(texts: Sequence[LabelledText], answers: str) -> list[LabelledText]:
    """Return the sheet's texts with their opinions, or raise one error that lists every mistake."""
    blocks = list(split_answers(answers))
    numbers = [number for number, _ in blocks]
    expected = range(1, len(texts) + 1)
    if wrong := sorted(number for number in {*numbers, *expected} if numbers.count(number) != (number in expected)):
        raise InputError(f"These numbers are missing, repeated or unknown: {wrong}. Give each text's number once.")
    labelled, mistakes = [], []
    for number, lines in sorted(blocks):
        text = texts[number - 1]
        try:
            labelled.append(text._replace(opinions=read_opinions(text.text, lines)))
        except InputError as error:
            mistakes.append(f"#{number}: {error}")
    if mistakes:
        raise InputError("\n".join(mistakes))
    return labelled
