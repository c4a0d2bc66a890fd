"""A conversation's rows as segments with named styles."""

from collections.abc import Iterator
from itertools import pairwise

from inspector.core.conversation.conversation import Spot
from inspector.view.conversation.rows import HEADING, Row
from inspector.view.diff.lines import Cell
from inspector.view.diff.paint import Light, Segment


def _light(row: Row, cursor: Spot | None, selection: tuple[Spot, Spot] | None) -> Light | None:
    if selection and selection[0].turn <= row.turn <= selection[1].turn:
        first, last = selection
        start = first.offset if row.turn == first.turn else 0
        return Light(start, last.offset + 1 if row.turn == last.turn else row.line.end, "selected")
    return Light(cursor.offset, cursor.offset + 1, "cursor") if cursor and cursor.turn == row.turn else None


def _parts(cell: Cell, light: Light | None) -> Iterator[Segment]:
    start, end, ink = cell.start, cell.start + cell.size, "glyph" if cell.glyph else ""
    if not light or not (cell.size and light.start < end and start < light.end):
        yield Segment(cell.text, cell.role, ink, "", start)
    elif cell.size != len(cell.text):
        yield Segment(cell.text, cell.role, ink, light.name, start)
    else:
        for first, stop in pairwise(sorted({start, max(light.start, start), min(light.end, end), end})):
            lit = light.name if light.start <= first < light.end else ""
            yield Segment(cell.text[first - start : stop - start], cell.role, ink, lit, first)


def segments(row: Row, cursor: Spot | None = None, selection: tuple[Spot, Spot] | None = None) -> list[Segment]:
    light = _light(row, cursor, selection)
    found = [segment for cell in row.line.cells for segment in _parts(cell, light)]
    if row.is_heading and cursor == (row.turn, HEADING):
        found[0] = found[0]._replace(light="cursor")
    return [Segment(row.sign.text, row.sign.tone), *found] if row.sign.text else found
