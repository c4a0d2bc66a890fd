"""Small helpers over sequences."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import AnyStr, Generic


def longest_ascending(values: Sequence[int]) -> list[int]:
    """Return the indexes of a longest strictly ascending subsequence, in O(n log n) time."""
    tails: list[int] = []
    tail_indexes: list[int] = []
    previous = []
    for index, value in enumerate(values):
        length = bisect_left(tails, value)
        previous.append(tail_indexes[length - 1] if length else -1)
        tails[length : length + 1], tail_indexes[length : length + 1] = [value], [index]
    chain = []
    index = tail_indexes[-1] if tails else -1
    while index >= 0:
        chain.append(index)
        index = previous[index]
    return chain[::-1]


class LineIndex(Generic[AnyStr]):
    """A counter of the line breaks before an offset. It caches counts, so that a long text is scanned once."""

    _STRIDE = 1 << 16

    def __init__(self, text: AnyStr, line_break: AnyStr) -> None:
        self._text: AnyStr = text
        self._break: AnyStr = line_break
        self._counts = [0]

    def of_longer(self, text: AnyStr) -> "LineIndex[AnyStr]":
        """Return an index for a text that starts with this one's, keeping the counts made so far."""
        longer = LineIndex(text, self._break)
        longer._counts = self._counts[:]
        return longer

    def before(self, offset: int) -> int:
        stride = offset // self._STRIDE
        while len(self._counts) <= stride:
            start = (len(self._counts) - 1) * self._STRIDE
            self._counts.append(self._counts[-1] + self._text.count(self._break, start, start + self._STRIDE))
        return self._counts[stride] + self._text.count(self._break, stride * self._STRIDE, offset)
