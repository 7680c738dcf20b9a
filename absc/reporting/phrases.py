"""Which opinion phrases say the same. The rules are English, and merge little in another language."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import snowballstemmer

from absc.reporting.mentions import Mention
from absc_preprocessing.text_absc import Span, spelling_key

NEGATION = re.compile(r"\b(?:can ?not|(?:ca|wo|do|does|did|is|was|are|would|could)n'?t|no longer|never)\b|n't\b")
FILLER = re.compile(
    r"\b(?:all the time|every time|a lot|a bit|a little|at all|a|an|the|it|its|i|is|was|are|were|be|been|do|does|did"
    r"|will|very|so|too|really|extremely|super|absolutely|totally|completely|incredibly|quite|pretty(?= \w)|just|still"
    r"|even|way(?= too)|always|constantly|often|frequently|keeps?(?= \w+ing)|kept(?= \w+ing))\b"
)
BARE_NEGATION = re.compile(
    r"(?:[a-z]+ )?(?:not|no|no longer|never|cannot|[a-z]*n['\u2019]t|dont|cant|doesnt|wont)", re.IGNORECASE
)
WHAT_IS_NEGATED = r"(?: (?:a|an|the|to|be|been|even|very|so|really|seem to|able to))* \w[\w'\u2019]*"
INFLECTED = ("s", "ed", "ing", "e", "y")  # any other word stays whole, so that "useful" is not "use"
REACH = 200  # characters from an aspect to its opinion
STEMMER = snowballstemmer.stemmer("english")


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return STEMMER.stemWord(word) if word.endswith(INFLECTED) else word


@lru_cache(maxsize=1 << 16)
def phrase_key(phrase: str) -> str:
    """The same for "crashes", "keeps crashing" and "crashed a lot", and for "doesn't work" and "not working"."""
    spelling = spelling_key(phrase)
    words = re.findall(r"\w{2,}|\d", FILLER.sub(" ", NEGATION.sub(" not", spelling)))
    return " ".join(map(stem, words)) or spelling


def find_negated(mention: Mention, negation: str) -> Span | None:
    """The negation that is nearest to the mention, as whole words, with the word that it negates."""
    first = max(mention.start - REACH, 0)
    before = r"\w*" if negation.lower().startswith(("n't", "n\u2019t")) else ""
    pattern = re.compile(rf"\b{before}{re.escape(negation)}{WHAT_IS_NEGATED}", re.IGNORECASE)
    spans = [found.span() for found in pattern.finditer(mention.text, first, mention.end + REACH)]
    if mention.implicit:
        spans = [span for span in spans if span[0] <= mention.start < span[1]]
    return min(spans, key=lambda span: abs(span[0] - mention.start), default=None)


def complete_negations(mention: Mention) -> Mention:
    """A model often marks only the "doesn't" of "doesn't sync", which tells a reader nothing."""
    if not any(map(BARE_NEGATION.fullmatch, mention.opinions)):
        return mention
    opinions = []
    for phrase in mention.opinions:
        if not BARE_NEGATION.fullmatch(phrase):
            opinions.append(phrase)
        elif span := find_negated(mention, phrase):
            opinions.append(mention.text[slice(*span)])
            mention = mention._replace(start=span[0], end=span[1]) if mention.implicit else mention
    return mention._replace(opinions=tuple(opinions))


def name_phrases(phrases: Iterable[str]) -> dict[str, str]:
    """Each `phrase_key` with its most common spelling, in lower case."""
    spellings = Counter([" ".join(phrase.lower().split()) for phrase in phrases])
    return {phrase_key(spelling): spelling for spelling, _ in reversed(spellings.most_common())}


def common_phrases(mentions: Sequence[Mention], most: int) -> list[tuple[str, int]]:
    """The opinion phrases that most reviews use, each with the number of those."""
    said = [(" ".join(phrase.lower().split()), mention.review) for mention in mentions for phrase in mention.opinions]
    if len(said) < 2:  # as in most cells of a large table
        return [(phrase, 1) for phrase, _ in said]
    names = name_phrases(phrase for phrase, _ in said)
    counts = Counter([key for key, _ in dict.fromkeys((phrase_key(phrase), review) for phrase, review in said)])
    return [(names[key], count) for key, count in counts.most_common(most)]
