"""How a diff's columns share the width."""

from typing import NamedTuple

from inspector.core.sources.source import Source
from inspector.core.tracing import Trace

LEFT, RIGHT = 0, 1
_NARROWEST_SIDE_BY_SIDE = 64
_LEAST_TEXT_WIDTH = 12  # the widest stand-in must fit


class Layout(NamedTuple):
    width: int  # of one side's text
    inline: bool = False
    hex: bool = False
    folds_removals: bool = False  # long removed stretches fold too, so that what is kept of a chat is in view


def _most_lines(source: Source) -> int:
    """Counting a large file's lines would delay the first screen, and a column too wide does no harm."""
    data = source.data
    if len(data) >= 1 << 20 or source.is_chat:
        return len(data) // 8
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n") + 1  # a lone CR may become a line end


class Geometry(NamedTuple):
    """A half is its line numbers, a space, a sign and the text. A rule stands between two halves."""

    layout: Layout
    digits: int

    @classmethod
    def fit(cls, width: int, trace: Trace, *, inline: bool | None, hex: bool) -> "Geometry":
        source = trace.source
        digits = max(len(f"{len(source.data):04x}") if hex else len(str(_most_lines(source))), 2)
        inline = width < _NARROWEST_SIDE_BY_SIDE if inline is None else inline
        text = width - 2 * digits - 3 if inline else (width - 1) // 2 - digits - 2
        reads_a_chat = source.is_chat and any(stage.transform.reads_json for stage in trace.stages)
        return cls(Layout(max(text, _LEAST_TEXT_WIDTH), inline, hex, folds_removals=reads_a_chat), digits)

    @property
    def gutter(self) -> int:
        return 2 * self.digits + 3 if self.layout.inline else self.digits + 2

    @property
    def half_width(self) -> int:
        return self.gutter + self.layout.width

    def text_start(self, side: int) -> int:
        """The screen column at which a side's text starts."""
        return self.gutter if side == LEFT or self.layout.inline else self.half_width + 1 + self.gutter

    def side_at(self, x: int) -> tuple[int, int]:
        """The side under a screen column, and the column within its text."""
        side = RIGHT if x > self.half_width and not self.layout.inline else LEFT
        return side, x - self.text_start(side)
