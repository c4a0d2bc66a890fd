"""The diff, or a chat's conversation: the one widget that is drawn by line, since it can have millions.

The session's viewport owns the place, as a raw offset, because rows are laid out only where the user looks.
The scroll bar follows it, and moving the scroll bar asks the viewport to follow in turn.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollDown, ScrollTo, ScrollUp
from textual.strip import Strip

from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Commanded, Resized
from inspector.tui.widgets.text_box import label_border
from inspector.view.diff.diff import Cursor, Diff, Fold, Shown
from inspector.view.diff.paint import Half, Painter, toned
from inspector.view.diff.selection import Selected
from inspector.view.session import commands
from inspector.view.session.panel import diff_title
from inspector.view.session.session import Session

if TYPE_CHECKING:  # slow to import, and only a chat needs them
    from inspector.core.conversation.conversation import Spot
    from inspector.view.conversation.viewport import ConversationViewport

_WHEEL_ROWS = 3


def _turn_lines(turns: "ConversationViewport", palette: Palette, width: int, height: int) -> Iterator[list[Segment]]:
    rows = turns.painted()
    for row in rows + [[]] * (height - len(rows)):
        line = [Segment(text, palette.segment_style(ink, role, light)) for text, role, ink, light, _ in row]
        yield Segment.adjust_line_length(line, width, palette.segment_style("dim"))


class DiffView(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CLASSES = "panel"
    ALLOW_MAXIMIZE = False
    ALLOW_SELECT = False  # Textual's would run across both sides and their line numbers, so it selects for itself
    BINDINGS = [
        Binding(command.keys, f"screen.do({command.name!r})", show=False)
        for command in commands.DIFF
        if command.in_diff
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.auto_links = False
        self._session = session
        self._palette: Palette | None = None
        self._strips: list[Strip] = []
        self._diff: Diff | None = None
        self._drag_start: Cursor | None = None
        self._selected: Selected | None = None
        self._drag_spot: Spot | None = None

    # Drawing

    def draw(self, session: Session, palette: Palette) -> None:
        self._palette = palette
        label_border(self, diff_title(session), "hex" if session.state.hex and not session.turns_view else "")
        width, height = self.scrollable_content_region.size
        if not width or not height:
            return
        if session.size != (width, height):
            session.resize(width, height)
        turns = session.turns_view
        if self._diff is not (diff := None if turns else session.viewport.diff):
            self._diff, self._drag_start, self._selected = diff, None, None
        lines = _turn_lines(turns, palette, width, height) if turns else self._lines(palette, width, height)
        old, self._strips = self._strips, [Strip(line, width) for line in lines]
        changed = [y for y, strip in enumerate(self._strips) if y >= len(old) or strip != old[y]]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))
        self._place_scroll_bar()

    def _lines(self, palette: Palette, width: int, height: int) -> Iterator[list[Segment]]:
        viewport, dim = self._session.viewport, palette.segment_style("dim")
        painter, items = Painter(viewport.diff, viewport.cursor), viewport.screen()
        if selected := self._selected:
            for number in {item.position.sheet for item in items} & set(selected.sheets):
                painter.select(number, selected.first.side, selected.range_on(viewport.diff, number))
        for item in items:
            if isinstance(item, Fold):
                yield [Segment(f"⋯ {item.label} ⋯".center(width)[:width], dim)]
            else:
                yield self._row(painter.halves(item), palette, width)
        notes = [] if items else ["(empty)" if viewport.diff.is_empty else "working…"]
        for note in notes + [""] * (height - len(items) - len(notes)):
            yield [Segment(note.ljust(width)[:width], dim)]

    def _row(self, halves: list[Half], palette: Palette, width: int) -> list[Segment]:
        geometry, dim = self._session.geometry, palette.segment_style("dim")
        row: list[Segment] = []
        rule = ""
        for half in halves:
            numbers = " ".join(number[-geometry.digits :].rjust(geometry.digits) for number in half.numbers)
            row.append(Segment(f"{rule}{numbers} ", dim))  # one segment, since each costs a little
            row += [Segment(text, palette.segment_style(*tones)) for text, tones in toned(half)]
            used = cell_len("".join([segment.text for segment in half.segments]))
            rule = " " * (geometry.layout.width - used) + "│"
        return Segment.adjust_line_length(row, width, dim)

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._strips and self._palette:  # or the first frame would be empty: its resize event comes later
            self.draw(self._session, self._palette)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self.post_message(Resized())

    # Scrolling

    def _place_scroll_bar(self) -> None:
        scrolled = self._session.in_view.scrolled()
        self.virtual_size = Size(0, scrolled.total)
        self.set_scroll(None, scrolled.above)
        self.vertical_scrollbar.position = scrolled.above

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """The viewport decides what is in view."""

    def _on_scroll_to(self, message: ScrollTo) -> None:
        self._ask_instead(message, "scroll_to_row", round(message.y or 0))

    def _ask_instead(self, event: Message, name: str, *arguments: object) -> None:
        event.prevent_default().stop()
        self.post_message(Commanded(name, *arguments))

    def _on_scroll_up(self, event: ScrollUp) -> None:
        self._ask_instead(event, "screen_up")

    def _on_scroll_down(self, event: ScrollDown) -> None:
        self._ask_instead(event, "screen_down")

    def _on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._ask_instead(event, "scroll", -_WHEEL_ROWS)

    def _on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._ask_instead(event, "scroll", _WHEEL_ROWS)

    # Pointing and selecting

    @property
    def selected_text(self) -> str | None:
        if self._session.turns_view:
            return self._session.turns_view.selected_text
        return self._selected.text(self._diff) if self._selected and self._diff else None

    def select(self, selected: Selected | None) -> None:
        self._selected = selected
        if self._palette:
            self.draw(self._session, self._palette)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at, viewport = event.get_content_offset(self), self._session.viewport
        if not at or at.x >= self.scrollable_content_region.width:
            return
        if turns := self._session.turns_view:
            self._drag_spot = turns.spot_near(at.y, at.x)
            self.capture_mouse()
            self.post_message(Commanded("point", at.y, 0, at.x))
            return
        side, column = self._session.geometry.side_at(at.x)
        item = next(iter(viewport.screen()[at.y :]), None)
        if isinstance(item, Shown):
            self._drag_start = viewport.character_near(at.y, item.side_drawn(side), column)
            self.capture_mouse()
        self._selected = None
        self.post_message(Commanded("point", at.y, side, column))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag_spot and (turns := self._session.turns_view):
            at = event.get_content_offset_capture(self)
            turns.drag(self._drag_spot, at.y, at.x)
            self.select(None)
        if not self._drag_start:
            return
        at, side = event.get_content_offset_capture(self), self._drag_start.side
        geometry, viewport = self._session.geometry, self._session.viewport
        if not 0 <= at.y < viewport.height:
            viewport.scroll(at.y if at.y < 0 else at.y - viewport.height + 1)
        end = viewport.character_near(at.y, side, at.x - geometry.text_start(side))
        if end and (self._selected or end != self._drag_start):
            self.select(Selected.between(self._drag_start, end))

    def on_mouse_up(self) -> None:
        self._drag_start = self._drag_spot = None
        self.release_mouse()
