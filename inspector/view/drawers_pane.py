"""The list of a source's drawers. Each takes one row, and the one under the cursor is open, with all of its text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from textwrap import wrap
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from inspector.core.mining.embedder import Embedder, UnknownEmbedder, Unseen
from inspector.core.trace import Drawer, Place
from inspector.view.pane import ScrollExtent, Story, TonedText
from inspector.view.text.embedder import UNSEEN_TONES, unseen_line, unseen_sign
from inspector.view.text.glyphs import clipped, counted, printable, stand_in
from inspector.view.text.wording import StyledText, as_sentence, drawer_facts, record_lines, routing_lines, short_label
from inspector.view.unseen import unseen_in_drawer

if TYPE_CHECKING:  # slow to import, and most sessions verify nothing
    from inspector.core.verify.claim import ClaimedDrawer

_MARGIN = "  │ "
_INDENT = "  "
_MOST_SEARCHED = 300  # drawers, for one key


def _wrapped(line: str, width: int) -> list[str]:
    parts = wrap(line, width, break_on_hyphens=False) or [""]
    return [
        row for part in parts for row in chop_cells(part, width) or [""]
    ]  # `wrap` takes every character as one cell


def drawer_lines(drawer: Drawer, width: int) -> list[str]:
    """Wrap a drawer's text to `width` cells, with stand-ins for its invisible characters."""
    return [row for line in drawer.content.split("\n") for row in _wrapped(printable(line), width)]


def _marked_rows(content: str, width: int, unseen: Sequence[Unseen]) -> Iterator[list[TonedText]]:
    """Yield the rows of a drawer's text, each with its margin, and with what the embedder does not see marked."""
    marks: list[Unseen | None] = [None] * len(content)
    for one in unseen:
        marks[one.start : one.end] = [one] * (one.end - one.start)
    start = 0
    for line in content.split("\n"):
        shown, at = printable(line), 0
        stand_ins = line if shown == line else [stand_in(character, True) or character for character in line]
        shown_marks = [marks[offset] for offset, drawn in enumerate(stand_ins, start) for _ in drawn]
        for row in _wrapped(shown, width):
            at = shown.index(row, at)
            in_row = shown_marks[at : at + len(row)]
            margin = TonedText((unseen_sign(filter(None, in_row)) or " ").rjust(2) + _MARGIN[2:], ("dim",))
            tones = ((UNSEEN_TONES[mark.cause],) if mark else () for mark in in_row)
            runs = groupby(zip(row, tones, strict=True), itemgetter(1))
            yield [margin, *(TonedText("".join(map(itemgetter(0), run)), tone) for tone, run in runs)]
            at += len(row)
        start += len(line) + 1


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
        self._claimed: Sequence[ClaimedDrawer] = ()
        self._has_many_labels = False
        self._embedder: Embedder | None = None
        self._open_lines: list[list[TonedText]] = []
        self._fact_rows = 0  # the open drawer's rows that come before its text
        self._wanted = 0  # the drawer to open once there is a list again

    def show(
        self,
        drawers: Sequence[Drawer],
        kind: str,
        note: str,
        size: tuple[int, int],
        claimed: "Sequence[ClaimedDrawer]" = (),
        embedder: Embedder | UnknownEmbedder | None = None,
    ) -> None:
        """List these drawers, each of which is a `kind`, as in "stored drawer". With none, show the `note`.

        `claimed` has the same drawers as an adapter gave them, if one did. What the `embedder` does not see is marked.
        """
        known = embedder if isinstance(embedder, Embedder) else None
        if drawers is self.drawers and (size, note, known) == ((self._width, self.height), self._note, self._embedder):
            return
        self._embedder = known
        self.drawers, self._note, self._title = drawers, note, counted(len(drawers), kind) if drawers else ""
        self._claimed, self._has_many_labels = claimed, len({drawer.source_file for drawer in drawers}) > 1
        self._width, self.height = size
        self._open(self._wanted)

    @property
    def drawer(self) -> Drawer | None:
        """The drawer that is open."""
        return None if self.cursor is None else self.drawers[self.cursor]

    def _unseen(self, index: int) -> list[Unseen]:
        return unseen_in_drawer(self._embedder, self.drawers, index) if self._embedder else []

    def _open(self, index: int) -> None:
        if not self.drawers:
            self.cursor, self._open_lines, self._top = None, [], 0
            return
        self.selected_text = None
        self.cursor = self._wanted = max(min(index, len(self.drawers) - 1), 0)
        drawer, width = self.drawers[self.cursor], max(self._width - len(_MARGIN), 2)
        facts = record_lines(drawer, self._claimed[self.cursor] if self._claimed else None)
        rows = [[TonedText(_INDENT + row, (fact.tone,))] for fact in facts for row in _wrapped(fact.text, width)]
        self._fact_rows = len(rows)
        self._open_lines = [*rows, *_marked_rows(drawer.content, width, self._unseen(self.cursor))]
        with_next = self.cursor + len(self._open_lines) + 2
        self.scroll_to_row(min(max(self._top, with_next - self.height), self.cursor))

    def _at(self, row: int) -> tuple[int, int | None]:
        """Give the drawer that a row of the whole list belongs to, and which of its open lines it is, if one."""
        if self.cursor is None or row <= self.cursor:
            return row, None
        if row <= self.cursor + len(self._open_lines):
            return self.cursor, row - self.cursor - 1
        return row - len(self._open_lines), None

    def _heading(self, index: int) -> list[TonedText]:
        drawer, is_open = self.drawers[index], index == self.cursor
        of = f" of {clipped(short_label(drawer.source_file), self._width // 2)}" if self._has_many_labels else ""
        label = f"{'▾' if is_open else '▸'}{unseen_sign(self._unseen(index)) or ' '}drawer {drawer.chunk_index}{of}  "
        if is_open:
            size = counted(len(drawer.content), "character")
            return [TonedText(label, ("key",)), TonedText(clipped(size, self._width - cell_len(label)), ("dim",))]
        start = printable(" ".join(drawer.content[: 4 * self._width].split()))
        return [TonedText(label, ("strong",)), TonedText(clipped(start, self._width - cell_len(label)), ("dim",))]

    def _open_line(self, number: int) -> list[TonedText]:
        if number < self._fact_rows or not self.selected_text:
            return self._open_lines[number]
        margin, *parts = self._open_lines[number]
        return [margin, *(TonedText(text, (*tones, "selected")) for text, tones in parts)]

    def painted(self) -> list[list[TonedText]]:
        if not self.drawers:
            return [[TonedText(line, ("dim",))] for line in wrap(printable(self._note), max(self._width, 1))]
        rows = map(self._at, range(self._top, min(self._top + self.height, self.scrolled().total)))
        return [self._heading(index) if line is None else self._open_line(line) for index, line in rows]

    def title(self, room: int) -> str:
        return clipped(self._title, room)

    @property
    def story(self) -> Story | None:
        if self.cursor is None:
            return None
        drawer, unseen = self.drawers[self.cursor], unseen_line(self._unseen(self.cursor), is_part=True)
        if self._embedder:  # the list may have been made before the embedder was loaded
            drawer = drawer._replace(embedded_characters=self._embedder.read(drawer.content).embedded_characters)
        is_placed, reasons = drawer.raw_start is not None, routing_lines(drawer)
        filed = StyledText(" ".join(map(as_sentence, reasons))) if reasons else None
        return Story(drawer_facts(drawer), "Enter shows it in the source." if is_placed else "", None, filed, unseen)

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

    def next_unseen(self, direction: int) -> bool:
        if self.cursor is None:
            return False
        others = range(self.cursor + direction, len(self.drawers) if direction > 0 else -1, direction)
        for passed, index in enumerate(others):
            if self._unseen(index) or passed == _MOST_SEARCHED:
                self._open(index)
                return True
        return False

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
