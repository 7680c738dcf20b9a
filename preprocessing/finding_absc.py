"""The aspects that were found in a text, and how a model without a tagging head finds some."""

import warnings
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from .errors_absc import InputError, ModelError, located
from .layouts_absc import Query
from .opinions_absc import FoundOpinion
from .spans_absc import check_count
from .tags_absc import read_tags
from .text_absc import Span
from .trees_absc import Parse

NO_TAGGER = (
    "This checkpoint has no tagging head, so spaCy's noun phrases stand in for the aspects, and many of them are none. "
    "Name the aspects, or train a one-pass model with --config_overrides tagger=true."
)


class Found(NamedTuple):
    query: Query
    probabilities: list[float] | None = None  # where the encoding that found the aspect has served to classify it
    opinions: Sequence[FoundOpinion] = ()
    implicit: bool = False  # it is an opinion with no aspect word
    windowed: bool = False


def ask(number: int, text: Query, spans: Sequence[Span]) -> list[Query]:
    with located(number):
        check_count(len(spans))
    return [text._replace(spans=(span,)) for span in spans]


def find_noun_phrases(
    texts: Mapping[int, Query], supplied: Container[int], parses: Sequence[Parse]
) -> dict[int, list[Found]]:
    """`supplied` numbers the texts that came with a parse of their own, and `parses` has one for each text."""
    for number, parse in zip(texts, parses, strict=True):
        if not parse.phrases:
            cause = "no aspects are given, the checkpoint has no tagging head, and"
            if number in supplied:
                raise InputError(f"{cause} a supplied parse has no noun phrases. Name the aspects.", text_index=number)
            raise ModelError(
                f"{cause} its spaCy pipeline finds no noun phrases in any text. Name the aspects.", text_index=number
            )
    warnings.warn(NO_TAGGER, stacklevel=1)
    return {
        number: [Found(query) for query in ask(number, text, read_tags(parse, parse.phrases))]
        for (number, text), parse in zip(texts.items(), parses, strict=True)
    }
