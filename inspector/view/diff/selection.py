"""Text that the user has selected in a diff. It is one side's own text, without line numbers or stand-ins."""

from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.view.diff.diff import Cursor, Diff


class Selected(NamedTuple):
    """From one cursor to a later one on the same side, both included."""

    first: Cursor
    last: Cursor

    @classmethod
    def between(cls, one: Cursor, other: Cursor) -> "Selected":
        return cls(min(one, other), max(one, other))

    def range_on(self, diff: Diff, number: int) -> Range:
        start = self.first.offset if number == self.first.sheet else 0
        end = self.last.offset + 1 if number == self.last.sheet else len(diff.sheet(number).texts[self.first.side])
        return start, end

    @property
    def sheets(self) -> range:
        return range(self.first.sheet, self.last.sheet + 1)

    def text(self, diff: Diff) -> str:
        """What is folded away between the two ends is part of it."""
        parts = []
        for number in self.sheets:
            start, end = self.range_on(diff, number)
            parts.append(diff.sheet(number).texts[self.first.side][start:end])
        return "".join(parts)
