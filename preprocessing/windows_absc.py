"""The part of a long text that the model gets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate


def choose_window(sizes: Sequence[int], sentences: Sequence[int], mentions: Sequence[range], budget: int) -> range:
    """The words to keep, at most `budget` pieces in all. The first mention must fit.

    The window holds as many whole mentions as fit, and grows evenly on both sides: by whole sentences, or by words
    when the mentions' own sentences are too long.

    Args:
        sizes: The number of pieces in each word.
        sentences: The number of each word's sentence.
        mentions: The words of each mention, in the text's order.
    """
    before = [0, *accumulate(sizes)]

    def fits(start: int, stop: int) -> bool:
        return before[stop] - before[start] <= budget

    if fits(0, len(sizes)):
        return range(len(sizes))
    start = mentions[0].start
    stop = max(mention.stop for mention in mentions if fits(start, mention.stop))

    cuts: Sequence[int] = [0, *(i for i in range(1, len(sizes)) if sentences[i] != sentences[i - 1]), len(sizes)]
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
