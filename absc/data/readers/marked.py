"""Reads the line-based formats: plain texts, and texts whose aspects are marked inside them or listed after them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from absc.data.readers.columns import STANDARD
from absc.data.readers.inputs import Input, Row
from absc.data.readers.nested import read_literal
from absc.data.readers.records import read_label, token_span
from absc_preprocessing.document_absc import ASPECTS, EXPLICIT_OPINIONS, Aspect, Document, Opinion
from absc_preprocessing.errors_absc import excerpt
from absc_preprocessing.text_absc import MAX_CHARACTERS, Span, restore_brackets

MARK = "$T$"
ASPECT_TAG = re.compile(r"(\[(?:B-|E-)?ASP\])")
LABEL_TAG = re.compile(r"\$LABEL\$|!sent!")
TRIPLETS = re.compile(r"####\s*(?=\[\s*[(\[\]])")
ASTE_COMPLETE = frozenset({ASPECTS, EXPLICIT_OPINIONS})


def read_plain(file: Input) -> Iterator[Row]:
    return (Row(number, {"text": line.strip()}, STANDARD) for number, line in file.filled_lines())


def aspect_cells(text: str, spans: Sequence[Span], label: object) -> dict[str, Any]:
    (start, end), several = spans[0], {"spans": [list(span) for span in spans]} if len(spans) > 1 else {}
    return {"text": text, "aspect": text[start:end], "start": start, "end": end, **several, "label": label}


def read_block(lines: Sequence[tuple[int, str]]) -> Iterator[Row]:
    """Read a sentence with `$T$` in place of the aspect, its aspect line and its label line. Report any stray lines."""
    (number, sentence), *rest = lines
    strays = lines if MARK not in sentence else rest[2:]
    if MARK in sentence and len(rest) < 2:
        problem = "this sentence lacks its aspect line or its label line. Add the missing one."
        yield Row(number, {"text": sentence}, STANDARD, problem)
    elif MARK in sentence:
        aspect, spans = restore_brackets(rest[0][1]), []
        text, *parts = (restore_brackets(part) for part in sentence.split(MARK))
        for part in parts:
            spans.append((len(text), len(text) + len(aspect)))
            text += aspect + part
            if len(text) > MAX_CHARACTERS:  # which is refused, however much more there is
                break
        yield Row(number, aspect_cells(text, spans, rest[1][1]), STANDARD)
    for number, line in strays:
        fix = f"Each example is three lines: the sentence with {MARK} for the aspect, the aspect, and the label."
        yield Row(number, {"text": line}, STANDARD, f"{excerpt(line)} has no {MARK}. {fix}")


def read_marked(file: Input) -> Iterator[Row]:
    block: list[tuple[int, str]] = []
    for number, line in file.filled_lines():
        if block and MARK in line:
            yield from read_block(block)
            block = []
        block.append((number, line.strip()))
    if block:
        yield from read_block(block)


def read_pyabsa(file: Input) -> Iterator[Row]:
    """Read lines such as `The [B-ASP]tea[E-ASP] was cold . $LABEL$ Negative`, with a label for each aspect or none."""
    for number, line in file.filled_lines():
        sentence, *tail = LABEL_TAG.split(line, maxsplit=1)
        labels = [label.strip() for label in tail[0].split(",")] if tail and tail[0].strip() else []
        pieces = ASPECT_TAG.split(sentence.strip())
        parts, tags, text, spans = pieces[::2], pieces[1::2], "", []
        for index, part in enumerate(map(restore_brackets, parts)):
            if index % 2:
                spans.append((len(text) + len(part) - len(part.lstrip()), len(text) + len(part.rstrip())))
            text += part
        problem = None
        is_one_aspect = len(labels) == 1 and len({text[start:end].casefold() for start, end in spans}) == 1
        if len(tags) % 2 or "[E-ASP]" in tags[::2] or "[B-ASP]" in tags[1::2] or any(a >= b for a, b in spans):
            problem = "the aspect tags do not pair up around words. Write each aspect as [B-ASP]tea[E-ASP]."
        elif labels and len(labels) != len(spans) and not is_one_aspect:
            problem = f"the line has {len(spans)} aspects and {len(labels)} labels. Give one for each, between commas."
        if problem or not spans:
            yield Row(number, {"text": line if problem else text}, STANDARD, problem, unmarked=True)
            continue
        for index, mentions in enumerate([spans] if is_one_aspect else [[span] for span in spans]):
            yield Row(number, aspect_cells(text, mentions, labels[index] if labels else None), STANDARD)


def mark_opinion(text: str, aspect: Span, opinion: Span | None, label: object) -> Document:
    if opinion is None or isinstance(label, list | dict):
        return Document(text, complete=frozenset({ASPECTS}))
    opinions = (Opinion(opinion, read_label(label), aspects=(0,)),)
    return Document(text, (Aspect((aspect,)),), opinions, complete=ASTE_COMPLETE)


def read_triplet(line: int, words: Sequence[str], triplet: Any) -> Row | None:
    match triplet:
        case [[int(first), *_] as aspect, [*opinion], label] if all(isinstance(n, int) for n in (*aspect, *opinion)):
            if (span := token_span(words, first, aspect[-1] + 1)) and all(0 <= n < len(words) for n in opinion):
                text = " ".join(words)
                said = token_span(words, min(opinion), max(opinion) + 1) if opinion else None
                cells = {**aspect_cells(text, [span], label), "opinion": said and text[slice(*said)]}
                return Row(line, cells, STANDARD, marks=mark_opinion(text, span, said, label))
    return None


def read_aste(file: Input) -> Iterator[Row]:
    """Read lines such as `The tea was cold .####[([1], [3], 'NEG')]`: aspect indices, opinion indices and a label."""
    for number, line in file.filled_lines():
        sentence, *tail = TRIPLETS.split(line, maxsplit=1)
        words, triplets = restore_brackets(sentence).split(), read_literal(tail[0]) if tail else None
        if triplets == []:
            text = " ".join(words)
            yield Row(number, {"text": text}, STANDARD, unmarked=True, marks=Document(text, complete=ASTE_COMPLETE))
        for triplet in triplets if isinstance(triplets, list) else [line]:
            if (row := read_triplet(number, words, triplet)) is None:
                fix = f"Write TEXT####[([1], [3], 'NEG')], with words counted from 0 to {len(words) - 1}."
                yield Row(number, {"text": sentence}, STANDARD, f"{excerpt(triplet)} is no triplet of the text. {fix}")
            else:
                yield row
