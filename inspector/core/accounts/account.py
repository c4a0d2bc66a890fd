r"""What one stage did to its input: the structure that diffs, counts and `why` all read.

An account stores only the changes. Whatever lies between two of them was kept:

    offset   0 1 2 3 4 5 6
    old      a · · b ␍ c          change 0: old[1:3] became new[1:1], "spaces"
             │ ╰┬╯ │ │ │          change 1: old[4:5] became new[2:3], "lone CR"
             │  ✗  │ ↓ │
    new      a     b ↵ c
    offset   0     1 2 3 4

>>> account = Account.of([Edit(1, 3, "", Reason("spaces")), Edit(4, 5, "\n", Reason("lone CR"))])
>>> [change[:4] for change in account]
[(1, 3, 1, 1), (4, 5, 2, 3)]
>>> account.position(3), account.reversed().position(3)  # where b goes, and where c came from
(1, 5)
>>> account.carry(0, 4)  # of "a  b", new[0:2] is left, and it met change 0
Carried(survivors=[Range(start=0, end=2)], changes_met=[0])
>>> [(span.old_start, span.old_end, span.reason and span.reason.text) for span in account.spans(2, 6, last=True)]
[(2, 3, 'spaces'), (3, 4, None), (4, 5, 'lone CR'), (5, 6, None)]
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from inspector.core.accounts.edits import Edit
from inspector.core.accounts.span import CARRYING, MOVED, Nature, Range, Reason, Span, share_up

_END = itemgetter(1)


class Carried(NamedTuple):
    """What became of a range of the input: the parts that reach the output, and the changes that it met."""

    survivors: list[Range]  # in the output
    changes_met: list[int]  # by index


def _join_touching(ranges: list[Range]) -> list[Range]:
    joined: list[Range] = []
    for start, end in ranges:
        if joined and joined[-1][1] == start:
            start, _ = joined.pop()
        joined.append(Range(start, end))
    return joined


class Account:
    """An alignment of a stage's input (old) with its output (new). Lookups cost O(log changes).

    The changes ascend on both sides. Text that changed place is a removal and an insertion that `twins` links.
    They are held as columns, since a large text has millions.
    """

    __slots__ = ("new_ends", "new_starts", "old_ends", "old_starts", "reasons", "twins")

    def __init__(self, changes: Sequence[Span] = ()) -> None:
        self.old_starts: array[int] = array("q")
        self.old_ends: array[int] = array("q")
        self.new_starts: array[int] = array("q")
        self.new_ends: array[int] = array("q")
        self.reasons: list[Reason] = []
        self.twins: dict[int, int] = {}
        self.extend(changes)

    @classmethod
    def of(cls, edits: Iterable[Edit]) -> "Account":
        """Build the account of some edits. Neighbouring removals with the same reason become one change."""
        account = cls()
        shift, removed_to, removed_for = 0, -1, None
        for start, end, replacement, reason in edits:
            if not replacement and start == removed_to and reason is removed_for:
                account.old_ends[-1] = removed_to = end
            elif replacement or start < end:
                account.append(start, end, start + shift, start + shift + len(replacement), reason)
                removed_to, removed_for = end, None if replacement else reason
            shift += len(replacement) - (end - start)
        return account

    def append(self, old_start: int, old_end: int, new_start: int, new_end: int, reason: Reason) -> None:
        self.old_starts.append(old_start)
        self.old_ends.append(old_end)
        self.new_starts.append(new_start)
        self.new_ends.append(new_end)
        self.reasons.append(reason)

    def extend(self, changes: Sequence[Span]) -> None:
        if changes:
            old_starts, old_ends, new_starts, new_ends, reasons, _ = zip(*changes, strict=True)
            self.old_starts.extend(old_starts)
            self.old_ends.extend(old_ends)
            self.new_starts.extend(new_starts)
            self.new_ends.extend(new_ends)
            self.reasons.extend(reasons)

    def __len__(self) -> int:
        return len(self.reasons)

    def __iter__(self) -> Iterator[Span]:
        return map(Span, self.old_starts, self.old_ends, self.new_starts, self.new_ends, self.reasons)

    def __getitem__(self, index: int) -> Span:
        return Span(
            self.old_starts[index],
            self.old_ends[index],
            self.new_starts[index],
            self.new_ends[index],
            self.reasons[index],
        )

    def reversed(self) -> "Account":
        """Return the same account read from output to input. Nothing is copied."""
        other = Account.__new__(Account)
        other.old_starts, other.old_ends = self.new_starts, self.new_ends
        other.new_starts, other.new_ends = self.old_starts, self.old_ends
        other.reasons, other.twins = self.reasons, self.twins
        return other

    def added(self, among: range | None = None) -> int:
        """Count the characters inserted by all changes, or by those in `among`. Moved text does not count."""
        among = range(len(self)) if among is None else among
        moved = sum(self[index].new_length for index in self.twins if self.reasons[index] == MOVED and index in among)
        return sum(self.new_ends[among.start : among.stop]) - sum(self.new_starts[among.start : among.stop]) - moved

    def position(self, offset: int) -> int:
        """Map an offset in the input to one in the output, ahead of anything that was inserted there."""
        index = bisect_left(self.old_starts, offset) - 1
        if index < 0:
            return offset
        if offset < self.old_ends[index] and self.reasons[index].nature is Nature.RESPELLED:
            change = self[index]
            return change.new_start + share_up(offset - change.old_start, change.old_length, change.new_length)
        return self.new_ends[index] + max(offset - self.old_ends[index], 0)

    def touches(self, start: int, end: int) -> bool:
        """Tell whether any change lies in, or borders on, old[start:end]."""
        index = bisect_left(self.old_ends, start)
        return index < len(self) and self.old_starts[index] <= end

    def spans(self, start: int, end: int, *, last: bool) -> list[Span]:
        """List all that happened to old[start:end], kept text included. Neighbouring ranges tile the output.

        An insertion belongs to the range that follows it, or to the `last` one.
        """
        first = bisect_left(self.old_starts, start)
        stop = len(self) if last else bisect_left(self.old_starts, end)
        found: list[Span] = []
        old_at, new_at = start, self.position(start)
        starts_inside_a_change = first and self.old_ends[first - 1] > start
        if starts_inside_a_change and start < end:
            old_at = min(self.old_ends[first - 1], end)
            found.append(Span(start, old_at, new_at, self.position(old_at), self.reasons[first - 1]))
            new_at = found[-1].new_end
        for index in range(first, stop):
            change = self[index]
            if change.old_start > old_at:
                found.append(Span(old_at, change.old_start, new_at, change.new_start))
            if change.old_end > end:
                change = change._replace(old_end=end, new_end=self.position(end))
            found.append(change)
            old_at, new_at = change.old_end, change.new_end
        if old_at < end:
            found.append(Span(old_at, end, new_at, new_at + end - old_at))
        return found

    def _last_escape_within(self, first: int, end: int) -> int:
        """Find how far a row of changes goes that only respell text in place. A long JSON string has thousands."""
        reasons, reason, twins, last = self.reasons, self.reasons[first], self.twins, first - 1
        for index in range(first, bisect_right(self.old_ends, end, first)):
            if reasons[index] is not reason or index in twins or self.old_starts[index] == self.old_ends[index]:
                break
            last = index
        return last

    def shifted(self, ranges: list[Range]) -> list[Range] | None:
        """Follow some ranges into the output all at once, or return None if a change lies in or between them."""
        index = bisect_right(self.old_ends, min(ranges)[0])
        if index < len(self.reasons) and self.old_starts[index] < max(map(_END, ranges)):
            return None
        shift = self.new_ends[index - 1] - self.old_ends[index - 1] if index else 0
        return [Range(start + shift, end + shift) for start, end in ranges if start < end]

    def carry(self, start: int, end: int) -> Carried:
        """Follow old[start:end] into the output."""
        index = bisect_right(self.old_ends, start)
        if start < end and (index == len(self.reasons) or end <= self.old_starts[index]):  # it meets no change
            shift = self.new_ends[index - 1] - self.old_ends[index - 1] if index else 0
            return Carried([Range(start + shift, end + shift)], [])
        survivors: list[Range] = []
        changes_met: list[int] = []
        at = start
        while at < end:
            kept_to = min(self.old_starts[index], end) if index < len(self) else end
            if at < kept_to:
                shift = self.new_ends[index - 1] - self.old_ends[index - 1] if index else 0
                survivors.append(Range(at + shift, kept_to + shift))
                at = kept_to
                continue
            is_escape = self.reasons[index].nature is Nature.RESPELLED and at == self.old_starts[index]
            if is_escape and (last := self._last_escape_within(index, end)) > index:
                survivors.append(Range(self.new_starts[index], self.new_ends[last]))
                changes_met += range(index, last + 1)
                at, index = self.old_ends[last], last + 1
                continue
            changes_met.append(index)
            changed_to = min(self.old_ends[index], end)
            if self.reasons[index].nature in CARRYING and (change := self[index]).old_length:
                arrival = self[self.twins.get(index, index)]
                first = (at - change.old_start) * arrival.new_length // change.old_length
                stop = share_up(changed_to - change.old_start, change.old_length, arrival.new_length)
                survivors.append(Range(arrival.new_start + first, arrival.new_start + stop))
            at, index = changed_to, index + 1
        return Carried(_join_touching(survivors), changes_met)
