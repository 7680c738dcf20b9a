"""Aspects as a list of terms to look for, grouped under topics."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.text_absc import Span, compose

GAP = r"[\s\-\u2010-\u2013]+"
PRONOUNS = {"it", "he", "she", "me", "we", "us", "her", "him", "you", "they", "them", "this", "that"}
NO_PLURALS = {"news", "goods", "means", "lens"}  # which only look like those of other words


def spelling_key(term: str) -> str:
    """The same for spellings that differ in case, spacing, hyphens and the shape of apostrophes."""
    return re.sub(GAP, " ", compose(term).text.casefold().replace("\u2019", "'")).strip() or term


@cache
def inflector() -> Any:
    import inflect  # which takes seconds

    return inflect.engine()


@lru_cache(maxsize=1 << 16)
def plural_of(noun: str) -> str:
    return inflector().plural_noun(noun)


def plurals(key: str) -> set[str]:
    """The English plurals of a `spelling_key`: the right one, and the regular one that people also write."""
    head, _, last = key.rpartition(" ")
    if not re.search(r"[^\W\d_]{2}$", key) or last in PRONOUNS:
        return set()
    endings = ["es"] if key.endswith("s") else ["s", "es"] if key.endswith(("x", "z", "ch", "sh", "o", "i")) else ["s"]
    forms = {f"{head} {plural_of(last)}".strip(), *(key + ending for ending in endings)}
    return (forms | {plural_of(key)} if " of " in key else forms) - {key, *NO_PLURALS}


class Terms:
    """Finds every whole-word mention, in any case. Of terms that overlap, the first and then the longest wins."""

    def __init__(self, topics: Iterable[tuple[str, str]]) -> None:
        """From pairs of a term and its topic."""
        self.topics: dict[str, str] = {}
        for term, topic in topics:
            if not term.strip():
                raise InputError("a term is blank. Give words to look for.")
            first = self.topics.setdefault(spelling_key(term), topic.strip())
            if spelling_key(first) != spelling_key(topic):
                raise InputError(f"the term {excerpt(term)} is under both {first!r} and {topic!r}. Keep one.")
        forms = {form: topic for key, topic in self.topics.items() for form in sorted(plurals(key))} | self.topics
        self.forms = sorted(forms.items(), key=lambda entry: -len(entry[0]))
        choices = (GAP.join(map(re.escape, key.split(" "))).replace("'", "['\u2019]") for key, _ in self.forms)
        self.pattern = re.compile(r"(?<!\w)(?:" + "|".join(f"{choice}()" for choice in choices) + r")(?!\w)")

    def find(self, text: str) -> list[tuple[Span, str]]:
        composed = compose(text)
        folded = composed.text.casefold()
        # Folding makes two characters of some, such as the German sharp s.
        owners: Any = range(len(folded))
        if len(folded) != len(composed.text):
            owners = [index for index, character in enumerate(composed.text) for _ in character.casefold()]
        return [
            (composed.origin(owners[m.start()], owners[m.end() - 1] + 1), self.forms[(m.lastindex or 1) - 1][1])
            for m in self.pattern.finditer(folded)
        ]
