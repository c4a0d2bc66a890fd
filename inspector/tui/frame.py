"""A canvas's border and side padding, drawn as its CSS declares them."""

from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.widget import Widget

from inspector.tui.cells import clip


class Frame(NamedTuple):
    """With no `line`, there is only the padding."""

    left: Segment
    right: Segment
    line: Style | None
    title: Style
    subtitle: Style

    @classmethod
    def of(cls, widget: Widget, base: Style) -> "Frame":
        styles, background = widget.styles, widget.background_colors[1]

        def ink(colour: Color) -> Style:
            return base + Style(color=(background + colour).rich_color)

        kind, colour = styles.border_top
        line, edge = (ink(colour), "│") if kind else (None, "")
        left, right = edge + " " * styles.padding.left, " " * styles.padding.right + edge
        labels = ink(styles.border_title_color), ink(styles.border_subtitle_color)
        return cls(Segment(left, line or base), Segment(right, line or base), line, *labels)

    def top(self, title: str, width: int) -> list[Segment]:
        label = _fitted(title, width)
        rest = "─" * (width - 3 - cell_len(label))
        return [Segment("╭─", self.line), Segment(label, self.title), Segment(rest + "╮", self.line)]

    def bottom(self, subtitle: str, width: int) -> list[Segment]:
        label = _fitted(subtitle, width)
        rest = "─" * (width - 3 - cell_len(label))
        return [Segment("╰" + rest, self.line), Segment(label, self.subtitle), Segment("─╯", self.line)]


def _fitted(label: str, width: int) -> str:
    room = width - 6
    return f" {clip(label, room)} " if label and room > 0 else ""
