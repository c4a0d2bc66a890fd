"""How the ends of drawers show in a diff."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.tracing import Cut
from inspector.view.text.glyphs import CUT


class CutMark(NamedTuple):
    """At an offset in the right-hand text."""

    offset: int
    text: str = CUT


def marks_of(cuts: Sequence[Cut], length: int) -> tuple[list[CutMark], list[Range]]:
    """The marks in a text of this length, and the stretches that two drawers share.

    Every start is marked. An end is marked only where the next drawer has started already.
    """
    marks: list[CutMark] = []
    shared: list[Range] = []
    open_count = shared_from = 0
    for offset, drawer, opens in cuts:
        open_count += 1 if opens else -1
        if opens and open_count == 2:
            shared_from = offset
        if not opens and open_count == 1:
            shared.append((max(shared_from, 0), min(offset, length)))
        if 0 <= offset <= length and (opens or open_count):
            marks.append(CutMark(offset, f"{CUT}{drawer}→" if opens else f"←{drawer}{CUT}"))
    return marks, shared
