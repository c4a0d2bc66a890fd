"""Which rows of a sheet stay in view when the rest is folded away."""

from collections.abc import Callable, Iterator
from itertools import groupby

from inspector.core.accounts.span import Range
from inspector.view.diff.layout import Layout
from inspector.view.diff.rows import Row, has_cut, row_changed

CONTEXT_ROWS = 2
_LONG_REMOVAL_ROWS = 10
_LONG_LINE_ROWS = 12


def _has_changed_line(row: Row) -> bool:
    left, right = row
    return (left is not None and left.changed) or (right is not None and right.changed)


def _wholly_removed(row: Row) -> bool:
    left, right = row
    return right is None and left is not None and all(cell.role != "same" for cell in left.cells)


def _stretches(rows: list[Row], wanted: Callable[[Row], bool]) -> Iterator[Range]:
    end = 0
    for is_wanted, group in groupby(rows, wanted):
        start, end = end, end + len(list(group))
        if is_wanted:
            yield start, end


def _line_edge(rows: list[Row], row: int, direction: int) -> int:
    """The nearest row that starts a line, so that a fold cuts none in two unless it is very long."""
    for near in range(row, row + direction * _LONG_LINE_ROWS, direction):
        if not 0 < near < len(rows):
            return max(min(near, len(rows)), 0)
        if any(line and line.number is not None for line in rows[near]):
            return near
    return row


def rows_in_view(rows: list[Row], layout: Layout, *, with_cuts: bool) -> list[bool]:
    in_view = [False] * len(rows)
    shown_to = 0
    is_changed = row_changed if layout.inline and not layout.hex else _has_changed_line
    for first, stop in _stretches(rows, (lambda row: is_changed(row) or has_cut(row)) if with_cuts else is_changed):
        start = _line_edge(rows, first - CONTEXT_ROWS, -1)
        if shown_to and start - shown_to <= 2:  # so small a fold saves nothing
            start = min(start, shown_to)
        shown_to = _line_edge(rows, stop + CONTEXT_ROWS, 1)
        in_view[start:shown_to] = [True] * (shown_to - start)
    return in_view


def fold_long_removals(rows: list[Row], in_view: list[bool], *, is_first: bool, is_last: bool) -> None:
    for start, end in _stretches(rows, _wholly_removed):
        # At a sheet's edge the stretch may go on, and context there would cut the fold in two.
        first = start + CONTEXT_ROWS if start or is_first else 0
        stop = end - CONTEXT_ROWS if end < len(rows) or is_last else end
        if end - start >= _LONG_REMOVAL_ROWS or (first, stop) == (0, len(rows)):
            in_view[first:stop] = [False] * (stop - first)


def fold_bookkeeping(rows: list[Row], in_view: list[bool], speech: list[Range]) -> None:
    """Removed rows fold, unless somebody said them. `speech` is in the left text."""

    def is_bookkeeping(row: Row) -> bool:
        left, _ = row
        return left is not None and _wholly_removed(row) and not any(a < left.end and left.start < b for a, b in speech)

    for start, end in _stretches(rows, is_bookkeeping):
        if end - start > 1 or start == 0 or end == len(rows):  # one row is no longer than its fold
            in_view[start:end] = [False] * (end - start)
