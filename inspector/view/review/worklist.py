"""The state of a review: its ranked list, its filter and its selected row."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from inspector.core.findings.why import Match
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.search import SearchResults
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.review import count_line, status_of
from inspector.view.text.wording import StyledText, apart_from_notes, finding_line, joined, match_line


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
        self.searching = False
        self._matches: dict[tuple[str, str | None], list[Match]] = {}
        self._found_only: list[Entry] = []  # files with matches, in folders that the review does not enter
        self._chosen: Entry | None = None

    @property
    def entry(self) -> Entry | None:
        return self.rows[self.index] if self.rows else None

    @property
    def progress(self) -> str:
        doing = [f"working, {self.working}" if self.working else "", "searching" if self.searching else ""]
        shown = f"{len(self.rows):,} match “{self.query}”" if self.query else count_line(self.entries)
        total = sum(entry.drawers or 0 for entry in self.rows)
        return " · ".join(filter(None, [*doing, shown, counted(total, "drawer") if total else ""]))

    def matches_in(self, entry: Entry) -> list[Match]:
        return self._matches.get((entry.path, entry.item), [])

    def headline(self, entry: Entry) -> StyledText:
        if not (matches := self.matches_in(entry)):
            return StyledText(printable(entry.headline), "dim")
        stored = sum(bool(match.drawers) for match in matches)
        if matches[0].drawers is None:
            return StyledText(counted(len(matches), "match"))
        return StyledText(
            f"{counted(len(matches), 'match')}, {stored or 'none'} in a drawer", "good" if stored else "warning"
        )

    def show_found(self, found: SearchResults) -> None:
        self._matches = defaultdict(list)
        for match in found.matches:
            self._matches[match.path or "", match.item].append(match)
        known = {(entry.path, entry.item) for entry in self.entries}
        unknown = (key for key in self._matches if key not in known)
        self._found_only = [
            Entry(path, item, skipped="not in this review", eligibility=found.eligibilities.get(path))
            for path, item in unknown
        ]
        self.searching = False
        self._select_rows()

    def short_label(self, entry: Entry) -> str:
        return entry.label.removeprefix(f"{self._root}/") if self._root else entry.label

    def mark_of(self, entry: Entry) -> StyledText:
        if not self.review or not (mark := self.review.mark_of(entry)):
            return StyledText("")
        if self.review.is_outdated(entry):
            return StyledText("outdated", "warning")
        return StyledText(mark.mark, "good" if mark.mark == "fine" else "error")

    def detail_lines(self, entry: Entry) -> list[StyledText]:
        lines = [
            StyledText(joined(match_line(match)), "good" if match.drawers else "plain")
            for match in self.matches_in(entry)
        ]
        if self.review and (mark := self.review.mark_of(entry)):
            lines.append(StyledText(printable(f"{self.review.status(entry)}: {mark.note}".rstrip(": ")), "note"))
        lines += (StyledText(printable(text)) for text in (entry.skipped, *entry.explanation) if text)
        warnings, notes = apart_from_notes(entry.findings)
        lines += (StyledText(joined(finding_line(finding)), finding.severity) for finding in warnings or notes)
        if warnings and notes:
            lines.append(StyledText(counted(len(notes), "note"), "dim"))
        return lines or [StyledText(printable(entry.error or entry.headline or "No findings."), "dim")]

    def select(self, index: int) -> None:
        self.index = max(min(index, len(self.rows) - 1), 0)
        self._chosen = self.entry

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            insort(self.entries, entry, key=attrgetter("rank"))
            self.longest_label = max(self.longest_label, len(self.short_label(entry)))
        self._select_rows()

    def filter(self, query: str) -> None:
        """By what the rows say. Those whose text holds the query join them once `show_found` has it."""
        self.query, self._matches, self._found_only, self.searching = query, {}, [], bool(query)
        self._select_rows()

    def _is_wanted(self, entry: Entry) -> bool:
        marks = status_of(entry).text, self.mark_of(entry).text
        said = " ".join((entry.label, entry.title, entry.format, entry.headline, *marks)).lower()
        return bool(self.matches_in(entry)) or all(word in said for word in self.query.lower().split())

    def _select_rows(self) -> None:
        self.rows = self.entries
        if self.query:
            self.rows = list(filter(self._is_wanted, self.entries))
            known = {(entry.path, entry.item) for entry in self.rows}
            self.rows += (entry for entry in self._found_only if (entry.path, entry.item) not in known)
        self.index = next((n for n, entry in enumerate(self.rows) if entry is self._chosen), 0)
