"""Reviews made of a data set's single sentences."""

import random
from collections.abc import Sequence

from absc.data.readers import Example

ORDER_SEED = 0  # apart from --seed, so that runs with different seeds share their parses


def join_texts(examples: Sequence[Example], count: int, order: Sequence[str] = ()) -> list[Example]:
    """The same aspects, in texts that each join `count` of the distinct texts, taken in `order`."""
    if count == 1:
        return list(examples)
    parses = dict.fromkeys(order) | {example.text: example.parse for example in examples}
    present = {example.text for example in examples}
    texts, places = [text for text in parses if text in present], {}
    for first in range(0, len(texts), count):
        group, offset = texts[first : first + count], 0
        supplied = [parse for text in group if (parse := parses[text]) is not None]
        joined = " ".join(group), "\n\n".join(supplied) if len(supplied) == len(group) else None
        for text in group:
            places[text] = (*joined, offset)
            offset += len(text) + 1

    def move(example: Example) -> Example:
        text, parse, shift = places[example.text]
        return example._replace(text=text, parse=parse, spans=tuple((a + shift, b + shift) for a, b in example.spans))

    return [move(example) for example in examples]


def with_joined(examples: Sequence[Example], count: int) -> list[Example]:
    """The examples, and then each again in a review of `count` texts drawn at random. Neighbours in a file tend to
    share their sentiment, and would not teach a model to tell an aspect's own words from the rest."""
    texts = list(dict.fromkeys(example.text for example in examples))
    joined = join_texts(examples, count, random.Random(ORDER_SEED).sample(texts, len(texts)))
    return [*examples, *(new for old, new in zip(examples, joined, strict=True) if new.text != old.text)]
