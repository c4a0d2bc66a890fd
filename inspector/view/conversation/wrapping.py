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


def _brackets(text: str, losses: Sequence[Loss]) -> tuple[set[int], dict[int, int]]:
    """Where each opens, and where each closes with its stage. They hug the visible text."""
    opens, closes = set(), {}
    for start, end, stage, _ in losses:
        if visible := text[start:end].lstrip():
            opens.add(end - len(visible))
            closes[end - len(visible) + len(visible.rstrip())] = stage
    return opens, closes


def _marked(text: str, losses: Sequence[Loss], cuts: Mapping[int, int], bracketed: bool) -> Iterator[Cell]:
    opens, closes = _brackets(text, losses if bracketed else ())
    loss_ends = {loss.start: loss.end for loss in losses}
    lost_to = 0
    for start, end in pairwise(sorted({0, len(text), *cuts, *loss_ends, *loss_ends.values(), *opens, *closes})):
        if start in cuts:
            yield Cell(f"{CUT}{cuts[start]}→", "cut", start, 0)
        if start in opens:
            yield Cell("[-", "error", start, 0)
        lost_to = loss_ends.get(start, lost_to)
        yield from _cells(text, start, end, "removed" if start < lost_to else "same")
        if end in closes:
            yield Cell(f"-]{superscript(closes[end])}", "error", end, 0)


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
