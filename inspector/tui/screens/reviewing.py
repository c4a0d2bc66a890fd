"""A folder or a palace as a ranked list that fills while the reviewer works."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Footer

from inspector.core.errors import InspectorError
from inspector.core.process.pool import WorkerPool
from inspector.core.process.progress import listening
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.searching import Found
from inspector.html.summary import write_summary
from inspector.tui.screens.action import Action, Actions, bindings_of
from inspector.tui.screens.base import ON_EVERY_SCREEN, BaseScreen
from inspector.tui.screens.inspecting import InspectorScreen
from inspector.tui.widgets.review_table import ReviewTable
from inspector.tui.widgets.text_box import TextBox
from inspector.view.review.launch import ReviewLaunch
from inspector.view.review.worklist import Worklist
from inspector.view.session.launch import Inspect
from inspector.view.text.glyphs import printable
from inspector.view.text.summary import INTERRUPTED, Summary
from inspector.view.text.wording import Said
from inspector.view.work.background import Background, Job

_COLLECT_SECONDS = 0.15
_LABELS = {name: name for name in ("open", "fine", "suspect", "find", "export", "quit", "help")}
_ACTIONS: Actions = {
    "Review": (
        Action("open", "enter", "Inspect it, at its first finding", lambda screen: screen.open_selected()),
        Action("fine", "plus", "Mark it fine", lambda screen: screen.mark("fine")),
        Action("suspect", "minus", "Mark it suspect, with a note", lambda screen: screen.mark("suspect")),
        Action("note", "n", "Edit its note", lambda screen: screen.edit_note()),
        Action("unmark", "delete", "Clear its mark", lambda screen: screen.mark(None)),
        Action(
            "find", "slash", "Find text in the sources, or filter by path, status or mark", lambda screen: screen.find()
        ),
        Action("show_all", "escape", "Show every row again", lambda screen: screen.back_out()),
        Action("export", "e", "Export a summary as Markdown or HTML", lambda screen: screen.export()),
    ),
    "Anywhere": ON_EVERY_SCREEN,
}


class ReviewScreen(BaseScreen):
    ACTIONS = _ACTIONS
    BINDINGS = bindings_of(_ACTIONS)
    AUTO_FOCUS = "ReviewTable"

    def __init__(self, launch: ReviewLaunch, chosen: Callable[[Inspect | None], None] | None = None) -> None:
        """With `chosen`, the screen closes and hands that the source, in place of inspecting it."""
        super().__init__()
        self._chosen = chosen
        self.as_conversation = True
        self.worklist = Worklist(launch.title, launch.root, launch.review)
        self._launch = launch
        self._has_failed = False
        self._pool = WorkerPool(launch.jobs, quiet=True)
        self._arrivals: deque[Entry | InspectorError | None] = deque()  # None ends it
        self._background = Background(self.post_change)
        self._table = ReviewTable(self.worklist)
        self._detail = TextBox(id="review-detail")

    def compose(self) -> ComposeResult:
        yield self._table
        yield self._detail
        yield Footer(show_command_palette=False)

    def begin(self) -> None:
        self._timer = self.set_interval(_COLLECT_SECONDS, self._collect)
        threading.Thread(target=self._produce, daemon=True).start()

    def on_unmount(self) -> None:
        self._background.cancel()
        self._pool.shutdown(cancel_futures=True)

    def footer_labels(self) -> dict[str, str]:
        return _LABELS

    def draw(self) -> None:
        work = self.worklist
        self._table.draw(self.palette)
        if entry := work.entry:
            title = printable(entry.title if entry.item else work.short_label(entry))
            self._detail.show(title, self.palette.lines(work.detail_lines(entry)), entry.format)
        else:
            self._detail.show("", Content())

    def on_data_table_row_highlighted(self) -> None:
        if self._table.cursor_row != self.worklist.index:
            self.attempt(partial(self.worklist.select, self._table.cursor_row))

    def on_data_table_row_selected(self) -> None:
        self.action_do("open")

    def _produce(self) -> None:
        try:
            with listening(lambda _, doing: setattr(self.worklist, "working", doing)):
                for entry in self._launch.entries(self._pool):
                    self._arrivals.append(entry)
        except Exception as error:  # also how it ends when the screen closes the pool
            self._arrivals.append(InspectorError(str(error)))
        self._pool.shutdown()
        self._arrivals.append(None)

    def _collect(self) -> None:
        arrived = [self._arrivals.popleft() for _ in range(len(self._arrivals))]
        for arrival in arrived:
            if arrival is None:
                self.worklist.working = None
                self._timer.stop()
                self.tell_caveats({entry.mode for entry in self.worklist.entries})
            elif isinstance(arrival, InspectorError):
                self._has_failed = True
                self.tell(arrival, trouble=True)
        if arrived:
            self.worklist.add(arrival for arrival in arrived if isinstance(arrival, Entry))
            self.redraw()

    def _selected(self) -> Entry:
        self.worklist.select(self.worklist.index)  # so that later arrivals do not move the selection off it
        if not self.worklist.entry:
            raise InspectorError("the list is empty")
        return self.worklist.entry

    def find(self) -> None:
        advice = [Said("Text that was said or written, a drawer's id, or a path, status, finding or mark.", "dim")]
        self.ask("Find", self.worklist.query, self.search, lambda _: advice)

    def search(self, typed: str) -> None:
        def show(found: Found | InspectorError) -> None:
            self.worklist.show_found(Found() if isinstance(found, InspectorError) else found)
            if isinstance(found, InspectorError):
                raise found
            if found.caveats:
                self.tell(found.caveats[0], trouble=True)

        self.worklist.filter(typed)
        self._background.cancel()
        if typed:
            self._background.submit(Job.SEARCH, partial(self._launch.search, typed), show)

    def _hand_back(self, launch: Inspect | None) -> None:
        if self._chosen and self.app.screen is self:
            self.app.pop_screen()
            self._chosen(launch)

    def back_out(self) -> None:
        if not self.worklist.query:
            self._hand_back(None)
        self.search("")

    def open_selected(self) -> None:
        entry = self._selected()
        launch = self._launch.inspect(entry, self.worklist.matches_in(entry))
        if self._chosen:
            self._hand_back(launch)
            return
        screen = InspectorScreen(launch, reviewer=self)
        if self.app.screen is not self:
            self.app.pop_screen()
        self.app.push_screen(screen)

    def step(self, direction: int) -> None:
        """On to the next entry that can be opened."""
        work = self.worklist
        beyond = range(work.index + direction, len(work.rows) if direction > 0 else -1, direction)
        index = next(
            (n for n in beyond if not work.rows[n].skipped and work.rows[n].verdict not in ("missing", "same")), None
        )
        if index is None:
            raise InspectorError(f"this is the {'last' if direction > 0 else 'first'} one: Esc goes back to the list")
        work.select(index)
        self.open_selected()

    def mark(self, mark: str | None, *, with_note: bool = False) -> None:
        work, entry = self.worklist, self._selected()

        def name_file(path: Path) -> None:
            work.review = Review(path)
            self.mark(mark, with_note=with_note)

        def keep(note: str | None) -> None:
            assert work.review
            work.review.set(entry, mark, note)
            if self.app.screen is not self:
                self.tell(f"marked {mark}")

        if not work.review:
            self.ask_path("Name the review file that will hold your marks", "review.json", name_file)
            return
        keep(None)
        if (kept := work.review.mark_of(entry)) and (mark == "suspect" or with_note):
            # Enter on a note as it was shown must not undo what another window has written since.
            self.ask("Note", kept.note, lambda note: keep(None if note == printable(kept.note) else note))

    def edit_note(self) -> None:
        if self.worklist.review:
            self.worklist.review.refresh()
        earlier = self.worklist.review and self.worklist.review.mark_of(self._selected())
        self.mark(earlier.mark if earlier else "suspect", with_note=True)

    def export(self) -> None:
        def write(path: Path) -> None:
            work, launch = self.worklist, self._launch
            caveats = launch.caveats + ([INTERRUPTED] if work.working or self._has_failed else [])
            write_summary(path, Summary(work.title, work.entries, work.review, caveats))
            self.tell(f"wrote {path}")

        self.ask_path("Export a summary, as .md or .html", "review.md", write, writes=True)
