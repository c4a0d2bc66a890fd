"""Two stages of a trace as one long list of rows, of which only those asked for are ever made."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.core.trace import Trace
from inspector.view.glyphs import counted
from inspector.view.page import LEFT, Layout, Page, Row

_PAGES_KEPT = 64


class Position(NamedTuple):
    page: int
    row: int


class Shown(NamedTuple):
    position: Position
    page: Page

    @property
    def row(self) -> Row:
        return self.page.rows[self.position.row]


class Fold(NamedTuple):
    position: Position
    label: str


class Pending(Exception):
    """What comes next is not known until the background work is done."""


class Diff:
    def __init__(
        self,
        trace: Trace,
        stages: tuple[int, int],
        layout: Layout,
        *,
        fold: bool = True,
        cuts: Sequence[int] = (),
    ) -> None:
        self.trace = trace
        self.stages = stages
        self.layout = layout
        self.fold = fold
        self.opened: set[int] = set()  # pages shown in full
        self.page_count = trace.coverage.window_count
        self._cuts = cuts
        self._pages: dict[int, Page] = {}
        self._sought: dict[tuple[Position, int], Position | None] = {}

    def page(self, number: int) -> Page:
        if number not in self._pages:
            if not self.trace.coverage.can_show(number, self.stages[1]):
                raise Pending
            if len(self._pages) >= _PAGES_KEPT:
                del self._pages[next(iter(self._pages))]
            self._pages[number] = Page(self.trace.coverage.window(number), self.stages, self.layout, self._cuts)
        return self._pages[number]

    @property
    def is_empty(self) -> bool:
        try:
            return self.first() is None
        except Pending:
            return False

    def open(self, number: int) -> None:
        self.opened.add(number)
        self._sought.clear()

    def _worth_showing(self, page: Page) -> bool:
        return page.touched and not (self.fold and page.is_folded_removal)

    def changed_pages(self, number: int, step: int) -> Iterator[int]:
        """The pages from `number` on that have a change, or that the user opened."""
        while 0 <= number < self.page_count:
            at_hand = number in self._pages or number in self.opened or self._cuts
            nearest = number if at_hand else self.trace.coverage.next_touched(number, step, *self.stages)
            if nearest is None:
                raise Pending
            if nearest == number:
                if number in self.opened or self._worth_showing(self.page(number)):
                    yield number
                number += step
            else:
                number = min([nearest, *(n for n in self.opened if (n - number) * step > 0)], key=lambda n: n * step)

    def has_changes(self, near: int = 0) -> bool:
        """As far as is known yet."""
        for start, step in ((near, 1), (near - 1, -1)):
            try:
                if any(any(self.page(number).near_changes) for number in self.changed_pages(start, step)):
                    return True
            except Pending:
                continue
        return False

    def is_shown(self, position: Position) -> bool:
        return not self.fold or position.page in self.opened or self.page(position.page).near_changes[position.row]

    def step(self, position: Position, step: int) -> Position | None:
        """The row after or before, folded or not."""
        number, row = position.page, position.row + step
        while not 0 <= row < len(self.page(number).rows):
            number += step
            if not 0 <= number < self.page_count:
                return None
            row = 0 if step > 0 else len(self.page(number).rows) - 1
        return Position(number, row)

    def first(self) -> Position | None:
        return self.step(Position(0, -1), 1)

    def last(self) -> Position | None:
        return self.step(Position(self.page_count - 1, len(self.page(self.page_count - 1).rows)), -1)

    def _seek(self, start: Position, step: int) -> Position | None:
        """The nearest row that is not folded away."""

        def candidates() -> Iterator[Position]:
            for number in self.changed_pages(start.page, step):
                rows = range(len(self.page(number).rows))[::step]
                yield from (
                    Position(number, row) for row in rows if number != start.page or (row - start.row) * step >= 0
                )

        if (start, step) not in self._sought:
            self._sought[start, step] = next(filter(self.is_shown, candidates()), None)
        return self._sought[start, step]

    def head_of(self, position: Position) -> Position:
        """The row itself, or the first row of the fold that hides it."""
        try:
            if self.is_shown(position):
                return position
            before = self._seek(position, -1)
            return (self.step(before, 1) if before else self.first()) or position
        except Pending:
            return position

    def following(self, position: Position) -> Position | None:
        """The next row or fold."""
        return self.step(position, 1) if self.is_shown(position) else self._seek(position, 1)

    def preceding(self, position: Position) -> Position | None:
        before = self.step(position, -1)
        return before and self.head_of(before)

    def _lines_before(self, position: Position | None) -> int | None:
        page = self.page(position.page if position else self.page_count - 1)
        text, first = page.texts[LEFT], page.first_line(LEFT)
        line = next((left for left, _ in page.rows[position.row :] if left), None) if position else None
        unfinished = not position and bool(text) and not text.endswith("\n")
        return first and first + text.count("\n", 0, line.start if line else len(text)) + unfinished

    def _fold_label(self, start: Position, end: Position | None) -> str:
        page = self.page(start.page)
        if (line := page.rows[start.row][LEFT]) and line.changed:
            after = self.page(end.page if end else self.page_count - 1)
            rest = (left.start for left, _ in after.rows[end.row :] if left) if end else iter(())
            size = after.start(LEFT) + next(rest, len(after.texts[LEFT])) - page.start(LEFT) - line.start
            return counted(size, "removed character")
        first, last = self._lines_before(start), self._lines_before(end)
        return counted(last - first, "unchanged line") if first and last and last > first else "unchanged"

    def items(self, position: Position | None) -> Iterator[Shown | Fold]:
        """Rows and folds, from `position` to the end or to what is not yet known."""
        try:
            while position:
                if self.is_shown(position):
                    yield Shown(position, self.page(position.page))
                    position = self.step(position, 1)
                else:
                    end = self._seek(position, 1)
                    yield Fold(position, self._fold_label(position, end))
                    position = end
        except Pending:
            yield Fold(position or Position(0, 0), "looking further")


def whole_diff(trace: Trace, stages: tuple[int, int], layout: Layout, cuts: Sequence[int] = ()) -> Diff:
    """A folded diff for output that has no background: it does the slow work first, if it needs any."""
    if trace.in_blocks:
        trace.coverage.export()
    return Diff(trace, stages, layout, cuts=cuts)
