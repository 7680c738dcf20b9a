"""Names a theme in a few of its reviewers' own words."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from absc.themes.passages import REQUESTS, Passage
from absc.themes.wording import FUNCTION_WORDS, JUDGEMENTS, gist_of, list_words

NAME_WORDS = 5  # the most
CANDIDATES = 60
PART_WEIGHT = 0.2  # of a phrase that is only a part of what its passage says, and may make no sense alone
# A name's score is its cosine with the theme, plus these.
FREQUENCY_BONUS = 0.07  # times the logarithm of its weighted uses
STANCE_BONUS = 0.08  # if it says how things are, as "no refund" and "poor management" do
ONE_WORD_PENALTY = 0.28  # as a bare noun does not
WORD_PENALTY = 0.025  # for each word, as a long phrase is near to a broad theme only by touching more of it
STANCES = JUDGEMENTS | {"no", "not", "never", "too", "can't", "cannot", "don't", "doesn't", "won't", "low", "high"}
STANCES |= {"long", "slow", "lack", "wrong", "late", "rude", "extra", "keeps", "easy", "fast", "friendly", "more"}
# A request's name says what is wanted, as "add a dark mode" does and "no dark mode" does not.
WISHES = {"add", "allow", "bring", "fix", "improve", "need", "needs", "should", "more", "better", "stop", "don't"}
LACKS = {"no", "not", "lack", "lacks", "missing", "less", "low"}
BEFORE_JUDGEMENT = {"is", "are", "not", "no"}
OPEN_ENDS = FUNCTION_WORDS | {"no", "not", "too", "after", "before", "get", "don't", "doesn't", "can't", "won't"}


def list_phrases(text: str, most_words: int, product_words: Collection[str]) -> Iterator[str]:
    """Yield the runs of a passage's words that can stand alone, and that have no figure and no name of the product."""
    words = list_words(text)
    for start, first in enumerate(words):
        for stop in range(start + 1, min(start + most_words, len(words)) + 1) if first not in FUNCTION_WORDS else ():
            last = words[stop - 1]
            if last[0].isdigit() or (last in product_words and words[start:stop][-2:-1] != ["customer"]):
                break
            if (last in JUDGEMENTS or last == "no") and stop > start + 1 and words[stop - 2] not in BEFORE_JUDGEMENT:
                break  # a new remark has begun without a comma
            if last not in OPEN_ENDS:
                yield " ".join(words[start:stop])


def rank_names(
    passages: Sequence[Passage], product_words: Collection[str], closeness: Callable[[list[str]], Sequence[float]]
) -> list[str]:
    """Return names for a theme, the best first. `closeness` gives the cosine of each gist with the theme."""
    uses: defaultdict[str, float] = defaultdict(float)
    gists: dict[str, str] = {}
    for passage in passages:
        for phrase in dict.fromkeys(list_phrases(passage.text, NAME_WORDS, product_words)):
            gist = gists[phrase] if phrase in gists else gists.setdefault(phrase, gist_of(phrase, product_words))
            if gist:
                uses[phrase] += 1 if gist == passage.gist else PART_WEIGHT

    is_request = passages[0].kind == REQUESTS

    def bonus(phrase: str) -> float:
        words = phrase.split()
        stance = STANCE_BONUS * (len((WISHES if is_request else STANCES).intersection(words)) == 1)
        stance -= 2 * STANCE_BONUS * (is_request and words[0] in LACKS)
        penalty = ONE_WORD_PENALTY if len(words) == 1 else WORD_PENALTY * len(words)
        return FREQUENCY_BONUS * math.log(uses[phrase]) + stance - penalty

    names = sorted(uses, key=lambda phrase: (-bonus(phrase), len(phrase), phrase))[:CANDIDATES]
    cosines = dict(zip(names, closeness([gists[name] for name in names]) if names else (), strict=True))
    return sorted(names, key=lambda name: -round(cosines[name] + bonus(name), 4))
