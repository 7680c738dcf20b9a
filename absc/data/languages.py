"""Warnings of texts in a language that the model, its parser or its backbone is not for."""

import logging
import random
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from absc.utils.sources import hub_name

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 200
READ_CHARACTERS = 300  # of each text
ODDS = 5  # another language must be so many times as likely, since a few words fit many languages
MANY = 0.1  # of the texts
ENGLISH = "en"
ALIASES = {"nb": "no"}  # spaCy's and the Hub's code -> the identifier's


class TextSample:
    """The starts of some texts, drawn evenly from any number of them."""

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


@cache
def identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_foreign(text: str, languages: Collection[str]) -> bool:
    chances = dict(identifier().rank(text))
    del chances["zxx"]  # no language, as in a row of numbers
    return max(chances.values()) > ODDS * max(chances[language] for language in languages)


def find_foreign(sample: TextSample, languages: Iterable[str]) -> list[str]:
    """The texts that are in none of the languages, if they are many. A language with no known code admits any text."""
    codes = {ALIASES.get(language, language) for language in languages}
    if not codes or not codes <= set(identifier().labels):
        return []
    foreign = [text for text in sample.texts if is_foreign(text, codes)]
    return foreign if len(foreign) >= MANY * len(sample.texts) else []


def describe_share(foreign: Sequence[str], sample: TextSample) -> str:
    if sample.seen == 1:
        return "The text seems"
    return f"About {len(foreign) / len(sample.texts):.0%} of the texts seem"


def warn_before_predicting(sample: TextSample, processor: Any) -> None:
    """A model's language is its parser's, unless it learned from supplied parses. A stock classifier has none."""
    if not hasattr(processor, "parser") or processor.supplied_parses:
        return
    language = processor.parser.nlp.lang
    if foreign := find_foreign(sample, [language]):
        logger.warning(
            "%s to be in another language than the model's (%s), so expect wrong answers. Translate first, or use a "
            "model for that language, as `absc train general-multilingual` makes.",
            describe_share(foreign, sample),
            language,
        )


@cache
def backbone_languages(backbone: str) -> list[str]:
    """Return those that the backbone's own card names, if it has one that can be had."""
    from huggingface_hub import ModelCard

    with suppress(Exception):  # the client's errors have no common class
        source = hub_name(backbone) or Path(backbone) / "README.md"
        languages = ModelCard.load(source, ignore_metadata_errors=True).data.language or []
        return [name for name in ([languages] if isinstance(languages, str) else languages) if isinstance(name, str)]
    return []


def warn_before_training(sample: TextSample, parser_language: str | None, backbone: str | None) -> None:
    if parser_language and (foreign := find_foreign(sample, [parser_language])):
        logger.warning(
            "%s to be in another language than the parser's (%s), most likely %s. Give --parser a spaCy pipeline for "
            "it, or blank:xx if the model uses no tree.",
            describe_share(foreign, sample),
            parser_language,
            identifier().classify(" ".join(foreign))[0],
        )
    if not backbone or not find_foreign(sample, [ENGLISH]):  # which spares most runs the card's download
        return
    if foreign := find_foreign(sample, backbone_languages(backbone)):
        logger.warning(
            "%s to be in a language that the card of %s does not name. Give --backbone one that knows it, such as "
            "FacebookAI/xlm-roberta-base.",
            describe_share(foreign, sample),
            backbone,
        )
