"""How a diff's columns share the width."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.core.sources.source import Source
from inspector.core.trace import Trace

LEFT, RIGHT = 0, 1
_NARROWEST_SIDE_BY_SIDE = 64
_SAMPLED_BYTES = 1 << 16
_LEAST_TEXT_WIDTH = 12  # the widest stand-in must fit


class Layout(NamedTuple):
    """The choices that decide how a diff's text is broken into rows."""

    width: int  # of one side's text
    inline: bool = False
    hex: bool = False
    folds_removals: bool = False  # long removed stretches fold too, so that what is kept of a chat is in view


def estimated_lines(source: Source) -> int:
    """Estimate the lines of a source from its start, since counting all of a large one would delay the first screen."""
    sample = source.data[:_SAMPLED_BYTES]
    line_ends = max(sample.count(b"\n"), sample.count(b"\r"))  # a lone CR may become a line end
    if source.is_chat:
        line_ends += sample.count(b"\\n")
    return line_ends * len(source.data) // max(len(sample), 1) + 1


class Geometry(NamedTuple):
    """Where a diff's columns are. A half is its line number, a space, a sign and the text, and a rule parts two halves.

    An inline diff has one half, with the line numbers of both sides.
    """

    layout: Layout
    digits: tuple[int, int] = (2, 2)  # of the line numbers on the left and on the right

    @classmethod
    def fit(cls, width: int, trace: Trace, lines: Sequence[int], *, inline: bool | None, hex: bool) -> "Geometry":
        """Share out `width` cells between two sides that have these numbers of `lines`."""
        source = trace.source
        left = len(f"{len(source.data):04x}") if hex else 0
        left, right = max(left, len(str(lines[LEFT]))), len(str(lines[RIGHT]))
        inline = width < _NARROWEST_SIDE_BY_SIDE if inline is None else inline
        text = width - left - right - 3 if inline else (width - left - right - 5) // 2
        reads_a_chat = source.is_chat and any(stage.transform.reads_json for stage in trace.stages)
        return cls(Layout(max(text, _LEAST_TEXT_WIDTH), inline, hex, folds_removals=reads_a_chat), (left, right))

    def gutter(self, side: int, numbers: Sequence[str], unseen_sign: str = "") -> str:
        """Lay out what stands before one half's sign: its line numbers, and a space or the sign of unseen text."""
        widths = self.digits if self.layout.inline else (self.digits[side],)
        padded = (f"{number[-width:]:>{width}}" for number, width in zip(numbers, widths, strict=True))
        return " ".join(padded) + (unseen_sign or " ")

    def text_start(self, side: int) -> int:
        """Give the screen column at which a side's text starts."""
        if self.layout.inline:
            return sum(self.digits) + 3
        left_start = self.digits[LEFT] + 2
        return left_start if side == LEFT else left_start + self.layout.width + self.digits[RIGHT] + 3

    def side_at(self, x: int) -> tuple[int, int]:
        """Give the side under a screen column, and the column within that side's text."""
        side = RIGHT if x > self.text_start(LEFT) + self.layout.width and not self.layout.inline else LEFT
        return side, x - self.text_start(side)
