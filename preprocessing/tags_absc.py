"""Between the spans of aspects or opinions and a tag for each word."""

from collections.abc import Iterable, Mapping, Sequence

from .text_absc import UNSPACED, Span
from .trees_absc import Parse

OTHER, INSIDE, BEGIN = 0, 1, 2  # where spans overlap, the higher tag wins
LONGEST_FOUND = 200  # characters. More are a pasted address or a key held down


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


def is_wording(words: Sequence[str]) -> bool:
    """Signs and emoji alone name nothing."""
    characters = "".join(words)
    return len(characters) <= LONGEST_FOUND and any(map(str.isalnum, characters))


def read_tags(parse: Parse, tags: Sequence[int]) -> list[Span]:
    """From a tag for each word."""
    return read_marks(parse, {word: tag for word, tag in enumerate(tags) if tag != OTHER})


def runs_on(parse: Parse, word: int) -> bool:
    """Whether the word and the one before are letters of an unspaced script, between which no parser drew the line.

    A model that learned from spaced languages would begin an aspect at each of them.
    """
    pair = parse.words[word - 1 : word + 1]
    is_touching = parse.ends[word - 1] == parse.starts[word]
    return is_touching and not parse.relations[word] and all(UNSPACED.fullmatch(one) and one.isalpha() for one in pair)


def read_marks(parse: Parse, tags: Mapping[int, int]) -> list[Span]:
    """From the tags of the words that are in a span. An inside tag with no aspect before it begins one."""
    runs: list[slice] = []
    for word, tag in sorted(tags.items()):
        if word - 1 in tags and (tag == INSIDE or runs_on(parse, word)):
            runs[-1] = slice(runs[-1].start, word + 1)
        else:
            runs.append(slice(word, word + 1))
    spans = ((parse.starts[run.start], parse.ends[run.stop - 1]) for run in runs if is_wording(parse.words[run]))
    return list(dict.fromkeys(spans))
