"""Gathers mentions under topics: their themes, the names that the user gave, or an aspect in all its spellings."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from absc.reporting.cells import visible_words
from absc.reporting.mentions import Mention
from absc.reporting.phrases import name_phrases, phrase_key
from absc_preprocessing.text_absc import NO_PLURALS, Terms, plurals, spelling_key

PHRASE_WORDS = 12
INNER_PLURAL = re.compile(r"\b(\w{2,}[^\Wsui])(?:'s|s'?)(?= )")  # as in "developers option"


@dataclass(eq=False)
class ReportTopic:
    name: str
    mentions: list[Mention]
    is_given: bool = False  # by the user
    is_theme: bool = False

    @property
    def implicit(self) -> bool:
        """Whether it is mostly an opinion with no aspect word."""
        return not self.is_given and 2 * sum(mention.implicit for mention in self.mentions) > len(self.mentions)


def count_spellings(mentions: Sequence[Mention]) -> list[str]:
    """Return the spellings, most common first. A topic that was asked about has none, as its words are sentences."""
    spellings = [mention.words for mention in mentions if not mention.is_asked]
    return spellings if len(spellings) < 2 else [words for words, _ in Counter(spellings).most_common()]


def list_stretches(words: int) -> list[tuple[int, int]]:
    """Return the start and stop of each run of words among the first words of a phrase, longest first."""
    return sorted(combinations(range(min(words, PHRASE_WORDS) + 1), 2), key=lambda stretch: stretch[0] - stretch[1])


def make_namer(terms: Terms | None) -> Callable[[Mention], str | None]:
    """Return a function that gives a mention the topic of a term in its aspect or its opinions, or else its own."""
    if terms is None:
        return lambda mention: mention.topic
    by_phrase = {phrase_key(term): topic for term, topic in reversed(terms.topics.items())}

    @cache
    def look_up(words: str, is_opinion: bool) -> str | None:
        found = [terms.topics.get(spelling_key(words))]
        if is_opinion:  # in any inflection
            stems = phrase_key(words).split()
            found += [by_phrase.get(" ".join(stems[start:stop])) for start, stop in list_stretches(len(stems))]
        return next(filter(None, found), None) or next((topic for _, topic in terms.find(words)), None)

    def name(mention: Mention) -> str | None:
        clues = [] if mention.is_asked else [(mention.words, mention.implicit)]
        clues += [(mention.topic, False)] if mention.topic else [(phrase, True) for phrase in mention.opinions]
        return next(filter(None, (look_up(*clue) for clue in clues)), mention.topic)

    return name


def letters_of(key: str) -> str:
    """Return a key that `wait staff` shares with `waitstaff`, and `developer option` with `developers option`."""
    return INNER_PLURAL.sub(lambda word: word[0] if word[0] in NO_PLURALS else word[1], key).replace(" ", "")


def merge_spellings(spellings: Sequence[str]) -> dict[str, str]:
    """Map each distinct spelling to a key, which a plural shares with its singular. The most common come first."""
    keys = {spelling: spelling_key(spelling) for spelling in spellings}
    usual = {letters_of(key): spelling for spelling, key in reversed(keys.items())}
    joins: dict[str, str] = {}
    for key in sorted(set(keys.values()), key=lambda key: (len(key), key)):
        singular = letters_of(key)
        for form in () if singular in joins else sorted(plurals(key)):
            plural = letters_of(form)
            is_acronym = len(form) < 5 and usual.get(plural, "").endswith("S")  # GPS, iOS
            if plural in usual and plural != singular and not is_acronym:
                joins.setdefault(plural, singular)
    return {spelling: joins.get(letters_of(key), letters_of(key)) for spelling, key in keys.items()}


def most_mentioned_first(topics: Iterable[ReportTopic]) -> list[ReportTopic]:
    return sorted(topics, key=lambda topic: (-len(topic.mentions), topic.name))


def gather_themes(mentions: Sequence[Mention]) -> list[ReportTopic]:
    """Return a topic for each theme. Names that differ only in case or spacing, as typed ones may, are one theme."""
    spellings = Counter(mention.theme for mention in mentions if mention.theme)
    by_key: dict[str, ReportTopic] = {}
    themes = {
        name: by_key.setdefault(spelling_key(name), ReportTopic(name, [], is_given=True, is_theme=True))
        for name, _ in spellings.most_common()
    }
    for mention in mentions:
        if mention.theme:
            themes[mention.theme].mentions.append(mention)
    return most_mentioned_first(by_key.values())


def gather_aspects(mentions: Sequence[Mention], terms: Terms | None = None) -> list[ReportTopic]:
    """Return a topic for each aspect or given name. An opinion with no aspect word joins those like it."""
    name_of = make_namer(terms)
    given: dict[str, ReportTopic] = {}
    others = []
    for mention in mentions:
        if name := visible_words(name_of(mention) or ""):
            given.setdefault(spelling_key(name), ReportTopic(name, [], is_given=True)).mentions.append(mention)
        else:
            others.append(mention)

    phrases = name_phrases(mention.words for mention in others if mention.implicit)
    spellings = [
        phrases[phrase_key(mention.words.lower())] if mention.implicit else mention.words for mention in others
    ]
    ranked = [spelling for spelling, _ in Counter(spellings).most_common()]
    keys = merge_spellings(ranked)
    names = {keys[spelling]: spelling for spelling in reversed(ranked)}
    merged: defaultdict[str, list[Mention]] = defaultdict(list)
    for mention, spelling in zip(others, spellings, strict=True):
        merged[keys[spelling]].append(mention)
    topics = [*given.values(), *(ReportTopic(names[key], members) for key, members in merged.items())]
    return most_mentioned_first(topics)


def uses_themes(mentions: Sequence[Mention], terms: Terms | None = None) -> bool:
    """Return whether `gather` groups by theme. It does if any mention has one, unless terms are to regroup them."""
    return terms is None and any(mention.theme for mention in mentions)


def gather(mentions: Sequence[Mention], terms: Terms | None = None) -> list[ReportTopic]:
    """Return the report's topics, most mentioned first. If they are themes, mentions with no theme are left out."""
    return gather_themes(mentions) if uses_themes(mentions, terms) else gather_aspects(mentions, terms)
