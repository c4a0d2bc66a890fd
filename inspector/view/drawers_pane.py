"""The list of a source's drawers. Each takes one row, and the one under the cursor is open, with all of its text."""

from collections.abc import Sequence
from textwrap import wrap

from rich.cells import cell_len, chop_cells

from inspector.core.trace import Drawer, Place
from inspector.view.pane import ScrollExtent, Story, TonedText
from inspector.view.text.glyphs import clipped, counted, printable
from inspector.view.text.wording import drawer_facts

_MARGIN = "  │ "


def drawer_lines(drawer: Drawer, width: int) -> list[str]:
    """Wrap a drawer's text to `width` cells, with stand-ins for its invisible characters."""
    lines = []
    for line in drawer.content.split("\n"):
        for part in wrap(printable(line), width, break_on_hyphens=False) or [""]:
            lines += chop_cells(part, width) or [""]  # `wrap` takes every character to be one cell wide
    return lines


class DrawersPane:
    """The `Pane` that shows what a mine would store, what an adapter gave, or what a palace holds."""

    def __init__(self) -> None:
        self.height = 1
        self.drawers: Sequence[Drawer] = ()
        self.cursor: int | None = None  # the index of the open drawer
        self.selected_text: str | None = None
        self._width = 1
        self._top = 0
        self._title = ""
        self._note = ""
        self._open_lines: list[str] = []
        self._wanted = 0  # the drawer to open once there is a list again

    def show(self, drawers: Sequence[Drawer], kind: str, note: str, size: tuple[int, int]) -> None:
        """List these drawers, each of which is a `kind`, as in "stored drawer". With none, show the `note`."""
        if drawers is self.drawers and size == (self._width, self.height) and note == self._note:
            return
        self.drawers, self._note, self._title = drawers, note, counted(len(drawers), kind) if drawers else ""
        self._width, self.height = size
        self._open(self._wanted)

    @property
    def drawer(self) -> Drawer | None:
        """The drawer that is open."""
        return None if self.cursor is None else self.drawers[self.cursor]

    def _open(self, index: int) -> None:
        if not self.drawers:
            self.cursor, self._open_lines, self._top = None, [], 0
            return
        self.selected_text = None
        self.cursor = self._wanted = max(min(index, len(self.drawers) - 1), 0)
        self._open_lines = drawer_lines(self.drawers[self.cursor], max(self._width - len(_MARGIN), 2))
        with_next = self.cursor + len(self._open_lines) + 2
        self.scroll_to_row(min(max(self._top, with_next - self.height), self.cursor))

    def _at(self, row: int) -> tuple[int, str | None]:
        """Give the drawer that a row of the whole list belongs to, and the row's text unless it is a heading."""
        if self.cursor is None or row <= self.cursor:
            return row, None
        if row <= self.cursor + len(self._open_lines):
            return self.cursor, self._open_lines[row - self.cursor - 1]
        return row - len(self._open_lines), None

    def _heading(self, index: int) -> list[TonedText]:
        drawer, is_open = self.drawers[index], index == self.cursor
        label = f"{'▾' if is_open else '▸'} drawer {drawer.chunk_index}  "
        if is_open:
            size = counted(len(drawer.content), "character")
            return [TonedText(label, ("key",)), TonedText(size, ("dim",))]
        start = printable(" ".join(drawer.content[: 4 * self._width].split()))
        return [TonedText(label, ("strong",)), TonedText(clipped(start, self._width - cell_len(label)), ("dim",))]

    def painted(self) -> list[list[TonedText]]:
        if not self.drawers:
            return [[TonedText(line, ("dim",))] for line in wrap(printable(self._note), max(self._width, 1))]
        tones = ("selected",) if self.selected_text else ()
        rows = map(self._at, range(self._top, min(self._top + self.height, self.scrolled().total)))
        return [
            self._heading(index) if line is None else [TonedText(_MARGIN, ("dim",)), TonedText(line, tones)]
            for index, line in rows
        ]

    def title(self, room: int) -> str:
        return clipped(self._title, room)

    @property
    def story(self) -> Story | None:
        if not (drawer := self.drawer):
            return None
        is_placed = drawer.raw_start is not None
        return Story(drawer_facts(drawer), "Enter shows it in the source." if is_placed else "", None)

    def scrolled(self) -> ScrollExtent:
        return ScrollExtent(self._top, len(self.drawers) + len(self._open_lines))

    @property
    def _last_top(self) -> int:
        return max(self.scrolled().total - self.height, 0)

    @property
    def fraction(self) -> float:
        return self._top / max(self._last_top, 1)

    def scroll(self, rows: int) -> None:
        self.scroll_to_row(self._top + rows)

    def scroll_to_row(self, above: int) -> None:
        self._top = max(min(above, self._last_top), 0)

    def scroll_to_fraction(self, fraction: float) -> None:
        self.scroll_to_row(round(fraction * self._last_top))

    def move(self, rows: int = 0, characters: int = 0) -> None:
        if self.cursor is None:  # the list is still on its way
            self._wanted = max(self._wanted + rows, 0)
            return
        is_in_view = self._top - len(self._open_lines) <= self.cursor < self._top + self.height
        self._open(self.cursor + rows if is_in_view else self._at(self._top)[0])

    def next_change(self, direction: int) -> bool:
        earlier = self.cursor
        self._open((earlier or 0) + direction)
        return self.cursor != earlier

    def point(self, row: int, side: int, column: int) -> None:
        if (index := self._at(self._top + row)[0]) != self.cursor and index < len(self.drawers):
            self._open(index)

    def press(self, row: int, x: int) -> None:
        self.selected_text = None
        self.point(row, 0, x)

    def drag(self, row: int, x: int) -> None:
        """Select the whole of the open drawer, since that is the unit that is stored."""
        self.selected_text = self.drawer.content if self.drawer else None

    def select(self, first: Place, last: Place) -> None:
        """Select nothing: a place of the source is shown in the diff or the conversation."""

    def drop_selection(self) -> None:
        self.selected_text = None

    def drop_cursor(self) -> None:
        """Keep the cursor, since one drawer is always open."""
        self.drop_selection()
