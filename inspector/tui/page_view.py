"""The selected transform's page, beside the diff."""

from collections.abc import Iterator
from functools import lru_cache

from rich.segment import Segment
from textual import events

from inspector.tui.diff_view import half_segments
from inspector.tui.session_canvas import SessionCanvas
from inspector.view.explanations import Explanation, explain, explain_transform
from inspector.view.glyphs import printable
from inspector.view.wording import Said


class PageView(SessionCanvas, can_focus=True):
    DEFAULT_CSS = "PageView { padding: 0 1; }"
    pinned_name: str | None = None  # a page chosen by name, rather than the selected row's
    _skipped = 0
    _shown = ""

    def _explanation(self) -> Explanation:
        session = self.session
        if self.pinned_name:
            return explain(self.pinned_name, session.request.catalogue)
        return _explained((session.state.step or session.trace.sanitizer_stage).transform)

    def _lines(self, found: Explanation) -> Iterator[list[Segment]]:
        yield from self.wrapped([Said(printable(found.page.does))])
        if rows := found.example_rows(self.inner.width - 1):
            yield from self.wrapped([Said(""), Said("Example", "strong")])
        for row in rows:
            yield from self.wrapped([row]) if isinstance(row, Said) else [half_segments(row, self.palette)]
        for heading, text in found.sections():
            yield from self.wrapped([Said(""), Said(heading, "strong"), Said(text)])

    def compose_lines(self) -> list[list[Segment]]:
        found = self._explanation()
        lines = list(self._lines(found))
        self._skipped = max(min(self._skipped if found.name == self._shown else 0, len(lines) - self.inner.height), 0)
        self._shown = found.name
        self.label(
            printable(found.name),
            "tab here, ↓ for more" if self._skipped + self.inner.height < len(lines) else "",
        )
        return lines[self._skipped :]

    def _scroll(self, rows: int) -> None:
        self._skipped += rows
        self.redraw()

    def on_key(self, event: events.Key) -> None:
        if event.key in ("up", "down"):
            event.stop()
            self._scroll(1 if event.key == "down" else -1)

    def on_mouse_scroll_down(self) -> None:
        self._scroll(2)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-2)


_explained = lru_cache(maxsize=64)(explain_transform)
