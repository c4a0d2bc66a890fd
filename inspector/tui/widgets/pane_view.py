"""The main area: its tabs, and the one widget that is drawn line by line, since it can have millions of lines.

The session's pane owns the position, because rows are laid out only where the user looks. The scroll bar follows it,
and moving the scroll bar asks the pane to follow in turn.
"""

from collections.abc import Callable
from functools import partial

from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollDown, ScrollTo, ScrollUp
from textual.strip import Strip

from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Bar, BarLink, ChangeWanted, Resized
from inspector.view.pane import View
from inspector.view.session import commands
from inspector.view.session.session import Session

_WHEEL_ROWS = 3


class PaneView(ScrollView, can_focus=True, inherit_bindings=False):
    """It draws whichever `Pane` the session shows, and passes the mouse on to it."""

    ALLOW_MAXIMIZE = False
    ALLOW_SELECT = False  # Textual's would run across both sides and their line numbers, so the pane selects for itself
    BINDINGS = [Binding(one.keys, f"screen.do({one.name!r})", show=False) for one in commands.DIFF if one.in_pane]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.auto_links = False
        self._session = session
        self._palette: Palette | None = None
        self._strips: list[Strip] = []
        self._is_dragging = False

    # Drawing

    def draw(self, palette: Palette) -> None:
        self._palette, session = palette, self._session
        width, height = self.scrollable_content_region.size
        if not width or not height:
            return
        if session.size != (width, height):
            session.resize(width, height)
        rows, blank = session.pane.painted(), palette.segment_style("dim")
        old, self._strips = self._strips, []
        for row in rows + [[]] * (height - len(rows)):
            line = [Segment(text, palette.segment_style(*tones)) for text, tones in row]
            self._strips.append(Strip(Segment.adjust_line_length(line, width, blank), width))
        changed = [y for y, strip in enumerate(self._strips) if y >= len(old) or strip != old[y]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))
        self._place_scroll_bar()

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._strips and self._palette:  # or the first frame would be empty: its resize event comes later
            self.draw(self._palette)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self.post_message(Resized())

    # Scrolling

    def _place_scroll_bar(self) -> None:
        scrolled = self._session.pane.scrolled()
        self.virtual_size = Size(0, scrolled.total)
        self.set_scroll(None, scrolled.above)
        self.vertical_scrollbar.position = scrolled.above

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """Do nothing, since the pane decides what is in view."""

    def _ask_instead(self, event: Message, change: Callable[[], object]) -> None:
        event.prevent_default().stop()
        self.post_message(ChangeWanted(change))

    def _on_scroll_to(self, message: ScrollTo) -> None:
        self._ask_instead(message, lambda: self._session.pane.scroll_to_row(round(message.y or 0)))

    def _on_scroll_up(self, event: ScrollUp) -> None:
        self._ask_instead(event, partial(commands.scroll_screen, self._session, -1))

    def _on_scroll_down(self, event: ScrollDown) -> None:
        self._ask_instead(event, partial(commands.scroll_screen, self._session, 1))

    def _on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._ask_instead(event, lambda: self._session.pane.scroll(-_WHEEL_ROWS))

    def _on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._ask_instead(event, lambda: self._session.pane.scroll(_WHEEL_ROWS))

    # Pointing and selecting

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if at is not None and at.x < self.scrollable_content_region.width:
            self._is_dragging = True
            self.capture_mouse()
            self.post_message(ChangeWanted(partial(commands.press, self._session, at.y, at.x)))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging:
            at = event.get_content_offset_capture(self)
            self.post_message(ChangeWanted(lambda: self._session.pane.drag(at.y, at.x)))

    def on_mouse_up(self) -> None:
        self._is_dragging = False
        self.release_mouse()


class MainArea(Vertical):
    """The conversation, the diff or the drawers, under their tabs. `open_view` is what a click on a tab calls."""

    def __init__(self, session: Session, open_view: Callable[[View], None]) -> None:
        super().__init__()
        self._open_view = open_view
        self._session = session
        self._tabs = Bar()
        self.pane_view = PaneView(session)

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield self.pane_view

    def draw(self, width: int, palette: Palette) -> None:
        session = self._session
        self.pane_view.draw(palette)
        tabs = [BarLink(view.value, partial(self._open_view, view), view is session.view) for view in session.views]
        mode = "hex: " if session.state.hex and session.view is View.DIFF else ""
        self._tabs.draw(tabs, mode + session.pane.title(Bar.room_beside(tabs, width) - len(mode)), width, palette)
