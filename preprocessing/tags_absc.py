"""Between the spans of aspects or opinions and a tag for each word."""

from collections.abc import Iterable, Sequence

from .text_absc import Span
from .trees_absc import Parse

OTHER, INSIDE, BEGIN = 0, 1, 2  # where spans overlap, the higher tag wins


def tag_words(parse: Parse, spans: Iterable[Span]) -> list[int]:
    tags = [OTHER] * len(parse.words)
    for span in spans:
        for rank, word in enumerate(parse.covering(span)):
            tags[word] = max(tags[word], INSIDE if rank else BEGIN)
    return tags


def choose_tag(probabilities: Sequence[float]) -> int:
    """Whether the word is in an aspect is settled first, so that doubt about where one begins cannot lose it."""
    if probabilities[INSIDE] + probabilities[BEGIN] <= probabilities[OTHER]:
        return OTHER
    return BEGIN if probabilities[BEGIN] > probabilities[INSIDE] else INSIDE


def read_tags(parse: Parse, tags: Sequence[int]) -> list[Span]:
    """An inside tag with no aspect before it begins one."""
    spans: list[Span] = []
    for word, tag in enumerate(tags):
        if tag == INSIDE and word and tags[word - 1] != OTHER:
            spans[-1] = (spans[-1][0], parse.ends[word])
        elif tag != OTHER:
            spans.append((parse.starts[word], parse.ends[word]))
    return list(dict.fromkeys(spans))
