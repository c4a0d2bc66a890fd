"""The main screen: a header, the side panel, the main area, the dock and the footer.

    notes.md · text · preset text                            2 warnings
     Pipeline            │ Conversation  Diff  Drawers     raw → stage 5
     (the steps)         │ (the pane)
     (sanitizer flags)   │ Why  Findings 2  Ledger  Explain
                         │ (the open tab)
    space toggle  / find  tab next panel  ? help

On a narrow screen the dock takes the whole width, if the side panel has room to spare.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import Grid
from textual.widget import Widget

from inspector.core.sources.source import Item, Source
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Place
from inspector.tui.base_screen import Actions, BaseScreen
from inspector.tui.widgets.base import Bar, BarLink, Choice, FixedText
from inspector.tui.widgets.dock_view import DockView
from inspector.tui.widgets.pane_view import MainArea
from inspector.tui.widgets.side_panel import SidePanel, side_width
from inspector.view.learn.lessons import LESSONS
from inspector.view.pane import View
from inspector.view.session import commands, dock_pages, panel
from inspector.view.session.dock import DockTab, SearchLinks
from inspector.view.session.items import ItemList
from inspector.view.session.launch import Inspect
from inspector.view.session.match_list import match_lines
from inspector.view.session.session import Session
from inspector.view.session.state import Contrast, StepKind
from inspector.view.session.watch import Watcher
from inspector.view.text.glyphs import clipped, printable
from inspector.view.text.matches import match_count
from inspector.view.text.wording import PlaceLink, StyledText, source_facts, source_name
from inspector.view.work.questions import MAX_MATCHES

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.findings.why import Match

_POLL_SECONDS = 0.5
_CAVEAT_SECONDS = 0.5  # after the first screen
_WIDE = 110  # from this many columns on, the dock has room enough beside the side panel
_LEAST_MAIN_ROWS = 15  # the pane's, and its tabs
_SCROLL_BAR = 1
_LEAST_OF_A_NAME = 12
_BUTTONS = {"+add": "add", "×": "remove", "↑": "move_up", "↓": "move_down", "undo": "undo", "redo": "redo"}
_FIRST_KEYS = (
    ("↑ ↓", "Select a step, and see the text after it"),
    ("space", "Turn the selected transform on or off"),
    ("⇧↑ ⇧↓", "Move it up or down (K and J do too)"),
    ("a u", "Add a transform; undo"),
    ("n", "Go to the next change, and say why it was made"),
    ("/", "Find some text, and see what became of it"),
    ("1 2 3", "Show the conversation, the diff or the drawers"),
    ("f l e", "Show the findings, the ledger or an explanation"),
    ("tab esc", "Go to the next panel; go back"),
    ("H ctrl+f", "Hide the side panel; give this panel the whole screen"),
    ("o L", "Open another file; take a lesson"),
    ("ctrl+p q", "Search all commands by name; quit"),
)
_LISTS = (DockTab.FINDINGS, DockTab.LEDGER, DockTab.MATCHES)


class Reviewer(Protocol):
    """The review that a source was opened from."""

    as_conversation: bool  # whether the user last looked at a chat that way

    def step(self, direction: int) -> None:
        """Open the next thing to review (1), or the previous one (-1)."""

    def mark(self, mark: str | None) -> None:
        """Mark what is being reviewed as "fine" or "suspect", or clear its mark."""

    @property
    def can_try_a_search(self) -> bool:
        """True if the review is of a palace."""

    def try_a_search(self, typed: str) -> None:
        """Show where MemPalace's own search ranks the drawer with some text."""


class _Arrangement(NamedTuple):
    """How the three panels share the screen. A side panel with no columns, or a dock with no rows, is hidden."""

    side_width: int
    dock_height: int
    is_dock_wide: bool
    alone: Widget | None = None  # the panel that has the screen to itself


def _dock_height(body_height: int, tab: DockTab) -> int:
    """Give the dock's rows, with its tabs. On a short screen it gives way to the main area."""
    usual = max(7, body_height * (50 if tab is DockTab.EXPLAIN else 30) // 100)  # an example needs rows
    return max(min(usual, body_height - _LEAST_MAIN_ROWS), min(body_height // 3, 4))


class InspectorScreen(BaseScreen):
    """The screen of one source. Its keys are the `actions`, which `tui.actions` defines."""

    AUTO_FOCUS = "StepList, #sampled"
    first_keys = _FIRST_KEYS

    def __init__(
        self, launch: Inspect, actions: Actions, *, lesson: int | None = None, reviewer: Reviewer | None = None
    ) -> None:
        super().__init__(actions)
        source = launch.source or Source("(press i to choose an item)", b"")
        # The first rows are laid out at once, so the right width now spares laying them out twice.
        width = self.app.size.width
        size = width - side_width(launch.request.pipeline_for(source), width) - _SCROLL_BAR, 1
        self._is_drawn = threading.Event()
        session = Session(source, launch.request, self.post_change, launch.container, size, self._is_drawn)
        session.item_id = launch.item or source.item
        session.stored_drawers, session.judgement = launch.stored_drawers, launch.judgement
        session.stored_embedder = launch.stored_embedder
        if reviewer:  # it opens at its first finding, which may be the embedder's
            session.tracer.use_embedder()
        session.advise = launch.advise
        if launch.opens_on_drawers or (reviewer and not reviewer.as_conversation):
            as_conversation = reviewer is None or reviewer.as_conversation
            session.change(as_conversation=as_conversation, as_drawers=launch.opens_on_drawers)
        if launch.is_first_visit:
            session.dock.has_welcome, session.dock.chosen = True, DockTab.WELCOME
        self.session = session
        self.watcher = Watcher(session, launch.loaded)
        self.reviewer = reviewer
        self.shows_what_is_reviewed = reviewer is not None
        self.last_query = ""
        self._launch = launch
        self._first_lesson = lesson
        self._has_yet_to_point = reviewer is not None and not launch.subject and not launch.opens_on_drawers
        buttons = [BarLink(label, partial(self.action_do, name)) for label, name in _BUTTONS.items()]
        self._header = FixedText(id="header")
        self._body = Grid(id="body")
        self.side_panel = SidePanel(session, buttons, launch.sampled)
        self.main_area = MainArea(session, self.open_view)
        self.dock_view = DockView(session, self.open_dock_tab)
        self.is_side_hidden = False
        self.maximised: Widget | None = None
        self._arrangement: _Arrangement | None = None

    def compose(self) -> ComposeResult:
        yield self._header
        with self._body:
            yield from (self.side_panel, self.main_area, self.dock_view)
        yield self.foot

    def begin(self) -> None:
        self.call_after_refresh(self._is_drawn.set)
        self.set_interval(_POLL_SECONDS, self._poll)
        if self._first_lesson is not None:
            self.start_lesson(self._first_lesson)
        if self._launch.subject:
            self.session.verify(self._launch.subject)
        if not self.reviewer:
            self.set_timer(_CAVEAT_SECONDS, partial(self.attempt, lambda: self.tell_caveats({self.session.trace.mode})))
        if not self._launch.source:
            self.pick_item()

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Skip the second styling that Textual gives a screen as it first shows."""
        event.refresh_styles = event.refresh_styles and self.foot.has_keys

    def on_unmount(self) -> None:
        self.session.close()

    def _poll(self) -> None:
        if self.watcher.poll():
            self.redraw()

    def on_descendant_focus(self) -> None:
        """Light up the bar of the panel that has the focus. Textual does not restyle children for `:focus-within`."""
        for one in (self.side_panel, self.main_area, self.dock_view):
            one.query_one(Bar).set_class(one.has_focus_within, "focused")

    def get_selected_text(self) -> str | None:
        return super().get_selected_text() or self.session.pane.selected_text

    # Drawing

    def _arranged(self, width: int, height: int) -> _Arrangement:
        if self.maximised is not None:
            columns = width if self.maximised is self.side_panel else 0
            return _Arrangement(columns, height if self.maximised is self.dock_view else 0, False, self.maximised)
        columns, rows = (0, 0) if self.is_side_hidden else self.side_panel.wanted_size(width)
        dock_height = _dock_height(height + self.notice_rows - 1, self.session.dock_tab) - self.notice_rows + 1
        has_room = rows <= height - dock_height or self.session.dock.activity is not None
        return _Arrangement(columns, max(dock_height, 0), bool(columns) and width < _WIDE and has_room)

    def _arrange(self, wanted: _Arrangement) -> None:
        self._arrangement, grid = wanted, self._body.styles
        self.side_panel.display = bool(wanted.side_width)
        self.main_area.display = wanted.alone is None or wanted.alone is self.main_area
        self.dock_view.display = bool(wanted.dock_height)
        columns = [str(wanted.side_width)] * (self.side_panel.display and self.main_area.display) + ["1fr"]
        rows = ["1fr"] + [str(wanted.dock_height)] * (self.dock_view.display and self.main_area.display)
        grid.grid_size_columns, grid.grid_columns = len(columns), " ".join(columns)
        grid.grid_size_rows, grid.grid_rows = len(rows), " ".join(rows)
        self.side_panel.styles.row_span = 1 if wanted.is_dock_wide else len(rows)
        self.dock_view.styles.column_span = len(columns) if wanted.is_dock_wide else 1
        self._body.refresh(layout=True)

    def _draw_header(self, width: int) -> None:
        trace, status = self.session.trace, panel.status_line(self.session)
        room = width - cell_len(status.text) - 4
        name, facts = source_name(trace), f" · {source_facts(trace, brief=width < _WIDE)}"
        if room - len(facts) < min(cell_len(name), _LEAST_OF_A_NAME):
            facts = ""
        name = clipped(name, max(room - len(facts), _LEAST_OF_A_NAME))
        gap = " " * max(room + 2 - cell_len(name + facts), 1)
        self._header.show(self.palette.line(StyledText(f" {name}", "strong"), StyledText(facts + gap), status))

    def draw(self) -> None:
        session = self.session
        if self._has_yet_to_point and session.ready and self.main_area.size.width:
            self._has_yet_to_point = False
            self._point_at_what_is_reviewed()
        for notice in session.take_notices():
            self.tell(notice.text, trouble=notice.trouble)
        if self.reviewer and session.chat:
            self.reviewer.as_conversation = session.state.as_conversation
        width, height = self.app.size.width, self.app.size.height - 1 - self.notice_rows
        if (wanted := self._arranged(width, height)) != self._arrangement:
            self._arrange(wanted)
        side_height = height - wanted.dock_height if wanted.is_dock_wide else height
        dock_width = width if wanted.is_dock_wide else width - wanted.side_width
        self.main_area.draw(width - wanted.side_width, self.palette)
        self._draw_header(width)
        if wanted.side_width:
            self.side_panel.draw(wanted.side_width, side_height, self.palette)
        self.dock_view.draw(dock_width, wanted.dock_height, self.palette)

    def _labels_of_the_moment(self) -> dict[str, str]:
        """Offer the keys of whatever is going on: a repair, a lesson, a review, a list of items or the drawers."""
        session, labels = self.session, {}
        if self.maximised is not None:
            labels["maximise"] = "all panels"
        if self.is_side_hidden:
            labels["hide_side"] = "side panel"
        if session.can_repair and not self.reviewer:
            labels["repair"] = "try repair"
        if self.reviewer and self.reviewer.can_try_a_search and session.dock_tab is DockTab.MATCHES:
            labels["rank"] = "try a search"
        if self.lesson is not None:
            labels |= {"hint": "hint", "next_item": "next lesson"}
        elif self.shows_what_is_reviewed:
            escape = "back" if session.dock_tab in (session.usual_dock_tab, DockTab.WHY) else "close tab"
            labels |= {"fine": "fine", "suspect": "suspect", "next_item": "next", "escape": escape}
        elif session.container:
            labels |= {"items": "items", "next_item": "next item"}
        if session.state.contrast is Contrast.ADAPTER:
            labels["adapter"] = "stage diffs"
        if session.view is View.CONVERSATION and session.state.only_losses:
            labels["losses"] = "all turns"
        if session.view is View.DRAWERS and not (session.trace.mode or session.adapter_check or session.stored_drawers):
            labels["mode"] = "choose a mode"
        if session.state.step.kind is StepKind.CHUNKER:
            labels |= {"smaller": "smaller", "larger": "larger"}
        return labels

    def footer_labels(self) -> dict[str, str]:
        usual = {"toggle": "toggle", "move_up": "move", "next_change": "next change", "search": "find"}
        return self._labels_of_the_moment() | usual | {"next_panel": "panel", "quit": "quit", "help": "help"}

    # The panels

    def focus_home(self) -> None:
        """Give the keys back to the side panel, or to the main area if that is hidden."""
        if self.maximised is None:
            self.set_focus(self.main_area.pane_view if self.is_side_hidden else self.side_panel.focus_target)

    def switch_side_panel(self) -> None:
        """Hide the side panel, or bring it back."""
        had_focus = self.side_panel.has_focus_within
        self.is_side_hidden, self.maximised = not self.is_side_hidden, None
        self.redraw()
        if had_focus or not self.is_side_hidden:
            self.focus_home()

    def switch_maximised(self) -> None:
        """Let the panel that has the focus take the screen, or bring the others back."""
        panels = (self.side_panel, self.main_area, self.dock_view)
        focused = next((one for one in panels if one.has_focus_within), self.main_area)
        self.maximised = focused if self.maximised is None else None

    def reveal(self, wanted: Widget) -> None:
        """Bring a panel back into view, if another has taken the screen."""
        if self.maximised is not wanted:
            self.maximised = None

    def open_view(self, view: View) -> None:
        """Open a tab of the main area. The drawers take the keys, so that the arrows go through them."""
        commands.show_view(self.session, view)
        self.reveal(self.main_area)
        self.redraw()
        if view is View.DRAWERS:
            self.set_focus(self.main_area.pane_view)

    def _enter_dock(self) -> None:
        """Show the dock. If it has a list, give that the keys and go to its first place."""
        self.reveal(self.dock_view)
        self.redraw()
        if self.session.dock_tab in _LISTS:
            self.set_focus(self.dock_view.links)
            self.call_after_refresh(self.dock_view.links.go_to_first)

    def open_dock_tab(self, tab: DockTab) -> None:
        commands.show_dock_tab(self.session, tab)
        self._enter_dock()

    def show_matches(
        self, title: str, matches: "Sequence[Match]", *, typed: str = "", with_items: bool = False
    ) -> None:
        """List the matches of a search for `typed` in the dock. `with_items` says that they come from several items."""
        session, count = self.session, match_count(matches)
        item_list = session.item_list if with_items else None
        titles = {item.id: item.title for item in item_list.items} if item_list else {}
        links = []
        for match, line in zip(matches, match_lines(session, matches, typed), strict=True):
            item = match.item if with_items else None
            where = [StyledText(printable(f"{titles.get(item, item)}: "), "strong")] if item else []
            links.append(PlaceLink([*where, *line], [match.place], match.stage_number, item))
        title = f"{'the first ' if len(matches) >= MAX_MATCHES else ''}{count} {printable(title)}".rstrip()
        session.dock.matches = SearchLinks(title, links, session.container if with_items else session.trace)
        self.open_dock_tab(DockTab.MATCHES)

    def _point_at_what_is_reviewed(self) -> None:
        session, sampled = self.session, self._launch.sampled
        if sampled:
            start, end = sampled.drawer.raw_start, sampled.drawer.raw_end
            if start is None or end is None:
                self.tell("this drawer's text was not found in the source", trouble=True)
                return
            session.go_to(Place(start))
            session.pane.select(Place(start), Place(max(end - 1, start)))
        elif self._launch.matches:
            self.show_matches("", self._launch.matches)
        elif dock_pages.problems(session) or dock_pages.doubts(session):
            self.open_dock_tab(DockTab.FINDINGS)

    # Other sources

    @property
    def lesson(self) -> int | None:
        """The number of the lesson that is being taken, counted from 0."""
        return self.dock_view.lesson if self.session.dock.activity is DockTab.LESSON else None

    def leave_activity(self) -> None:
        """End a lesson, the scratchpad, a check of drawers and any marking, because another source is being opened."""
        dock = self.session.dock
        dock.has_welcome, dock.activity, dock.chosen = False, None, None
        self.shows_what_is_reviewed = self.side_panel.shows_drawer = False
        self.side_panel.sampled = None
        self.dock_view.remove_scratchpad()
        self.session.stop_verifying()

    def open_scratchpad(self) -> None:
        if self.dock_view.scratchpad is not None:
            self.open_dock_tab(DockTab.SCRATCHPAD)
            self.dock_view.scratchpad.input.focus()
            return
        self.leave_activity()
        self.session.open(Source("scratchpad", b""))
        self.session.dock.activity, self.maximised = DockTab.SCRATCHPAD, None
        self.dock_view.add_scratchpad()

    def start_lesson(self, number: int) -> None:
        if not 0 <= number < len(LESSONS):
            raise InspectorError(f"this is the {'first' if number < 0 else 'last'} lesson")
        self.leave_activity()
        self.session.dock.activity = DockTab.LESSON
        self.dock_view.lesson, self.dock_view.with_hint = number, False
        lesson = LESSONS[number]
        self.session.open(lesson.source(), lesson.pipeline())
        # A fold could hide the very text that a task is about.
        view = {"as_conversation": lesson.as_conversation, "fold": lesson.as_conversation, "only_losses": False}
        self.session.change(past=(), future=(), as_drawers=False, **view)
        self.focus_home()

    def _offer(
        self,
        item_list: ItemList,
        items: list[Item],
        use: Callable[[str], None],
        all_items: Callable[[], list[Item]] | None = None,
    ) -> None:
        def choices(listed: list[Item]) -> list[Choice]:
            return [Choice(item.id, item.title, "" if item.id == item.title else item.id) for item in listed]

        complete = (lambda: choices(all_items() or items)) if all_items else None
        self.pick(f"Items of {item_list.container.name}", choices(items), use, complete)

    def pick_item(self, item_list: ItemList | None = None) -> None:
        """Let the user choose an item of a container, which is the session's own unless another is given."""
        session = self.session
        if not (item_list := item_list or session.item_list):
            raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")

        def use(item_id: str) -> None:
            listed = len(item_list.items)
            if item_list is not session.item_list or session.dock.activity:
                self.leave_activity()
            session.item_list = item_list
            session.open_item(item_id)
            if len(item_list.items) > listed:  # it holds several, and the first is shown meanwhile
                self._offer(item_list, [item for item in item_list.items if item.id.startswith(f"{item_id}#")], use)

        container = item_list.container
        if not container.is_listed and len(container.first_items) > 1:
            self._offer(item_list, container.first_items, use, lambda: container.items)
        elif len(item_list.items) == 1 and session.item_id is None:
            use(item_list.items[0].id)
        else:
            self._offer(item_list, item_list.items, use)
