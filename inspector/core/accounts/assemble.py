"""The output and exact account of a stage that picks text out of JSON."""

import re
from bisect import bisect_left

from inspector.core.accounts.account import Account
from inspector.core.accounts.align import LABEL, Copy, Explained, align
from inspector.core.accounts.draft import Draft, Part
from inspector.core.accounts.effect import Effect, Quote, Remark
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Nature, Range, Reason, Span

ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)")
_ESCAPED = Reason("JSON escape", Nature.RESPELLED)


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

    def skip_broken(self, place: Range, reason: str) -> None:
        self.leave_out(place, reason)
        self.remarks.append(Remark("broken_record", f"Dropped {reason}", *place, Quote(*place)))

    def effect(self) -> Effect:
        return Effect("".join([part.text for part in self.parts]), self._account, remarks=self.remarks)

    def _account(self) -> Account:
        strings = _Strings()
        copies: list[Copy] = []
        inserted: list[Explained] = []
        line_ends: set[int] = set()
        at = 0
        for part in self.parts:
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
        return align(copies, removed, inserted, line_ends, old_length=len(self.text), new_length=at)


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
            for escape_start, escape_end in places:
                offsets.append(escape_start - shift)
                shift += escape_end - escape_start - 1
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

    def escapes(self, part: Part, at: int) -> list[Span]:
        if not isinstance(part.origin, Node):
            return []
        offsets, places = self._index(part.origin)
        first, stop = bisect_left(offsets, part.start), bisect_left(offsets, part.start + len(part.text))
        shift = at - part.start
        pairs = zip(offsets[first:stop], places[first:stop], strict=True)
        return [Span(start, end, offset + shift, offset + shift + 1, _ESCAPED) for offset, (start, end) in pairs]
