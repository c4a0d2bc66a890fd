"""The ranked list of a review, and the details of its selected row."""

from collections.abc import Callable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events

from inspector.tui.canvas import Canvas
from inspector.view.glyphs import printable
from inspector.view.review import Worklist, status_of
from inspector.view.wording import Said, clipped, finding_line, joined

_OTHER_COLUMNS = 31  # all but the source and the why


class ReviewList(Canvas, can_focus=True):
    DEFAULT_CSS = "ReviewList { height: 1fr; }"
    _first = 0

    def __init__(self, worklist: Worklist, changed: Callable[[], None]) -> None:
        super().__init__()
        self._worklist = worklist
        self._changed = changed

    def compose_lines(self) -> Iterator[list[Segment]]:
        work, palette, height = self._worklist, self.palette, max(self.inner.height - 1, 1)
        rows, selected = work.rows, work.index
        self._first = max(min(self._first, selected), selected - height + 1, 0)
        self.label(printable(work.title), printable(work.progress))
        names = [printable(work.short_label(entry)) for entry in rows[self._first : self._first + height]]
        width = min(max(map(cell_len, ["source", *names])), max((self.inner.width - _OTHER_COLUMNS) // 2, 20))
        yield self.segments(Said(f" {'status':9} {'mark':9}{'lost':>7}  {'source':{width}}  why", "strong"))
        for index, name in enumerate(names, self._first):
            entry, base = rows[index], "selected" if index == selected else ""
            status, mark = status_of(entry), work.mark_of(entry)
            name = name if cell_len(name) <= width else "…" + name[1 - width :]
            why = clipped(printable(entry.headline), self.inner.width - width - _OTHER_COLUMNS)
            yield [
                Segment(("▸" if base else " ") + f"{status.text:10}", palette(base, status.tone)),
                Segment(f"{mark.text:9}", palette(base, mark.tone)),
                Segment(f"{entry.lost or '':>7}  {set_cell_size(name, width)}  ", palette(base)),
                Segment(why.ljust(self.inner.width), palette("dim", base)),
            ]

    def _select(self, index: int) -> None:
        self._worklist.select(index)
        self._changed()

    async def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and at.y:
            self._select(self._first + at.y - 1)
            if event.chain == 2:
                await self.run_action("screen.do('open')")

    def on_mouse_scroll_down(self) -> None:
        self._select(self._worklist.index + 1)

    def on_mouse_scroll_up(self) -> None:
        self._select(self._worklist.index - 1)


class ReviewDetail(Canvas):
    DEFAULT_CSS = "ReviewDetail { height: 8; max-height: 40%; }"

    def __init__(self, worklist: Worklist) -> None:
        super().__init__()
        self._worklist = worklist

    def compose_lines(self) -> list[list[Segment]]:
        work, entry = self._worklist, self._worklist.entry
        if not entry:
            return []
        self.label(printable(entry.title if entry.item else work.short_label(entry)), entry.format)
        mark = work.review and work.review.mark_of(entry)
        lines = (
            [Said(printable(f"{work.review.status(entry)}: {mark.note}".rstrip(": ")), "note")]
            if work.review and mark
            else []
        )
        lines += (Said(printable(text)) for text in (entry.skipped, *entry.explanation) if text)
        lines += (Said(joined(finding_line(finding)), finding.severity) for finding in entry.findings)
        return self.wrapped(lines or [Said(printable(entry.error or "No findings."), "dim")])
