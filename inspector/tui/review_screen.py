"""A folder or a palace as a ranked list that fills while the reviewer works."""

import threading
from collections import deque
from functools import partial
from pathlib import Path

from textual.app import ComposeResult

from inspector.core.errors import InspectorError
from inspector.core.progress import listening
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.pool import WorkerPool
from inspector.notebook.report import write_summary
from inspector.tui.base_screen import SWITCH_THEME, Action, Actions, BaseScreen, bindings_of
from inspector.tui.hints import HintBar
from inspector.tui.inspector_screen import InspectorScreen
from inspector.tui.review_list import ReviewDetail, ReviewList
from inspector.view.launch import ReviewFolder, ReviewPalace
from inspector.view.review import Worklist

_FOOTER = {
    "open": "open",
    "fine": "fine",
    "suspect": "suspect",
    "filter": "filter",
    "export": "export",
    "quit": "quit",
    "help": "help",
}


def _move(rows: int, screen: "ReviewScreen") -> None:
    screen.worklist.select(screen.worklist.index + rows)


_ACTIONS: Actions = {
    "Review": (
        Action("open", "enter", "Inspect it, at its first finding", lambda screen: screen.open_selected()),
        Action("fine", "plus", "Mark it fine", lambda screen: screen.mark("fine")),
        Action("suspect", "minus", "Mark it suspect, with a note", lambda screen: screen.mark("suspect")),
        Action("note", "n", "Edit its note", lambda screen: screen.edit_note()),
        Action("unmark", "delete", "Clear its mark", lambda screen: screen.mark(None)),
        Action(
            "filter",
            "slash",
            "Filter the list",
            lambda screen: screen.ask(
                "Filter by path, status, finding or mark", screen.worklist.query, screen.worklist.filter
            ),
        ),
        Action("unfilter", "escape", "Clear the filter", lambda screen: screen.worklist.filter("")),
        Action("export", "e", "Export a summary as Markdown or HTML", lambda screen: screen.export()),
        Action("up", "up,k", "Up", partial(_move, -1)),
        Action("down", "down,j", "Down", partial(_move, 1)),
        Action("page_up", "pageup", "A page up", partial(_move, -15)),
        Action("page_down", "pagedown", "A page down", partial(_move, 15)),
        Action("top", "home,g", "First", partial(_move, -(1 << 30))),
        Action("bottom", "end,G", "Last", partial(_move, 1 << 30)),
        SWITCH_THEME,
        Action("help", "question_mark,f1", "Help", lambda screen: screen.show_help()),
        Action("quit", "q", "Quit", lambda screen: screen.app.exit()),
    )
}


class ReviewScreen(BaseScreen):
    ACTIONS = _ACTIONS
    BINDINGS = bindings_of(_ACTIONS)

    def __init__(self, launch: ReviewFolder | ReviewPalace) -> None:
        super().__init__()
        self.worklist = Worklist(launch.title, launch.root, launch.review)
        self._launch = launch
        self._pool = WorkerPool(launch.jobs, quiet=True)
        self._arrivals: deque[Entry | InspectorError | None] = deque()  # None ends it

    def compose(self) -> ComposeResult:
        yield ReviewList(self.worklist, self.redraw)
        yield ReviewDetail(self.worklist)
        yield HintBar(lambda: [self.hint(name, label) for name, label in _FOOTER.items()])

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))
        self._timer = self.set_interval(0.15, self._collect)
        threading.Thread(target=self._produce, daemon=True).start()

    def on_unmount(self) -> None:
        self._pool.shutdown(cancel_futures=True)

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
            elif isinstance(arrival, InspectorError):
                self.tell(arrival, trouble=True)
        if arrived:
            self.worklist.add(arrival for arrival in arrived if isinstance(arrival, Entry))
            self.redraw()

    def _selected(self) -> Entry:
        if not self.worklist.entry:
            raise InspectorError("the list is empty")
        self.worklist.select(self.worklist.index)  # so that later arrivals do not move the selection off it
        return self.worklist.entry

    def open_selected(self) -> None:
        screen = InspectorScreen(self._launch.inspect(self._selected()), review=self)
        if self.app.screen is not self:
            self.app.pop_screen()
        self.app.push_screen(screen)

    def step(self, step: int) -> None:
        """On to the next entry that can be opened."""
        work = self.worklist
        beyond = range(work.index + step, len(work.rows) if step > 0 else -1, step)
        index = next((n for n in beyond if not work.rows[n].skipped and work.rows[n].verdict != "missing"), None)
        if index is None:
            raise InspectorError(f"this is the {'last' if step > 0 else 'first'} one: Esc goes back to the list")
        work.select(index)
        self.open_selected()

    def mark(self, mark: str | None, *, with_note: bool = False) -> None:
        work, entry = self.worklist, self._selected()

        def name_file(path: Path) -> None:
            work.review = Review(path)
            self.mark(mark, with_note=with_note)

        def save(note: str) -> None:
            assert work.review
            work.review.set(entry, mark, note)
            if self.app.screen is not self:
                self.tell(f"marked {mark}")

        if not work.review:
            self.ask_path("Name the review file that will hold your marks", "review.json", name_file)
            return
        earlier = work.review.mark_of(entry)
        save(earlier.note if earlier else "")
        if mark == "suspect" or with_note:
            self.ask("Note", earlier.note if earlier else "", save)

    def edit_note(self) -> None:
        earlier = self.worklist.review and self.worklist.review.mark_of(self._selected())
        self.mark(earlier.mark if earlier else "suspect", with_note=True)

    def export(self) -> None:
        def write(path: Path) -> None:
            write_summary(path, self.worklist.title, self.worklist.entries, self.worklist.review)
            self.tell(f"wrote {path}")

        self.ask_path("Export a summary, as .md or .html", "review.md", write, writes=True)

    def on_screen_resume(self) -> None:
        self.redraw()
