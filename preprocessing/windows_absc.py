"""The part of a long text that the model gets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate


def sentence_cuts(sentences: Sequence[int]) -> list[int]:
    """The first word of each sentence, and the end of the text."""
    return [0, *(i for i in range(1, len(sentences)) if sentences[i] != sentences[i - 1]), len(sentences)]


def choose_window(sizes: Sequence[int], sentences: Sequence[int], mentions: Sequence[range], budget: int) -> range:
    """The words to keep, at most `budget` pieces in all. The first mention must fit.

    The window holds as many whole mentions as fit, and grows evenly on both sides: by whole sentences, or by words
    when the mentions' own sentences are too long.

    Args:
        sizes: The number of pieces in each word.
        sentences: The number of each word's sentence.
        mentions: The words of each mention, in the text's order.
    """
    # A word has a piece at least, so none further than this from the first mention can be in the window.
    near = slice(max(mentions[0].start - budget - 1, 0), mentions[0].start + budget + 1)
    shifted = [range(m.start - near.start, m.stop - near.start) for m in mentions if m.stop <= near.stop]
    window = grow_window(sizes[near], sentences[near], shifted, budget)
    return range(near.start + window.start, near.start + window.stop)


def grow_window(sizes: Sequence[int], sentences: Sequence[int], mentions: Sequence[range], budget: int) -> range:
    before = [0, *accumulate(sizes)]

    def fits(start: int, stop: int) -> bool:
        return before[stop] - before[start] <= budget

    if fits(0, len(sizes)):
        return range(len(sizes))
    start = mentions[0].start
    stop = max(mention.stop for mention in mentions if fits(start, mention.stop))

    cuts: Sequence[int] = sentence_cuts(sentences)
    left, right = bisect_right(cuts, start) - 1, bisect_left(cuts, stop)
    if not fits(cuts[left], cuts[right]):
        cuts, left, right = range(len(sizes) + 1), start, stop
    while True:
        can_left = left > 0 and fits(cuts[left - 1], cuts[right])
        can_right = right < len(cuts) - 1 and fits(cuts[left], cuts[right + 1])
        left_is_shorter = before[start] - before[cuts[left]] <= before[cuts[right]] - before[stop]
        if can_left and (left_is_shorter or not can_right):
            left -= 1
        elif can_right:
            right += 1
        else:
            return range(cuts[left], cuts[right])


def tile_windows(sizes: Sequence[int], sentences: Sequence[int], budget: int) -> list[range]:
    """Windows of at most `budget` pieces that overlap by about half, and hold every word that fits in one.

    They depend on the text alone. An edge moves to the end of a sentence when one is within a quarter of the budget.
    """
    before, cuts = [0, *accumulate(sizes)], sentence_cuts(sentences)

    def edge(start: int, pieces: int) -> int:
        """The last place to cut within so many pieces of `start`."""
        word = bisect_right(before, before[start] + pieces) - 1
        cut = cuts[bisect_right(cuts, word) - 1]
        return cut if cut > start and before[word] - before[cut] <= budget // 4 else word

    windows: list[range] = []
    start = 0
    while start < len(sizes):
        stop = edge(start, budget)
        if stop > max(start, windows[-1].stop if windows else 0):
            windows.append(range(start, stop))
        if stop == len(sizes):
            break
        start = max(start + 1, edge(start, (before[stop] - before[start]) // 2))
    return windows


def most_central(windows: Sequence[range], sizes: Sequence[int], mentions: Sequence[range]) -> range | None:
    """Of the windows with the whole first mention, the one with most mentions, then most context on the poorer side."""

    def merit(window: range) -> tuple[int, int]:
        held = [mention for mention in mentions if mention.stop <= window.stop]
        return len(held), min(sum(sizes[window.start : held[0].start]), sum(sizes[held[-1].stop : window.stop]))

    first = mentions[0]
    return max((w for w in windows if w.start <= first.start and first.stop <= w.stop), key=merit, default=None)
