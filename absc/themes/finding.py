"""Finds the themes of a file's passages, and describes each by a name and examples."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from absc.themes.clustering import Indices, Weights, cluster
from absc.themes.embedding import SentenceEncoder, Vectors, normalize
from absc.themes.naming import rank_names
from absc.themes.passages import COMPLAINTS, KINDS, Passage
from absc.themes.themes_file import Theme, ThemeSet
from absc.themes.wording import VAGUE_WORDS, with_endings

MOST_GISTS = 8_000  # that are clustered, which bounds the time and the memory
MOST_THEMES = 30  # of each kind
FEWEST_REVIEWS = 3  # of a theme
LEAST_SHARE = 0.001  # of its kind's passages
MANY_PASSAGES = 100  # among fewer, two reviews make a theme
EXAMPLES_PER_PART = 5
MOST_PARTS = 10
NAMING_PASSAGES = 1_500
COMMON_SHARE = 0.08  # of the complaints that have a common word
ALONE_SHARE = 0.15  # of those, from which the word is a complaint by itself
SYNONYM_CANDIDATES = 60
SYNONYM = 0.5  # in cosine


def find_common_words(complaints: Sequence[Passage], encoder: SentenceEncoder) -> list[str]:
    """Return the words that many complaints of all sorts have, as "driver" and "ride" in reviews of taxis.

    "Management" in reviews of employers is not one, as "poor management" is often the whole complaint.
    """
    having: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    gists = [passage.gist.split() for passage in dict.fromkeys(complaints)]
    vocabulary = {word for words in gists for word in words}
    for words in gists:
        singulars = sorted({word[:-1] if word[-1] == "s" and word[:-1] in vocabulary else word for word in words})
        having.update(singulars)
        alone.update(singulars if len(words) <= 2 else ())
    ranked = sorted(having, key=lambda word: (-having[word], word))[:SYNONYM_CANDIDATES]
    words = [word for word in ranked if word not in VAGUE_WORDS and alone[word] < ALONE_SHARE * having[word]]
    common = [word for word in words if having[word] >= COMMON_SHARE * max(len(gists), MANY_PASSAGES)]
    if not common:
        return []
    cosines = (encoder.embed(words) @ encoder.embed(common).T).max(1)
    alike = [word for word, cosine in zip(words, cosines, strict=True) if cosine >= SYNONYM]
    return [form for word in alike for form in (word, f"{word}s") if form in vocabulary]


def draw(text: str) -> float:
    """Return a number between 0 and 1 that looks random, and depends on nothing but the text."""
    return (zlib.crc32(ascii(text).encode()) + 1) / 2**32


def sample_gists(reviews: dict[str, int]) -> tuple[list[str], Weights]:
    """Return at most MOST_GISTS gists, each with the number of reviews that it stands for, by priority sampling."""
    gists = sorted(reviews, key=lambda gist: (-reviews[gist] / draw(gist), gist))
    floor = reviews[gists[MOST_GISTS]] / draw(gists[MOST_GISTS]) if len(gists) > MOST_GISTS else 0
    return gists[:MOST_GISTS], np.array([max(reviews[gist], floor) for gist in gists[:MOST_GISTS]], np.float32)


def choose_examples(vectors: Vectors, weights: Weights, part: Indices) -> list[int]:
    """Return a few members of a part whose mean is as near as can be to the whole part's, by herding."""
    centre = normalize(weights[part] @ vectors[part])
    chosen: list[int] = []
    left = part.tolist()
    while left and len(chosen) < EXAMPLES_PER_PART:
        chosen.append(left.pop(int(np.argmax(normalize(vectors[left] + vectors[chosen].sum(0)) @ centre))))
    return chosen


@dataclass
class ThemeFinder:
    encoder: SentenceEncoder
    product_words: list[str]
    common_words: list[str]

    def embed(self, gists: Sequence[str]) -> Vectors:
        return self.encoder.embed(gists, self.common_words)

    def name(self, passages: list[Passage], centre: Vectors, taken: Sequence[str]) -> str | None:
        sample = sorted(passages, key=lambda passage: draw(passage.text))[:NAMING_PASSAGES]
        names = rank_names(sample, with_endings(self.product_words), lambda g: (self.embed(g) @ centre).tolist())
        return next((name for name in names if name not in taken), None)

    def find(self, passages: Sequence[Passage], kind: str) -> list[Theme]:
        """Return the themes of passages that all have a gist. The theme with the most reviews comes first."""
        by_gist = defaultdict(list)
        for passage in dict.fromkeys(passages):
            by_gist[passage.gist].append(passage)
        if not by_gist:
            return []
        gists, weights = sample_gists({gist: len({p.review for p in some}) for gist, some in by_gist.items()})
        vectors = self.embed(gists)
        fewest = FEWEST_REVIEWS if weights.sum() >= MANY_PASSAGES else 2
        clusters = cluster(vectors, weights, max(fewest, LEAST_SHARE * weights.sum()))

        def weigh(part: Indices) -> float:
            return weights[part].sum()

        def shortest_text(index: int) -> str:
            return min((passage.text for passage in by_gist[gists[index]]), key=lambda text: (len(text), text))

        themes: list[Theme] = []
        for parts in sorted(clusters, key=lambda parts: -sum(map(weigh, parts)))[:MOST_THEMES]:
            members = np.concatenate(parts)
            own = [passage for index in members for passage in by_gist[gists[index]]]
            name = self.name(own, normalize(weights[members] @ vectors[members]), [theme.name for theme in themes])
            if name and len({passage.review for passage in own}) >= fewest:
                largest = sorted(parts, key=weigh, reverse=True)[:MOST_PARTS]
                examples = [index for part in largest for index in choose_examples(vectors, weights, part)]
                themes.append(Theme(kind, name, list(map(shortest_text, examples))))
        return themes


def find_themes(passages: Sequence[Passage], product_words: list[str], encoder: SentenceEncoder) -> ThemeSet:
    """Return the themes of the complaints, of the requests and of the praise."""
    by_kind = {kind: [passage for passage in passages if passage.kind == kind and passage.gist] for kind in KINDS}
    finder = ThemeFinder(encoder, product_words, find_common_words(by_kind[COMPLAINTS], encoder))
    themes = [theme for kind in KINDS for theme in finder.find(by_kind[kind], kind)]
    return ThemeSet(themes, product_words, finder.common_words)
