"""The diff."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.segment import Segment
from textual import events

from inspector.tui.palette import Palette
from inspector.tui.session_canvas import SessionCanvas
from inspector.view.diff import Fold
from inspector.view.paint import Half, Painter
from inspector.view.panel import diff_titles

_SIGN_TONES = {"-": "error", "+": "good"}


def half_segments(half: Half, palette: Palette) -> list[Segment]:
    """The sign and the text. A changed character's own colour beats its syntax colour."""
    text = [
        Segment(s.text, palette(*((s.role, s.ink) if s.role == "label" else (s.ink, s.role)), s.light))
        for s in half.segments
    ]
    return [Segment(half.sign, palette(_SIGN_TONES.get(half.sign, ""))), *text]


class DiffView(SessionCanvas, can_focus=True):
    DEFAULT_CSS = "DiffView { height: 1fr; min-height: 3; }"

    def compose_lines(self) -> Iterator[list[Segment]]:
        session, palette = self.session, self.palette
        width = self.inner.width - 1  # the last column is the scroll bar
        session.size = width, self.inner.height
        viewport, geometry = session.viewport, session.geometry
        painter, items = Painter(viewport.diff, viewport.cursor), viewport.screen()
        self.label(" → ".join(diff_titles(session)), "hex" if session.state.hex else "")
        thumb, dim = viewport.thumb(items), palette("dim")
        line: list[Segment]
        for y, item in enumerate(items):
            if isinstance(item, Fold):
                line, tail = [], f"⋯ {item.label} ⋯".center(width)
            else:
                line, lead = [], ""
                for half in painter.halves(item):
                    numbers = " ".join(number[-geometry.digits :].rjust(geometry.digits) for number in half.numbers)
                    used = cell_len("".join([segment.text for segment in half.segments]))
                    line += [Segment(f"{lead}{numbers} ", dim), *half_segments(half, palette)]
                    lead = " " * (geometry.layout.width - used) + "│"  # one segment, since each costs a little
                tail = lead[:-1] + " " * (width - geometry.row_width)
            yield [*line, Segment(tail + ("▐" if y == thumb else " "), dim)]
        if not items:
            yield [Segment("(empty)" if viewport.diff.is_empty else "working…", palette("dim"))]

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not (at := event.get_content_offset(self)):
            return
        viewport = self.session.viewport
        if at.x == self.inner.width - 1:
            self.attempt(lambda: viewport.scroll_to_fraction(at.y / max(self.inner.height - 1, 1)))
        else:
            self.attempt(lambda: viewport.point(at.y, *self.session.geometry.side_at(at.x)))

    def on_mouse_scroll_down(self) -> None:
        self.attempt(lambda: self.session.viewport.scroll(3))

    def on_mouse_scroll_up(self) -> None:
        self.attempt(lambda: self.session.viewport.scroll(-3))
