"""One window of a diff, laid out as rows."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from inspector.core.account import Nature
from inspector.core.window import Span, Window
from inspector.view.glyphs import CUT, NO_FINAL_LINE_FEED, role_of, superscript
from inspector.view.lines import Line, Writer

LEFT, RIGHT = 0, 1
CONTEXT_ROWS = 2
_LONG_REMOVAL_ROWS = 10
_LONG_LINE_ROWS = 12
_PLAIN_LINE = re.compile(r"([ -~]*[!-~])\n")

Row = tuple[Line | None, Line | None]


class Layout(NamedTuple):
    width: int  # of one side's text
    inline: bool = False
    hex: bool = False
    folds_removals: bool = False  # long removed stretches fold too, so that what is kept of a chat is in view


class Change(NamedTuple):
    row: int
    side: int
    offset: int


def row_changed(row: Row) -> bool:
    left, right = row
    return left is None or right is None or left.changed or right.changed


class Page:
    def __init__(self, window: Window, stages: tuple[int, int], layout: Layout, cuts: Sequence[int] = ()) -> None:
        self.window = window
        self.stages = stages
        self.layout = layout
        self._cuts = cuts
        self._first_lines: dict[int, int | None] = {}

    @cached_property
    def spans(self) -> list[Span]:
        return self.window.spans(*self.stages)

    @cached_property
    def texts(self) -> tuple[str, str]:
        return self.window.text(self.stages[LEFT]), self.window.text(self.stages[RIGHT])

    def start(self, side: int) -> int:
        """Where a side's text starts in the window's run."""
        return self.window.bounds(self.stages[side])[0]

    def first_line(self, side: int) -> int | None:
        if self._first_lines.get(side) is None:
            self._first_lines[side] = self.window.first_line(self.stages[side])
        return self._first_lines[side]

    @cached_property
    def cuts(self) -> list[int]:
        start, end = self.window.bounds(self.stages[RIGHT]) if self._cuts else (0, 0)
        return [cut - start for cut in self._cuts if start <= cut < end]

    @cached_property
    def touched(self) -> bool:
        return self.window.touched(*self.stages) or bool(self.cuts)

    def _writer(self, side: int) -> Writer:
        run, stage, start = self.window.run, self.stages[side], self.start(side)
        raw = not stage and run.is_bytes
        return Writer(
            self.texts[side],
            self.layout.width,
            starts_line=run.text(stage)[start - 1] == "\n" if start else True,
            raw=raw,
            as_bytes=run.raw_bytes if self.layout.hex and raw and side == LEFT else None,
        )

    def _split_at_cuts(self) -> list[Span | int]:
        """The spans, with each chunk boundary between them as its offset."""
        cuts = self.cuts[::-1]
        items: list[Span | int] = []
        for span in self.spans:
            while cuts and cuts[-1] < span.d:
                cut = cuts.pop()
                if cut > span.c:
                    middle = span.b if span.reason else span.a + cut - span.c
                    items.append(span._replace(b=middle, d=cut))
                    span = span._replace(a=middle, c=cut)
                items.append(cut)
            items.append(span)
        return items

    @cached_property
    def rows(self) -> list[Row]:
        left, right = writers = self._writer(LEFT), self._writer(RIGHT)
        level_rows = []  # where both sides start a line together
        items = self._split_at_cuts() if self.cuts else self.spans
        room = 0 if self.layout.hex else self.layout.width
        tagged = self.stages[RIGHT] - self.stages[LEFT] > 1

        def level() -> None:
            floor = max(left.row + (left.line is None), right.row + (right.line is None))
            left.floor = right.floor = floor
            if left.line is None and right.line is None:
                level_rows.append(floor)

        for index, span in enumerate(items):
            if isinstance(span, int):
                level()
                right.label(CUT, span, notable=True)
            elif span.reason is None:
                start, shift = span.a, span.c - span.a
                while start < span.b:
                    line_end = left.text.find("\n", start, span.b) + 1
                    end = line_end or span.b
                    level()
                    fits = end - start <= room and left.at_line_start and right.at_line_start
                    if fits and (short := _PLAIN_LINE.fullmatch(left.text, start, end)):
                        left.short_line(short[1], start)
                        right.short_line(short[1], start + shift)
                        start = end
                        continue
                    left.write(start, end, "same")
                    right.write(start + shift, end + shift, "same")
                    if line_end:
                        left.end_line()
                        right.end_line()
                    start = end
            else:
                after = items[index + 1] if index + 1 < len(items) else None
                for side, (writer, start, stop) in enumerate(((left, span.a, span.b), (right, span.c, span.d))):
                    role = role_of(span.reason, side)
                    while start < stop:
                        line_end = writer.text.find("\n", start, stop) + 1
                        level()
                        writer.write(start, line_end or stop, role)
                        start = line_end or stop
                        if (
                            tagged
                            and start == stop
                            and role != "respelled"
                            and not _goes_on(span, after, writer is left)
                        ):
                            writer.label(superscript(span.stage), stop, tag=True)
                        if line_end:
                            writer.end_line()
        for side, writer in enumerate(writers):
            whole = self.window.run.text(self.stages[side])
            if self.window.last and whole and not whole.endswith("\n"):
                writer.label(NO_FINAL_LINE_FEED if self.layout.width > 14 else "∅", len(writer.text))
        rows = [(left.lines.get(row), right.lines.get(row)) for row in range(max(left.row, right.row) + 1)]
        return _one_column(rows, level_rows, self.layout.hex) if self.layout.inline else rows

    def _line_edge(self, row: int, step: int) -> int:
        """The nearest row that starts a line, so that a fold cuts none in two unless it is very long."""
        for near in range(row, row + step * _LONG_LINE_ROWS, step):
            if not 0 < near < len(self.rows):
                return max(min(near, len(self.rows)), 0)
            if any(line and line.number is not None for line in self.rows[near]):
                return near
        return row

    @cached_property
    def near_changes(self) -> list[bool]:
        """For each row, whether it stays in view when unchanged runs are folded."""
        near = [False] * len(self.rows)
        one_column = self.layout.inline and not self.layout.hex
        index = end = 0
        for changed, group in groupby(self.rows, row_changed if one_column else _has_changed_line):
            first, index = index, index + len(list(group))
            if changed:
                start = self._line_edge(first - CONTEXT_ROWS, -1)
                start = min(start, end) if end and start - end <= 2 else start  # so small a fold saves nothing
                end = self._line_edge(index + CONTEXT_ROWS, 1)
                near[start:end] = [True] * (end - start)
        at = 0
        for removed, group in groupby(self.rows, _wholly_removed) if self.layout.folds_removals else ():
            start, at = at, at + len(list(group))
            # At a page's edge the stretch may go on, and context there would cut the fold in two.
            first = start + CONTEXT_ROWS if start or not self.start(LEFT) else 0
            stop = at - CONTEXT_ROWS if at < len(near) or self.window.last else at
            if removed and at - start >= (_LONG_REMOVAL_ROWS if (first, stop) != (0, len(near)) else 1):
                near[first:stop] = [False] * (stop - first)
        return near

    @property
    def is_folded_removal(self) -> bool:
        """Known without laying the page out."""
        inside = self.start(LEFT) and not self.window.last
        return bool(self.layout.folds_removals and inside and not self.texts[RIGHT])

    @cached_property
    def changes(self) -> list[Change]:
        """Where each run of changed characters starts. A change of spelling is not worth stopping at."""
        found = []
        ends = [-1, -1]
        for index, row in enumerate(self.rows):
            for side, line in enumerate(row):
                for cell in line.cells if line and line.changed else ():
                    if cell.role in ("removed", "added", "moved"):
                        if cell.start != ends[side]:
                            found.append(Change(index, side, cell.start))
                        ends[side] = cell.start + cell.size
        return found

    @cached_property
    def _span_ends(self) -> tuple[list[int], list[int]]:
        return [span.b for span in self.spans], [span.d for span in self.spans]

    def span_at(self, side: int, offset: int) -> Span:
        return self.spans[bisect_right(self._span_ends[side], offset)]

    def row_of(self, side: int, offset: int) -> int:
        """The row that holds a character, or the last one before it."""
        found = 0
        for index, row in enumerate(self.rows):
            if line := row[side]:
                if line.start <= offset < line.end:
                    return index
                if line.start > offset:
                    break
                found = index
        return found


def _has_changed_line(row: Row) -> bool:
    left, right = row
    return (left is not None and left.changed) or (right is not None and right.changed)


def _wholly_removed(row: Row) -> bool:
    left, right = row
    return right is None and left is not None and all(cell.role != "same" for cell in left.cells)


def _goes_on(span: Span, after: Span | int | None, on_left: bool) -> bool:
    if not isinstance(after, Span) or after.reason is None or after.stage != span.stage:
        return False
    return after.reason.nature is not Nature.RESPELLED and (after.a < after.b if on_left else after.c < after.d)


def _one_column(rows: list[Row], level_rows: list[int], always_both: bool) -> list[Row]:
    """Each changed stretch as its old rows, then its new ones."""
    starts = sorted({0, *level_rows})
    column: list[Row] = []
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        group = rows[start:end]
        if always_both or any(map(row_changed, group)):
            column += [(left, None) for left, _ in group if left] + [(None, right) for _, right in group if right]
        else:
            column += group
    return column
