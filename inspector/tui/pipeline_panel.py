"""The side panel: one row for each transform, and buttons for the mouse."""

from collections.abc import Iterator

from rich.segment import Segment
from textual import events

from inspector.tui.hints import Hint, click_hint, hint_segments
from inspector.tui.session_canvas import SessionCanvas
from inspector.view.panel import PanelRow, panel_rows
from inspector.view.wording import clipped

_BUTTONS = (
    Hint("+", "add", "add"),
    Hint("×", "", "remove"),
    Hint("↑", "", "move_up"),
    Hint("↓", "", "move_down"),
    Hint("", "undo", "undo"),
    Hint("", "redo", "redo"),
)
_PREFIX = 6  # pointer, bullet, number and their spaces


def _shortened(name: str, width: int) -> str:
    """A family's prefix says least, so it goes first, and from all its names alike."""
    for prefix, needs in (("conversations_", 53), ("opencode_", 44)):
        if name.startswith(prefix) and width < needs:
            return "…" + name.removeprefix(prefix)
    return name


class PipelinePanel(SessionCanvas, can_focus=True):
    DEFAULT_CSS = "PipelinePanel { height: 1fr; min-height: 3; }"
    _first = 0
    _dragging = False

    def _row(self, row: PanelRow, selected: bool) -> list[Segment]:
        palette = self.palette
        base = ("selected" if self.has_focus else "resting") if selected else ""
        status = (" ⇅ " if row.order_matters else " ") + row.status.text
        room = max(self.inner.width - _PREFIX - len(status), 4)
        name = clipped(_shortened(row.name, self.inner.width), room - row.loaded) + "*" * row.loaded
        bullet = "◆" if row.fixed else "●" if row.enabled else "○"
        return [
            Segment("▸" if selected else " ", palette(base)),
            Segment(bullet, palette(base, "good" if row.enabled and not row.fixed else "dim")),
            Segment(f" {row.number:>2} ", palette("dim", base)),
            Segment(name.ljust(room), palette("" if row.enabled else "dim", base)),
            Segment(status, palette(base, row.status.tone) if row.status.tone != "dim" else palette("dim", base)),
        ]

    def compose_lines(self) -> Iterator[list[Segment]]:
        rows, selected = panel_rows(self.session), self.session.state.selected
        height = max(self.inner.height - 1, 1)
        self._first = max(min(self._first, selected, len(rows) - height), selected - height + 1, 0)
        self.label("Pipeline", f"{len(rows) - self._first - height} more" if self._first + height < len(rows) else "")
        for index in range(self._first, self._first + height):
            yield self._row(rows[index], index == selected) if index < len(rows) else []
        yield hint_segments(_BUTTONS, self.palette, self.inner.width)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at, session = event.get_content_offset(self), self.session
        if at and at.y < self.inner.height - 1 and at.y + self._first < len(panel_rows(session)):
            state = session.state.select(at.y + self._first)

            def obey() -> None:
                toggles, stays = at.x < 3 and state.step, session.state.on_adapter
                after = state.toggle() if toggles else state
                session.set(after.select(session.state.selected) if toggles and stays else after)

            self.attempt(obey)
            self._dragging = at.x >= 3 and bool(state.step)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        dragging, self._dragging, session = self._dragging, False, self.session
        if dragging and (at := event.get_content_offset(self)) and at.y + self._first != session.state.selected:
            self.attempt(lambda: session.set(session.state.move_to(at.y + self._first)))

    async def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and at.y == self.inner.height - 1:
            await click_hint(self, _BUTTONS, at.x)

    def on_focus(self) -> None:
        self.call_next(self.redraw)

    def on_blur(self) -> None:
        self.call_next(self.redraw)
