"""The main screen. It wires a session to its widgets; what the keys do is in `actions`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from inspector.core.errors import InspectorError
from inspector.core.run import Place
from inspector.core.sources.source import Source
from inspector.tui.actions import ACTIONS
from inspector.tui.actions.exploring import show_findings
from inspector.tui.actions.storing import pick_item
from inspector.tui.base_screen import BaseScreen, bindings_of
from inspector.tui.boxes import DetailBox, Header, SanitizerBox
from inspector.tui.diff_view import DiffView
from inspector.tui.hints import Hint, HintBar
from inspector.tui.pipeline_panel import PipelinePanel
from inspector.view.launch import Inspect
from inspector.view.session import Session
from inspector.view.watch import Watcher
from inspector.view.wording import Lead

if TYPE_CHECKING:
    from inspector.tui.lesson_box import LessonBox
    from inspector.tui.review_screen import ReviewScreen

_POLL_SECONDS = 0.5


class InspectorScreen(BaseScreen):
    ACTIONS = ACTIONS
    BINDINGS = bindings_of(ACTIONS)
    AUTO_FOCUS = "PipelinePanel"

    def __init__(self, launch: Inspect, *, lesson: int | None = None, review: "ReviewScreen | None" = None) -> None:
        super().__init__()
        source = launch.source or Source("(press i to choose an item)", b"")
        self.session = Session(source, launch.request, self._post, launch.container)
        self.session.item_id = launch.item or source.item
        self.watcher = Watcher(self.session, launch.loaded)
        self.diff_view = DiffView(self.session, self.attempt)
        self._main = Vertical(id="main")
        self.lesson_box: LessonBox | None = None
        self.last_query = ""
        self._launch = launch
        self._first_lesson = lesson
        self._review = review
        self._seeking_finding = review is not None
        self._leads_of: object = None

    def compose(self) -> ComposeResult:
        yield Header(self.session, self.attempt)
        with Horizontal(id="body"):
            with Vertical(id="side"):
                yield PipelinePanel(self.session, self.attempt)
                yield SanitizerBox(self.session, self.attempt)
            with self._main:
                yield self.diff_view
                yield DetailBox(self.session, self.attempt)
        yield HintBar(self._hints)

    def on_mount(self) -> None:
        self._fit_side(self.app.size.width)
        self.set_interval(_POLL_SECONDS, lambda: self.redraw() if self.watcher.poll() else None)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))
        if self._first_lesson is not None:
            self.start_lesson(self._first_lesson)
        if self._launch.subject:
            self.session.with_contrasts().verify(self._launch.subject)
        if not self._launch.source:
            self.attempt(partial(pick_item, self))
        self.call_after_refresh(self.redraw)

    def on_unmount(self) -> None:
        self.session.background.cancel()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < 16, "short")
        self._fit_side(event.size.width)

    def _fit_side(self, width: int) -> None:
        wanted = max([len(step.transform.name) for step in self.session.state.pipeline.steps] + [18]) + 18
        fitting, side = min(wanted, max(width * 36 // 100, 38), width // 2), self.query_one("#side")
        if not side.styles.width or side.styles.width.value != fitting:
            side.styles.width = fitting
        self.set_class(width - fitting < 100, "narrow")

    def _post(self, change: Callable[[], None]) -> None:
        """Called from background threads."""
        self.post_message(events.Callback(partial(self.attempt, change)))

    def redraw(self) -> None:
        session = self.session
        while session.notices:
            self.tell(session.notices.pop(0), trouble=True)
        if self._leads_of not in (None, session.trace):  # its places and stages belong to another trace
            self._close("ResultList")
        if self._seeking_finding and session.ready and self.diff_view.size.width:
            self._seeking_finding = False
            if session.trace.problems and not self._launch.subject:
                show_findings(self)
        self._fit_side(self.size.width or self.app.size.width)
        self.set_class(any(child.display for child in self._main.children[2:]), "reading")
        super().redraw()

    def _hints(self) -> list[Hint]:
        labels = {
            "toggle": "toggle",
            "move_up": "move",
            "add": "add",
            "next": "next change",
            "search": "find",
        }
        labels |= {
            "findings": "findings",
            "base": "raw/previous",
            "explain": "explain",
            "ledger": "ledger",
            "quit": "quit",
        }
        first: dict[str, str] = {}
        if self.lesson_box:
            first = {"hint": "hint", "next_item": "next lesson"}
        elif self._review:
            first = {"fine": "fine", "suspect": "suspect", "next_item": "next", "escape": "back"}
        elif self.session.container:
            first = {"items": "items", "next_item": "next item"}
        if self.session.contrasts and self.session.contrasts.can_repair:
            first = {"repair": "apply repair"} | first
        if self.session.state.has_adapter and not self._review:
            first |= {"adapter": "stage diffs" if self.session.state.contrast == "adapter" else "keep adapter diff"}
        if self.session.viewport.cursor and not self.lesson_box:
            first |= {"blame": "its stage"}
        return [self.hint(name, label) for name, label in (first | labels | {"help": "help"}).items()]

    def _close(self, selector: str) -> bool:
        found = [widget for widget in self.query(selector) if widget.display]
        for widget in found:
            if widget.has_focus_within or widget.has_focus:
                self.query_one(PipelinePanel).focus()
            widget.display = False
            widget.remove()
        if selector == "ResultList":
            self._leads_of = None
        return bool(found)

    def _mount_above(self, widget: Widget) -> None:
        self.mount(widget, before="#body")

    def show_leads(self, title: str, leads: Sequence[Lead]) -> None:
        from inspector.tui.result_list import ResultList

        def visit(place: Place, stage: int) -> None:
            self.attempt(lambda: self.session.go_to(place, stage))

        self._close("ResultList")
        self._leads_of = self.session.trace
        results = ResultList(title, leads, visit)
        self.mount(results, after="#body")
        self.call_after_refresh(results.begin)

    def show_page(self, name: str | None) -> None:
        """With no name, the page follows the selection; asking again hides it."""
        from inspector.tui.page_view import PageView

        if not self._close("PageView") or name:
            page = PageView(self.session, self.attempt)
            page.pinned_name = name
            self.query_one("#main" if self.has_class("narrow") else "#body").mount(page)

    def leave_modes(self) -> None:
        """Another source ends a lesson, the scratchpad and a verification."""
        self._close("LessonBox, Scratchpad")
        self.lesson_box = None
        self.session.stop_verifying()

    def open_scratchpad(self) -> None:
        from inspector.tui.scratchpad import Scratchpad

        if boxes := self.query("Scratchpad Input"):
            boxes.first().focus()
        else:
            self.leave_modes()
            if self.session.state.source.format != "text":  # a chat's stages would do nothing to typed text
                self.session.open(Source("scratchpad", b""))
            self._mount_above(Scratchpad(self.session, self.attempt))

    def start_lesson(self, number: int) -> None:
        from inspector.tui.lesson_box import LessonBox
        from inspector.view.lessons import LESSONS

        if not 0 <= number < len(LESSONS):
            raise InspectorError(f"this is the {'first' if number < 0 else 'last'} lesson")
        if not self.lesson_box:
            self.leave_modes()
            self.lesson_box = LessonBox(self.session, self.attempt)
            self._mount_above(self.lesson_box)
        self.lesson_box.start(number)

    def step(self, step: int) -> None:
        if self.lesson_box:
            self.start_lesson(self.lesson_box.number + step)
        elif self._review:
            self._review.step(step)
        else:
            self.session.step_item(step)

    def mark(self, mark: str) -> None:
        if not self._review:
            raise InspectorError("marks belong to a review: open a folder or a palace with `inspector FOLDER`")
        self._review.mark(mark)

    def back_out(self) -> None:
        """One level at a time. It never quits."""
        session = self.session
        if session.waits_for_user_code:
            session.cancel()
        elif self._close("PageView") or (not self._review and self._close("ResultList")):
            return
        elif session.state.contrast:
            session.change(contrast=None)
        elif self._review:
            self.dismiss()
        else:
            session.background.cancel("searching", "counting")
            session.viewport.drop_cursor()
            self.query_one(PipelinePanel).focus()
