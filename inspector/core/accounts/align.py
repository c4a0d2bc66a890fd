"""The account of an output that was put together from copies of its input, in any order."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.sequences import longest_ascending
from inspector.core.accounts.span import MOVED, Nature, Reason, Span

LABEL = Reason("record label", Nature.SYNTAX)
_UNREAD = Reason("JSON syntax, or a field that is not read", Nature.SYNTAX)
_BEYOND = 1 << 62


class Copy(NamedTuple):
    """Input that stands in the output as it is, but for its JSON escapes."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int
    escapes: list[Span]

    def spans(self) -> Iterator[Span]:
        old_at, new_at = self.old_start, self.new_start
        for escape in self.escapes:
            if old_at < escape.old_start:
                yield Span(old_at, escape.old_start, new_at, escape.new_start)
            yield escape
            old_at, new_at = escape.old_end, escape.new_end
        if old_at < self.old_end:
            yield Span(old_at, self.old_end, new_at, self.new_end)


class Explained(NamedTuple):
    """A stretch of one side, with the reason why the other side lacks it."""

    start: int
    end: int
    reason: Reason


def flatten(nested: list[Explained]) -> list[Explained]:
    """Nested stretches as disjoint ones, the innermost reason winning."""
    flat: list[Explained] = []
    enclosing: list[Explained] = []
    at = 0
    outer_first = sorted(nested, key=lambda stretch: (stretch.start, -stretch.end))
    for stretch in [*outer_first, Explained(_BEYOND, _BEYOND, _UNREAD)]:
        while enclosing:
            innermost = enclosing[-1]
            stop = min(innermost.end, stretch.start)
            if at < stop:
                flat.append(Explained(at, stop, innermost.reason))
                at = stop
            if innermost.end > stretch.start:
                break
            enclosing.pop()
        enclosing.append(stretch)
        at = stretch.start
    return flat


def _cover(explained: Sequence[Explained], start: int, end: int) -> Iterator[tuple[int, int, Reason]]:
    """Split a range by the reasons that were given for its parts."""
    index = bisect_right(explained, start, key=attrgetter("end"))
    while start < end:
        if index == len(explained):
            stop, reason = end, _UNREAD
        elif start < explained[index].start:
            stop, reason = min(explained[index].start, end), _UNREAD
        else:
            stop, reason = min(explained[index].end, end), explained[index].reason
            index += 1
        yield start, stop, reason
        start = stop


def _split_off_moved(copies: list[Copy]) -> tuple[list[Copy], list[Span]]:
    """The most copies that can stay in order, and the spans of the rest."""
    if all(before.old_start <= after.old_start for before, after in pairwise(copies)):
        return copies, []
    in_order = set(longest_ascending([copy.old_start for copy in copies]))
    staying = [copy for index, copy in enumerate(copies) if index in in_order]
    return staying, [span for index, copy in enumerate(copies) if index not in in_order for span in copy.spans()]


def align(
    copies: list[Copy],
    removed: list[Explained],
    inserted: list[Explained],
    line_ends: set[int],
    *,
    old_length: int,
    new_length: int,
) -> Account:
    """`line_ends` are the offsets in the output of the line breaks that open a label."""
    removed = flatten(removed)
    staying, moved = _split_off_moved(copies)
    if moved:
        removed = flatten(removed + [Explained(s.old_start, s.old_end, s.reason or MOVED) for s in moved])
        arrivals = [Explained(s.new_start, s.new_end, s.reason or MOVED) for s in moved]
        inserted = sorted(inserted + arrivals, key=attrgetter("start", "end"))
    account = Account()
    removal_at: dict[int, int] = {}
    insertion_at: dict[int, int] = {}
    old_at = new_at = 0
    for copy in [*staying, Copy(old_length, old_length, new_length, new_length, [])]:
        if old_at < copy.old_start and new_at in line_ends and new_at < copy.new_start:
            # A line that ends before the syntax after it goes lets the two sides of a diff start lines together.
            account.append(old_at, old_at, new_at, new_at + 1, LABEL)
            new_at += 1
        for start, stop, reason in _cover(removed, old_at, copy.old_start):
            removal_at[start] = len(account.reasons)
            account.append(start, stop, new_at, new_at, reason)
        for start, stop, reason in _cover(inserted, new_at, copy.new_start):
            insertion_at[start] = len(account.reasons)
            account.append(copy.old_start, copy.old_start, start, stop, reason)
        account.extend(copy.escapes)
        old_at, new_at = copy.old_end, copy.new_end
    for span in moved:
        departure, arrival = removal_at[span.old_start], insertion_at[span.new_start]
        account.twins[departure], account.twins[arrival] = arrival, departure
    return account
