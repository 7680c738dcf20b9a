"""Reviews made of a data set's single sentences."""

from collections.abc import Sequence

from absc_preprocessing.readers import Example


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
