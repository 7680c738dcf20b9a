"""The three-line format: a sentence with `$T$` in place of the aspect, the aspect, and the label."""

from ..errors_absc import InputError, excerpt
from ..text_absc import restore_brackets
from .examples import Reading

MARK = "$T$"


def read_marked(content: str, reading: Reading) -> None:
    lines = [(number, line.strip()) for number, line in enumerate(content.split("\n"), 1) if line.strip()]
    for first in range(0, len(lines), 3):
        (number, sentence), *rest = lines[first : first + 3]
        if MARK not in sentence:
            raise InputError(
                f"{reading.place(number)}: {excerpt(sentence)} has no {MARK}. "
                f"Each example is three lines: the sentence with {MARK} for the aspect, the aspect, and the label."
            )
        if len(rest) < 2 or any(MARK in line for _, line in rest):
            raise InputError(
                f"{reading.place(number)}: this sentence lacks its aspect line or its label line. Add the missing one."
            )
        aspect, label = restore_brackets(rest[0][1]), rest[1][1]
        text, *parts = (restore_brackets(part) for part in sentence.split(MARK))
        spans = []
        for part in parts:
            spans.append((len(text), len(text) + len(aspect)))
            text += aspect + part
        reading.add(number, text, {"spans": spans}, label)
