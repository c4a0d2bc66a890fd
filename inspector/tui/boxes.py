"""The boxes of text around the diff: the header, the sanitizer's verdict and the detail."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.segment import Segment

from inspector.tui.cells import clip
from inspector.tui.session_canvas import SessionCanvas
from inspector.view import panel
from inspector.view.wording import Said, source_line


class Header(SessionCanvas):
    DEFAULT_CSS = "Header { height: 1; padding: 0 1; background: $panel; }"

    def compose_lines(self) -> Iterator[list[Segment]]:
        status, (name, mark, facts) = (
            panel.status_line(self.session),
            source_line(self.session.trace).rpartition(" · format "),
        )
        facts = f"{mark}{facts}  " if self.inner.width > 100 else f" · {facts}  ".replace("pipeline ", "")
        room = max(self.inner.width - len(facts) - cell_len(status.text), 8)
        name = clip(name, room)
        yield self.segments(Said(name, "strong"), Said(facts + " " * (room - cell_len(name))), status)


class SanitizerBox(SessionCanvas):
    DEFAULT_CSS = "SanitizerBox { height: 5; }"

    def compose_lines(self) -> list[list[Segment]]:
        title, lines = panel.sanitizer_lines(self.session)
        spills = len(lines) > self.inner.height
        self.label(title, lines[-1].text if spills else "")
        return self.wrapped(lines)


class DetailBox(SessionCanvas):
    """It grows to hold an error, a traceback or a verdict."""

    DEFAULT_CSS = "DetailBox { height: 5; }"
    _height = 5

    def compose_lines(self) -> list[list[Segment]]:
        trouble, cursor = panel.trouble(self.session), self.session.viewport.cursor
        lines = self.wrapped(panel.detail_lines(self.session) if cursor or not trouble else trouble)
        room = max(self.screen.size.height // 2 - 2, 3) if trouble or cursor else 3
        if len(lines) > room and not cursor and any("Traceback" in line.text for line in trouble):  # its end matters
            lines = [*lines[: room // 2], self.segments(Said("⋯", "dim")), *lines[room // 2 + 1 - room :]]
        height = max(min(len(lines), room), 3) + 2
        if height != self._height:
            self.styles.height = self._height = height
        self.label(
            "Why" if cursor else "Verdict" if self.session.state.on_adapter else "Problem" if trouble else "About"
        )
        return lines
