"""Reduces a passage to its gist: the words that say what happened.

Left out are function words, words that only judge, and the names of the product itself. So "terrible customer support"
and "the customer support of this app is the worst" have one gist, and "worst app ever" has none. The lists are English.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache

import regex

from absc.reporting.mentions import Mention


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A comma or a period joins digits, and marks belong to their letters, as in Hindi.
WORD = regex.compile(r"\d+(?:[.,]\d+)*|\p{L}[\p{L}\p{M}]*(?:'\p{L}+)?")
MID_SENTENCE_WORD = re.compile(r"(?<=[a-z] )[^\W\d]{3,}")
FUNCTION_WORDS = word_set("""
    a an the this that these those it its it's i i'm i've i'd i'll im me my mine we we're we've us our you you're you've
    your u ur he he's him his she her they they're they've them their there there's that's here who which what is am are
    was were be been being has have had having do does did will would can could should shall may might to of in on at
    for with from by as about into and or but if so then than also when while because since very really extremely super
    absolutely totally completely incredibly quite pretty just still even much such ever always all some any now
    actually simply truly overall definitely highly please pls plz
""")
JUDGEMENTS = word_set("""
    good great best better nice excellent amazing awesome wonderful fantastic perfect superb outstanding brilliant
    fabulous lovely cool fine ok okay decent exceptional terrific incredible impressive wow yes love loved loves loving
    like liked enjoy enjoyed happy satisfied satisfying pleased thank thanks thankyou appreciate appreciated well bad
    worse worst terrible horrible awful poor poorly pathetic useless worthless rubbish trash garbage crap crappy junk
    lousy disgusting ridiculous stupid dumb shit shitty suck sucks hate hated nonsense horrendous atrocious dreadful
    appalling abysmal shameful shame disgrace joke nightmare disaster unacceptable annoying annoyed irritating
    frustrating frustrated frustration disappointed disappointing disappointment unhappy dissatisfied meh star stars
""")
# These are too vague to be a gist, but they are kept in one that has other words, as in "won't let me use my card".
VAGUE_WORDS = word_set("""
    no not never nothing none don't dont won't wont wouldn't isn't can't cannot didn't doesn't haven't use used using
    recommend recommended buy again anymore avoid stay away uninstall uninstalling uninstalled delete deleting deleted
    rating rate give giving zero one five out far way too more most lot lots really getting become becoming get got gets
    say everything thing things issue issues problem problems seen world life guys job keep up go going waste class
    third today days else complaints complaint
""")
OFTEN_MISSPELT = ("worst", "good", "nice", "excellent", "awesome", "amazing", "horrible", "pathetic", "useless")
PRODUCT_NOUNS = ("app", "application", "product", "item", "company", "place", "experience")
APP_SHARE = 0.05  # of the texts that say "app", from which "service" means the product and not its staff
BRAND_SHARE = 0.01  # of the texts that have a brand's name
BRAND_TEXTS = 5  # the fewest
MOST_BRANDS = 5


def list_words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


def find_product_words(mentions: Sequence[Mention]) -> list[str]:
    """Return the words for the product as a whole: the usual nouns, and the proper names that many texts have."""
    texts = {(mention.review, mention.text) for mention in mentions}
    having: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()
    for _, text in texts:
        words = set(MID_SENTENCE_WORD.findall(text))
        having.update({word.lower() for word in words})
        capitalised.update({word.lower() for word in words if word.istitle()})
    fewest = max(BRAND_TEXTS, BRAND_SHARE * len(texts))
    brands = [word for word, count in having.items() if count >= fewest and 2 * capitalised[word] > count]
    brands = [word for word in brands if gist_of(word, ())]
    brands = brands if len(brands) <= MOST_BRANDS else []  # as in German, where every noun has a capital
    is_app = having["app"] >= APP_SHARE * len(texts)
    return [*PRODUCT_NOUNS, *["service"] * is_app, *sorted(set(brands) - set(PRODUCT_NOUNS))]


def with_endings(product_words: Collection[str]) -> frozenset[str]:
    words = [word for name in product_words for word in list_words(name)]
    return frozenset(word + ending for word in words for ending in ("", "s", "'s"))


@lru_cache(maxsize=1 << 16)
def is_vague(word: str) -> bool:
    """Return whether a word says nothing by itself. So does a judgement that is misspelt, such as "wrost"."""
    alike = [judgement for judgement in OFTEN_MISSPELT if judgement[0] == word[0]]
    return word in VAGUE_WORDS or bool(get_close_matches(word, alike, cutoff=0.8))


def gist_of(passage: str, product_words: Collection[str]) -> str:
    """Return the passage's gist, which is empty for a bare verdict. `product_words` come from `with_endings`."""
    words = list_words(passage)
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word not in FUNCTION_WORDS and word not in JUDGEMENTS and not word[0].isdigit()
        if word not in product_words or before == "customer"
    ]
    return "" if all(map(is_vague, kept)) else " ".join(kept)
