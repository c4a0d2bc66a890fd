"""The output and exact account of a stage that picks text out of JSON."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter

from inspector.core.account import MOVED, Account, Nature, Piece, Range, Reason
from inspector.core.draft import Draft, Part
from inspector.core.jsondoc import Node
from inspector.core.sequences import longest_ascending
from inspector.core.transform import Effect, Remark

ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)")
LABEL = Reason("record label", Nature.SYNTAX)
_ESCAPED = Reason("JSON escape", Nature.RESPELLED)
_UNREAD = Reason("JSON syntax, or a field that is not read", Nature.SYNTAX)

Change = tuple[int, int, int, int, Reason]
Label = tuple[int, int, Reason]


class Assembly:
    """Collects the parts of an output, and reasons for the input that is left out."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.remarks: list[Remark] = []
        self.parts: list[Part] = []
        self._left_out: list[tuple[Node | Range | Part, Reason]] = []

    def write(self, text: str, reason: Reason = LABEL) -> None:
        self.parts.append(Part(text, reason))

    def add(self, draft: Draft) -> None:
        self.parts += draft.parts
        self._left_out += draft.cuts

    def leave_out(self, place: Node | Range, reason: str) -> None:
        """Give a reason for whatever is not kept of `place`. An inner place's reason beats an outer one's."""
        self._left_out.append((place, Reason(reason, Nature.JSON)))

    def lose(self, place: Node | Range, reason: str, quote: str, code: str = "speech_dropped") -> None:
        """Leave out something that the user would want to hear about."""
        self.leave_out(place, reason)
        start, end = _inside(place)
        self.remarks.append(Remark(code, f"Dropped {reason}", start, end, quote))

    def doubt(self, place: Node, message: str) -> None:
        """Warn, if the string at `place` reaches the output, that it is not what it seems."""
        start, end = _inside(place)
        self.remarks.append(Remark("wrong_speaker", message, start, end, place.value, only_if_stored=True))

    def effect(self) -> Effect:
        return Effect("".join([part.text for part in self.parts]), self._account, remarks=self.remarks)

    def _account(self) -> Account:
        strings = _Strings()
        carried: list[tuple[int, int, int, int, list[Change]]] = []
        inserted: list[Label] = []
        breaks: set[int] = set()
        at = 0
        for part in self.parts:
            end = at + len(part.text)
            if isinstance(part.origin, Reason):
                inserted.append((at, end, part.origin))
                if part.origin is LABEL and part.text[0] == "\n":
                    breaks.add(at)
            elif part.text:
                carried.append((*strings.span(part), at, end, strings.escapes(part, at)))
            at = end
        removed = []
        for place, reason in self._left_out:
            if not isinstance(place, Part):
                removed.append((*(place.span if isinstance(place, Node) else place), reason))
            elif not isinstance(place.origin, Reason):
                removed.append((*strings.span(place), reason))
        return _align(carried, _flatten(removed), inserted, breaks, len(self.text), at)


def _inside(place: Node | Range) -> Range:
    if not isinstance(place, Node):
        return place
    start, end = place.span
    return (start + 1, end - 1) if place.holds(str) else (start, end)


class _Strings:
    """Maps offsets in decoded JSON strings back through their escapes."""

    def __init__(self) -> None:
        self._known: dict[Range, tuple[list[int], list[Range]]] = {}

    def _index(self, node: Node) -> tuple[list[int], list[Range]]:
        """Each escape's offset in the decoded string, and its place in the input."""
        start, end = span = node.span
        if end - start - 2 == len(node.value):
            return [], []
        if span not in self._known:
            places = [match.span() for match in ESCAPE.finditer(node.text, start, end)]
            offsets, shift = [], start + 1
            for a, b in places:
                offsets.append(a - shift)
                shift += b - a - 1
            self._known[span] = offsets, places
        return self._known[span]

    def span(self, part: Part) -> Range:
        node, end = part.origin, part.start + len(part.text)
        if not isinstance(node, Node):
            return part.start, end
        offsets, places = self._index(node)

        def locate(offset: int) -> int:
            before = bisect_left(offsets, offset) - 1
            return places[before][1] + offset - offsets[before] - 1 if before >= 0 else node.span[0] + 1 + offset

        return locate(part.start), locate(end)

    def escapes(self, part: Part, at: int) -> list[Change]:
        if not isinstance(part.origin, Node):
            return []
        offsets, places = self._index(part.origin)
        first, stop = bisect_left(offsets, part.start), bisect_left(offsets, part.start + len(part.text))
        shift = at - part.start
        pairs = zip(offsets[first:stop], places[first:stop], strict=True)
        return [(a, b, offset + shift, offset + shift + 1, _ESCAPED) for offset, (a, b) in pairs]


def _flatten(labels: list[Label]) -> list[Label]:
    """Nested ranges as disjoint ones, the innermost reason winning."""
    flat: list[Label] = []
    open_ranges: list[Label] = []
    at = 0
    beyond = 1 << 62
    for label in [*sorted(labels, key=lambda label: (label[0], -label[1])), (beyond, beyond, _UNREAD)]:
        while open_ranges:
            _, end, reason = open_ranges[-1]
            stop = min(end, label[0])
            if at < stop:
                flat.append((at, stop, reason))
                at = stop
            if end > label[0]:
                break
            open_ranges.pop()
        open_ranges.append(label)
        at = label[0]
    return flat


def _cover(labels: Sequence[Label], start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Split a range by the labels on it. Gives each stretch and its label's index, or -1."""
    index = bisect_right(labels, start, key=itemgetter(1))
    while start < end:
        a, b = labels[index][:2] if index < len(labels) else (end, end)
        stop = min(a if start < a else b, end)
        yield start, stop, -1 if start < a else index
        index += start >= a
        start = stop


def _fragments(a: int, b: int, c: int, d: int, escapes: list[Change]) -> Iterator[Piece]:
    for escape in escapes:
        if a < escape[0]:
            yield a, escape[0], c, escape[2], None
        yield escape
        a, c = escape[1], escape[3]
    if a < b:
        yield a, b, c, d, None


def _align(
    carried: list[tuple[int, int, int, int, list[Change]]],
    removed: list[Label],
    inserted: list[Label],
    breaks: set[int],
    in_length: int,
    out_length: int,
) -> Account:
    """The most spans that can stay in order do; the rest have moved."""
    departures: dict[int, int] = {}  # input offset of moved text → its output offset
    if any(left[0] > right[0] for left, right in pairwise(carried)):
        staying = set(longest_ascending([span[0] for span in carried]))
        for index, span in enumerate(carried):
            for a, b, c, d, reason in () if index in staying else _fragments(*span):
                removed.append((a, b, reason or MOVED))
                inserted.append((c, d, reason or MOVED))
                departures[a] = c
        carried = [span for index, span in enumerate(carried) if index in staying]
        removed, inserted = _flatten(removed), sorted(inserted, key=itemgetter(0, 1))
    changes: list[Change] = []
    left_at: dict[int, int] = {}
    arrived_at: dict[int, int] = {}
    here = there = 0
    for a, b, c, d, escapes in [*carried, (in_length, in_length, out_length, out_length, [])]:
        if here < a and there in breaks and there < c:
            # A line that ends before the syntax after it goes lets the two sides of a diff start lines together.
            changes.append((here, here, there, there + 1, LABEL))
            there += 1
        for start, stop, index in _cover(removed, here, a):
            left_at[start] = len(changes)
            changes.append((start, stop, there, there, removed[index][2] if index >= 0 else _UNREAD))
        for start, stop, index in _cover(inserted, there, c):
            arrived_at[start] = len(changes)
            changes.append((a, a, start, stop, inserted[index][2]))
        changes += escapes
        here, there = b, d
    account = Account(changes)
    for source, target in departures.items():
        account.twins[left_at[source]], account.twins[arrived_at[target]] = (
            arrived_at[target],
            left_at[source],
        )
    return account
