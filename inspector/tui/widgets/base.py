"""What the widgets share: their messages, a list, a box of text and a bar of links."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import OptionList, Static

from inspector.tui.palette import Palette
from inspector.view.session.launch import Inspect
from inspector.view.text.glyphs import clipped
from inspector.view.text.wording import StyledText
from inspector.view.work.background import RunningJob


class ChangeWanted(Message):
    """The user's mouse or typing asks for a change. The screen runs it, reports any refusal, and draws again."""

    def __init__(self, change: Callable[[], object]) -> None:
        super().__init__()
        self.change = change


class Resized(Message):
    """A widget whose text depends on its size needs drawing again."""


class FolderWanted(Message):
    """This asks the app to review a folder, and to hand back the source that the user opens from it."""

    def __init__(self, folder: Path, chosen: Callable[[Inspect | None], None]) -> None:
        super().__init__()
        self.folder = folder
        self.chosen = chosen


class QuitWanted(Message):
    """The user asks to quit, which waits for any file that is being written."""


class SaveWanted(Message):
    """This asks the app to run work that writes `path`, so that leaving a screen does not stop it."""

    def __init__(self, path: Path, work: Callable[[RunningJob], Any], done: Callable[[Any], None]) -> None:
        super().__init__()
        self.path, self.work, self.done = path, work, done


class Choice(NamedTuple):
    """One entry of a list to pick from: the value that picking it gives, and its words."""

    value: str
    label: str
    detail: str = ""


class SafeOptionList(OptionList):
    """An OptionList that survives a terminal too small to show it."""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Refuse to page when there is no room, since the list then has no lines and would raise."""
        return not action.startswith("page_") or bool(self.scrollable_content_region)


def label_border(widget: Widget, title: str, subtitle: str | None = None) -> None:
    """Put plain text on a widget's border. That repaints all of it, so an unchanged label is left alone."""
    wanted = Content(title)
    if widget.border_title != wanted.markup:
        widget.border_title = wanted
    if subtitle is not None and (widget.border_subtitle or "") != Content(subtitle).markup:
        widget.border_subtitle = Content(subtitle) if subtitle else None


class FixedText(Static):
    """A piece of text of a fixed height, which is repainted only when it changes."""

    _shown = Content()

    def show(self, content: Content) -> None:
        if not content.is_same(self._shown):
            self._shown = content
            self.update(content, layout=False)


class TextBox(VerticalScroll):
    """Text that scrolls if it is longer than its box."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._text = Static()
        self._content = Content()

    def compose(self) -> ComposeResult:
        yield self._text

    def _rows_for(self, content: Content) -> int:
        return max(content.get_height({}, max(self._text.size.width, 1)), self.size.height)

    def show(self, content: Content) -> None:
        if content.is_same(self._content):
            return
        # Laying out the screen costs as much as the rest of a key's repaint, so it is done only if the height changes.
        resized = not self._text.size.width or self._rows_for(content) != self._rows_for(self._content)
        self._content = content
        self._text.update(content, layout=resized)
        self.scroll_y = self.scroll_target_y = 0


_LEAST_OF_A_REMARK = 10  # cells; a shorter stub would say nothing


class BarLink(NamedTuple):
    """A word of a `Bar`, and what a click on it does."""

    label: str
    run: Callable[[], object] | None
    is_open: bool = False  # it is the tab that is open


class Bar(FixedText):
    """The one row at the top of a panel: its tabs or buttons, and a remark at the right."""

    ALLOW_SELECT = False
    _links: Sequence[tuple[int, BarLink]] = ()  # each with the column at which it ends

    @staticmethod
    def room_beside(links: Sequence[BarLink], width: int) -> int:
        """Count the cells that are left for the remark."""
        return width - sum(cell_len(link.label) + 2 for link in links) - 2

    def draw(self, links: Sequence[BarLink], remark: str, width: int, palette: Palette) -> None:
        gap = " " if self.room_beside(links, width) >= -2 else ""
        links = list(links)
        while sum(cell_len(link.label) + 1 for link in links) > width and len(links) > 1:
            del links[0 if links[-1].is_open else -1]  # the open tab stays in sight
        parts, self._links, end = [], [], 0
        for link in links:
            parts.append(StyledText(f" {link.label}{gap}", "tab" if link.is_open else "plain"))
            end += cell_len(parts[-1].text)
            self._links.append((end, link))
        room = max(width - end - 2, 0)
        remark = clipped(remark, room) if room >= min(cell_len(remark), _LEAST_OF_A_REMARK) else ""
        self.show(palette.line(*parts, StyledText(" " * (width - end - cell_len(remark) - 1) + remark, "dim")))

    def on_click(self, event: events.Click) -> None:
        link = next((link for end, link in self._links if event.x < end), None)
        if link and link.run:
            event.stop()
            self.post_message(ChangeWanted(link.run))


class Foot(Widget):
    """The bottom of a screen: the few keys that suit the moment, or in their place a passing notice."""

    def __init__(self) -> None:
        super().__init__()
        self.notice = Static(id="notice")

    def compose(self) -> ComposeResult:
        yield self.notice

    def on_mount(self) -> None:
        self.call_after_refresh(self._add_keys)

    async def _add_keys(self) -> None:
        from textual.widgets import Footer  # it would cost the first frame a twentieth of its time

        if self.is_attached:
            await self.mount(Footer(show_command_palette=False))
            self.screen.refresh_bindings()

    @property
    def has_keys(self) -> bool:
        return len(self.children) > 1
