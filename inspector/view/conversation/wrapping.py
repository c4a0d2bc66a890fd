"""A turn's text as wrapped lines of cells, with its losses and cuts marked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from rich.cells import cell_len, chop_cells

from inspector.core.tracing import Loss
from inspector.view.diff.lines import Cell, Line
from inspector.view.text.glyphs import CUT, LINE_FEED, SPACE, UNSEEN, stand_in, superscript

_WORD = re.compile(r"[^ \n]+ *| +|\n")


def _cells(text: str, start: int, end: int, role: str) -> Iterator[Cell]:
    """A word at a time."""
    shows_spaces = role == "removed" and text[start:end].isspace()
    for found in _WORD.finditer(text, start, end):
        word, at = found[0], found.start()
        if word == "\n":
            yield Cell(LINE_FEED if shows_spaces else " ", role if shows_spaces else "same", at, 1, shows_spaces)
        elif word.isprintable() and not UNSEEN.search(word):
            yield Cell(SPACE * len(word) if shows_spaces else word, role, at, len(word), shows_spaces)
        else:
            for offset, character in enumerate(word, at):
                glyph = stand_in(character, True)
                yield Cell(glyph or character, role, offset, 1, bool(glyph))


def _marked(text: str, losses: Sequence[Loss], cuts: Mapping[int, int], bracketed: bool) -> Iterator[Cell]:
    starting = {loss.start: loss for loss in losses}
    edges = sorted({0, len(text), *cuts, *starting, *(loss.end for loss in losses)})
    loss = None
    for start, end in pairwise(edges):
        if start in cuts:
            yield Cell(f"{CUT}{cuts[start]}→", "cut", start, 0)
        loss = starting.get(start, loss if loss and start < loss.end else None)
        has_brackets = loss and bracketed and not text[loss.start : loss.end].isspace()
        if loss and has_brackets and start == loss.start:
            yield Cell("[-", "error", start, 0)
        yield from _cells(text, start, end, "removed" if loss else "same")
        if loss and has_brackets and end == loss.end:
            yield Cell(f"-]{superscript(loss.stage)}", "error", end, 0)


def _fitting(cell: Cell, width: int) -> Iterator[Cell]:
    if len(cell.text) * 2 <= width or cell_len(cell.text) <= width or cell.size != len(cell.text):
        yield cell
        return
    at = cell.start
    for part in chop_cells(cell.text, width):
        yield cell._replace(text=part, start=at, size=len(part))
        at += len(part)


def _append(line: Line, cell: Cell) -> None:
    last = line.cells[-1] if line.cells else None
    one_for_one = last and last.size == len(last.text) and cell.size == len(cell.text)
    if last and one_for_one and (last.role, last.glyph) == (cell.role, cell.glyph):
        line.cells[-1] = Cell(last.text + cell.text, last.role, last.start, last.size + cell.size, last.glyph)
    else:
        line.cells.append(cell)
    line.end = cell.start + cell.size
    line.changed |= cell.role == "removed" and not cell.glyph


def wrap(text: str, width: int, losses: Sequence[Loss], cuts: Mapping[int, int], *, bracketed: bool) -> list[Line]:
    """`bracketed` puts `[-` and `-]` around each loss, which shows it without colour."""
    lines: list[Line] = []
    room = -1
    for word in _marked(text, losses, cuts, bracketed):
        ends_line = word.size == 1 and text[word.start] == "\n"
        for cell in _fitting(word, width - 1):  # the last column is for a line feed
            needed = cell_len(cell.text)
            if room < (0 if ends_line else max(needed, 1)):
                lines.append(Line(None, cell.start))
                room = width - 1
            _append(lines[-1], cell)
            room = -1 if ends_line else room - needed
    return lines
