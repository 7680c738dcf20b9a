"""Finds the words that complaints of all sorts have, as "driver" and "ride" in reviews of taxis."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from absc.themes.clustering import MANY_PASSAGES, cluster
from absc.themes.embedding import SentenceEncoder
from absc.themes.passages import Passage
from absc.themes.sampling import group_by_gist, sample_gists
from absc.themes.wording import JUDGEMENTS, VAGUE_WORDS

COMMON_SHARE = 0.08  # of the complaints, which have the word
# A word is a complaint by itself, as in "poor management", if these shares of its gists have one word, or up to two.
ALONE_SHARES = {1: 0.04, 2: 0.15}
OWN_CLUSTER_SHARE = 0.5  # of a word's complaints, from which it is one theme's word, as "sync" may be
SYNONYM_CANDIDATES = 60
SYNONYM = 0.5  # in cosine


def is_setting(word: str, complaints: Sequence[Passage]) -> bool:
    """Return whether a word sets the scene, so that complaints with it nearly always say more."""
    gists = (passage.gist.split() for passage in complaints if word in passage.gist)
    lengths = [len(words) for words in gists if word in words or f"{word}s" in words]
    is_rare = (sum(length <= most for length in lengths) < share * len(lengths) for most, share in ALONE_SHARES.items())
    return word not in VAGUE_WORDS and all(is_rare)


def list_bare_nouns(names: Sequence[str], complaints: Sequence[Passage]) -> list[str]:
    """Return the nouns of names such as "worst cab", whose themes share a setting and nothing else."""
    nouns = [words[1] for words in map(str.split, names) if len(words) == 2 and words[0] in JUDGEMENTS]
    return [noun for noun in nouns if is_setting(noun, complaints)]


def find_common_words(complaints: Sequence[Passage], encoder: SentenceEncoder) -> list[str]:
    """Return the words that are frequent and spread over many clusters, with their synonyms and plurals."""
    if not complaints:
        return []
    gists, weights = sample_gists(group_by_gist(complaints))
    cluster_of = np.full(len(gists), -1)
    for number, part in enumerate(chain.from_iterable(cluster(encoder.embed(gists), weights))):
        cluster_of[part] = number
    vocabulary = {word for gist in gists for word in gist.split()}
    places = defaultdict(list)
    for index, gist in enumerate(gists):
        singulars = {word[:-1] if word[-1] == "s" and word[:-1] in vocabulary else word for word in gist.split()}
        for word in sorted(singulars):
            places[word].append(index)
    counts = Counter({word: float(weights[indices].sum()) for word, indices in places.items()})

    def is_spread(word: str) -> bool:
        sizes = np.bincount(cluster_of[places[word]] + 1, weights[places[word]])[1:]
        return bool(sizes.max(initial=0) < OWN_CLUSTER_SHARE * counts[word])

    words = [word for word, _ in counts.most_common(SYNONYM_CANDIDATES) if is_setting(word, complaints)]
    fewest = COMMON_SHARE * max(weights.sum(), MANY_PASSAGES)
    if not (common := [word for word in words if counts[word] >= fewest and is_spread(word)]):
        return []
    cosines = (encoder.embed(words) @ encoder.embed(common).T).max(1)
    alike = [word for word, cosine in zip(words, cosines, strict=True) if cosine >= SYNONYM]
    return [form for word in alike for form in (word, f"{word}s") if form in vocabulary]
