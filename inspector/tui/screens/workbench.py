"""The inspector's screen without its keys: the widgets around a session, and the panels that open and close."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from inspector.core.errors import InspectorError
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Container, Source
from inspector.core.tracing import Trace
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.boxes import DetailBox, SanitizerBox, TitleBar, WelcomeBox
from inspector.tui.widgets.diff_view import DiffView
from inspector.tui.widgets.lesson_box import LessonBox
from inspector.tui.widgets.messages import Commanded
from inspector.tui.widgets.result_list import ResultList
from inspector.tui.widgets.step_list import StepPanel
from inspector.view.learn.lessons import LESSONS
from inspector.view.session.commands import perform
from inspector.view.session.launch import Inspect
from inspector.view.session.session import Session
from inspector.view.session.watch import Watcher
from inspector.view.text.wording import Lead

if TYPE_CHECKING:
    from inspector.tui.widgets.explanation_box import ExplanationBox
    from inspector.tui.widgets.scratchpad import Scratchpad

_POLL_SECONDS = 0.5
_SHORT = 16  # rows, below which the boxes of text give way
_ROOM_FOR_A_THIRD_COLUMN = 100

_DIFF_FRAME = 3  # its borders and its scroll bar


_SIDE_OF_A_CONVERSATION = 32  # on a narrow screen, where the words need the room more


def _side_width(screen_width: int, pipeline: Pipeline, beside_turns: bool) -> int:
    if beside_turns and screen_width < _ROOM_FOR_A_THIRD_COLUMN:
        return min(_SIDE_OF_A_CONVERSATION, screen_width // 2)
    longest = max((len(step.transform.name) for step in pipeline.steps), default=0)
    return min(max(longest, 18) + 19, max(screen_width * 36 // 100, 38), screen_width // 2)


class Reviewer(Protocol):
    """The review that a source was opened from."""

    as_conversation: bool  # whether the user last looked at a chat that way

    def step(self, direction: int) -> None: ...

    def mark(self, mark: str | None) -> None: ...


class Workbench(BaseScreen):
    AUTO_FOCUS = "StepList"

    def __init__(self, launch: Inspect, reviewer: Reviewer | None = None) -> None:
        super().__init__()
        source = launch.source or Source("(press i to choose an item)", b"")
        # The first rows are laid out at once, so the right width now spares laying them out twice.
        width = self.app.size.width
        diff_width = width - _side_width(width, launch.request.pipeline_for(source), source.is_chat) - _DIFF_FRAME
        self.session = Session(source, launch.request, self.post_change, launch.container, size=(diff_width, 1))
        self.session.item_id = launch.item or source.item
        if reviewer and not reviewer.as_conversation:
            self.session.change(as_conversation=False)
        self.watcher = Watcher(self.session, launch.loaded)
        self.reviewer = reviewer
        self.shows_what_is_reviewed = reviewer is not None
        self.stored_drawers = launch.stored_drawers
        self.last_query = ""
        self._step_panel = StepPanel()
        self.step_list = self._step_panel.steps
        self.diff_view = DiffView(self.session)
        self._title_bar = TitleBar()
        self._sanitizer_box = SanitizerBox(id="sanitizer")
        self._detail_box = DetailBox(id="detail")
        self._side = Vertical(id="side")
        self._foot = Vertical(id="foot")
        self._is_narrow = False
        # These come and go.
        self.welcome = WelcomeBox() if launch.is_first_visit else None
        self.lesson_box: LessonBox | None = None
        self.scratchpad: Scratchpad | None = None
        self.explanation: ExplanationBox | None = None
        self.results: ResultList | None = None
        self._results_are_of: Trace | Container | None = None

    def compose(self) -> ComposeResult:
        yield self._title_bar
        if self.welcome is not None:
            yield self.welcome
        with Horizontal(id="body"):
            with self._side:
                yield self._step_panel
                yield self._sanitizer_box
            with Vertical(id="main"):
                yield self.diff_view
                yield self._detail_box
        yield self._foot

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)
        self.call_after_refresh(self._add_footer)

    async def _add_footer(self) -> None:
        from textual.widgets import Footer  # it would cost the first frame a twentieth of its time

        if self._foot.is_attached:
            await self._foot.mount(Footer(show_command_palette=False))
            self.refresh_bindings()

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Textual styles a screen as it mounts, and then once more as it first shows."""
        event.refresh_styles = event.refresh_styles and bool(self._foot.children)

    def on_unmount(self) -> None:
        self.session.close()

    def _poll(self) -> None:
        if self.watcher.poll():
            self.redraw()

    def on_commanded(self, message: Commanded) -> None:
        self.attempt(partial(perform, self.session, message.name, *message.arguments))

    def get_selected_text(self) -> str | None:
        return super().get_selected_text() or self.diff_view.selected_text

    # Drawing

    def _fit_to_terminal(self) -> None:
        width, height = self.app.size
        side_width = _side_width(width, self.session.state.pipeline, self.session.turns_view is not None)
        if self._step_panel.side_width != side_width:
            self._side.styles.width = self._step_panel.side_width = side_width
        self._is_narrow = width - side_width < _ROOM_FOR_A_THIRD_COLUMN
        self.set_class(height < _SHORT, "short")

    def draw(self) -> None:
        session = self.session
        for notice in session.take_notices():
            self.tell(notice.text, trouble=notice.trouble)
        is_current = self._results_are_of is session.trace or self._results_are_of is session.container
        if not is_current:  # its places are elsewhere
            self.close_results()
        if self.reviewer and session.conversing:
            self.reviewer.as_conversation = session.state.as_conversation
        self._fit_to_terminal()
        always = (self.diff_view, self._title_bar, self._step_panel, self._sanitizer_box, self._detail_box)
        for widget in (*always, self.welcome, self.lesson_box, self.scratchpad, self.explanation, self.results):
            if widget is not None:
                widget.draw(session, self.palette)

    # Panels that come and go

    def _close(self, widget: Widget | None) -> bool:
        if widget is None:
            return False
        if widget.has_focus_within or widget.has_focus:
            self.set_focus(self.step_list)
        widget.display = False
        widget.remove()
        return True

    def close_welcome(self) -> bool:
        closed, self.welcome = self._close(self.welcome), None
        return closed

    def close_results(self) -> bool:
        closed, self.results = self._close(self.results), None
        return closed

    def close_explanation(self) -> bool:
        closed, self.explanation = self._close(self.explanation), None
        self.remove_class("reading")
        return closed

    def show_leads(self, title: str, leads: Sequence[Lead]) -> None:
        self.close_results()
        self.results, self._results_are_of = ResultList(title, leads), self.session.trace
        if any(lead.item for lead in leads):
            self._results_are_of = self.session.container
        self.mount(self.results, after="#body")
        self.call_after_refresh(self.results.begin)

    def show_explanation(self, name: str | None = None) -> None:
        """With no name, it follows the selection; asking again hides it."""
        from inspector.tui.widgets.explanation_box import ExplanationBox  # the first screen needs no explanation

        if self.close_explanation() and not name:
            return
        self.explanation = ExplanationBox(name)
        self.set_class(self._is_narrow, "reading")
        self.query_one("#main" if self._is_narrow else "#body").mount(self.explanation)

    def leave_modes(self) -> None:
        """Another source ends a lesson, the scratchpad and a verification, and takes no marks."""
        self.shows_what_is_reviewed = False
        self.close_welcome()
        self._close(self.lesson_box)
        self._close(self.scratchpad)
        self.lesson_box = self.scratchpad = self.stored_drawers = None
        self.session.stop_verifying()

    def open_scratchpad(self) -> None:
        from inspector.tui.widgets.scratchpad import Scratchpad  # its Input is slow to import

        if self.scratchpad is not None:
            self.scratchpad.input.focus()
            return
        self.leave_modes()
        self.session.open(Source("scratchpad", b""))
        self.scratchpad = Scratchpad()
        self.mount(self.scratchpad, before="#body")

    def start_lesson(self, number: int) -> None:
        if not 0 <= number < len(LESSONS):
            raise InspectorError(f"this is the {'first' if number < 0 else 'last'} lesson")
        if self.lesson_box is None:
            self.leave_modes()
            self.lesson_box = LessonBox()
            self.mount(self.lesson_box, before="#body")
        self.lesson_box.number, self.lesson_box.hinting = number, False
        lesson = LESSONS[number]
        self.session.open(lesson.source(), lesson.pipeline())
        # A fold could hide the very text that a task is about.
        view = {"as_conversation": lesson.as_conversation, "fold": lesson.as_conversation, "only_losses": False}
        self.session.change(past=(), future=(), **view)
