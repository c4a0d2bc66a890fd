"""What one stage did to its input: the structure that diffs, counts and `why` all read."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple


class Nature(Enum):
    TEXT = "text"
    JSON = "json"  # JSON whose string values are text and whose keys and punctuation are not
    SYNTAX = "syntax"  # structure and labels that nobody said
    RESPELLED = "respelled"  # the same characters in another spelling, such as a JSON escape
    MOVED = "moved"


class Reason(NamedTuple):
    text: str
    nature: Nature = Nature.TEXT


MOVED = Reason("moved into reading order", Nature.MOVED)

Edit = tuple[int, int, str, Reason]
"""Replace input[start:end] with a string, for a reason. Edits come in order and never overlap."""

Piece = tuple[int, int, int, int, Reason | None]
"""input[a:b] became output[c:d]. It was kept if there is no reason."""

Range = tuple[int, int]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, replacement, _ in edits:
        parts += (text[position:start], replacement)
        position = end
    if not parts:
        return text
    parts.append(text[position:])
    return "".join(parts)


def _joined(ranges: list[Range]) -> list[Range]:
    joined = ranges[:1]
    for start, end in ranges[1:]:
        joined.append((joined.pop()[0] if start == joined[-1][1] else start, end))
    return joined


class Account:
    """An alignment of a stage's input with its output.

    Only changes are stored, in an order that ascends on both sides; whatever lies between two of them
    was kept. Text that changed place is a removal and an insertion that `twins` links.
    Lookups cost O(log changes).
    """

    __slots__ = ("in_ends", "in_starts", "out_ends", "out_starts", "reasons", "twins")

    def __init__(self, changes: Iterable[tuple[int, int, int, int, Reason]] = ()) -> None:
        columns = list(zip(*changes, strict=True)) or [(), (), (), (), ()]
        self.in_starts: array[int] = array("q", columns[0])
        self.in_ends: array[int] = array("q", columns[1])
        self.out_starts: array[int] = array("q", columns[2])
        self.out_ends: array[int] = array("q", columns[3])
        self.reasons: list[Reason] = list(columns[4])
        self.twins: dict[int, int] = {}

    @classmethod
    def of(cls, edits: Iterable[Edit]) -> "Account":
        """Neighbouring removals with one reason become one change."""
        changes: list[tuple[int, int, int, int, Reason]] = []
        shift, removed_to, removed_for = 0, -1, None
        for start, end, replacement, reason in edits:
            at = start + shift
            if replacement:
                changes.append((start, end, at, at + len(replacement), reason))
                removed_to = -1
            elif start < end:
                joins = start == removed_to and reason is removed_for
                changes.append((changes.pop()[0] if joins else start, end, at, at, reason))
                removed_to, removed_for = end, reason
            shift += len(replacement) - (end - start)
        return cls(changes)

    def __len__(self) -> int:
        return len(self.reasons)

    def __iter__(self) -> Iterator[tuple[int, int, int, int, Reason]]:
        return zip(self.in_starts, self.in_ends, self.out_starts, self.out_ends, self.reasons, strict=True)

    def reversed(self) -> "Account":
        """The same account read from output to input. O(1)."""
        other = Account.__new__(Account)
        other.in_starts, other.in_ends = self.out_starts, self.out_ends
        other.out_starts, other.out_ends = self.in_starts, self.in_ends
        other.reasons, other.twins = self.reasons, self.twins
        return other

    def added(self) -> int:
        """Characters inserted. Text that only moved does not count."""
        moved = sum(self.out_ends[i] - self.out_starts[i] for i in self.twins if self.reasons[i] == MOVED)
        return sum(self.out_ends) - sum(self.out_starts) - moved

    def position(self, offset: int) -> int:
        """Where the gap before input[offset] lies in the output, ahead of anything inserted there."""
        index = bisect_left(self.in_starts, offset) - 1
        if index < 0:
            return offset
        start, end = self.in_starts[index], self.in_ends[index]
        if offset < end and self.reasons[index].nature is Nature.RESPELLED:
            width = self.out_ends[index] - self.out_starts[index]
            return self.out_starts[index] - (start - offset) * width // (end - start)
        return self.out_ends[index] + max(offset - end, 0)

    def touches(self, start: int, end: int) -> bool:
        """Whether any change lies in, or borders on, input[start:end]."""
        index = bisect_left(self.in_ends, start)
        return index < len(self) and self.in_starts[index] <= end

    def pieces(self, start: int, end: int, *, last: bool) -> list[Piece]:
        """Everything that happened to input[start:end]. Neighbouring ranges tile the output exactly.

        An insertion belongs to the range that follows it, or to the `last` one.
        """
        first = bisect_left(self.in_starts, start)
        stop = len(self) if last else bisect_left(self.in_starts, end)
        found: list[Piece] = []
        here, there = start, self.position(start)
        if first and self.in_ends[first - 1] > start and start < end:
            here = min(self.in_ends[first - 1], end)
            found.append((start, here, there, self.position(here), self.reasons[first - 1]))
            there = found[-1][3]
        columns = (self.in_starts, self.in_ends, self.out_starts, self.out_ends, self.reasons)
        for a, b, c, d, reason in zip(*(column[first:stop] for column in columns), strict=True):
            if a > here:
                found.append((here, a, there, c, None))
            if b > end:
                b, d = end, self.position(end)
            found.append((a, b, c, d, reason))
            here, there = b, d
        if here < end:
            found.append((here, end, there, there + end - here, None))
        return found

    def carry(self, start: int, end: int) -> tuple[list[Range], list[int]]:
        """Follow input[start:end]: the output ranges that it survives in, and the changes that it met."""
        survivors: list[Range] = []
        met = []
        index = bisect_right(self.in_ends, start)
        here = start
        while here < end:
            stop = min(self.in_starts[index], end) if index < len(self) else end
            if here < stop:
                shift = self.out_ends[index - 1] - self.in_ends[index - 1] if index else 0
                survivors.append((here + shift, stop + shift))
                here = stop
                continue
            met.append(index)
            a, b = self.in_starts[index], self.in_ends[index]
            stop = min(b, end)
            if a < b and self.carries(index):
                twin = self.twins.get(index, index)
                base, width = self.out_starts[twin], self.out_ends[twin] - self.out_starts[twin]
                survivors.append((base + (here - a) * width // (b - a), base - (a - stop) * width // (b - a)))
            here, index = stop, index + 1
        return _joined(survivors), met

    def carries(self, index: int) -> bool:
        """Whether a change passes its characters on, respelled or moved, rather than ending them."""
        return self.reasons[index].nature in (Nature.RESPELLED, Nature.MOVED)
