"""The output and exact account of a stage that picks text out of JSON, in any order."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.account import Account
from inspector.core.accounts.edits import Draft, Part
from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.sequences import longest_ascending
from inspector.core.accounts.span import MOVED, Nature, Range, Reason, Span
from inspector.core.finding_kinds import FindingKind

LABEL = Reason("record label", Nature.SYNTAX)
_UNREAD = Reason("JSON syntax, or a field that is not read", Nature.SYNTAX)
_BEYOND = 1 << 62


class Copy(NamedTuple):
    """A stretch of the input that appears in the output unchanged, except that its JSON escapes are decoded."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int
    escapes: list[Span]

    def spans(self) -> Iterator[Span]:
        """Yield the plain stretches and the escapes of this copy, in order."""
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
    """Turn nested stretches into disjoint ones. Where they overlap, the innermost reason wins."""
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


def _split_by_reason(explained: Sequence[Explained], start: int, end: int) -> Iterator[tuple[int, int, Reason]]:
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
    """Return as many copies as keep their input order, and the spans of the rest, which count as moved."""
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
    section_ends: Sequence[int] = (),
    old_length: int,
    new_length: int,
) -> Account:
    """Build the account of an output from what was copied into it, left out of it and inserted.

    `line_ends` are the offsets in the output of the line breaks that open a label. What is inserted before one of the
    `section_ends` stays with the input before it, so that a section is accounted for alike when it is read alone.
    """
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

    def insert(old: int, new_start: int, new_end: int) -> None:
        for start, stop, reason in _split_by_reason(inserted, new_start, new_end):
            insertion_at[start] = len(account.reasons)
            account.append(old, old, start, stop, reason)

    ends = iter(section_ends)
    section_end = next(ends, _BEYOND)
    for copy in [*staying, Copy(old_length, old_length, new_length, new_length, [])]:
        while section_end <= copy.new_start:
            insert(old_at, new_at, section_end)
            new_at, section_end = max(new_at, section_end), next(ends, _BEYOND)
        if old_at < copy.old_start and new_at in line_ends and new_at < copy.new_start:
            # Insert the line break before removing the syntax, so that both sides of a diff start lines together.
            account.append(old_at, old_at, new_at, new_at + 1, LABEL)
            new_at += 1
        for start, stop, reason in _split_by_reason(removed, old_at, copy.old_start):
            removal_at[start] = len(account.reasons)
            account.append(start, stop, new_at, new_at, reason)
        insert(copy.old_start, new_at, copy.new_start)
        account.extend(copy.escapes)
        old_at, new_at = copy.old_end, copy.new_end
    for span in moved:
        departure, arrival = removal_at[span.old_start], insertion_at[span.new_start]
        account.twins[departure], account.twins[arrival] = arrival, departure
    return account


ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)")
_ESCAPED = Reason("JSON escape", Nature.RESPELLED)


class Assembly:
    """A builder that collects the parts of an output, and the reasons for the input that is left out."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.remarks: list[Remark] = []
        self.parts: list[Part] = []
        self._sections: list[int] = []  # the number of parts before the end of each
        self._left_out: list[tuple[Node | Range | Part, Reason]] = []

    def write(self, text: str, reason: Reason = LABEL) -> None:
        """Append text that is not from the input, such as a label."""
        self.parts.append(Part(text, reason))

    def add(self, draft: Draft) -> None:
        """Append a draft's text, and keep the reasons for what was cut from it."""
        self.parts += draft.parts
        self._left_out += draft.cuts

    def end_section(self) -> None:
        """Mark the end of the output of one conversation of a bundle."""
        self._sections.append(len(self.parts))

    def leave_out(self, place: Node | Range, reason: str) -> None:
        """Give a reason for whatever is not kept of `place`. An inner place's reason beats an outer one's."""
        self._left_out.append((place, Reason(reason, Nature.JSON)))

    def set_apart(self, place: Node) -> None:
        """End the removals of syntax at both edges of `place`, so that it is accounted for alike when read alone."""
        self._left_out.append((place, _UNREAD))

    def skip_broken(self, place: Range, reason: str) -> None:
        """Leave out a broken record, and make a remark about it."""
        self.leave_out(place, reason)
        self.remarks.append(Remark(FindingKind.BROKEN_RECORD, f"Dropped {reason}", *place, Quote(*place)))

    def effect(self) -> Effect:
        return Effect("".join([part.text for part in self.parts]), self._account, remarks=self.remarks)

    def _account(self) -> Account:
        strings = _StringOffsets()
        copies: list[Copy] = []
        inserted: list[Explained] = []
        line_ends: set[int] = set()
        at = 0
        for part in chain.from_iterable(one.origin() if callable(one.origin) else (one,) for one in self.parts):
            end = at + len(part.text)
            if isinstance(part.origin, Reason):
                inserted.append(Explained(at, end, part.origin))
                if part.origin is LABEL and part.text[0] == "\n":
                    line_ends.add(at)
            elif part.text:
                copies.append(Copy(*strings.span(part), at, end, strings.escapes(part, at)))
            at = end
        removed = []
        for place, reason in self._left_out:
            if isinstance(place, Node):
                removed.append(Explained(*place.span, reason))
            elif not isinstance(place, Part):
                removed.append(Explained(*place, reason))
            elif not isinstance(place.origin, Reason):
                removed.append(Explained(*strings.span(place), reason))
        starts = list(accumulate((len(part.text) for part in self.parts), initial=0)) if self._sections else []
        ends = [starts[parts] for parts in self._sections]
        return align(copies, removed, inserted, line_ends, section_ends=ends, old_length=len(self.text), new_length=at)


class _StringOffsets:
    """A map from offsets in decoded JSON strings back through their escapes to offsets in the input."""

    def __init__(self) -> None:
        self._known: dict[Range, tuple[list[int], list[Range]]] = {}

    def _index(self, node: Node) -> tuple[list[int], list[Range]]:
        """Return each escape's offset in the decoded string, and each escape's range in the input."""
        start, end = span = node.span
        if end - start - 2 == len(node.value):
            return [], []
        if span not in self._known:
            places = [Range(*match.span()) for match in ESCAPE.finditer(node.text, start, end)]
            offsets, shift = [], start + 1
            for escape_start, escape_end in places:
                offsets.append(escape_start - shift)
                shift += escape_end - escape_start - 1
            self._known[span] = offsets, places
        return self._known[span]

    def span(self, part: Part) -> Range:
        """Return the range of the input that a part was taken from."""
        node, end = part.origin, part.start + len(part.text)
        if not isinstance(node, Node):
            return Range(part.start, end)
        offsets, places = self._index(node)

        def locate(offset: int) -> int:
            before = bisect_left(offsets, offset) - 1
            return places[before][1] + offset - offsets[before] - 1 if before >= 0 else node.span[0] + 1 + offset

        return Range(locate(part.start), locate(end))

    def escapes(self, part: Part, at: int) -> list[Span]:
        """Return a span for each escape in a part that starts at offset `at` of the output."""
        if not isinstance(part.origin, Node):
            return []
        offsets, places = self._index(part.origin)
        first, stop = bisect_left(offsets, part.start), bisect_left(offsets, part.start + len(part.text))
        shift = at - part.start
        pairs = zip(offsets[first:stop], places[first:stop], strict=True)
        return [Span(start, end, offset + shift, offset + shift + 1, _ESCAPED) for offset, (start, end) in pairs]
