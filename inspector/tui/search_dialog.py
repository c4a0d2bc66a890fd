"""The dialog that tries MemPalace's own search on a copy of a palace, for one query after another."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from inspector.core.mempalace.searching import SearchableCopy
from inspector.core.palace.audit import Audit
from inspector.core.palace.ranking import Ranking, Sought, prepare, rank
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import listening
from inspector.tui.dialogs import Dialog
from inspector.tui.palette import Palette
from inspector.view.review.typed_search import search_as_typed, sought_as_typed
from inspector.view.text.glyphs import clipped, printable
from inspector.view.text.ranking import ranking_lines
from inspector.view.text.wording import StyledText
from inspector.view.work.background import Background, Job, RunningJob

_HINT = "Enter tries this query. --wing, --room and --results may follow it."
_TEXT_WIDTH = 40


def _until_cancelled(running: RunningJob, work: Callable[[], Any]) -> Any:
    """Run work that waits on the copy. Cancelling ends it at its next report, so that the copy stays usable."""

    def listen(fraction: float, doing: str) -> None:
        if running.cancelled.is_set():
            raise InspectorError("cancelled")
        running.listen(fraction, doing)

    with listening(listen):
        return work()


class SearchDialog(Dialog[None]):
    """A box for a query, above what its search did with the drawer that holds some text. It begins with that text."""

    DEFAULT_CSS = "SearchDialog > #frame { min-height: 92%; } SearchDialog #asking { dock: top; height: auto; }"
    BINDINGS = [
        Binding("down", "scroll('scroll_down')"),
        Binding("up", "scroll('scroll_up')"),
        Binding("pagedown", "scroll('page_down')"),
        Binding("pageup", "scroll('page_up')"),
    ]

    def __init__(self, palette: Palette, copy: SearchableCopy, audit: Audit, typed: str) -> None:
        super().__init__(f"Does a search return “{clipped(printable(typed), _TEXT_WIDTH)}”?", palette)
        self._copy = copy
        self._audit = audit
        self._typed = typed
        self._asked = printable(typed + (f" --wing {audit.wing}" if audit.wing else ""))
        self._sought: Sought | None = None  # once the copy is ready too
        self._background = Background(lambda change: self.post_message(events.Callback(partial(self._apply, change))))
        self._status, self._answer = Static(), Static()

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame", can_focus=False):
            with VerticalScroll(id="asking", can_focus=False):
                yield Input(self._asked, compact=True)
                yield self._status
            yield self._answer

    def on_mount(self) -> None:
        self._apply(self._start)

    def on_unmount(self) -> None:
        self._background.cancel()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._asked = event.value
        self._apply(self._start)

    async def action_scroll(self, action: str) -> None:
        await self.query_one("#frame").run_action(action)

    def _show(self, lines: Sequence[Sequence[StyledText]]) -> None:
        self._answer.update(Content("\n").join(self._palette.line(*line) for line in lines))

    def _apply(self, change: Callable[[], None]) -> None:
        try:
            change()
        except InspectorError as error:
            self._show([[StyledText(printable(error), "warning")]])
        doing = self._background.progress
        self._status.update(self._palette.line(StyledText(f"{doing} Esc cancels." if doing else _HINT, "dim")))

    def _start(self) -> None:
        """Try the query that was last entered, or have it tried once the copy is ready."""
        self._show([])
        if self._sought:
            self._background.cancel()
            work = partial(rank, self._copy, self._audit.palace, self._sought, search_as_typed(self._asked))
            self._background.start(Job.SEARCH, partial(_until_cancelled, work=work), self._take_ranking)
        elif not self._background.busy():
            self._background.start(Job.SEARCH, self._get_ready, self._take_sought)

    def _get_ready(self, running: RunningJob) -> Sought | None:
        _until_cancelled(running, partial(prepare, self._copy, self._audit.palace))
        sought: Sought | None = running.in_own_worker(partial(sought_as_typed, self._audit, self._typed))
        return sought

    def _take_sought(self, sought: Sought | InspectorError) -> None:
        if isinstance(sought, InspectorError):
            raise sought
        self._sought = sought
        self._start()

    def _take_ranking(self, ranking: Ranking | InspectorError) -> None:
        if isinstance(ranking, InspectorError):
            raise ranking
        self._show(ranking_lines(ranking))
