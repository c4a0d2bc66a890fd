"""A sheet: one window of a diff, laid out as rows, of which some fold away."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.span import Range, Span
from inspector.core.mining.embedder import Unseen
from inspector.core.trace import RAW, Place, StageKind, StagePair, Trace
from inspector.view.diff.layout import LEFT, RIGHT, Layout
from inspector.view.diff.rows import CutMark, DiffRow, RowWriter, has_cut, marks_of, row_changed
from inspector.view.text.glyphs import CUT
from inspector.view.unseen import unseen_within, visible_unseen

CONTEXT_ROWS = 2
_LONG_REMOVAL_ROWS = 10
_LONG_LINE_ROWS = 12


def _has_changed_line(row: DiffRow) -> bool:
    left, right = row
    return (left is not None and left.changed) or (right is not None and right.changed)


def _wholly_removed(row: DiffRow) -> bool:
    left, right = row
    return right is None and left is not None and all(cell.role != "same" for cell in left.cells)


def _runs_of(rows: list[DiffRow], wanted: Callable[[DiffRow], bool]) -> Iterator[Range]:
    """Yield the range of each run of neighbouring rows for which `wanted` is true."""
    end = 0
    for is_wanted, group in groupby(rows, wanted):
        start, end = end, end + len(list(group))
        if is_wanted:
            yield Range(start, end)


def _line_edge(rows: list[DiffRow], row: int, direction: int) -> int:
    """Return the nearest row that starts a line, so that a fold cuts no line in two unless it is very long."""
    for near in range(row, row + direction * _LONG_LINE_ROWS, direction):
        if not 0 < near < len(rows):
            return max(min(near, len(rows)), 0)
        if any(line and line.number is not None for line in rows[near]):
            return near
    return row


def rows_in_view(rows: list[DiffRow], layout: Layout, is_marked: Callable[[DiffRow], bool] | None) -> list[bool]:
    """Tell for each row whether it is near enough to a change, or to a row that `is_marked`, to be shown."""
    in_view = [False] * len(rows)
    shown_to = 0
    is_changed = row_changed if layout.inline and not layout.hex else _has_changed_line
    for first, stop in _runs_of(rows, (lambda row: is_changed(row) or is_marked(row)) if is_marked else is_changed):
        start = _line_edge(rows, first - CONTEXT_ROWS, -1)
        if shown_to and start - shown_to <= 2:  # so small a fold saves nothing
            start = min(start, shown_to)
        shown_to = _line_edge(rows, stop + CONTEXT_ROWS, 1)
        in_view[start:shown_to] = [True] * (shown_to - start)
    return in_view


def fold_long_removals(rows: list[DiffRow], in_view: list[bool], *, is_first: bool, is_last: bool) -> None:
    """Clear `in_view` for the middle of each long run of rows that were wholly removed."""
    for start, end in _runs_of(rows, _wholly_removed):
        # At a sheet's edge the stretch may go on, and context there would cut the fold in two.
        first = start + CONTEXT_ROWS if start or is_first else 0
        stop = end - CONTEXT_ROWS if end < len(rows) or is_last else end
        if end - start >= _LONG_REMOVAL_ROWS or (first, stop) == (0, len(rows)):
            in_view[first:stop] = [False] * (stop - first)


def fold_bookkeeping(rows: list[DiffRow], in_view: list[bool], speech: list[Range]) -> None:
    """Clear `in_view` for a chat's removed rows, except those with `speech`, given as ranges of the left text."""

    def is_bookkeeping(row: DiffRow) -> bool:
        left, _ = row
        return left is not None and _wholly_removed(row) and not any(a < left.end and left.start < b for a, b in speech)

    for start, end in _runs_of(rows, is_bookkeeping):
        if end - start > 1 or start == 0 or end == len(rows):  # one row is no longer than its fold
            in_view[start:end] = [False] * (end - start)


SpeechIn = Callable[[int, int], list[Range]]
"""The speech that reaches into some bytes of a chat. The rest is its bookkeeping."""


class Stop(NamedTuple):
    """The start of a run of changed characters, which is where the key `n` stops."""

    row: int
    side: int
    offset: int


class Sheet:
    """The rows of one window of a diff, with its drawer marks and folds, each worked out when first needed."""

    def __init__(
        self,
        trace: Trace,
        number: int,
        stages: StagePair,
        layout: Layout,
        cuts: Sequence[int] = (),
        speech_in: SpeechIn | None = None,
        shows_every_cut: bool = False,
    ) -> None:
        self.window = trace.window(number)
        self.stages = stages
        self.layout = layout
        self._trace = trace
        self._all_cuts = cuts
        self._shows_every_cut = shows_every_cut
        self._speech_in = speech_in if layout.folds_removals and stages.since == RAW else None
        self._first_lines: dict[int, int | None] = {}

    @cached_property
    def spans(self) -> list[Span]:
        return self.window.spans(self.stages)

    @cached_property
    def texts(self) -> tuple[str, str]:
        return self.window.text(self.stages.since), self.window.text(self.stages.until)

    def first_line(self, side: int) -> int | None:
        """Return the number of the sheet's first line on one side, or None if it is not known yet."""
        if self._first_lines.get(side) is None:
            self._first_lines[side] = self.window.first_line(self.stages[side])
        return self._first_lines[side]

    def left_offset_at(self, row: int) -> int:
        """Count the characters of the sheet's left text that come before a row."""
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
        """The stretches of the right-hand text that two drawers share."""
        return self._marks_and_overlaps[1]

    @cached_property
    def unseen(self) -> list[Unseen]:
        """The stretches of the right-hand text that the embedder does not see. They show wherever the drawers do."""
        until, plan = self.stages.until, self._trace.pipeline.plan
        if until not in (plan.last_transform, *plan.mining):
            return []
        return visible_unseen(self._trace.unseen(self.window, until), self.texts[RIGHT])

    def unseen_in(self, row: DiffRow) -> list[Unseen]:
        _, right = row
        return unseen_within(self.unseen, right.start, right.end) if right and self.unseen else []

    def _is_marked(self, row: DiffRow) -> bool:
        return has_cut(row) or bool(self.unseen_in(row))

    @property
    def _is_about_cuts(self) -> bool:
        """True if drawer marks count as changes, so that they stay in view and `n` stops at them.

        In a diff that ends before the chunker, they are only drawn on rows that are shown anyway.
        """
        return self._shows_every_cut or self._trace.all_stages[self.stages.until].kind is not StageKind.TRANSFORM

    @cached_property
    def touched(self) -> bool:
        """True if the sheet has a change, or a drawer mark that counts as one."""
        return self.window.touched(self.stages) or (self._is_about_cuts and bool(self.cuts or self.unseen))

    @cached_property
    def rows(self) -> list[DiffRow]:
        tagged = len(self._trace.between(self.stages)) > 1
        writer = RowWriter(self.window, self.stages, self.layout, of_bytes=self._trace.source.is_bytes, tagged=tagged)
        return writer.rows(self.spans, self.cuts)

    @cached_property
    def near_changes(self) -> list[bool]:
        """A flag for each row, which is true if the row stays in view when the diff is folded."""
        is_first = not self.window.has_text_before(self.stages.since)
        in_view = rows_in_view(self.rows, self.layout, self._is_marked if self._is_about_cuts else None)
        if self._speech is not None:
            fold_bookkeeping(self.rows, in_view, self._speech)
        elif self.layout.folds_removals:
            fold_long_removals(self.rows, in_view, is_first=is_first, is_last=self.window.is_last)
        return in_view

    @cached_property
    def _speech(self) -> list[Range] | None:
        """The ranges of the left text that somebody said in a chat, or None if that is not known."""
        if not self._speech_in:
            return None
        window = self.window
        found = self._speech_in(window.raw_offset(RAW, 0), window.raw_offset(RAW, len(self.texts[LEFT])))
        return [Range(window.offset_of(Place(start), RAW), window.offset_of(Place(end), RAW)) for start, end in found]

    @property
    def is_folded_removal(self) -> bool:
        """True if the whole sheet was removed and is folded away, which is known without laying it out."""
        inside = self.window.has_text_before(self.stages.since) and not self.window.is_last
        return self.layout.folds_removals and inside and not self.texts[RIGHT] and not self._speech

    @cached_property
    def stops(self) -> list[Stop]:
        """The places where `n` stops. Text that was only respelled, such as a JSON escape, is passed over."""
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
        """Return the row that holds a character, or else the last row before it."""
        found = 0
        for index, row in enumerate(self.rows):
            if line := row[side]:
                if line.start <= offset < line.end:
                    return index
                if line.start > offset:
                    break
                found = index
        return found
