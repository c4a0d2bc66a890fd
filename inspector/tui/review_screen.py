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
from textual.widgets import DataTable, Static

from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.searching import SearchableCopy
from inspector.core.plan.commands import MendingPlan
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.search import SearchResults
from inspector.core.system.errors import InspectorError
from inspector.core.system.pool import WorkerPool
from inspector.core.system.progress import listening
from inspector.core.trace import Drawer
from inspector.html.summary import write_summary
from inspector.tui.actions import ACTIONS, RANK
from inspector.tui.base_screen import ON_EVERY_SCREEN, Action, Actions, BaseScreen
from inspector.tui.inspector_screen import InspectorScreen
from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Choice, Resized, TextBox, label_border
from inspector.view.review.launch import ReviewFolder, ReviewLaunch, ReviewPalace
from inspector.view.review.plan import PLAN_TITLE, plan_lines
from inspector.view.review.spot_check import DrawnDrawer, draw_drawers
from inspector.view.review.summary import Summary
from inspector.view.review.triage import STATUS_WIDTH, Row, SourceGroup, condition_of
from inspector.view.review.worklist import Worklist
from inspector.view.session.launch import Inspect
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.review import INTERRUPTED, number_cell
from inspector.view.text.wording import StyledText, format_words
from inspector.view.work.background import Background, Job

_NUMBER_HEADINGS = ("drawers", "chars lost")
_LEAST_TEXT_WIDTH = 20
_LEAST_ROOM_FOR_WHY = 70
_BLANK = Text()


class ReviewTable(DataTable[Text]):
    """The list of a review. Each arrival moves the rows below it, so a row gets its text only when it is in view."""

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
        self._widths: dict[str, int] = {}
        self._mark_width = 0  # of the longest mark that has been in view
        self._filled: dict[int, list[StyledText]] = {}

    def _wanted_widths(self) -> dict[str, int]:
        """Choose the columns. A narrow list leaves `why` to the box below it, or in a search drops the numbers."""
        work = self._worklist
        widths = {"status": STATUS_WIDTH} | ({"mark": self._mark_width} if self._mark_width else {})
        numbers = {heading: len(heading) for heading in _NUMBER_HEADINGS}

        def room_beside(columns: dict[str, int]) -> int:
            return self.size.width - sum(width + 2 for width in columns.values()) - 3

        is_narrow = room_beside(widths | numbers) < _LEAST_ROOM_FOR_WHY
        if not (is_narrow and work.query):
            widths |= numbers
        room = room_beside(widths)
        if is_narrow and not work.query:
            return widths | {"source": max(room, _LEAST_TEXT_WIDTH)}
        source = min(max(work.longest_name + 2, len("source")), max(room // 2, _LEAST_TEXT_WIDTH))
        return widths | {"source": source, "why": max(room - source - 2, _LEAST_TEXT_WIDTH)}

    def _fit_columns(self) -> None:
        widths = self._wanted_widths()
        if widths != self._widths or self.row_count > len(self._worklist.rows):
            self.clear(columns=True)
            self._widths, self._filled = widths, {}
            for heading, width in widths.items():
                self.add_column(heading, width=width)

    def _cells(self, row: Row) -> list[StyledText]:
        work, width = self._worklist, self._widths["source"]
        name = work.name_of(row)
        if isinstance(row, Entry) and not row.chat_title and cell_len(name) > width:  # the end of a path says most
            name = "…" + name[1 - width :]
        cells = {
            "status": condition_of(row).badge,
            "mark": work.mark_of(row),
            "source": StyledText(name),
            "why": work.headline(row),
        }
        for heading, count in zip(_NUMBER_HEADINGS, (row.drawers, row.lost or None), strict=True):
            cells[heading] = StyledText(number_cell(count).rjust(len(heading)))
        self._mark_width = max(self._mark_width, len(cells["mark"].text))
        return [cells[heading] for heading in self._widths]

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
        if self._mark_width != self._widths.get("mark", 0):
            self.post_message(Resized())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fill_rows_in_view()

    def on_resize(self) -> None:
        self.post_message(Resized())


_COLLECT_SECONDS = 0.15
_ROWS_FOR_EACH_ADVICE = 13
_LABELS = {name: name for name in ("open", "fine", "suspect", "random", "find", "export", "quit", "help")}
_ACTIONS: Actions = {
    "Review": (
        Action(
            "open",
            "enter",
            "Inspect the source, or open or close a row of several",
            lambda screen: screen.open_selected(),
        ),
        Action("fine", "plus", "Mark it fine", lambda screen: screen.mark("fine")),
        Action("suspect", "minus", "Mark it suspect, with a note", lambda screen: screen.mark("suspect")),
        Action("note", "n", "Edit its note", lambda screen: screen.edit_note()),
        Action("unmark", "delete", "Clear its mark, and then those of its drawers", lambda screen: screen.unmark()),
        Action("random", "r", "Draw some drawers at random, to check and mark", lambda screen: screen.ask_to_draw()),
        Action(
            "find", "slash", "Find text in the sources, or filter by path, status or mark", lambda screen: screen.find()
        ),
        RANK._replace(run=lambda screen: screen.try_a_search("")),
        Action("show_all", "escape", "Show every row again", lambda screen: screen.back_out()),
        Action("plan", "m", "Show the plan: the commands that mend what was found", lambda screen: screen.show_plan()),
        Action("export", "e", "Export a summary as Markdown or HTML", lambda screen: screen.export()),
    ),
    "Anywhere": ON_EVERY_SCREEN,
}


def _plan_for(launch: ReviewLaunch, entries: list[Entry]) -> MendingPlan:
    # These are slow to import, and the list is on show long before they are needed.
    from inspector.core.plan.for_audit import audit_plan, files_to_store
    from inspector.core.plan.for_scan import scan_plan

    if isinstance(launch, ReviewFolder):
        return scan_plan([launch.root], entries, launch.request, launch.selection)
    if isinstance(launch, ReviewPalace):
        return audit_plan(launch.audit, entries, files_to_store(launch.audit))
    return MendingPlan()


class ReviewScreen(BaseScreen):
    """The screen of a review: its conclusion, its rows, and the details of the selected row."""

    AUTO_FOCUS = "ReviewTable"
    DEFAULT_CSS = "#review-lead { height: auto; max-height: 30%; padding: 0 1; }"

    def __init__(self, launch: ReviewLaunch, chosen: Callable[[Inspect | None], None] | None = None) -> None:
        """Set up the review. If `chosen` is given, opening a source closes the screen and passes it to `chosen`."""
        super().__init__(_ACTIONS)
        self._chosen = chosen
        self.as_conversation = True
        self.worklist = Worklist(launch.title, launch.root, launch.review, launch.caveats)
        self._launch = launch
        self._has_failed = False
        self._pool = WorkerPool(launch.jobs, quiet=True)
        self._arrivals: deque[Entry | MendingPlan | InspectorError | None] = deque()  # None ends it
        self._background = Background(self.post_change)
        self._drawn: list[DrawnDrawer] = []  # at random; empty unless the reviewer is stepping through them
        self._drawn_index = 0
        self._shown_drawer: Drawer | None = None
        self._copy: SearchableCopy | None = None  # of a palace, once a search has been tried
        self._lead = Static(id="review-lead")
        self._lead_lines: tuple[object, ...] = ()
        self._table = ReviewTable(self.worklist)
        self._detail = TextBox(id="review-detail", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._lead
        yield self._table
        yield self._detail
        yield self.foot

    def begin(self) -> None:
        self._timer = self.set_interval(_COLLECT_SECONDS, self._collect)
        threading.Thread(target=self._produce, daemon=True).start()

    def on_unmount(self) -> None:
        self._background.cancel()
        self._pool.shutdown(cancel_futures=True)
        if self._copy:
            self._copy.close()

    def footer_labels(self) -> dict[str, str]:
        has_text = self.can_try_a_search and self.worklist.query
        return {"open": "open", "rank": "try a search"} | _LABELS if has_text else _LABELS

    def draw(self) -> None:
        work = self.worklist
        lead = work.lead_lines(self.size.height // _ROWS_FOR_EACH_ADVICE)
        if (self.palette, lead) != self._lead_lines:  # an update lays the whole screen out
            self._lead_lines = self.palette, lead
            self._lead.update(self.palette.lines(lead))
        self._table.draw(self.palette)
        row = work.row
        if isinstance(row, Entry):
            label_border(self._detail, printable(work.short_label(row)), format_words(row.format, row.read_as))
        else:
            label_border(self._detail, "", "")
        self._detail.show(self.palette.lines(work.detail_lines(row)) if row else Content())

    def on_data_table_row_highlighted(self) -> None:
        if self._table.cursor_row != self.worklist.index:
            self.attempt(partial(self.worklist.select, self._table.cursor_row))

    def on_data_table_row_selected(self) -> None:
        self.action_do("open")

    def _produce(self) -> None:
        """Run the review in a background thread, and queue its entries for `_collect`."""
        entries = []
        try:
            with listening(lambda _, doing: setattr(self.worklist, "working", doing)):
                for entry in self._launch.entries(self._pool):
                    self._arrivals.append(entry)
                    entries.append(entry)
            self.worklist.working = "planning"
            self._arrivals.append(_plan_for(self._launch, entries))
        except Exception as error:  # also how it ends when the screen closes the pool
            self._arrivals.append(InspectorError(str(error)))
        self._arrivals.append(None)
        self._pool.shutdown()

    def _collect(self) -> None:
        """Move the queued entries into the list."""
        arrived = [self._arrivals.popleft() for _ in range(len(self._arrivals))]
        for arrival in arrived:
            if arrival is None:
                self.worklist.working = None
                self._timer.stop()
                self.tell_caveats({entry.mode for entry in self.worklist.entries})
            elif isinstance(arrival, MendingPlan):
                self.worklist.plan = arrival
            elif isinstance(arrival, InspectorError):
                self._has_failed = True
                self.tell(arrival, trouble=True)
        if arrived:
            self.worklist.add(arrival for arrival in arrived if isinstance(arrival, Entry))
            self.redraw()

    def _selected_row(self) -> Row:
        self.worklist.select(self.worklist.index)  # so that later arrivals do not move the selection off it
        if not self.worklist.row:
            raise InspectorError("the list is empty")
        return self.worklist.row

    def _selected_source(self) -> Entry:
        row = self._selected_row()
        if isinstance(row, SourceGroup):
            raise InspectorError("this row stands for several sources: Enter opens it, so that you can mark each")
        return row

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

    @property
    def can_try_a_search(self) -> bool:
        return isinstance(self._launch, ReviewPalace)

    def try_a_search(self, typed: str) -> None:
        """Show where MemPalace's own search ranks the drawer with some text, by default that of the last find."""
        from inspector.tui.search_dialog import SearchDialog  # slow to import

        launch, typed = self._launch, typed or self.worklist.query
        if not isinstance(launch, ReviewPalace):
            raise InspectorError("a search needs a palace: open one with `inspector PALACE`")
        if not typed:
            raise InspectorError("first find the text that the search should return, with /")
        self._copy = self._copy or SearchableCopy(launch.audit.palace.folder, Runner.of(launch.mempalace))
        self.app.push_screen(SearchDialog(self.palette, self._copy, launch.audit, typed))

    def _hand_back(self, launch: Inspect | None) -> None:
        if self._chosen and self.app.screen is self:
            self.app.pop_screen()
            self._chosen(launch)

    def back_out(self) -> None:
        if not self.worklist.query:
            self._hand_back(None)
        self.search("")

    def _inspect(self, launch: Inspect) -> None:
        """Show the inspector, in place of the one that is open, if one is."""
        screen = InspectorScreen(launch, ACTIONS, reviewer=self)
        if self.app.screen is not self:
            self.app.pop_screen()
        self.app.push_screen(screen)

    def open_selected(self) -> None:
        row = self._selected_row()
        if isinstance(row, SourceGroup):
            self.worklist.toggle(row)
            return
        launch = self._launch.inspect(row, self.worklist.matches_in(row))
        self._drawn, self._shown_drawer = [], None
        if self._chosen:
            self._hand_back(launch)
        else:
            self._inspect(launch)

    def ask_to_draw(self) -> None:
        """Ask how many drawers to draw at random, and show the first."""

        def draw(typed: str) -> None:
            typed = typed.strip()
            if not typed.isdecimal() or len(typed) > 9 or int(typed) < 1:
                raise InspectorError(f"“{typed}” is no number of drawers: give a whole number, such as 10")
            self._drawn = draw_drawers(self.worklist.entries, int(typed))
            self._show_drawn(0)

        if self.worklist.working:
            raise InspectorError("a fair draw needs every source: wait until the list is complete")
        keys = [StyledText("Each is shown beside its source. + marks it fine, - suspect, and ] goes on.", "dim")]
        self.ask("Check how many drawers, chosen at random?", "10", draw, lambda _: keys)

    def _show_drawn(self, index: int) -> None:
        self._drawn_index = index  # first, so that the next step gets past a drawer that cannot be shown
        drawn = self._drawn[index]
        launch = self._launch.inspect_drawer(drawn, f"Drawer {index + 1:,} of {len(self._drawn):,}")
        assert launch.sampled
        self._shown_drawer = launch.sampled.drawer
        if self.worklist.query:  # the filter may hide the drawer's source
            self.search("")
        self.worklist.select_entry(drawn.entry)
        self._inspect(launch)

    def step(self, direction: int) -> None:
        """Show the next (1) or previous (-1) drawer of a random draw, or else the next source that can be opened."""
        at_the_end = InspectorError(
            f"this is the {'last' if direction > 0 else 'first'} one: Esc goes back to the list"
        )
        if self._drawn:
            if not 0 <= self._drawn_index + direction < len(self._drawn):
                raise at_the_end
            self._show_drawn(self._drawn_index + direction)
            return
        for entry in self.worklist.entries_beyond(direction):
            if not entry.skipped and entry.verdict not in ("missing", "same"):
                self.worklist.select_entry(entry)
                self.open_selected()
                return
        raise at_the_end

    def mark(self, mark: str | None, *, with_note: bool = False) -> None:
        """Mark the selected source, or the drawn drawer that is on show. Ask for a review file if there is none."""
        work, entry, screen = self.worklist, self._selected_source(), self.app.screen
        asking = screen if isinstance(screen, BaseScreen) else self  # so that its notices are seen
        drawer = None if asking is self else self._shown_drawer

        def keep(note: str | None) -> None:
            assert work.review
            work.review.set(entry, mark, note, drawer)
            if asking is not self:
                asking.tell(f"marked {'this drawer ' if drawer else ''}{mark}: ] goes on, Esc goes back to the list")

        def keep_and_ask_for_note() -> None:
            keep(None)
            assert work.review
            if (kept := work.review.mark_of(entry, drawer)) and (mark == "suspect" or with_note):
                # Enter on a note as it was shown must not undo what another window has written since.
                asking.ask("Note", kept.note, lambda note: keep(None if note == printable(kept.note) else note))

        def name_file(path: Path) -> None:
            work.review = Review(path)
            keep_and_ask_for_note()

        if work.review:
            keep_and_ask_for_note()
        else:
            asking.ask_path("First name the file for your marks; any note comes next", "review.json", name_file)

    def unmark(self) -> None:
        """Clear the selected source's mark. If it has none, offer to clear those of its drawers."""
        review, entry = self.worklist.review, self._selected_source()
        if review:
            review.refresh()
        if not review or not (marks := review.marks_in(entry)):
            raise InspectorError("this source has no mark")
        if review.mark_of(entry):
            self.mark(None)
            return
        choices = [Choice("keep", "Keep them"), Choice("clear", "Clear them, with their notes")]
        heading = f"This source has {counted(len(marks), 'marked drawer')}"
        self.pick(heading, choices, lambda choice: review.clear_drawer_marks(entry) if choice == "clear" else None)

    def edit_note(self) -> None:
        if self.worklist.review:
            self.worklist.review.refresh()
        earlier = self.worklist.review and self.worklist.review.mark_of(self._selected_source())
        self.mark(earlier.mark if earlier else "suspect", with_note=True)

    def show_plan(self) -> None:
        if self.worklist.working:
            raise InspectorError("the plan depends on every source: wait until the list is complete")
        if not (lines := plan_lines(self.worklist.plan)):
            raise InspectorError("there is no plan: nothing was found that a command would mend")
        self.show_text(PLAN_TITLE, [[line] for line in lines])

    def export(self) -> None:
        def write(path: Path) -> None:
            work, launch = self.worklist, self._launch
            caveats = launch.caveats + ([INTERRUPTED] if work.working or self._has_failed else [])
            write_summary(path, Summary(work.title, work.triage, work.review, caveats, plan=work.plan))
            self.tell(f"wrote {path}")

        self.ask_path("Export a summary, as .md or .html", "review.md", write, writes=True)
