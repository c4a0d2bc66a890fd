"""The part of a diff that is in view, and the cursor in it.

The user's place is a raw byte offset, which means the same under every pipeline, stage and width.
"""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rich.cells import cell_len

from inspector.core.trace import Place
from inspector.view.diff.diff import Cursor, Diff, DiffPosition, DiffSelection, Fold, Pending, ShownRow
from inspector.view.diff.layout import LEFT, RIGHT, Geometry
from inspector.view.diff.paint import Half, Painter, toned
from inspector.view.diff.sheet import Stop
from inspector.view.diff.story import story
from inspector.view.pane import ScrollExtent, Story, TonedText
from inspector.view.text.glyphs import clipped
from inspector.view.text.wording import stage_title
from inspector.view.unseen import unseen_stops

_COUNTED_SHEETS = 4  # the rows of a longer diff are estimated, since counting them means laying them all out
_USUAL_ROWS_PER_SHEET = 40
_MOST_SEARCHED = 40  # sheets, for one key


class DiffPane:
    """The `Pane` that shows a diff between two stages."""

    def __init__(self, diff: Diff, height: int) -> None:
        self.diff = diff
        self.geometry = Geometry(diff.layout)
        self._selection: DiffSelection | None = None
        self._drag_start: Cursor | None = None
        self.height = height
        self.top: DiffPosition | None = None
        self.cursor: Cursor | None = None
        self._anchor = 0
        self._cursor_place: Place | None = None
        self._follows_cursor = False  # until the user scrolls away from it
        self.show(diff)

    def show(self, diff: Diff) -> None:
        """Change the diff, and keep the place."""
        self.diff, self.top, self.cursor = diff, None, None
        self._selection = self._drag_start = None
        with suppress(Pending):
            spot = self.diff.locate(Place(self._anchor))
            diff.fold = diff.fold and diff.has_changes(spot.sheet)
            start = self._position_of(spot) if self._anchor else diff.first()
            self.top = start and diff.head_of(start)
            self._fill()
            if self._cursor_place:
                self.cursor = self.diff.locate(self._cursor_place)
                if self._follows_cursor:
                    self._reveal(self.cursor)

    def resize(self, height: int) -> None:
        if height != self.height:
            self.height = height
            with suppress(Pending):
                self._fill()

    @property
    def place(self) -> Place:
        """The place in the source of the cursor, or else of the first row in view."""
        return self._cursor_place if self.cursor and self._cursor_place else Place(self._anchor)

    def scroll_to_place(self, place: Place) -> None:
        self._anchor, self._cursor_place = place.raw_offset, None
        self.show(self.diff)

    def forget_place(self) -> None:
        self._anchor, self._cursor_place = 0, None

    def drop_cursor(self) -> None:
        self.cursor = self._cursor_place = self._selection = None

    def screen(self) -> list[ShownRow | Fold]:
        return list(islice(self.diff.items(self.top), self.height))

    def title(self, room: int) -> str:
        trace = self.diff.trace
        caveat = "(provisional) " if trace.is_provisional else ""
        title = caveat + " → ".join(stage_title(trace, stage) for stage in self.diff.stages)
        if cell_len(title) <= room:
            return title
        since, until = (stage_title(trace, stage, brief=True) for stage in self.diff.stages)
        title = f"{caveat}{since} → {until}"
        return clipped(title if cell_len(title) <= room else title.replace("stage ", ""), room)

    @property
    def story(self) -> Story | None:
        return story(self.diff, self.cursor) if self.cursor else None

    def painter(self) -> Painter:
        """Make a painter that lights up the cursor and the selection."""
        painter = Painter(self.diff, self.cursor)
        if selection := self._selection:
            for number in {item.position.sheet for item in self.screen()} & set(selection.sheets):
                painter.select(number, selection.first.side, selection.range_on(self.diff, number))
        return painter

    def painted(self) -> list[list[TonedText]]:
        painter, width = self.painter(), self.geometry.text_start(RIGHT) + self.diff.layout.width
        rows = [
            [TonedText(f"⋯ {item.label} ⋯".center(width), ("dim",))]
            if isinstance(item, Fold)
            else self._painted_row(painter.halves(item))
            for item in self.screen()
        ]
        return rows or [[TonedText("(empty)" if self.diff.is_empty else "working…", ("dim",))]]

    def _painted_row(self, halves: list[Half]) -> list[TonedText]:
        row, rule = [], ""
        for half in halves:
            # The rule and the numbers are one piece, since each piece costs a little to draw.
            row.append(TonedText(rule + self.geometry.gutter(half.side, half.numbers, half.unseen_sign), ("dim",)))
            row += toned(half)
            used = cell_len("".join([segment.text for segment in half.segments]))
            rule = " " * (self.diff.layout.width - used) + "│"
        return row

    @property
    def fraction(self) -> float:
        if not self.top:
            return 0
        return (self.top.sheet + self.top.row / len(self.diff.sheet(self.top.sheet).rows)) / self.diff.sheet_count

    def _positions(self) -> list[DiffPosition] | None:
        if self.diff.sheet_count > _COUNTED_SHEETS or not self.top:
            return None
        return [item.position for item in self.diff.items(self.diff.first())]

    def scrolled(self) -> ScrollExtent:
        if positions := self._positions():
            return ScrollExtent(bisect_left(positions, self.top or positions[0]), len(positions))
        screen = self.screen()
        more_above = any(self._walk(self.top, -1))
        more_below = bool(screen) and any(self._walk(screen[-1].position, 1))
        hidden = self.diff.sheet_count * _USUAL_ROWS_PER_SHEET if more_above or more_below else 0
        return ScrollExtent(round(self.fraction * hidden) if more_below else hidden, hidden + self.height)

    @property
    def is_at_end(self) -> bool:
        screen = self.screen()
        return bool(screen) and not any(self._walk(screen[-1].position, 1))

    def scroll_to_row(self, above: int) -> None:
        scrolled = self.scrolled()
        if self._positions() or abs(above - scrolled.above) <= self.height:
            self.scroll(above - scrolled.above)
        else:
            self.scroll_to_fraction(above / max(scrolled.total - self.height, 1))

    def _position_of(self, cursor: Cursor) -> DiffPosition | None:
        sheet = self.diff.sheet(cursor.sheet)
        return DiffPosition(cursor.sheet, sheet.row_of(cursor.side, cursor.offset)) if sheet.rows else self.diff.first()

    def _fill(self) -> None:
        """Scroll back until the view is full."""
        for _ in range(self.height - len(self.screen())):
            self.top = (self.top and self.diff.preceding(self.top)) or self.top

    def _scroll_to(self, top: DiffPosition | None) -> None:
        self.top = top
        self._fill()
        if self.top == self.diff.first():
            self._anchor = 0
        elif self.top:
            sheet = self.diff.sheet(self.top.sheet)
            self._anchor = sheet.window.raw_offset(self.diff.stages.since, sheet.left_offset_at(self.top.row))

    def _walk(self, start: DiffPosition | None, direction: int) -> Iterator[DiffPosition]:
        with suppress(Pending):
            while start and (start := self.diff.following(start) if direction > 0 else self.diff.preceding(start)):
                yield start

    def scroll(self, rows: int) -> None:
        with suppress(Pending):
            self._scroll_to([self.top, *islice(self._walk(self.top, rows), abs(rows))][-1])
            self._follows_cursor = bool(self._cursor_in_view())

    def scroll_to_fraction(self, fraction: float) -> None:
        with suppress(Pending):
            target = None
            if fraction < 1:
                number, part = divmod(max(fraction, 0) * self.diff.sheet_count, 1)
                row = int(part * len(self.diff.sheet(int(number)).rows))
                target = self.diff.step(DiffPosition(int(number), row - 1), 1)
            target = target or self.diff.last()
            self._scroll_to(target and self.diff.head_of(target))
            self._follows_cursor = bool(self._cursor_in_view())

    def _put_cursor(self, cursor: Cursor) -> None:
        sheet = self.diff.sheet(cursor.sheet)
        if not sheet.texts[cursor.side]:
            return
        self.cursor, self._follows_cursor = cursor, True
        self._cursor_place = sheet.window.place(sheet.stages[cursor.side], cursor.offset)
        self._reveal(cursor)

    def _reveal(self, cursor: Cursor) -> None:
        if not (position := self._position_of(cursor)):
            return
        if not self.diff.is_shown(position):
            self.diff.open(position.sheet)
        in_view = [item.position for item in self.screen()]
        if position not in in_view:
            if in_view and position in islice(self._walk(in_view[-1], 1), 2):
                above = self.height - 1
            elif position in islice(self._walk(self.top, -1), 2):
                above = 0
            else:
                above = self.height // 3
            self._scroll_to([position, *islice(self._walk(position, -1), above)][-1])

    def go_to(self, place: Place) -> None:
        self._anchor, self._cursor_place, self._follows_cursor = place.raw_offset, place, True
        with suppress(Pending):
            self._put_cursor(self.diff.locate(place))

    def character_near(self, row: int, side: int, column: int) -> Cursor | None:
        """Find the character at a point of the screen, or else the last one above it on that side."""
        for above, item in enumerate(reversed(self.screen()[: max(row, 0) + 1])):
            if isinstance(item, ShownRow) and (line := item.row[side]) and line.start < line.end:
                return Cursor(item.position.sheet, side, line.end - 1 if above else line.offset_at(column))
        return None

    def point(self, row: int, side: int, column: int) -> None:
        item = next(iter(self.screen()[max(row, 0) :]), None)
        if isinstance(item, Fold):
            self.diff.open(item.position.sheet)
        elif item:
            side = item.side_drawn(side)
            if line := item.row[side]:
                self._put_cursor(self.diff.settle(Cursor(item.position.sheet, side, line.offset_at(column))))

    def press(self, row: int, x: int) -> None:
        side, column = self.geometry.side_at(x)
        item = next(iter(self.screen()[row:]), None)
        self._selection = self._drag_start = None
        if isinstance(item, ShownRow):
            self._drag_start = self.character_near(row, item.side_drawn(side), column)
        self.point(row, side, column)

    def drag(self, row: int, x: int) -> None:
        if not (start := self._drag_start):
            return
        if not 0 <= row < self.height:
            self.scroll(row if row < 0 else row - self.height + 1)
        end = self.character_near(row, start.side, x - self.geometry.text_start(start.side))
        if end and (self._selection or end != start):
            self._selection = DiffSelection.between(start, end)

    def select(self, first: Place, last: Place) -> None:
        with suppress(Pending):
            start, end = self.diff.locate(first), self.diff.locate(last)
            self._selection = DiffSelection.between(start, end) if start.side == end.side else None

    def drop_selection(self) -> None:
        self._selection = None

    @property
    def selected_text(self) -> str | None:
        return self._selection.text(self.diff) if self._selection else None

    def _cursor_in_view(self) -> DiffPosition | None:
        position = self.cursor and self._position_of(self.cursor)
        return position if any(item.position == position for item in self.screen()) else None

    def move(self, rows: int = 0, characters: int = 0) -> None:
        with suppress(Pending):
            position = self._cursor_in_view()
            if not position or not self.cursor:
                self.point(next((n for n, item in enumerate(self.screen()) if isinstance(item, ShownRow)), 0), LEFT, 0)
            elif characters:
                self._put_cursor(self.diff.settle(self.cursor._replace(offset=self.cursor.offset + characters)))
            elif rows:
                self._move_rows(self.cursor, position, rows)

    def _move_rows(self, cursor: Cursor, position: DiffPosition, rows: int) -> None:
        here = self.diff.sheet(position.sheet).rows[position.row][cursor.side]
        for target in filter(self.diff.is_shown, self._walk(position, rows)):
            row = self.diff.sheet(target.sheet).rows[target.row]
            for side in (cursor.side, 1 - cursor.side):
                if (line := row[side]) and line.start < line.end:
                    self._put_cursor(
                        Cursor(target.sheet, side, line.offset_at(here.column_of(cursor.offset) if here else 0))
                    )
                    return

    def cross(self) -> None:
        """Move the cursor to the other side."""
        if self.cursor:
            number, side, offset = self.cursor
            stages, other = self.diff.stages, 1 - side
            there = self.diff.sheet(number).window.across(offset, stages[side], stages[other])
            with suppress(Pending):
                self._put_cursor(self.diff.settle(Cursor(number, other, there)))

    def next_change(self, direction: int) -> bool:
        with suppress(Pending):
            position, cursor = self._cursor_in_view(), self.cursor
            start = position or self.top or DiffPosition(0, 0)
            here = Stop(start.row, cursor.side, cursor.offset) if position and cursor else Stop(start.row, -1, 0)
            for number in self.diff.changed_sheets(start.sheet, direction):
                for stop in self.diff.sheet(number).stops[::direction]:
                    if number != start.sheet or (stop > here if direction > 0 else stop < here):
                        self._put_cursor(Cursor(number, stop.side, stop.offset))
                        return True
        return False

    def _start_of_search(self) -> Cursor | None:
        """Give the place on the right of the cursor, or else the one just before the first row in view."""
        if self.cursor and self._cursor_in_view():
            number, side, offset = self.cursor
            stages = self.diff.stages
            return Cursor(number, RIGHT, self.diff.sheet(number).window.across(offset, stages[side], stages[RIGHT]))
        if not self.top:
            return None
        above = self.diff.sheet(self.top.sheet).rows[: self.top.row]
        return Cursor(self.top.sheet, RIGHT, max((right.end for _, right in above if right), default=0) - 1)

    def next_unseen(self, direction: int) -> bool:
        with suppress(Pending):
            if not (here := self._start_of_search()):
                return False
            numbers = range(here.sheet, self.diff.sheet_count if direction > 0 else -1, direction)
            for passed, number in enumerate(numbers):
                sheet = self.diff.sheet(number)
                for offset in unseen_stops(sheet.unseen, sheet.texts[RIGHT])[::direction]:
                    if number != here.sheet or (offset - here.offset) * direction > 0:
                        self._put_cursor(Cursor(number, RIGHT, offset))
                        return True
                if passed >= _MOST_SEARCHED and sheet.texts[RIGHT]:
                    self._put_cursor(Cursor(number, RIGHT, 0))
                    return True
        return False
