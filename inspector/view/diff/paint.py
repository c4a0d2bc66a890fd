"""The painting of rows as segments with named styles. Each front end maps the names to its own colours."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.trace import RAW
from inspector.view.diff.diff import Cursor, Diff, ShownRow
from inspector.view.diff.layout import LEFT, RIGHT
from inspector.view.diff.lines import Cell, Line
from inspector.view.diff.rows import row_changed
from inspector.view.diff.sheet import Sheet
from inspector.view.diff.story import counterpart
from inspector.view.diff.syntax import Colour, colours, language, within
from inspector.view.diff.unseen_cells import split_at_unseen
from inspector.view.pane import TonedText
from inspector.view.text.embedder import unseen_sign
from inspector.view.text.glyphs import CUT, LINE_FEED, SPACE

_EVERYDAY = f"{LINE_FEED}{SPACE}⇥␍"
_LEXED_CHARACTERS = 8192
_SIGNS = {LEFT: "-", RIGHT: "+"}
_SIGN_TONES = {"-": "error", "+": "good"}


class Segment(NamedTuple):
    """A piece of text in one style: its `role` in the diff, the `ink` of its letters and any highlight."""

    text: str
    role: str
    ink: str = ""  # `glyph`, `warning` for a rarer stand-in, or a kind of syntax
    light: str = ""  # `cursor`, `twin` or `selected`
    start: int = 0
    unseen: str = ""  # the tone of text that the embedder does not see


class Half(NamedTuple):
    """One side of a row, or the whole of an inline row."""

    side: int
    numbers: tuple[str, ...]
    sign: str
    segments: list[Segment]
    unseen_sign: str = ""  # it takes the place of the space after the numbers


class Light(NamedTuple):
    """A highlight on some of one side's text."""

    start: int
    end: int
    name: str


def line_number(sheet: Sheet, side: int, line: Line | None) -> str:
    """Return a row's number for the gutter: that of its line, its byte offset in hex view, or … if not known yet."""
    if line and sheet.layout.hex and side == LEFT and sheet.stages.since == RAW:
        return f"{sheet.window.raw_offset(RAW, line.start):04x}"
    if not line or line.number is None:
        return ""
    first = sheet.first_line(side)
    return "…" if first is None else str(first + line.number)


def toned(half: Half) -> Iterator[TonedText]:
    """Yield a row's sign and then its text, each piece with its tones, of which later ones win.

    A changed character's own colour beats its syntax colour.
    """
    yield TonedText(half.sign, (_SIGN_TONES.get(half.sign, ""),))
    for text, role, ink, light, _, unseen in half.segments:
        yield TonedText(text, (role, ink, light) if role == "label" else (ink, unseen, role, light))


class Painter:
    """A painter for the rows of one diff, which adds syntax colour and highlights the cursor and the selection."""

    def __init__(self, diff: Diff, cursor: Cursor | None = None, *, syntax: bool = True) -> None:
        self._lights: dict[tuple[int, int], Light] = {}  # by sheet and side
        self._colours: dict[tuple[Sheet, int], list[Colour]] = {}
        self._language = None
        if syntax and not diff.layout.hex and not diff.trace.source.name.lower().endswith((".txt", ".log")):
            self._language = language(diff.trace, diff.stages.since)
        if cursor:
            self._lights[cursor.sheet, cursor.side] = Light(cursor.offset, cursor.offset + 1, "cursor")
            if twin := counterpart(diff, cursor):
                number, (start, end) = twin
                self._lights[number, 1 - cursor.side] = Light(start, end, "twin")

    def select(self, number: int, side: int, selected: Range) -> None:
        """Highlight a range of one side of sheet `number` as selected."""
        self._lights[number, side] = Light(*selected, "selected")

    def halves(self, item: ShownRow) -> list[Half]:
        """Paint a row as its left and right halves, or as a single one in an inline diff."""
        sheet, row = item.sheet, item.row
        numbers = line_number(sheet, LEFT, row[LEFT]), line_number(sheet, RIGHT, row[RIGHT])
        if not sheet.layout.inline:
            return [
                self._half(item, side, (numbers[side],), _SIGNS[side] if line and line.changed else " ")
                for side, line in enumerate(row)
            ]
        side = LEFT if row[LEFT] else RIGHT
        sign = _SIGNS[side] if row_changed(row) else " "
        right_light = self._lights.get((item.position.sheet, RIGHT))
        # An unchanged row stands for both sides.
        if item.shows_drawers or (row[RIGHT] and right_light and right_light.name != "twin"):
            side = RIGHT
        return [self._half(item, side, numbers, sign)]

    def _half(self, item: ShownRow, side: int, numbers: tuple[str, ...], sign: str) -> Half:
        line, light = item.row[side], self._lights.get((item.position.sheet, side))
        unseen = item.sheet.unseen_in(item.row) if side == RIGHT else []
        segments = [
            segment._replace(unseen=tone) if tone else segment
            for cell in (line.cells if line else ())
            for part, tone in split_at_unseen(cell, unseen)
            for segment in self._segments(item.sheet, side, part, light)
        ]
        return Half(side, numbers, sign, segments, unseen_sign(unseen))

    def _syntax(self, language: str, sheet: Sheet, side: int) -> list[Colour]:
        """Return the syntax colours of one side. Only the left is lexed: kept text takes its colour to the right."""
        if (sheet, side) not in self._colours:
            found = colours(language, sheet.texts[LEFT][:_LEXED_CHARACTERS])
            if side == RIGHT:
                carried = []
                for span in sheet.spans:
                    if span.reason is None:
                        shift = span.new_start - span.old_start
                        kept = within(found, span.old_start, span.old_end)
                        carried += [Colour(start + shift, end + shift, kind) for start, end, kind in kept]
                found = carried
            self._colours[sheet, side] = found
        return self._colours[sheet, side]

    def _segments(self, sheet: Sheet, side: int, cell: Cell, light: Light | None) -> list[Segment]:
        """Split a cell into segments wherever its colour or its highlight changes."""
        start, end = cell.start, cell.start + cell.size
        overlaps = sheet.overlaps if side == RIGHT else []
        if not (light or self._language or overlaps or cell.glyph or cell.role == "label"):
            return [Segment(cell.text, cell.role, "", "", start)]
        if cell.role == "label" and cell.glyph:  # a stage's number takes the colour of the change before it
            return [Segment(cell.text, cell.role, "error" if side == LEFT else "good", "", start)]
        if light and not (cell.size and light.start < end and start < light.end):
            light = None
        ink, inks = "", []
        shared = [
            Colour(max(first, start), min(stop, end), "overlap")
            for first, stop in overlaps
            if first < end and start < stop
        ]
        if cell.role == "label" and CUT in cell.text:
            ink = "cut"
        elif shared and cell.role == "same":
            ink, inks = "overlap" if cell.size != len(cell.text) else "", shared
        elif cell.glyph:
            ink = "glyph" if cell.text[0] in _EVERYDAY else "warning"
        elif self._language and cell.role == "same":
            inks = within(self._syntax(self._language, sheet, side), start, end)
        if cell.size != len(cell.text) or not (light or inks):
            return [Segment(cell.text, cell.role, ink, light.name if light else "", start)]
        edges = {start, end}
        for colour in inks:
            edges |= {colour.start, colour.end}
        if light:
            edges |= {max(light.start, start), min(light.end, end)}
        return [
            Segment(
                cell.text[first - start : stop - start],
                cell.role,
                next((colour.kind for colour in inks if colour.start <= first < colour.end), ink),
                light.name if light and light.start <= first < light.end else "",
                first,
            )
            for first, stop in pairwise(sorted(edges))
        ]
