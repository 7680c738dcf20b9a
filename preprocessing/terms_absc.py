"""The one matcher that finds a named aspect in a text, for the pipeline, the processor, the commands and the readers.

A name matches whole words, in any case and with its English plurals. Spaces and hyphens match each other, and invisible
characters are ignored. In scripts that have no spaces between words, a name matches anywhere.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

from .errors_absc import InputError, excerpt
from .text_absc import INVISIBLE, Span, Traced, compose

# Thai, Chinese and their kin have no spaces between words, and Korean has none before a noun's particle.
UNSPACED_SCRIPTS = r"\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"
INSIDE_WORD = regex.compile(
    rf"[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED_SCRIPTS}]]{{2}}|\p{{L}}[\p{{M}}--\p{{Variation_Selector}}]", regex.VERSION1
)
# These two leave a single space alone, so that most texts need no copy.
ODD_SPACING = re.compile(r"\s{2,}|[^\S ]")
HYPHENS = re.compile(r" ?[\-\u2010-\u2013][ \-\u2010-\u2013]*")
TURKISH_I = str.maketrans("\u0130\u0131", "ii")  # `casefold` does not pair these with their other case

PRONOUNS = {"it", "he", "she", "me", "we", "us", "her", "him", "you", "they", "them", "this", "that"}
NO_PLURALS = {"news", "goods", "means", "lens"}  # which only look like those of other words
# A noun's ending and that of its plural. A checkpoint's code cannot import a library for this.
IRREGULAR_PLURALS = [
    (re.compile(f"{singular}$"), plural)
    for singular, plural in {
        r"([^aeiou]|qu)y": r"\1ies",
        r"(kni|wi|\bli)fe": r"\1ves",
        r"([ae]l|lea|loa|shea|thie|hoo|ar)f": r"\1ves",
        r"man": "men",
        r"person": "people",
        r"child": "children",
        r"foot": "feet",
        r"tooth": "teeth",
        r"goose": "geese",
        r"\b([ml])ouse": r"\1ice",
        r"\box": "oxen",
        r"quiz": "quizzes",
        r"(\w{3}s|\bax)is": r"\1es",
        r"(cact|fung|radi|stimul|syllab|alumn|nucle)us": r"\1i",
        r"(criteri|phenomen)on": r"\1a",
        r"(bacteri|curricul|\bdat|\bmedi)um": r"\1a",
        r"(ind|vert|matr|append)[ei]x": r"\1ices",
        r"(antenn|formul|larv|vertebr)a": r"\1ae",
        r"eau": "eaux",
    }.items()
]


# A text is searched for each of its aspects in turn, so these three remember their last results.
@lru_cache(maxsize=4)
def fold_spacing(text: str) -> Traced:
    """Return the text in composed form, without invisible characters and with single spaces."""
    return compose(text).replace(INVISIBLE, lambda _: "").replace(ODD_SPACING, lambda _: " ")


@lru_cache(maxsize=4)
def fold_case(text: str) -> Traced:
    """Return `fold_spacing(text)` in lower case."""
    spaced = fold_spacing(text)
    folded = spaced.text.translate(TURKISH_I).casefold()
    if len(folded) == len(spaced.text):
        return spaced._replace(text=folded)
    # Folding makes two characters of some, such as the German sharp s.
    owners = [index for index, letter in enumerate(spaced.text.translate(TURKISH_I)) for _ in letter.casefold()]
    return Traced(folded, [spaced.starts[index] for index in owners], [spaced.ends[index] for index in owners])


@lru_cache(maxsize=4)
def fold_spelling(text: str) -> Traced:
    """Return `fold_case(text)` with spaces for hyphens, and with straight apostrophes."""
    folded = fold_case(text).replace(HYPHENS, lambda _: " ")
    return folded._replace(text=folded.text.replace("\u2019", "'"))


def spelling_key(term: str) -> str:
    """Return one key for spellings that differ in case, spacing, hyphens, apostrophes or invisible characters."""
    return fold_spelling(term).text.strip() or term


def plurals(key: str) -> set[str]:
    """Return the English plurals of a `spelling_key`: the right one, and the regular one that people also write."""
    if not (len(key) > 1 and key[-2:].isalpha()) or key.rpartition(" ")[2] in PRONOUNS:
        return set()
    endings = ["es"] if key.endswith("s") else ["s", "es"] if key.endswith(("x", "z", "ch", "sh", "o", "i")) else ["s"]
    forms = {key + ending for ending in endings}
    forms |= {singular.sub(plural, key) for singular, plural in IRREGULAR_PLURALS}
    noun, of, rest = key.partition(" of ")
    if of:  # as in "glasses of wine"
        forms |= {form + of + rest for form in plurals(noun)}
    return forms - {key, *NO_PLURALS}


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether the offset lies between two characters of one word."""
    return offset > 0 and INSIDE_WORD.match(text, offset - 1) is not None


def search(folded: Traced, form: str, in_words: bool = False) -> Iterator[Span]:
    """Yield the matches of a form that was folded as the text was, as offsets into the caller's text."""
    start = folded.text.find(form) if form else -1
    while start >= 0:
        end = start + len(form)
        is_match = in_words or not (is_inside_word(folded.text, start) or is_inside_word(folded.text, end))
        if is_match:
            yield folded.origin(start, end)
        start = folded.text.find(form, end if is_match else start + 1)


class Terms:
    """Finds every mention of some terms. Of mentions that overlap, the first and then the longest wins.

    Args:
        topics: Pairs of a term and the topic that its mentions get.
    """

    def __init__(self, topics: Iterable[tuple[str, str]]) -> None:
        self.topics: dict[str, str] = {}  # under each term's `spelling_key`
        for term, topic in topics:
            if not term.strip():
                raise InputError("a term is blank. Give words to look for.")
            first = self.topics.setdefault(spelling_key(term), topic.strip())
            if spelling_key(first) != spelling_key(topic):
                raise InputError(f"the term {excerpt(term)} is under both {first!r} and {topic!r}. Keep one.")
        self.forms = {form: topic for key, topic in self.topics.items() for form in sorted(plurals(key))} | self.topics

    def find(self, text: str) -> list[tuple[Span, str]]:
        """Return each mention with its topic, in the text's order."""
        folded = fold_spelling(text)
        present = [form for form in self.forms if form in folded.text]
        matches = [(span, self.forms[form]) for form in present for span in search(folded, form)]
        mentions: list[tuple[Span, str]] = []
        for (start, end), topic in sorted(matches, key=lambda match: (match[0][0], -match[0][1])):
            if not mentions or mentions[-1][0][1] <= start:
                mentions.append(((start, end), topic))
        return mentions


def find_mentions(text: str, name: str, any_case: bool = False, in_words: bool = True) -> list[Span]:
    """Return those mentions of one name that are spelt most like it, in the text's order.

    Of the mentions that `Terms` finds, these are the exact ones or, failing that, those in another case, or else all.

    Args:
        any_case: Do not prefer the name's own case.
        in_words: If no whole word matches, accept a part of a word. This is for labelled data, whose label says that
            the aspect is there.
    """

    def find_literally(in_words: bool) -> list[Span]:
        folds = [fold_case] if any_case else [fold_spacing, fold_case]
        found = (list(search(fold(text), fold(name).text.strip(), in_words)) for fold in folds)
        return next(filter(None, found), [])

    mentions = find_literally(False) or [span for span, _ in Terms([(name, name)]).find(text)]
    return mentions or (find_literally(True) if in_words else [])
