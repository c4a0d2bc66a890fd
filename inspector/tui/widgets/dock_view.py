"""The dock in the terminal: its tabs, over either a text or a list whose rows lead to places in the source."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets.option_list import Option

from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Bar, BarLink, ChangeWanted, SafeOptionList, TextBox
from inspector.view.learn.lessons import LESSONS, lesson_page
from inspector.view.session import commands, dock_pages
from inspector.view.session.dock import DockTab
from inspector.view.session.session import Session
from inspector.view.text.wording import PlaceLink, StyledText

if TYPE_CHECKING:
    from inspector.tui.widgets.scratchpad import Scratchpad

_MARGINS = 2  # a space at the left, and the scroll bar
_ESCAPES = r"escapes: \r \n \t \0 \xff \u00a0"
_WELCOME = (
    StyledText("See what happens to a file on its way into MemPalace. This one is a sample."),
    StyledText(
        "The steps at the left change its text, one after the other. In the diff, red is removed and green added."
    ),
    StyledText("↵ is a line feed, ␍ a carriage return and · a space; ² means done by stage 2."),
    StyledText("Press Space to turn a step off, L for the lessons, or o to open your own file.", "strong"),
)


class LinkList(SafeOptionList):
    """Findings, matches or the ledger. Moving to a row shows its place, and ← and → go through its other places."""

    BINDINGS = [Binding("right", "place(1)", show=False), Binding("left", "place(-1)", show=False)]

    def __init__(self, session: Session) -> None:
        super().__init__(markup=False)
        self._session = session
        self._links: Sequence[PlaceLink] = ()
        self._place = 0
        self._palette: Palette | None = None

    def draw(self, links: Sequence[PlaceLink], palette: Palette) -> None:
        if links == self._links and palette is self._palette:
            return
        is_same_list = links[: len(self._links) - 1] == self._links[:-1]
        kept = self.highlighted if is_same_list and (self.highlighted or 0) < len(links) else None
        self._links, self._palette = links, palette
        with self.prevent(self.OptionHighlighted):  # only the user's own move may take them somewhere
            self.set_options(Option(palette.line(*link.text), disabled=not link.places) for link in links)
            self.highlighted = kept

    @property
    def _link(self) -> PlaceLink | None:
        link = None if self.highlighted is None else self._links[self.highlighted]
        return link if link and link.places else None

    @property
    def position(self) -> str:
        """Which of its row's places is shown, if the row has several."""
        count = len(self._link.places) if self._link else 0
        return f"←→ place {self._place % count + 1} of {count}" if count > 1 else ""

    def go_to_first(self) -> None:
        if self.display:
            self.highlighted = None
            self.action_first()
            self.scroll_home(animate=False)

    def on_option_list_option_highlighted(self) -> None:
        self._place = 0
        self.action_place(0)

    def on_option_list_option_selected(self) -> None:
        self.action_place(0)

    def key_enter(self) -> None:
        """Hand the keys to the main area, so that the user can look around the place."""
        self.screen.call_after_refresh(self.screen.focus_previous)

    def action_place(self, direction: int) -> None:
        if link := self._link:
            self._place = (self._place + direction) % len(link.places)
            self.post_message(ChangeWanted(partial(commands.follow_link, self._session, link, self._place)))


class DockView(Vertical):
    """It draws the open tab of the session's dock. `open_tab` is what a click on a tab calls."""

    def __init__(self, session: Session, open_tab: Callable[[DockTab], None]) -> None:
        super().__init__()
        self._session = session
        self._open_tab = open_tab
        self._tabs = Bar()
        self._text = TextBox()
        self.links = LinkList(session)
        self.links.display = False
        self.scratchpad: Scratchpad | None = None
        self.lesson = 0
        self.with_hint = False

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._text, self.links)

    def add_scratchpad(self) -> None:
        """Add the scratchpad's page, and give it the keys at once."""
        from inspector.tui.widgets.scratchpad import Scratchpad  # its Input is slow to import

        self.scratchpad = Scratchpad(self._session)
        self.mount(self.scratchpad)
        self.screen.set_focus(self.scratchpad.input)

    def remove_scratchpad(self) -> None:
        if self.scratchpad is not None:
            self.scratchpad.display = False
            self.scratchpad.remove()
            self.scratchpad = None

    def _explanation(self, width: int, palette: Palette) -> tuple[str, Content]:
        from inspector.view.learn.explanations import explanation_page  # the first screen needs no explanation

        session = self._session
        subject = session.dock.explained or session.state.step.transform
        name, rows = explanation_page(subject, session.request.catalogue, width)
        lines = (Content.assemble(*((text, palette.style(*tones)) for text, tones in row)) for row in rows)
        return name, Content("\n").join(lines)

    def _text_of(self, tab: DockTab, width: int, palette: Palette) -> tuple[str, Content]:
        """Give the remark to put beside the tabs, and the text of a tab that is not a list."""
        session = self._session
        if tab is DockTab.EXPLAIN:
            return self._explanation(width, palette)
        if tab is DockTab.LESSON:
            page = lesson_page(self.lesson, session.trace if session.ready else None, with_hint=self.with_hint)
            return f"{self.lesson + 1} of {len(LESSONS)}: {LESSONS[self.lesson].title}", palette.lines(page)
        if tab is DockTab.WELCOME:
            return "", palette.lines(_WELCOME)
        return "", palette.lines((dock_pages.verdict_page if tab is DockTab.VERDICT else dock_pages.why_page)(session))

    def draw(self, width: int, height: int, palette: Palette) -> None:
        session, tab = self._session, self._session.dock_tab
        page: Widget
        if tab is DockTab.SCRATCHPAD and self.scratchpad is not None:
            page, remark = self.scratchpad, _ESCAPES
            self.scratchpad.draw(height - 1, palette)
        elif links := dock_pages.open_links(session, width - _MARGINS):
            self.links.draw(links, palette)
            matches = session.dock.matches if tab is DockTab.MATCHES else None
            page, remark = self.links, matches.title if matches else self.links.position
        else:
            page, (remark, text) = self._text, self._text_of(tab, width - _MARGINS, palette)
            self._text.show(text)
        had_focus = self.has_focus_within
        for other in self.children[1:]:
            other.display = other is page
        if had_focus and not page.has_focus_within:
            self.screen.set_focus(self.scratchpad.input if page is self.scratchpad and self.scratchpad else page)
        tabs = [
            BarLink(dock_pages.tab_label(session, one), partial(self._open_tab, one), one is tab)
            for one in session.dock_tabs
        ]
        self._tabs.draw(tabs, remark, width, palette)
