"""The base of the main screen's widgets: lines of segments, repainted only if they changed."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from inspector.tui.cells import wrap
from inspector.tui.frame import Frame
from inspector.tui.palette import Palette, palette_for
from inspector.view.wording import Said


class Canvas(Widget):
    """Unlike Static, it costs no layout pass when its text changes.

    It draws its own border too, since Textual's way of adding one takes half the time of a repaint.
    """

    ALLOW_SELECT = False
    palette: Palette
    inner = Size(0, 0)  # as `size`, which is slow to work out
    _theme = ""
    _base: Style
    _frame: Frame
    _labels = ("", "")
    _composed: Sequence[Sequence[Segment]] = ()
    _strips: Sequence[Strip] = ()

    def compose_lines(self) -> Iterable[Sequence[Segment]]:
        raise NotImplementedError

    def label(self, title: str, subtitle: str = "") -> None:
        self._labels = title, subtitle

    def redraw(self) -> None:
        self._restyle()
        self.inner = self.size
        self._composed = list(self.compose_lines()) if self.inner.width else ()
        old, self._strips = self._strips, self._framed()
        changed = [y for y, strip in enumerate(self._strips) if y >= len(old) or strip != old[y]]
        if changed:
            left, top = self.content_offset
            self.refresh(*(Region(-left, y - top, self._strips[y].cell_length, 1) for y in changed))

    def _restyle(self) -> None:
        if self._theme != self.app.theme:
            self._base = self.rich_style
            self._theme, self.palette = self.app.theme, palette_for(self.app, self._base)
            self._frame = Frame.of(self, self._base)

    def _framed(self) -> list[Strip]:
        frame, (width, height) = self._frame, self.inner
        outer = width + len(frame.left.text) + len(frame.right.text)
        rows = []
        for line in [*self._composed, *[()] * height][:height]:
            spare = width - cell_len("".join([segment.text for segment in line]))
            fitted = Segment.adjust_line_length(list(line), width, self._base) if spare else line
            rows.append([frame.left, *fitted, frame.right])
        if frame.line:
            rows = [frame.top(self._labels[0], outer), *rows, frame.bottom(self._labels[1], outer)]
        return [Strip(row, outer) for row in rows]

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._strips:  # or the first frame would be empty, and the resize that fills it comes later
            redraw_canvases(self.screen)
        if self._theme != self.app.theme:
            self._restyle()
            self._strips = self._framed()
        strips = list(self._strips[crop.y : crop.bottom])
        strips += [Strip.blank(crop.right, self._base)] * (crop.height - len(strips))
        strips = [strip.crop_extend(crop.x, crop.right, self._base) for strip in strips]
        for line_filter in self.get_line_filters():
            background = self.background_colors[1]
            strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return strips

    def get_line_filters(self) -> Sequence[LineFilter]:
        """The palette has no ANSI colours to convert."""
        return [kept for kept in super().get_line_filters() if not isinstance(kept, ANSIToTruecolor)]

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
            self.segments(part._replace(text=line)) for part in paragraphs for line in wrap(part.text, self.inner.width)
        ]


def redraw_canvases(screen: Widget) -> None:
    for canvas in screen.walk_children(Canvas):
        canvas.redraw()
