"""Rows as segments with named styles. Each front end maps the names to its own colours."""

from bisect import bisect_right
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from inspector.core.account import Range
from inspector.view.diff import Diff, Shown
from inspector.view.glyphs import CUT, LINE_FEED, SPACE
from inspector.view.lines import Cell, Line
from inspector.view.page import LEFT, RIGHT, Page, row_changed
from inspector.view.story import counterpart
from inspector.view.viewport import Cursor

_EVERYDAY = f"{LINE_FEED}{SPACE}⇥␍"


class Segment(NamedTuple):
    text: str
    role: str
    ink: str = ""  # `glyph`, `warning` for a rarer stand-in, or a kind of syntax
    light: str = ""  # `cursor` or `twin`
    start: int = 0


class Half(NamedTuple):
    """One side of a row, or the whole of an inline row."""

    side: int
    numbers: tuple[str, ...]
    sign: str
    segments: list[Segment]


def line_number(page: Page, side: int, line: Line | None) -> str:
    if line and page.layout.hex and side == LEFT and not page.stages[LEFT]:
        return f"{page.window.run.byte_offset(page.start(LEFT) + line.start):04x}"
    if not line or line.number is None:
        return ""
    first = page.first_line(side)
    return "…" if first is None else str(first + line.number)


def halves_of(item: Shown) -> list[tuple[int, Line | None, str]]:
    """Each side that is drawn, with its line and its sign."""
    row, layout = item.row, item.page.layout
    if layout.inline:
        side = LEFT if row[LEFT] else RIGHT
        return [(side, row[side], "-+"[side] if row_changed(row) else " ")]
    return [(side, line, "-+"[side] if line and line.changed else " ") for side, line in enumerate(row)]


class Painter:
    def __init__(self, diff: Diff, cursor: Cursor | None = None, *, syntax: bool = True) -> None:
        self._lights: dict[tuple[int, int], tuple[Range, str]] = {}
        self._colours: dict[tuple[Page, int], list[tuple[int, int, str]]] = {}
        self._language = None
        if syntax and not diff.layout.hex and not diff.trace.source.name.lower().endswith((".txt", ".log")):
            from inspector.view.syntax import language

            readers = [s.number for s in diff.trace.stages if s.transform.reads_json]
            self._language = language(diff.trace.source, diff.stages[LEFT], min(readers, default=1 << 30))
        if cursor:
            self._lights[cursor.page, cursor.side] = (cursor.offset, cursor.offset + 1), "cursor"
            if twin := counterpart(diff, cursor):
                self._lights[twin[0], 1 - cursor.side] = twin[1], "twin"

    def halves(self, item: Shown) -> list[Half]:
        page, found = item.page, []
        for side, line, sign in halves_of(item):
            numbers = tuple(
                line_number(page, s, item.row[s]) for s in ((LEFT, RIGHT) if page.layout.inline else (side,))
            )
            light = self._lights.get((item.position.page, side))
            if page.layout.inline and line and (other := item.row[RIGHT]) and side == LEFT:
                # An unchanged row stands for both sides.
                light = self._lights.get((item.position.page, RIGHT))
                if light and light[1] == "cursor":
                    side, line = RIGHT, other
                else:
                    light = self._lights.get((item.position.page, LEFT))
            segments = (
                [segment for cell in line.cells for segment in self._segments(page, side, cell, light)] if line else []
            )
            found.append(Half(side, numbers, sign, segments))
        return found

    def _syntax(self, page: Page, side: int) -> list[tuple[int, int, str]]:
        if self._language and (page, side) not in self._colours:
            from inspector.view.syntax import colours

            left = colours(self._language, page.texts[LEFT][:8192])
            self._colours[page, side] = left if side == LEFT else [
                (start + span.c - span.a, end + span.c - span.a, kind)
                for span in page.spans
                if span.reason is None
                for start, end, kind in _within(left, span.a, span.b)
            ]  # fmt: skip
        return self._colours.get((page, side), [])

    def _segments(self, page: Page, side: int, cell: Cell, light: tuple[Range, str] | None) -> list[Segment]:
        start, end = cell.start, cell.start + cell.size
        if not (light or self._language or cell.glyph or cell.role == "label"):
            return [Segment(cell.text, cell.role, "", "", start)]
        lit = light if light and light[0][0] < end and start < light[0][1] and cell.size else None
        if cell.role == "label" and cell.glyph:  # a stage's number takes the colour of the change before it
            return [Segment(cell.text, cell.role, "error" if side == LEFT else "good", "", start)]
        ink = ("glyph" if cell.text[0] in _EVERYDAY else "warning") if cell.glyph or cell.text == CUT else ""
        inks = (
            _within(self._syntax(page, side), start, end) if self._language and not ink and cell.role == "same" else []
        )
        if cell.size != len(cell.text) or not (lit or inks):
            return [Segment(cell.text, cell.role, ink, lit[1] if lit else "", start)]
        edges = {start, end, *(edge for stretch in inks for edge in stretch[:2]), *(lit[0] if lit else ())}
        cuts = sorted(edge for edge in edges if start <= edge <= end)
        return [
            Segment(
                cell.text[a - start : b - start],
                cell.role,
                next((kind for first, last, kind in inks if first <= a < last), ink),
                lit[1] if lit and lit[0][0] <= a < lit[0][1] else "",
                a,
            )
            for a, b in pairwise(cuts)
        ]


def _within(colours: list[tuple[int, int, str]], start: int, end: int) -> list[tuple[int, int, str]]:
    found = []
    for index in range(bisect_right(colours, start, key=itemgetter(1)), len(colours)):
        first, last, kind = colours[index]
        if first >= end:
            break
        found.append((max(first, start), min(last, end), kind))
    return found
