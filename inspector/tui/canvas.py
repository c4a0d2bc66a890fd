"""The base of the main screen's widgets: lines of segments, repainted only if they changed."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from inspector.tui.palette import Palette, palette_for
from inspector.view.wording import Said


class Canvas(Widget):
    """Unlike Static, it costs no layout pass when its text changes."""

    ALLOW_SELECT = False
    palette: Palette
    _theme = ""
    _base: Style | None = None
    _strips: Sequence[Strip] = ()

    def compose_lines(self) -> Iterable[Sequence[Segment]]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, old = self.size.width, self._strips
        if self._theme != self.app.theme:
            self._base = self.rich_style  # slow to work out
            self._theme, self.palette = self.app.theme, palette_for(self.app, self._base)
        lines = self.compose_lines() if width else ()
        self._strips = [Strip(line).adjust_cell_length(width, self._base) for line in lines]
        changed = [y for y in range(max(len(old), len(self._strips))) if old[y : y + 1] != self._strips[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def label(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != getattr(self, "_labels", None):
            self._labels = title, subtitle
            self.border_title, self.border_subtitle = Text(title), Text(subtitle)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """The palette has no ANSI colours to convert."""
        return [kept for kept in super().get_line_filters() if not isinstance(kept, ANSIToTruecolor)]

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self._base or self.rich_style)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._theme = ""

    def on_resize(self, _: events.Resize) -> None:
        self.redraw()

    def segments(self, *parts: Said) -> list[Segment]:
        palette = self.palette
        return [Segment(part.text, palette(part.tone)) for part in parts]

    def wrapped(self, paragraphs: Iterable[Said]) -> list[list[Segment]]:
        return [
            self.segments(part._replace(text=line)) for part in paragraphs for line in wrap(part.text, self.size.width)
        ]


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for index, word in enumerate(text.split(" ")):
        if not index or cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " * bool(index) + word
        else:
            lines.append(word)
    return [
        piece for line in lines for piece in (chop_cells(line, max(width, 2)) if cell_len(line) > width else [line])
    ]
