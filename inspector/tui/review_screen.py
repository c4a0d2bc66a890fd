"""A folder or a palace as a ranked list that fills while the reviewer works."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.search import SearchResults
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import WorkerPool
from inspector.core.system.progress import listening
from inspector.html.summary import write_summary
from inspector.tui.actions import ACTIONS
from inspector.tui.base_screen import ON_EVERY_SCREEN, Action, Actions, BaseScreen
from inspector.tui.inspector_screen import InspectorScreen
from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Resized, TextBox, label_border
from inspector.view.review.launch import ReviewLaunch
from inspector.view.review.worklist import Worklist
from inspector.view.session.launch import Inspect
from inspector.view.text.glyphs import printable
from inspector.view.text.review import INTERRUPTED, Summary, drawers_of, status_of
from inspector.view.text.wording import StyledText
from inspector.view.work.background import Background, Job

_FIXED_WIDTHS = {"status": 9, "mark": 8, "drawers": 7, "lost": 6}
_LEAST_SOURCE_WIDTH = 20
_BLANK = Text()


class ReviewTable(DataTable[Text]):
    """Each arrival moves the rows below it, so a row gets its text only when it comes into view."""

    DEFAULT_CLASSES = "panel"
    BINDINGS = [
        Binding("k", "cursor_up", show=False),
        Binding("j", "cursor_down", show=False),
        Binding("home,g", "scroll_top", show=False),
        Binding("end,G", "scroll_bottom", show=False),
        Binding("enter", "screen.do('open')", show=False),
    ]

    def __init__(self, worklist: Worklist) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable")
        self._worklist = worklist
        self._palette: Palette | None = None
        self._source_width = 0
        self._filled: dict[int, list[StyledText]] = {}

    def _fit_columns(self) -> None:
        room = self.size.width - sum(_FIXED_WIDTHS.values()) - 2 * (len(_FIXED_WIDTHS) + 2) - 1
        source_width = min(max(self._worklist.longest_label, len("source")), max(room // 2, _LEAST_SOURCE_WIDTH))
        widths = _FIXED_WIDTHS | {"source": source_width, "why": max(room - source_width, _LEAST_SOURCE_WIDTH)}
        if list(widths.values()) != [column.width for column in self.ordered_columns] or self.row_count > len(
            self._worklist.rows
        ):
            self.clear(columns=True)
            self._source_width, self._filled = source_width, {}
            for heading, width in widths.items():
                self.add_column(heading, width=width)

    def _cells(self, entry: Entry) -> list[StyledText]:
        name = printable(self._worklist.short_label(entry))
        if cell_len(name) > self._source_width:  # the end of a path says most
            name = "…" + name[1 - self._source_width :]
        drawers, lost = (
            StyledText(drawers_of(entry).rjust(_FIXED_WIDTHS["drawers"])),
            StyledText(f"{entry.lost or '':>{_FIXED_WIDTHS['lost']}}"),
        )
        return [
            status_of(entry),
            self._worklist.mark_of(entry),
            drawers,
            lost,
            StyledText(name),
            self._worklist.headline(entry),
        ]

    def draw(self, palette: Palette) -> None:
        work = self._worklist
        if palette is not self._palette:
            self._palette, self._filled = palette, {}
        label_border(self, printable(work.title), printable(work.progress))
        self._fit_columns()
        for _ in range(self.row_count, len(work.rows)):
            self.add_row(*[_BLANK] * len(self.columns))
        if self.cursor_row != work.index:
            with self.prevent(DataTable.RowHighlighted):
                self.move_cursor(row=work.index)
        self._fill_rows_in_view()

    def _fill_rows_in_view(self) -> None:
        palette, top = self._palette, round(self.scroll_y)
        for row in range(top, min(top + self.size.height, self.row_count, len(self._worklist.rows))):
            cells = self._cells(self._worklist.rows[row])
            if palette and self._filled.get(row) != cells:
                self._filled[row] = cells
                for column, cell in enumerate(cells):
                    text = Text(cell.text, palette.ink(cell.tone), no_wrap=True, overflow="ellipsis")
                    self.update_cell_at(Coordinate(row, column), text)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fill_rows_in_view()

    def on_resize(self) -> None:
        self.post_message(Resized())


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
    AUTO_FOCUS = "ReviewTable"

    def __init__(self, launch: ReviewLaunch, chosen: Callable[[Inspect | None], None] | None = None) -> None:
        """With `chosen`, the screen closes and hands that the source, in place of inspecting it."""
        super().__init__(_ACTIONS)
        self._chosen = chosen
        self.as_conversation = True
        self.worklist = Worklist(launch.title, launch.root, launch.review)
        self._launch = launch
        self._has_failed = False
        self._pool = WorkerPool(launch.jobs, quiet=True)
        self._arrivals: deque[Entry | InspectorError | None] = deque()  # None ends it
        self._background = Background(self.post_change)
        self._table = ReviewTable(self.worklist)
        self._detail = TextBox(id="review-detail", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._table
        yield self._detail
        yield self.foot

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
            label_border(self._detail, title, entry.format)
            self._detail.show(self.palette.lines(work.detail_lines(entry)))
        else:
            label_border(self._detail, "", "")
            self._detail.show(Content())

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
        advice = [
            StyledText("Text that was said or written, a drawer's id, or a path, status, finding or mark.", "dim")
        ]
        self.ask("Find", self.worklist.query, self.search, lambda _: advice)

    def search(self, typed: str) -> None:
        def show(found: SearchResults | InspectorError) -> None:
            self.worklist.show_found(SearchResults() if isinstance(found, InspectorError) else found)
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
        screen = InspectorScreen(launch, ACTIONS, reviewer=self)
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
                self.app.notify(f"marked {mark}")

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
