"""The diff of two stages of a trace, as one long list of rows that are made only when they are asked for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.trace import Place, StagePair, Trace
from inspector.view.diff.layout import LEFT, RIGHT, Layout
from inspector.view.diff.rows import DiffRow
from inspector.view.diff.sheet import Sheet, SpeechIn
from inspector.view.text.glyphs import counted

_SHEETS_KEPT = 64


class DiffPosition(NamedTuple):
    """A row of a diff, given as the number of its sheet and its number within that sheet."""

    sheet: int
    row: int


class Cursor(NamedTuple):
    """A character of a diff, given as its sheet, its side, and its offset in that side's text on the sheet."""

    sheet: int
    side: int
    offset: int


class ShownRow(NamedTuple):
    """A row that is not folded away, with the sheet that holds it."""

    position: DiffPosition
    sheet: Sheet

    @property
    def row(self) -> DiffRow:
        return self.sheet.rows[self.position.row]

    @property
    def shows_drawers(self) -> bool:
        """True if the row's right side marks a drawer's edge, text that two drawers share, or unseen text."""
        right = self.row[RIGHT]
        if not right:
            return False
        is_shared = any(start < right.end and right.start < end for start, end in self.sheet.overlaps)
        return right.has_cut or is_shared or bool(self.sheet.unseen_in(self.row))

    def side_drawn(self, wanted: int) -> int:
        """Return the side that a click on side `wanted` falls on, which is the other one if that is not drawn."""
        if self.sheet.layout.inline and self.shows_drawers:
            return RIGHT
        return wanted if self.row[wanted] else 1 - wanted


class Fold(NamedTuple):
    """One row that stands for a run of hidden rows, starting at `position`."""

    position: DiffPosition
    label: str


class Pending(Exception):
    """The rows that were asked for are not known until the background work is done."""


class Diff:
    """The rows that compare two stages of a trace, laid out one sheet at a time.

    With `fold`, rows that are far from any change are hidden. `cuts` are offsets in the right-hand text to mark in
    place of the trace's own drawers.
    """

    def __init__(
        self,
        trace: Trace,
        stages: StagePair,
        layout: Layout,
        *,
        fold: bool = True,
        cuts: Sequence[int] = (),
        speech_in: SpeechIn | None = None,
        shows_every_cut: bool = True,
    ) -> None:
        self.trace = trace
        self.stages = stages
        self.layout = layout
        self.fold = fold
        self.opened: set[int] = set()  # sheets shown in full
        self.sheet_count = trace.window_count
        self._cuts = cuts
        self._shows_every_cut = bool(cuts) and shows_every_cut
        self._speech_in = speech_in
        self._sheets: dict[int, Sheet] = {}
        self._nearest_cache: dict[tuple[DiffPosition, int], DiffPosition | None] = {}

    def sheet(self, number: int) -> Sheet:
        """Return a sheet, from the cache if it is there, or raise Pending if its text is not traced yet."""
        if number not in self._sheets:
            if not self.trace.can_show(number, self.stages.until):
                raise Pending
            if len(self._sheets) >= _SHEETS_KEPT:
                del self._sheets[next(iter(self._sheets))]
            self._sheets[number] = Sheet(
                self.trace, number, self.stages, self.layout, self._cuts, self._speech_in, self._shows_every_cut
            )
        return self._sheets[number]

    @property
    def is_empty(self) -> bool:
        try:
            return self.first() is None
        except Pending:
            return False

    def locate(self, place: Place) -> Cursor:
        """Return the cursor for a place: on the right if a stage of this diff made it, and otherwise on the left."""
        trace, stages = self.trace, self.stages
        number = trace.window_at(min(place.raw_offset, len(trace.source.data)))
        made_in_this_diff = any(stage.number == place.stage for stage in trace.between(stages))
        side = RIGHT if made_in_this_diff else LEFT
        return self.settle(Cursor(number, side, self.sheet(number).window.offset_of(place, stages[side])))

    def settle(self, cursor: Cursor) -> Cursor:
        """Carry an offset that lies outside its sheet over to the sheet that has it."""
        number, side, offset = cursor
        while offset < 0 and number:
            number -= 1
            offset += len(self.sheet(number).texts[side])
        while offset >= (length := len(self.sheet(number).texts[side])) and number + 1 < self.sheet_count:
            number, offset = number + 1, offset - length
        if length == 0 and number:
            has_text = self.sheet(number).window.has_text_before(self.stages[side])
            return self.settle(Cursor(number, side, -1)) if has_text else Cursor(0, side, 0)
        return Cursor(number, side, max(min(offset, length - 1), 0))

    def open(self, number: int) -> None:
        """Unfold every row of a sheet."""
        self.opened.add(number)
        self._nearest_cache.clear()

    def _worth_showing(self, sheet: Sheet) -> bool:
        return sheet.touched and not (self.fold and sheet.is_folded_removal)

    def changed_sheets(self, number: int, direction: int) -> Iterator[int]:
        """Yield the sheets that have a change or that the user opened, from `number` on in `direction` (1 or -1)."""
        while 0 <= number < self.sheet_count:
            at_hand = number in self._sheets or number in self.opened or self._shows_every_cut
            nearest = number if at_hand else self.trace.next_touched(number, direction, self.stages)
            if nearest is None:
                raise Pending
            if nearest == number:
                if number in self.opened or self._worth_showing(self.sheet(number)):
                    yield number
                number += direction
            else:
                opened_ahead = (opened for opened in self.opened if (opened - number) * direction > 0)
                number = (min if direction > 0 else max)([nearest, *opened_ahead])

    def has_changes(self, near: int = 0) -> bool:
        """Tell whether any change is known yet, looking outwards from sheet `near`."""
        for start, direction in ((near, 1), (near - 1, -1)):
            try:
                if any(any(self.sheet(number).near_changes) for number in self.changed_sheets(start, direction)):
                    return True
            except Pending:
                continue
        return False

    def is_shown(self, position: DiffPosition) -> bool:
        return not self.fold or position.sheet in self.opened or self.sheet(position.sheet).near_changes[position.row]

    def step(self, position: DiffPosition, direction: int) -> DiffPosition | None:
        """Return the next or the previous row, folded or not, or None at the end of the diff."""
        number, row = position.sheet, position.row + direction
        while not 0 <= row < len(self.sheet(number).rows):
            number += direction
            if not 0 <= number < self.sheet_count:
                return None
            row = 0 if direction > 0 else len(self.sheet(number).rows) - 1
        return DiffPosition(number, row)

    def first(self) -> DiffPosition | None:
        return self.step(DiffPosition(0, -1), 1)

    def last(self) -> DiffPosition | None:
        return self.step(DiffPosition(self.sheet_count - 1, len(self.sheet(self.sheet_count - 1).rows)), -1)

    def _nearest_shown(self, start: DiffPosition, direction: int) -> DiffPosition | None:
        """Return the first row from `start` on, in `direction`, that is not folded away."""

        def candidates() -> Iterator[DiffPosition]:
            for number in self.changed_sheets(start.sheet, direction):
                rows = range(len(self.sheet(number).rows))[::direction]
                yield from (
                    DiffPosition(number, row)
                    for row in rows
                    if number != start.sheet or (row - start.row) * direction >= 0
                )

        if (start, direction) not in self._nearest_cache:
            self._nearest_cache[start, direction] = next(filter(self.is_shown, candidates()), None)
        return self._nearest_cache[start, direction]

    def head_of(self, position: DiffPosition) -> DiffPosition:
        """Return the row itself if it is shown, or else the first row of the fold that hides it."""
        try:
            if self.is_shown(position):
                return position
            before = self._nearest_shown(position, -1)
            return (self.step(before, 1) if before else self.first()) or position
        except Pending:
            return position

    def following(self, position: DiffPosition) -> DiffPosition | None:
        """Return the position of the next row or fold, or None at the end."""
        return self.step(position, 1) if self.is_shown(position) else self._nearest_shown(position, 1)

    def preceding(self, position: DiffPosition) -> DiffPosition | None:
        """Return the position of the previous row or fold, or None at the start."""
        before = self.step(position, -1)
        return before and self.head_of(before)

    def _left_of(self, position: DiffPosition | None) -> tuple[Sheet, int]:
        """Return a row's sheet and its offset in the left text. A position of None stands for the end of the diff."""
        if position:
            return self.sheet(position.sheet), self.sheet(position.sheet).left_offset_at(position.row)
        last = self.sheet(self.sheet_count - 1)
        return last, len(last.texts[LEFT])

    def _lines_before(self, position: DiffPosition | None) -> int | None:
        sheet, offset = self._left_of(position)
        first = sheet.first_line(LEFT)
        if first is None:
            return None
        unfinished = 1 if position is None and sheet.texts[LEFT][-1:] not in ("", "\n") else 0
        return first + sheet.texts[LEFT].count("\n", 0, offset) + unfinished

    def _characters_before(self, position: DiffPosition | None) -> int | None:
        sheet, offset = self._left_of(position)
        first = sheet.window.first_character(self.stages.since)
        return None if first is None else first + offset

    def _fold_label(self, start: DiffPosition, end: DiffPosition | None) -> str:
        line = self.sheet(start.sheet).rows[start.row][LEFT]
        if line and line.changed:
            first, last = self._characters_before(start), self._characters_before(end)
            return "removed" if first is None or last is None else counted(last - first, "removed character")
        first, last = self._lines_before(start), self._lines_before(end)
        return counted(last - first, "unchanged line") if first and last and last > first else "unchanged"

    def items(self, position: DiffPosition | None) -> Iterator[ShownRow | Fold]:
        """Yield the rows and folds from `position` on, up to the end or to what is not traced yet."""
        try:
            while position:
                if self.is_shown(position):
                    yield ShownRow(position, self.sheet(position.sheet))
                    position = self.step(position, 1)
                else:
                    end = self._nearest_shown(position, 1)
                    yield Fold(position, self._fold_label(position, end))
                    position = end
        except Pending:
            yield Fold(position or DiffPosition(0, 0), "looking further")


def whole_diff(trace: Trace, stages: StagePair, layout: Layout, cuts: Sequence[int] = ()) -> Diff:
    """Finish the trace and return its folded diff, for a caller that cannot wait for background work."""
    trace.prepare()
    return Diff(trace, stages, layout, cuts=cuts, shows_every_cut=False)


class DiffSelection(NamedTuple):
    """The selected text of one side, from one cursor to a later one, with both ends included."""

    first: Cursor
    last: Cursor

    @classmethod
    def between(cls, one: Cursor, other: Cursor) -> "DiffSelection":
        return cls(min(one, other), max(one, other))

    def range_on(self, diff: Diff, number: int) -> Range:
        """Return the part of a sheet's text that is selected."""
        start = self.first.offset if number == self.first.sheet else 0
        end = self.last.offset + 1 if number == self.last.sheet else len(diff.sheet(number).texts[self.first.side])
        return Range(start, end)

    @property
    def sheets(self) -> range:
        return range(self.first.sheet, self.last.sheet + 1)

    def text(self, diff: Diff) -> str:
        """Return the selected text, including whatever is folded away between its ends."""
        parts = []
        for number in self.sheets:
            start, end = self.range_on(diff, number)
            parts.append(diff.sheet(number).texts[self.first.side][start:end])
        return "".join(parts)
