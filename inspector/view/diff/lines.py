"""One side of a diff, written into wrapped rows of printable cells."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rich.cells import cell_len, get_character_cell_size

from inspector.view.text.glyphs import INVISIBLE, LINE_FEED, SPACE, stand_in

_RUNS = re.compile(r"([ -~]+)|[^\0-\x7f]+|.", re.DOTALL)  # printable ASCII, other scripts, or one control
_ENDS_LINE = re.compile(r" *+(?:[\r\n]|\Z)")
_SPACES = re.compile(r"( +)|[^ ]+")
_COMMON_STAND_INS = {character: stand_in(character) for character in "\r\n"}
_WORD_WRAP_REACH = 16
_new_tuple = tuple.__new__  # a third of the cost of calling a NamedTuple


class Cell(NamedTuple):
    """A piece of a row that is drawn in one style.

    `text` stands for the `size` characters at `start`: it is those characters, a visible stand-in for one, or a label
    if `size` is 0. `role` is `same`, `removed`, `added`, `respelled`, `moved` or `label`.
    """

    text: str
    role: str
    start: int
    size: int
    glyph: bool = False


class Line:
    """One side of one row. `number` counts from the window's first line, and is None on a continuation."""

    __slots__ = ("cells", "changed", "end", "has_cut", "number", "start")

    def __init__(self, number: int | None, start: int) -> None:
        self.number = number
        self.start = self.end = start
        self.cells: list[Cell] = []
        self.changed = self.has_cut = False

    def characters(self) -> Iterator[tuple[int, int]]:
        """Yield the offset of each character, with the column at which it ends."""
        column = 0
        for cell in self.cells:
            for index, drawn in enumerate(cell.text if cell.size == len(cell.text) else [cell.text]):
                column += cell_len(drawn)
                if cell.size:
                    yield cell.start + index, column

    def offset_at(self, column: int) -> int:
        """Return the offset of the character that is drawn at a column, or of the last one if the row is shorter."""
        return next((offset for offset, end in self.characters() if end > column), max(self.end - 1, self.start))

    def column_of(self, offset: int) -> int:
        """Return the column at which the character at an offset starts."""
        return max((end for at, end in self.characters() if at < offset), default=0)


class LineWriter:
    """A writer that wraps one side's text into rows of `width` cells.

    A new row starts no higher than `floor`, which the caller raises to keep the two sides of a diff level.
    """

    def __init__(
        self, text: str, width: int, *, starts_line: bool, raw: bool, as_bytes: Callable[[str], bytes] | None
    ) -> None:
        self.text = text
        self.lines: dict[int, Line] = {}
        self.row = -1
        self.floor = 0
        self.line: Line | None = None
        self.at_line_start = starts_line
        self._width = width
        self._room = 0
        self._number = 0
        self._raw = raw
        self._as_bytes = as_bytes

    @property
    def next_row(self) -> int:
        """The row that the next cell goes on, if it fits there."""
        return self.row if self.line else self.row + 1

    def _put(self, text: str, width: int, role: str, start: int, size: int, glyph: bool = False) -> None:
        """Add a cell that takes `width` columns, on a new row if this one has no room for it."""
        line = self.line
        if line is None or width > self._room:
            self.row = max(self.row + 1, self.floor)
            line = self.line = self.lines[self.row] = Line(self._number if self.at_line_start else None, start)
            self._room, self.at_line_start = self._width, False
        line.cells.append(_new_tuple(Cell, (text, role, start, size, glyph)))
        line.end = start + size
        self._room -= width
        if role != "same" and role != "label":
            line.changed = True

    def label(self, text: str, at: int, *, tag: bool = False) -> None:
        """Write a label that is not part of the text. With `tag`, it is the number of a stage."""
        if self._as_bytes and tag:
            return  # a stage's number would push the bytes out of their columns
        self._put(text, len(text), "label", at, 0, tag)

    def mark_cut(self, text: str, at: int) -> None:
        self.label(text, at)
        if self.line:
            self.line.has_cut = True

    def leave_room(self, width: int, at: int) -> None:
        """Skip the room of a mark that only the other side has, so that the two sides wrap at the same characters."""
        self._put("", width, "label", at, 0)

    def end_line(self) -> None:
        self.line, self.at_line_start = None, True
        self._number += 1

    def _write_narrow(self, text: str, role: str, start: int, glyph: bool = False) -> None:
        """Write characters that take one column each, wrapping at a space if there is one near the edge."""
        while len(text) > (room := self._room if self.line and self._room > 0 else self._width):
            cut = text.rfind(" ", max(room - _WORD_WRAP_REACH, 0), room) + 1 or room
            self._put(text[:cut], room, role, start, cut, glyph)
            text, start = text[cut:], start + cut
        self._put(text, len(text), role, start, len(text), glyph)

    def _write_ascii(self, text: str, role: str, start: int, show_spaces: bool) -> None:
        """Write printable ASCII, with dots for the spaces that end a line, or with `show_spaces` for all."""
        if show_spaces and " " in text:
            for run in _SPACES.finditer(text):
                self._write_narrow(SPACE * len(run[0]) if run[1] else run[0], role, start + run.start(), bool(run[1]))
        elif text[-1] == " " and _ENDS_LINE.match(self.text, start + len(text)):
            if words := text.rstrip(" "):
                self._write_narrow(words, role, start)
            self._write_narrow(SPACE * (len(text) - len(words)), role, start + len(words), True)
        else:
            self._write_narrow(text, role, start)

    def _write_non_ascii(self, text: str, role: str, start: int) -> None:
        """Write characters that may be wide, or that need a visible stand-in."""
        if len(text) > 1 and text.isprintable() and not INVISIBLE.search(text):
            is_word = len(text) <= _WORD_WRAP_REACH and self.text[start - 1 : start] == " "
            if is_word and (width := cell_len(text)) <= min(_WORD_WRAP_REACH, self._width):
                self._put(text, width, role, start, len(text))  # whole, on the next row if need be
                return
            first = used = 0
            room = self._room if self.line and self._room > 1 else self._width
            for index, width in enumerate(map(get_character_cell_size, text)):
                if used + width > room:
                    self._put(text[first:index], room, role, start + first, index - first)
                    first, used, room = index, 0, self._width
                used += width
            self._put(text[first:], used, role, start + first, len(text) - first)
            return
        for offset, character in enumerate(text, start):
            glyph = stand_in(character, self._raw)
            self._put(
                glyph or character,
                len(glyph) if glyph else get_character_cell_size(character),
                role,
                offset,
                1,
                bool(glyph),
            )

    def short_line(self, words: str, start: int) -> None:
        """Write a whole unchanged line of plain words that fits a row, twice as fast as `write` and `end_line`."""
        self.row, end = self.floor, start + len(words)
        line = self.lines[self.row] = Line(self._number, start)
        line.cells = [
            _new_tuple(Cell, (words, "same", start, len(words), False)),
            _new_tuple(Cell, (LINE_FEED, "same", end, 1, True)),
        ]
        line.end = end + 1
        self._number += 1

    def write(self, start: int, end: int, role: str) -> None:
        """Write text[start:end], which holds no line break but at its end. The caller ends the line."""
        text = self.text
        if self._as_bytes:
            for offset in range(start, end):
                digits = self._as_bytes(text[offset]).hex(" ") + " "
                self._put(digits, len(digits), role, offset, 1)
            return
        if end - start == 1 and (glyph := _COMMON_STAND_INS.get(text[start])):
            self._put(glyph, 1, role, start, 1, True)
            return
        if role == "same" and (words := text[start:end].removesuffix("\n")).isascii() and words.isprintable():
            # By far the commonest case, so it gets the shortest way.
            if words[-1:] > " " and len(words) <= (self._room if self.line else self._width):
                self._put(words, len(words), role, start, len(words))
            elif words:
                self._write_ascii(words, role, start, False)
            if start + len(words) < end:
                self._put(LINE_FEED, 1, role, end - 1, 1, True)
            return
        if role == "respelled" and end - start <= 6 and text[start] == "\\" and text[start:end].isprintable():
            self._put(text[start:end], end - start, role, start, end - start)  # an escape is not split over two rows
            return
        # Dots in a long removal would only make it harder to read.
        show_spaces = role != "same" and (end - start < 3 or text[start:end].isspace())
        for run in _RUNS.finditer(text, start, end):
            if run[1]:
                self._write_ascii(run[1], role, run.start(), show_spaces)
            elif run[0] == "\n":
                self._put(LINE_FEED, 1, role, run.start(), 1, True)
            else:
                self._write_non_ascii(run[0], role, run.start())
