"""How a diff's columns share the width."""

from typing import NamedTuple

from inspector.view.page import LEFT, RIGHT, Layout
from inspector.view.state import State

_NARROWEST_SIDE_BY_SIDE = 64
_LEAST_TEXT_WIDTH = 12  # the widest stand-in must fit


class Geometry(NamedTuple):
    """A half is its line numbers, a space, a sign and the text. A rule stands between two halves."""

    layout: Layout
    digits: int

    @classmethod
    def fit(cls, width: int, state: State) -> "Geometry":
        size = len(state.source.data)
        # Counting a large file's lines would delay the first screen, and a column too wide does no harm.
        is_chat = any(transform.reads_json for transform in state.pipeline.transforms) and state.source.format != "text"
        lines = state.source.line_at(size) if size < 1 << 20 and state.source.format == "text" else size // 8
        digits = max(len(f"{size:04x}") if state.hex else len(str(lines)), 2)
        inline = width < _NARROWEST_SIDE_BY_SIDE if state.inline is None else state.inline
        text = width - 2 * digits - 3 if inline else (width - 1) // 2 - digits - 2
        return cls(Layout(max(text, _LEAST_TEXT_WIDTH), inline, state.hex, folds_removals=is_chat), digits)

    @property
    def gutter(self) -> int:
        return 2 * self.digits + 3 if self.layout.inline else self.digits + 2

    @property
    def row_width(self) -> int:
        half = self.gutter + self.layout.width
        return half if self.layout.inline else 2 * half + 1

    def side_at(self, x: int) -> tuple[int, int]:
        """The side under a screen column, and the column within its text."""
        half = self.gutter + self.layout.width
        side = RIGHT if x > half and not self.layout.inline else LEFT
        return side, x - self.gutter - (half + 1) * side
