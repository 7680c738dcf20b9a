"""Determines a model's languages, and warns of texts that the model, its parser or its backbone does not know."""

import logging
import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from absc.utils.sources import hub_name
from absc_preprocessing.languages_absc import (
    ANY_LANGUAGE,
    FOREIGN_ADVICE,
    READ_CHARACTERS,
    are_many,
    find_foreign_language,
    language_chances,
    model_languages,
)

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 200
ENGLISH = "en"


class TextSample:
    """Keeps a uniform random sample of the beginnings of any number of texts, by reservoir sampling."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts: list[str] = []
        self.seen = 0
        self.generator = random.Random(0)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self.seen += 1
        if len(self.texts) < SAMPLE_SIZE:
            self.texts.append(text[:READ_CHARACTERS])
        elif (place := self.generator.randrange(self.seen)) < SAMPLE_SIZE:
            self.texts[place] = text[:READ_CHARACTERS]


def likeliest_language(text: str) -> str:
    chances = language_chances(text)
    return max(chances, key=chances.__getitem__)


def is_foreign(text: str, languages: Collection[str]) -> bool:
    return find_foreign_language(text, languages) is not None


def find_foreign(sample: TextSample, languages: Collection[str]) -> list[str]:
    """Return the texts that are in none of the languages, if they are many."""
    foreign = [text for text in sample.texts if is_foreign(text, languages)]
    return foreign if are_many(len(foreign), len(sample.texts)) else []


def find_languages(sample: TextSample, expected: str) -> list[str]:
    """Return the expected language if it fits the texts, or else the commonest languages until few texts remain."""
    if not find_foreign(sample, [expected]):
        return [expected]
    languages, left = [], sample.texts
    while are_many(len(left), len(sample.texts)):
        [(language, count)] = Counter(map(likeliest_language, left)).most_common(1)
        if count == 1:  # too little to tell by
            break
        languages.append(language)
        left = [text for text in left if is_foreign(text, languages)]
    return languages or [expected]


def describe_share(foreign: Sequence[str], sample: TextSample) -> str:
    if sample.seen == 1:
        return "The text seems"
    return f"About {len(foreign) / len(sample.texts):.0%} of the texts seem"


def warn_before_predicting(sample: TextSample, processor: Any) -> None:
    languages = model_languages(processor)
    if foreign := find_foreign(sample, languages):
        logger.warning(
            "%s to be in another language than the model's (%s), %s",
            describe_share(foreign, sample),
            ", ".join(languages),
            FOREIGN_ADVICE,
        )


@cache
def backbone_languages(backbone: str) -> list[str]:
    """Return the languages that the backbone's model card names, or none if the card cannot be loaded."""
    from huggingface_hub import ModelCard

    with suppress(Exception):  # the client's errors have no common class
        source = hub_name(backbone) or Path(backbone) / "README.md"
        given = ModelCard.load(source, ignore_metadata_errors=True).data.language
        names = given if isinstance(given, list) else [given]
        codes = ["no" if name is False else name for name in names]  # YAML reads Norwegian's code as false
        return [code for code in codes if isinstance(code, str)]
    return []


def choose_languages(
    sample: TextSample, parser_language: str | None, backbone: str | None, inherited: Sequence[str] = ()
) -> list[str]:
    """Return the languages of a model that trains on these texts, after those that it inherits from a checkpoint.

    `blank:xx` asks for a model of any language. That is granted unless the backbone is known to have only one language.
    """
    if parser_language == ANY_LANGUAGE and (not inherited or ANY_LANGUAGE in inherited):
        known = backbone_languages(backbone) if backbone else []
        if len(known) != 1 or known == ["multilingual"]:
            return [ANY_LANGUAGE]
    expected = ENGLISH if parser_language is None or parser_language == ANY_LANGUAGE else parser_language
    languages = dict.fromkeys([*inherited, *find_languages(sample, expected)])
    return [language for language in languages if language != ANY_LANGUAGE]


def warn_before_training(sample: TextSample, parser_language: str | None, backbone: str | None) -> None:
    if parser_language and (foreign := find_foreign(sample, [parser_language])):
        logger.warning(
            "%s to be in another language than the parser's (%s), most likely %s. Give --parser a spaCy pipeline for "
            "it, or blank:xx if the model uses no tree.",
            describe_share(foreign, sample),
            parser_language,
            likeliest_language(" ".join(foreign)),
        )
    if not backbone or not find_foreign(sample, [ENGLISH]):  # which spares most runs the card's download
        return
    known = backbone_languages(backbone)
    if known and (foreign := find_foreign(sample, [ENGLISH, *known])):
        logger.warning(
            "%s to be in a language that the card of %s does not name. Give --backbone one that knows it, such as "
            "FacebookAI/xlm-roberta-base.",
            describe_share(foreign, sample),
            backbone,
        )
