"""A few kilobytes of a source seen through every stage: the unit in which diffs are worked out."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.core.account import Nature, Piece, Range, Reason
from inspector.core.run import Run


class Span(NamedTuple):
    """left[a:b] became right[c:d]. With no reason it was kept; otherwise `stage` did it."""

    a: int
    b: int
    c: int
    d: int
    stage: int = 0
    reason: Reason | None = None


class Window:
    def __init__(self, run: Run, raw: Range, last: bool, lines_before: Callable[[int, int], int | None]) -> None:
        self.run = run
        self.last = last
        self._bounds = [raw]
        self._lines_before = lines_before

    def bounds(self, stage: int) -> Range:
        """Where the window lies in the run's text at `stage`."""
        while len(self._bounds) <= stage:
            number = len(self._bounds)
            account, (start, end) = self.run.account(number), self._bounds[-1]
            self._bounds.append(
                (account.position(start), len(self.run.text(number)) if self.last else account.position(end))
            )
        return self._bounds[stage]

    def text(self, stage: int) -> str:
        start, end = self.bounds(stage)
        return self.run.text(stage)[start:end]

    def first_line(self, stage: int) -> int | None:
        """The number of the line on which the window starts; None until the text before it has been counted."""
        before = self._lines_before(stage, self.bounds(stage)[0])
        return None if before is None else before + 1

    def touched(self, since: int, until: int) -> bool:
        """False if no stage after `since` changed anything here."""
        stages = [stage for stage in range(since + 1, until + 1) if self.run.changed(stage)]
        return any(self.run.account(stage).touches(*self.bounds(stage - 1)) for stage in stages)

    def spans(self, since: int, until: int) -> list[Span]:
        """The accounts between two stages composed into one, with offsets counted from the window's start."""
        start, end = self.bounds(since)
        spans = [(0, end - start, 0, end - start, 0, None)] if start < end else []
        composed: list[_Span] = list(spans)
        for stage in range(since + 1, until + 1):
            account, before = self.run.account(stage), self.bounds(stage - 1)
            if account.touches(*before):
                pieces = account.pieces(*before, last=self.last)
                composed = _compose(composed, pieces, stage, before[0], self.bounds(stage)[0])
        return list(map(Span._make, composed))


_Span = tuple[int, int, int, int, int, Reason | None]


def _compose(spans: list[_Span], pieces: list[Piece], stage: int, in_base: int, out_base: int) -> list[_Span]:
    """Carry spans through one more stage. A removal is blamed on the stage that ended the text."""
    result: list[_Span] = []
    index = left = right = middle = 0

    for a, b, c, d, reason in pieces:
        a, b, c, d = a - in_base, b - in_base, c - out_base, d - out_base
        respelled = reason is not None and reason.nature is Nature.RESPELLED and a < b and c < d
        while index < len(spans):
            l0, l1, m0, m1, by, why = spans[index]
            if m0 == m1:  # removed earlier
                result.append((l0, l1, right, right, by, why))
                index, left = index + 1, l1
                continue
            if middle >= b:
                break
            stop = m1 if m1 < b else b
            left_stop = l1 if stop == m1 else l0 + (stop - m0) * (l1 - l0) // (m1 - m0)
            if reason is None:
                result.append((left, left_stop, right, right + stop - middle, by, why))
                right += stop - middle
            elif respelled:
                right_stop = c - (a - stop) * (d - c) // (b - a)
                cause = (stage, reason) if l0 < l1 else (by, why)
                result.append((left, left_stop, right, right_stop, *cause))
                right = right_stop
            elif left < left_stop:
                result.append((left, left_stop, right, right, stage, reason))
            left, middle = left_stop, stop
            index += stop == m1
        if right < d:
            result.append((left, left, right, d, stage, reason))
            right = d
    result += ((l0, l1, right, right, by, why) for l0, l1, _, _, by, why in spans[index:])
    return result
