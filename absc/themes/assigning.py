"""Gives each mention its theme."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from absc.reporting.mentions import Mention
from absc.themes import ENCODER
from absc.themes.embedding import SentenceEncoder, Vectors
from absc.themes.finding import find_themes
from absc.themes.passages import KINDS, Passage, read_passages
from absc.themes.themes_file import DROPPED, ThemeSet
from absc.themes.wording import find_product_words, gist_of, with_endings

LEAST_FIT = 0.55  # in cosine
TEMPERATURE = 0.1
GISTS_AT_ONCE = 8_192


class ThemeAssignment(NamedTuple):
    """The themes, and for each mention the name of its theme and whether it is a bare verdict."""

    themes: ThemeSet
    names: list[str | None]
    is_verdict: list[bool]


def measure_fit(vectors: Vectors, examples: Vectors) -> Vectors:
    """Return each vector's cosine with a mean of a theme's examples, in which the nearer examples weigh more.

    So a theme that was merged from two keeps the passages of both, and one added example draws those like it.
    """
    cosines = vectors @ examples.T
    weights = softmax(cosines / TEMPERATURE, axis=1)
    return (weights * cosines).sum(1) / np.sqrt((weights @ (examples @ examples.T) * weights).sum(1))


def match_gists(gists: Sequence[str], kind: str, themes: ThemeSet, encoder: SentenceEncoder) -> dict[str, str]:
    """Return the name of the theme that each gist fits best, for those that fit one."""
    candidates = [theme for theme in themes.themes if theme.kind == kind]
    ignored = with_endings(themes.product_words)
    examples = [
        encoder.embed([gist_of(text, ignored) or text for text in theme.examples or [theme.name]], themes.common_words)
        for theme in candidates
    ]
    names = {}
    for first in range(0, len(gists) if candidates else 0, GISTS_AT_ONCE):
        some = gists[first : first + GISTS_AT_ONCE]
        vectors = encoder.embed(some, themes.common_words)
        fits = np.array([measure_fit(vectors, own) for own in examples])
        for gist, best, fit in zip(some, fits.argmax(0), fits.max(0), strict=True):
            if fit >= LEAST_FIT and candidates[best].name != DROPPED:
                names[gist] = candidates[best].name
    return names


def match_passages(passages: Sequence[Passage], themes: ThemeSet, encoder: SentenceEncoder) -> list[str | None]:
    """Return each passage's theme. It depends on the passage and `themes` alone, so two files' figures compare."""
    names: dict[tuple[str | None, str], str] = {}
    for kind in KINDS:
        gists = sorted({passage.gist for passage in passages if passage.kind == kind and passage.gist})
        names |= {(kind, gist): name for gist, name in match_gists(gists, kind, themes, encoder).items()}
    return [names.get((passage.kind, passage.gist)) for passage in passages]


def assign_themes(
    mentions: Sequence[Mention],
    classes: Sequence[str],
    *,
    themes: ThemeSet | None = None,
    encoder: str | SentenceEncoder = ENCODER,
) -> ThemeAssignment:
    """Apply `themes` to the mentions, or else find their themes and apply those."""
    encoder = SentenceEncoder(encoder) if isinstance(encoder, str) else encoder
    product_words = themes.product_words if themes else find_product_words(mentions)
    passages = read_passages(mentions, classes, product_words)
    encoder.encode(passage.gist for passage in passages if passage.kind and passage.gist)  # under one progress bar
    themes = themes or find_themes(passages, product_words, encoder)
    is_verdict = [passage.kind is not None and not passage.gist for passage in passages]
    return ThemeAssignment(themes, match_passages(passages, themes, encoder), is_verdict)
