"""The state of a review: its ranked list, its filter and its selected row."""

from bisect import insort
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.view.text.glyphs import printable
from inspector.view.text.review import overview, status_of
from inspector.view.text.wording import Said, finding_line, joined


class Worklist:
    """A review's entries, worst first, as they arrive. Until the reviewer moves, the worst is selected."""

    def __init__(self, title: str, root: Path | None, review: Review | None) -> None:
        self.title = title
        self.review = review
        self.entries: list[Entry] = []
        self.rows: list[Entry] = []
        self.index = 0
        self.query = ""
        self.working: str | None = "starting"
        self.longest_label = 0
        self._root = root
        self._chosen: Entry | None = None

    @property
    def entry(self) -> Entry | None:
        return self.rows[self.index] if self.rows else None

    @property
    def progress(self) -> str:
        state = f"working, {self.working} · " if self.working else ""
        return state + (f"{len(self.rows):,} match “{self.query}”" if self.query else overview(self.entries)[0])

    def short_label(self, entry: Entry) -> str:
        return entry.label.removeprefix(f"{self._root}/") if self._root else entry.label

    def mark_of(self, entry: Entry) -> Said:
        status = self.review.status(entry) if self.review else ""
        if "outdated" in status:
            return Said("outdated", "warning")
        return Said(status, "good" if status == "fine" else "error")

    def detail_lines(self, entry: Entry) -> list[Said]:
        lines = []
        if self.review and (mark := self.review.mark_of(entry)):
            lines.append(Said(printable(f"{self.review.status(entry)}: {mark.note}".rstrip(": ")), "note"))
        lines += (Said(printable(text)) for text in (entry.skipped, *entry.explanation) if text)
        lines += (Said(joined(finding_line(finding)), finding.severity) for finding in entry.findings)
        return lines or [Said(printable(entry.error or "No findings."), "dim")]

    def select(self, index: int) -> None:
        self.index = max(min(index, len(self.rows) - 1), 0)
        self._chosen = self.entry

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            insort(self.entries, entry, key=attrgetter("rank"))
            self.longest_label = max(self.longest_label, len(self.short_label(entry)))
        self.filter(self.query)

    def filter(self, query: str) -> None:
        def matches(entry: Entry) -> bool:
            marks = status_of(entry).text, self.mark_of(entry).text
            said = " ".join((entry.label, entry.title, entry.format, entry.headline, *marks)).lower()
            return all(word in said for word in query.lower().split())

        self.query, self.rows = query, list(filter(matches, self.entries)) if query else self.entries
        self.index = next((n for n, entry in enumerate(self.rows) if entry is self._chosen), 0)
