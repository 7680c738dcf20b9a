"""Parses, and the distances and paths from an aspect. Pure functions over lists."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .text_absc import Span

NO_PATH = "none"
SELF_PATH = "self"
ROOT_LINK = "sentence"  # the relation between a sentence's head and the dummy root
MAX_NAMED_HOPS = 2
MAX_COUNTED_HOPS = 11


class Parse(NamedTuple):
    """A text's words, one entry each in every list. Whitespace is no word."""

    words: list[str]
    starts: list[int]  # offsets in the caller's text
    ends: list[int]
    heads: list[int]  # the index of the word's head, or -1 for the head of a sentence
    relations: list[str]
    tags: list[str]
    sentences: list[int]  # the number of the word's sentence
    phrases: Sequence[int] = ()  # the noun phrases, as the tags of `tags_absc.py`. Empty if the parser knows of none

    def covering(self, span: Span) -> range:
        """The words that overlap a span. One that holds only markup or emoji gets the word before it, or the first."""
        first, stop = bisect_right(self.ends, span[0]), bisect_left(self.starts, span[1])
        return range(first, stop) if first < stop else range(max(stop - 1, 0), max(stop, 1))

    def covering_all(self, spans: Iterable[Span]) -> list[int]:
        return sorted({word for span in spans for word in self.covering(span)})


def walk_tree(heads: Sequence[int], relations: Sequence[str], aspect: Sequence[int]) -> tuple[list[int], list[str]]:
    """Each word's number of hops from the nearest aspect word, and the path that leads to it.

    A step is `<relation` up to a head or `>relation` down to a dependent, and names the dependent's relation. A path
    is `self`, one or two steps, or the bare distance beyond that. The heads of sentences hang from a dummy root.
    """
    root = len(heads)
    steps: list[list[tuple[int, str]]] = [[] for _ in range(root + 1)]
    for word, (head, relation) in enumerate(zip(heads, relations, strict=True)):
        if head < 0:
            head, relation = root, ROOT_LINK
        steps[word].append((head, f"<{relation}"))
        steps[head].append((word, f">{relation}"))

    hops, paths = [-1] * (root + 1), [NO_PATH] * (root + 1)
    for word in aspect:
        hops[word], paths[word] = 0, SELF_PATH
    queue = deque(aspect)
    while queue:
        word = queue.popleft()
        for neighbour, step in steps[word]:
            if hops[neighbour] < 0:
                hops[neighbour] = distance = hops[word] + 1
                if distance > MAX_NAMED_HOPS:
                    paths[neighbour] = str(min(distance, MAX_COUNTED_HOPS))
                else:
                    paths[neighbour] = step if distance == 1 else f"{paths[word]} {step}"
                queue.append(neighbour)
    return hops[:root], paths[:root]


def walk_part(parse: Parse, aspect: Sequence[int], wanted: range) -> tuple[list[int], list[str]]:
    """`walk_tree` for the wanted words alone. A way between two words leads only through the words above them."""
    kept: set[int] = set()
    for word in (*wanted, *aspect):
        while word >= 0 and word not in kept:
            kept.add(word)
            word = parse.heads[word]
    numbers = {word: number for number, word in enumerate(sorted(kept))}
    heads = [numbers.get(parse.heads[word], -1) for word in numbers]
    hops, paths = walk_tree(heads, [parse.relations[word] for word in numbers], [numbers[word] for word in aspect])
    return [hops[numbers[word]] for word in wanted], [paths[numbers[word]] for word in wanted]


def named_paths(parse: Parse, aspect: Sequence[int]) -> set[str]:
    """Every path of up to two steps from the aspect. Its own sentences and one on each side have them all."""
    start = bisect_left(parse.sentences, parse.sentences[aspect[0]] - 1)
    stop = bisect_right(parse.sentences, parse.sentences[aspect[-1]] + 1)
    return set(walk_part(parse, aspect, range(start, stop))[1])


def surface_offsets(length: int, aspect: Sequence[int]) -> list[int]:
    """Each word's offset from the nearest of the sorted aspect words: negative before it, and positive on a tie."""
    first, last = aspect[0], aspect[-1]
    if first >= 0 and last < length and last - first + 1 == len(aspect):  # one run of words, as most aspects are
        return [*range(-first, 0), *[0] * len(aspect), *range(1, length - last)]
    offsets = []
    for word in range(length):
        after = bisect_left(aspect, word)
        offsets.append(min((word - anchor for anchor in aspect[max(after - 1, 0) : after + 1]), key=abs))
    return offsets


def path_vocabulary(relations: Iterable[str], seen: Iterable[str] = ()) -> list[str]:
    """Every path of one step or none, every bare distance, and the two-step paths in `seen`. Id 0 is no path."""
    counted = [str(hops) for hops in range(MAX_NAMED_HOPS + 1, MAX_COUNTED_HOPS + 1)]
    single = [direction + relation for relation in sorted({*relations, ROOT_LINK}) for direction in "<>"]
    return list(dict.fromkeys([NO_PATH, SELF_PATH, *counted, *single, *sorted(set(seen))]))


def path_id(path: str, ids: dict[str, int]) -> int:
    """An unseen path falls back to its last step."""
    return ids[path] if path in ids else ids.get(path.rpartition(" ")[2], 0)
