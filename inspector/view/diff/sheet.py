"""A sheet: one window of a diff, laid out as rows."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.span import Range, Span
from inspector.core.tracing import StageKind, StagePair, Trace
from inspector.view.diff.folding import rows_in_view
from inspector.view.diff.layout import LEFT, RIGHT, Layout
from inspector.view.diff.marks import CutMark, marks_of
from inspector.view.diff.rows import Row, RowWriter
from inspector.view.text.glyphs import CUT


class Stop(NamedTuple):
    """Where a run of changed characters starts, and so where `n` stops."""

    row: int
    side: int
    offset: int


class Sheet:
    def __init__(self, trace: Trace, number: int, stages: StagePair, layout: Layout, cuts: Sequence[int] = ()) -> None:
        self.window = trace.window(number)
        self.stages = stages
        self.layout = layout
        self._trace = trace
        self._all_cuts = cuts
        self._first_lines: dict[int, int | None] = {}

    @cached_property
    def spans(self) -> list[Span]:
        return self.window.spans(self.stages)

    @cached_property
    def texts(self) -> tuple[str, str]:
        return self.window.text(self.stages.since), self.window.text(self.stages.until)

    def first_line(self, side: int) -> int | None:
        if self._first_lines.get(side) is None:
            self._first_lines[side] = self.window.first_line(self.stages[side])
        return self._first_lines[side]

    def left_offset_at(self, row: int) -> int:
        """How much of the left text comes before a row."""
        return next((left.start for left, _ in self.rows[row:] if left), len(self.texts[LEFT]))

    @cached_property
    def _marks_and_overlaps(self) -> tuple[list[CutMark], list[Range]]:
        until, length = self.stages.until, len(self.texts[RIGHT])
        if not self._all_cuts:
            return marks_of(self.window.cuts(until), length)
        start = self.window.first_character(until) or 0
        return [CutMark(cut - start) for cut in self._all_cuts if 0 <= cut - start < length], []

    @property
    def cuts(self) -> list[CutMark]:
        return self._marks_and_overlaps[0]

    @property
    def overlaps(self) -> list[Range]:
        return self._marks_and_overlaps[1]

    @property
    def _is_about_cuts(self) -> bool:
        """Then they stay in view and `n` stops at them. Before the chunker, they are only drawn where they fall."""
        return bool(self._all_cuts) or self._trace.all_stages[self.stages.until].kind is not StageKind.TRANSFORM

    @cached_property
    def touched(self) -> bool:
        return self.window.touched(self.stages) or (self._is_about_cuts and bool(self.cuts))

    @cached_property
    def rows(self) -> list[Row]:
        tagged = len(self._trace.between(self.stages)) > 1
        writer = RowWriter(self.window, self.stages, self.layout, of_bytes=self._trace.source.is_bytes, tagged=tagged)
        return writer.rows(self.spans, self.cuts)

    @cached_property
    def near_changes(self) -> list[bool]:
        """For each row, whether it stays in view when unchanged runs are folded."""
        is_first = not self.window.has_text_before(self.stages.since)
        return rows_in_view(
            self.rows, self.layout, is_first=is_first, is_last=self.window.is_last, with_cuts=self._is_about_cuts
        )

    @property
    def is_folded_removal(self) -> bool:
        """Known without laying the sheet out."""
        inside = self.window.has_text_before(self.stages.since) and not self.window.is_last
        return self.layout.folds_removals and inside and not self.texts[RIGHT]

    @cached_property
    def stops(self) -> list[Stop]:
        """A change of spelling is not worth stopping at."""
        found = []
        ends = [-1, -1]
        for index, row in enumerate(self.rows):
            for side, line in enumerate(row):
                if not line or not (line.changed or line.has_cut):
                    continue
                for cell in line.cells:
                    if cell.role in ("removed", "added", "moved"):
                        if cell.start != ends[side]:
                            found.append(Stop(index, side, cell.start))
                        ends[side] = cell.start + cell.size
                    elif cell.role == "label" and cell.text.startswith(CUT) and self._is_about_cuts:
                        found.append(Stop(index, side, cell.start))
        return found

    def span_at(self, side: int, offset: int) -> Span:
        return self.spans[bisect_right(self.spans, offset, key=attrgetter("old_end" if side == LEFT else "new_end"))]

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
