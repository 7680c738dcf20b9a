"""Finds the themes of a file's passages, and describes each by a name and examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from absc.themes import ENCODER
from absc.themes.clustering import Indices, Weights, cluster, fewest_reviews
from absc.themes.common_words import find_common_words, list_bare_nouns
from absc.themes.embedding import SentenceEncoder, Vectors, normalize
from absc.themes.naming import rank_names
from absc.themes.passages import COMPLAINTS, KINDS, PRAISE, REQUESTS, Passage
from absc.themes.sampling import draw, group_by_gist, sample_gists
from absc.themes.themes_file import Theme, ThemeSet
from absc.themes.wording import with_endings
from absc_preprocessing.languages_absc import find_foreign_language

MOST_THEMES = 30  # of each kind
EXAMPLES_PER_PART = 5
MOST_PARTS = 10
LANGUAGE_PASSAGES = 40
NAMING_PASSAGES = 1_500


def choose_examples(vectors: Vectors, weights: Weights, part: Indices) -> list[int]:
    """Return a few members of a part whose mean is as near as can be to the whole part's, by herding."""
    centre = normalize(weights[part] @ vectors[part])
    chosen: list[int] = []
    left = part.tolist()
    while left and len(chosen) < EXAMPLES_PER_PART:
        chosen.append(left.pop(int(np.argmax(normalize(vectors[left] + vectors[chosen].sum(0)) @ centre))))
    return chosen


def are_foreign(passages: Sequence[Passage]) -> bool:
    """Return whether most of the passages are not in English."""
    texts = sorted({passage.text for passage in passages}, key=draw)[:LANGUAGE_PASSAGES]
    return 2 * sum(find_foreign_language(text, ["en"]) is not None for text in texts) > len(texts)


@dataclass
class ThemeFinder:
    encoder: SentenceEncoder
    product_words: list[str]
    common_words: list[str]
    is_english: bool  # the encoder is, and so are most of the passages

    def embed(self, gists: Sequence[str]) -> Vectors:
        return self.encoder.embed(gists, self.common_words)

    def name(self, passages: list[Passage], centre: Vectors, taken: Sequence[str]) -> str | None:
        sample = sorted(passages, key=lambda passage: draw(passage.text))[:NAMING_PASSAGES]
        names = rank_names(sample, with_endings(self.product_words), lambda g: (self.embed(g) @ centre).tolist())
        return next((name for name in names if name not in taken), None)

    def find(self, passages: Sequence[Passage], kind: str) -> list[Theme]:
        """Return the themes of passages that all have a gist. The theme with the most reviews comes first."""
        if not (by_gist := group_by_gist(passages)):
            return []
        gists, weights = sample_gists(by_gist)
        vectors = self.embed(gists)

        def weigh(part: Indices) -> float:
            return weights[part].sum()

        def shortest_text(index: int) -> str:
            return min((passage.text for passage in by_gist[gists[index]]), key=lambda text: (len(text), text))

        themes: list[Theme] = []
        for parts in sorted(cluster(vectors, weights), key=lambda parts: -sum(map(weigh, parts)))[:MOST_THEMES]:
            members = np.concatenate(parts)
            own = [passage for index in members for passage in by_gist[gists[index]]]
            name = self.name(own, normalize(weights[members] @ vectors[members]), [theme.name for theme in themes])
            is_language = self.is_english and are_foreign(own)  # an English encoder clusters those by their language
            if name and len({passage.review for passage in own}) >= fewest_reviews(weights) and not is_language:
                largest = sorted(parts, key=weigh, reverse=True)[:MOST_PARTS]
                examples = [index for part in largest for index in choose_examples(vectors, weights, part)]
                themes.append(Theme(kind, name, list(map(shortest_text, examples))))
        return themes


def find_themes(passages: Sequence[Passage], product_words: list[str], encoder: SentenceEncoder) -> ThemeSet:
    """Return the themes of the complaints, of the requests and of the praise."""
    distinct = [passage for passage in dict.fromkeys(passages) if passage.gist]
    by_kind = {kind: [passage for passage in distinct if passage.kind == kind] for kind in KINDS}
    is_english = encoder.name == ENCODER and not are_foreign(passages)
    finder = ThemeFinder(encoder, product_words, find_common_words(by_kind[COMPLAINTS], encoder), is_english)
    themes = finder.find(by_kind[COMPLAINTS], COMPLAINTS)
    if nouns := list_bare_nouns([theme.name for theme in themes], by_kind[COMPLAINTS]):
        finder.common_words = list(dict.fromkeys(finder.common_words + nouns))
        themes = finder.find(by_kind[COMPLAINTS], COMPLAINTS)
    themes += [theme for kind in (REQUESTS, PRAISE) for theme in finder.find(by_kind[kind], kind)]
    return ThemeSet(themes, product_words, finder.common_words)
