"""A window's spans written into rows, with the two sides kept level and the ends of drawers marked."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from inspector.core.accounts.span import Nature, Range, Reason, Span
from inspector.core.trace import RAW, Cut, StagePair, Window
from inspector.view.diff.layout import LEFT, Layout
from inspector.view.diff.lines import Line, LineWriter
from inspector.view.text.glyphs import CUT, NO_FINAL_LINE_FEED, role_of, superscript


class CutMark(NamedTuple):
    """A mark for the edge of a drawer, at an offset in the right-hand text."""

    offset: int
    text: str = CUT


def marks_of(cuts: Sequence[Cut], length: int) -> tuple[list[CutMark], list[Range]]:
    """Return the drawer marks for a text of this length, and the stretches that two drawers share.

    Every start is marked. An end is marked only where the next drawer has started already.
    """
    marks: list[CutMark] = []
    shared: list[Range] = []
    open_count = shared_from = 0
    for offset, drawer, opens in cuts:
        open_count += 1 if opens else -1
        if opens and open_count == 2:
            shared_from = offset
        if not opens and open_count == 1:
            shared.append(Range(max(shared_from, 0), min(offset, length)))
        if 0 <= offset <= length and (opens or open_count):
            marks.append(CutMark(offset, f"{CUT}{drawer}→" if opens else f"←{drawer}{CUT}"))
    return marks, shared


_PLAIN_LINE = re.compile(r"([ -~]*[!-~])\n")  # printable ASCII that does not end in a space

DiffRow = tuple[Line | None, Line | None]
"""The left and the right side. An inline row has both only if it is unchanged."""


def row_changed(row: DiffRow) -> bool:
    left, right = row
    return left is None or right is None or left.changed or right.changed


def has_cut(row: DiffRow) -> bool:
    _, right = row
    return right is not None and right.has_cut


def _with_cuts(spans: list[Span], cuts: Sequence[CutMark]) -> Iterator[Span | CutMark]:
    """Yield spans and marks in the order of the text, splitting a span where a mark falls inside it."""
    waiting = list(reversed(cuts))
    for span in spans:
        while waiting and waiting[-1].offset < span.new_end:
            cut = waiting.pop()
            if cut.offset > span.new_start:
                middle = span.old_end if span.reason else span.old_start + cut.offset - span.new_start
                yield span._replace(old_end=middle, new_end=cut.offset)
                span = span._replace(old_start=middle, new_start=cut.offset)
            yield cut
        yield span
    yield from reversed(waiting)


def _change_continues(span: Span, following: Span | CutMark | None, side: int) -> bool:
    """Tell whether the next span goes on with the same stage's change, so that the stage's number can wait."""
    if not isinstance(following, Span) or following.reason is None or following.stage != span.stage:
        return False
    length = following.old_length if side == LEFT else following.new_length
    return length > 0 and following.reason.nature is not Nature.RESPELLED


def _one_column(rows: list[DiffRow], level_rows: list[int], always_both: bool) -> list[DiffRow]:
    """Rearrange two-sided rows for an inline diff: each changed stretch becomes its old rows, then its new ones."""
    column: list[DiffRow] = []
    for start, end in pairwise([*sorted({0, *level_rows}), len(rows)]):
        group = rows[start:end]
        if always_both or any(map(row_changed, group)):
            column += [(left, None) for left, _ in group if left and any(cell.text for cell in left.cells)] + [
                (None, right) for _, right in group if right
            ]
        else:
            column += group
    return column


class RowWriter:
    """A writer that lays out both sides of one window. With `tagged`, each change ends with its stage's number."""

    def __init__(self, window: Window, stages: StagePair, layout: Layout, *, of_bytes: bool, tagged: bool) -> None:
        self._window, self._stages, self._layout, self._tagged = window, stages, layout, tagged
        self._left, self._right = (
            LineWriter(
                window.text(stage),
                layout.width,
                starts_line=window.starts_a_line(stage),
                raw=of_bytes and stage == RAW,
                as_bytes=window.raw_bytes if layout.hex and of_bytes and stage == RAW and side == LEFT else None,
            )
            for side, stage in enumerate(stages)
        )
        self._level_rows: list[int] = []  # where both sides start a line together

    def _level(self) -> None:
        """Make whatever the two sides write next start on the same row."""
        left, right = self._left, self._right
        left.floor = right.floor = max(left.next_row, right.next_row)
        if left.line is None and right.line is None:
            self._level_rows.append(left.floor)

    def _write_kept(self, span: Span) -> None:
        left, right = self._left, self._right
        room = 0 if self._layout.hex else self._layout.width
        start, shift = span.old_start, span.new_start - span.old_start
        while start < span.old_end:
            line_end = left.text.find("\n", start, span.old_end) + 1
            end = line_end or span.old_end
            self._level()
            fits = end - start <= room and left.at_line_start and right.at_line_start
            if fits and (short := _PLAIN_LINE.fullmatch(left.text, start, end)):
                left.short_line(short[1], start)
                right.short_line(short[1], start + shift)
            else:
                left.write(start, end, "same")
                right.write(start + shift, end + shift, "same")
                if line_end:
                    left.end_line()
                    right.end_line()
            start = end

    def _write_changed(self, span: Span, reason: Reason, following: Span | CutMark | None) -> None:
        sides = (self._left, span.old_start, span.old_end), (self._right, span.new_start, span.new_end)
        for side, (writer, start, stop) in enumerate(sides):
            role = role_of(reason, side)
            while start < stop:
                line_end = writer.text.find("\n", start, stop) + 1
                self._level()
                writer.write(start, line_end or stop, role)
                start = line_end or stop
                if (
                    self._tagged
                    and start == stop
                    and role != "respelled"
                    and not _change_continues(span, following, side)
                ):
                    writer.label(superscript(span.stage), stop, tag=True)
                if line_end:
                    writer.end_line()

    def rows(self, spans: list[Span], cuts: Sequence[CutMark]) -> list[DiffRow]:
        left, right = self._left, self._right
        written_to = 0  # in the left text
        for item, following in pairwise([*_with_cuts(spans, cuts), None]):
            if isinstance(item, CutMark):
                self._level()
                right.mark_cut(item.text, item.offset)
                if self._layout.inline and not self._layout.hex:  # there, one side is drawn for both
                    left.leave_room(len(item.text), written_to)
            elif item:
                if item.reason:
                    self._write_changed(item, item.reason, following)
                else:
                    self._write_kept(item)
                written_to = item.old_end
        for stage, writer in zip(self._stages, (left, right), strict=True):
            if self._window.ends_without_line_feed(stage):
                writer.label(NO_FINAL_LINE_FEED if self._layout.width > 14 else "∅", len(writer.text))
        rows = [(left.lines.get(row), right.lines.get(row)) for row in range(max(left.row, right.row) + 1)]
        return _one_column(rows, self._level_rows, self._layout.hex) if self._layout.inline else rows
