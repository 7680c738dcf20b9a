"""The languages of a model, and warnings of texts that it, its parser or its backbone is not for."""

import logging
import random
from collections import Counter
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
ANY_LANGUAGE = "xx"  # spaCy's code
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


def language_chances(text: str) -> dict[str, float]:
    chances = dict(identifier().rank(text))
    del chances["zxx"]  # no language, as in a row of numbers
    return chances


def likeliest_language(text: str) -> str:
    chances = language_chances(text)
    return max(chances, key=chances.__getitem__)


def is_foreign(text: str, languages: Collection[str]) -> bool:
    chances = language_chances(text)
    return max(chances.values()) > ODDS * max(chances[language] for language in languages)


def are_many(texts: Sequence[str], sample: TextSample) -> bool:
    """One text may be a false alarm, so alone it counts only if it is half of them."""
    return len(texts) >= (MANY if len(texts) > 1 else 0.5) * max(len(sample.texts), 1)


def find_foreign(sample: TextSample, languages: Iterable[str]) -> list[str]:
    """The texts that are in none of the languages, if they are many. A language with no known code admits any text."""
    codes = {ALIASES.get(language, language) for language in languages}
    if not codes or not codes <= set(identifier().labels):
        return []
    foreign = [text for text in sample.texts if is_foreign(text, codes)]
    return foreign if are_many(foreign, sample) else []


def find_languages(sample: TextSample, expected: str) -> list[str]:
    """The expected language if it fits, and else the commonest ones, until few texts are left."""
    if not find_foreign(sample, [expected]):
        return [expected]
    languages, left = [], sample.texts
    while are_many(left, sample):
        [(language, count)] = Counter(map(likeliest_language, left)).most_common(1)
        if count == 1:  # too little to tell by
            break
        languages.append(language)
        left = [text for text in left if is_foreign(text, languages)]
    return languages or [expected]


def recorded_languages(processor: Any) -> list[str]:
    """An older checkpoint's own code has no such attribute."""
    return list(getattr(processor, "languages", ()))


def model_languages(processor: Any) -> list[str]:
    """Those on record, or else the parser's. A stock classifier has neither, and supplied parses have no language."""
    if not hasattr(processor, "parser"):
        return [ANY_LANGUAGE]
    return recorded_languages(processor) or [ANY_LANGUAGE if processor.supplied_parses else processor.parser.nlp.lang]


def describe_share(foreign: Sequence[str], sample: TextSample) -> str:
    if sample.seen == 1:
        return "The text seems"
    return f"About {len(foreign) / len(sample.texts):.0%} of the texts seem"


def warn_before_predicting(sample: TextSample, processor: Any) -> None:
    languages = model_languages(processor)
    if foreign := find_foreign(sample, languages):
        logger.warning(
            "%s to be in another language than the model's (%s), so expect wrong answers. Translate first, or use a "
            "model for that language, as `absc train general-multilingual` makes.",
            describe_share(foreign, sample),
            ", ".join(languages),
        )


@cache
def backbone_languages(backbone: str) -> list[str]:
    """Return those that the backbone's own card names, if it has one that can be had."""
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
    """Those of a model that learns from these texts, after any checkpoint's that it starts from.

    `blank:xx` asks for a model of any language, which it gets unless its backbone is known to have only one."""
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
