"""The ranked list of a review."""

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding
from textual.coordinate import Coordinate
from textual.widgets import DataTable

from inspector.core.review.entry import Entry
from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Resized
from inspector.tui.widgets.text_box import label_border
from inspector.view.review.worklist import Worklist
from inspector.view.text.glyphs import printable
from inspector.view.text.review import drawers_of, status_of
from inspector.view.text.wording import Said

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
        self._filled: dict[int, list[Said]] = {}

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

    def _cells(self, entry: Entry) -> list[Said]:
        name = printable(self._worklist.short_label(entry))
        if cell_len(name) > self._source_width:  # the end of a path says most
            name = "…" + name[1 - self._source_width :]
        drawers, lost = (
            Said(drawers_of(entry).rjust(_FIXED_WIDTHS["drawers"])),
            Said(f"{entry.lost or '':>{_FIXED_WIDTHS['lost']}}"),
        )
        return [
            status_of(entry),
            self._worklist.mark_of(entry),
            drawers,
            lost,
            Said(name),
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
