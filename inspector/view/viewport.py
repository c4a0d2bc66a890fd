"""The part of a diff that is in view, and the cursor in it.

The user's place is a raw byte offset, which means the same under every pipeline, stage and width.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from inspector.core.run import Place
from inspector.view.diff import Diff, Fold, Pending, Position, Shown
from inspector.view.page import LEFT, RIGHT, Change


class Cursor(NamedTuple):
    page: int
    side: int
    offset: int


class Viewport:
    def __init__(self, diff: Diff, height: int) -> None:
        self.diff = diff
        self.height = height
        self.top: Position | None = None
        self.cursor: Cursor | None = None
        self._anchor = 0
        self._cursor_place: Place | None = None
        self._follows_cursor = False  # until the user scrolls away from it
        self.show(diff)

    def show(self, diff: Diff) -> None:
        """Change the diff, and keep the place."""
        self.diff, self.top, self.cursor = diff, None, None
        with suppress(Pending):
            spot = self._locate(Place(self._anchor))
            diff.fold = diff.fold and diff.has_changes(spot.page)
            start = self._position_of(spot) if self._anchor else diff.first()
            self.top = start and diff.head_of(start)
            self._fill()
            if self._cursor_place:
                self.cursor = self._locate(self._cursor_place)
                if self._follows_cursor:
                    self._reveal(self.cursor)

    def forget_place(self) -> None:
        self._anchor, self._cursor_place = 0, None

    def drop_cursor(self) -> None:
        self.cursor = self._cursor_place = None

    def screen(self) -> list[Shown | Fold]:
        return list(islice(self.diff.items(self.top), self.height))

    @property
    def fraction(self) -> float:
        if not self.top:
            return 0
        return (self.top.page + self.top.row / len(self.diff.page(self.top.page).rows)) / self.diff.page_count

    def thumb(self, screen: list[Shown | Fold]) -> int | None:
        """The row of a scroll bar's thumb; None if everything is in view."""
        if screen and any(self._walk(screen[-1].position, 1)):
            return int(self.fraction * (self.height - 1))
        return len(screen) - 1 if any(self._walk(self.top, -1)) else None

    def _locate(self, place: Place) -> Cursor:
        since, until = self.diff.stages
        coverage = self.diff.trace.coverage
        number = coverage.window_at(min(place.raw_offset, len(self.diff.trace.source.data)))
        page, side = self.diff.page(number), RIGHT if since < place.stage <= until else LEFT
        run, stage = page.window.run, page.stages[side]
        born = place.stage if place.stage <= stage else 0
        at = run.position(run.character_offset(place.raw_offset), 0, born) + (place.delta if born else 0)
        survivors = run.follow([(at, at + 1)], born, stage)
        offset = (survivors[0][0] if survivors else run.position(at, born, stage)) - page.start(side)
        return self._settle(Cursor(number, side, offset))

    def _settle(self, cursor: Cursor) -> Cursor:
        """Carry an offset that lies outside its page over to the page that has it."""
        number, side, offset = cursor
        while offset < 0 and number:
            number -= 1
            offset += len(self.diff.page(number).texts[side])
        while offset >= (length := len(self.diff.page(number).texts[side])) and number + 1 < self.diff.page_count:
            number, offset = number + 1, offset - length
        if length == 0 and number:
            return self._settle(Cursor(number, side, -1)) if self.diff.page(number).start(side) else Cursor(0, side, 0)
        return Cursor(number, side, max(min(offset, length - 1), 0))

    def _position_of(self, cursor: Cursor) -> Position | None:
        page = self.diff.page(cursor.page)
        return Position(cursor.page, page.row_of(cursor.side, cursor.offset)) if page.rows else self.diff.first()

    def _fill(self) -> None:
        """Scroll back until the view is full."""
        for _ in range(self.height - len(self.screen())):
            self.top = (self.top and self.diff.preceding(self.top)) or self.top

    def _scroll_to(self, top: Position | None) -> None:
        self.top = top
        self._fill()
        if self.top:
            page = self.diff.page(self.top.page)
            line = next((left for left, _ in page.rows[self.top.row :] if left), None)
            run, offset = page.window.run, page.start(LEFT) + (line.start if line else len(page.texts[LEFT]))
            at_start = self.top == self.diff.first()
            self._anchor = 0 if at_start else run.byte_offset(run.position(offset, page.stages[LEFT], 0))

    def _walk(self, start: Position | None, step: int) -> Iterator[Position]:
        with suppress(Pending):
            while start and (start := self.diff.following(start) if step > 0 else self.diff.preceding(start)):
                yield start

    def scroll(self, rows: int) -> None:
        with suppress(Pending):
            self._scroll_to([self.top, *islice(self._walk(self.top, rows), abs(rows))][-1])
            self._follows_cursor = bool(self._cursor_in_view())

    def scroll_to_fraction(self, fraction: float) -> None:
        with suppress(Pending):
            number = max(int(fraction * self.diff.page_count), 0)
            row = (
                int((fraction * self.diff.page_count - number) * len(self.diff.page(number).rows))
                if fraction < 1
                else 0
            )
            target = (self.diff.step(Position(number, row - 1), 1) if fraction < 1 else None) or self.diff.last()
            self._scroll_to(target and self.diff.head_of(target))
            self._follows_cursor = bool(self._cursor_in_view())

    def _put_cursor(self, cursor: Cursor) -> None:
        page = self.diff.page(cursor.page)
        if not page.texts[cursor.side]:
            return
        self.cursor, self._follows_cursor = cursor, True
        self._cursor_place = page.window.run.place(page.stages[cursor.side], page.start(cursor.side) + cursor.offset)
        self._reveal(cursor)

    def _reveal(self, cursor: Cursor) -> None:
        if not (position := self._position_of(cursor)):
            return
        if not self.diff.is_shown(position):
            self.diff.open(position.page)
        in_view = [item.position for item in self.screen()]
        if position not in in_view:
            near_below = bool(in_view) and position in islice(self._walk(in_view[-1], 1), 2)
            near_above = position in islice(self._walk(self.top, -1), 2)
            above = self.height - 1 if near_below else 0 if near_above else self.height // 3
            self._scroll_to([position, *islice(self._walk(position, -1), above)][-1])

    def go_to(self, place: Place) -> None:
        self._anchor, self._cursor_place, self._follows_cursor = place.raw_offset, place, True
        with suppress(Pending):
            self._put_cursor(self._locate(place))

    def point(self, row: int, side: int, column: int) -> None:
        """A click. On a fold it opens the fold's first page."""
        item = next(iter(self.screen()[max(row, 0) :]), None)
        if isinstance(item, Fold):
            self.diff.open(item.position.page)
        elif item:
            side = side if item.row[side] else 1 - side
            if line := item.row[side]:
                self._put_cursor(self._settle(Cursor(item.position.page, side, line.offset_at(column))))

    def _cursor_in_view(self) -> Position | None:
        position = self.cursor and self._position_of(self.cursor)
        return position if any(item.position == position for item in self.screen()) else None

    def move(self, rows: int = 0, characters: int = 0) -> None:
        """If the cursor is out of view, it comes to the first row instead."""
        with suppress(Pending):
            position = self._cursor_in_view()
            if not position or not self.cursor:
                self.point(next((n for n, item in enumerate(self.screen()) if isinstance(item, Shown)), 0), LEFT, 0)
            elif characters:
                self._put_cursor(self._settle(self.cursor._replace(offset=self.cursor.offset + characters)))
            elif rows:
                self._move_rows(self.cursor, position, rows)

    def _move_rows(self, cursor: Cursor, position: Position, rows: int) -> None:
        here = self.diff.page(position.page).rows[position.row][cursor.side]
        for target in filter(self.diff.is_shown, self._walk(position, rows)):
            row = self.diff.page(target.page).rows[target.row]
            for side in (cursor.side, 1 - cursor.side):
                if (line := row[side]) and line.start < line.end:
                    self._put_cursor(
                        Cursor(target.page, side, line.offset_at(here.column_of(cursor.offset) if here else 0))
                    )
                    return

    def cross(self) -> None:
        """Move the cursor to the other side."""
        if self.cursor:
            page, side = self.diff.page(self.cursor.page), self.cursor.side
            at, stages = page.start(side) + self.cursor.offset, (page.stages[side], page.stages[1 - side])
            twins = page.window.run.follow([(at, at + 1)], *stages)
            there = twins[0][0] if twins else page.window.run.position(at, *stages)
            with suppress(Pending):
                self._put_cursor(self._settle(Cursor(self.cursor.page, 1 - side, there - page.start(1 - side))))

    def next_change(self, step: int) -> bool:
        """Whether there was one."""
        with suppress(Pending):
            position, cursor = self._cursor_in_view(), self.cursor
            start = position or self.top or Position(0, 0)
            here = Change(start.row, *((cursor.side, cursor.offset) if position and cursor else (-1, 0)))
            for number in self.diff.changed_pages(start.page, step):
                for change in self.diff.page(number).changes[::step]:
                    if number != start.page or (change > here if step > 0 else change < here):
                        self._put_cursor(Cursor(number, change.side, change.offset))
                        return True
        return False
