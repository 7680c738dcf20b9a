"""Tells whether a text is in a language that the model has not learned.

The identifier is py3langid, which syntax-absc installs. Without it, a checkpoint's own code checks nothing.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

READ_CHARACTERS = 300  # of each text
ODDS = 5  # another language must be so many times as likely as the model's
FEW_WORDS = 3  # fit many languages: "Superb" is six times as likely in Latin as in English
ODDS_FOR_FEW_WORDS = 100
LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")  # in decomposed text
MANY = 0.1  # of the texts
ANY_LANGUAGE = "xx"  # spaCy's code
ALIASES = {"nb": "no"}  # spaCy's and the Hub's code -> the identifier's
FOREIGN_LANGUAGE = "foreign_language"  # the key in a result
FOREIGN_ADVICE = (
    "so expect wrong answers. Translate first, or use a model for that language, as `absc train general-multilingual` "
    "makes."
)


@cache
def load_identifier() -> Any:
    """Return py3langid's identifier, or None where that package is missing."""
    try:
        langid = import_module("py3langid.langid")
    except ImportError:
        return None
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)


def language_chances(text: str) -> dict[str, float]:
    chances = dict(load_identifier().rank(text))
    chances.pop("zxx", None)  # no language, as in a row of numbers
    return chances


@lru_cache(maxsize=1024)  # a text is often asked about several times in a row
def identify_other(start: str, languages: tuple[str, ...]) -> str | None:
    chances = language_chances(start)
    codes = [ALIASES.get(language, language) for language in languages]
    if not all(code in chances for code in codes):
        return None
    likeliest = max(chances, key=chances.__getitem__)
    odds = ODDS if len(set(start.casefold().split())) > FEW_WORDS else ODDS_FOR_FEW_WORDS
    return likeliest if chances[likeliest] > odds * max(chances[code] for code in codes) else None


def find_foreign_language(text: str, languages: Iterable[str]) -> str | None:
    """Return the code of the text's language if it is none of `languages`. An unknown code admits any text."""
    languages = tuple(languages)
    if not languages or ANY_LANGUAGE in languages or load_identifier() is None:
        return None
    start = text[:READ_CHARACTERS]
    language = identify_other(start, languages)
    # One accented loanword outweighs several plain words, so a text must seem foreign without its accents too.
    unaccented = LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", start))
    return language if language and identify_other(unaccented, languages) else None


def are_many(count: int, total: int) -> bool:
    """One text may be a false alarm, so alone it counts only if it is half of them."""
    return count >= (MANY if count > 1 else 0.5) * max(total, 1)


def model_languages(processor: Any) -> list[str]:
    """Those on record, or else the parser's. Supplied parses have no language."""
    return list(processor.languages) or [ANY_LANGUAGE if processor.supplied_parses else processor.parser.nlp.lang]


def check_languages(texts: Sequence[str], processor: Any) -> list[str | None]:
    """Return `find_foreign_language` for each text, with a warning if many are foreign."""
    languages = model_languages(processor)
    found = {text: find_foreign_language(text, languages) for text in texts}
    if are_many(sum(map(bool, found.values())), len(found)):
        warnings.warn(
            f"A text seems to be in another language than the model's ({', '.join(languages)}), {FOREIGN_ADVICE} "
            f"The results of such a text have the key {FOREIGN_LANGUAGE}.",
            stacklevel=1,
        )
    return [found[text] for text in texts]
