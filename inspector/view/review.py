"""A scan or an audit in words, for the terminal and for a summary to share."""

import re
from bisect import insort
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from inspector.core.review.entry import Entry, summary
from inspector.core.review.marks import Review
from inspector.view.glyphs import counted, printable
from inspector.view.wording import Said

SUMMARY_HEADINGS = ("source", "status", "lost", "why", "mark", "note")
_VERDICT_TONES = {"conforms": "good", "violation": "error", "stale": "warning", "missing": "warning"}


def status_of(entry: Entry) -> Said:
    if entry.skipped:
        return Said("skipped", "dim")
    if entry.verdict:
        return Said(entry.verdict, _VERDICT_TONES[entry.verdict])
    return Said(entry.severity or "clean", entry.severity or "good")


def overview(entries: Sequence[Entry], review: Review | None = None) -> list[str]:
    checked = [entry for entry in entries if not entry.skipped]
    severities = Counter(entry.severity for entry in checked)
    worth = severities["error"] + severities["warning"]
    lines = [
        f"{counted(len(checked), 'source')} checked, {worth:,} worth a look, {len(entries) - len(checked):,} skipped"
    ]
    marks = Counter(filter(None, map(review.status, entries))) if review else {}
    for name, tally in (summary(checked) | {"marks": dict(marks)}).items():
        if tally:
            lines.append(f"{name.replace('_', ' ')}: " + ", ".join(f"{key} {count:,}" for key, count in tally.items()))
    return lines


def summary_rows(entries: Sequence[Entry], review: Review | None) -> list[tuple[str, ...]]:
    """Those that were marked or that deserve a look."""
    rows: list[tuple[str, ...]] = []
    for entry in entries:
        mark = review and review.mark_of(entry)
        if mark or entry.severity in ("error", "warning"):
            marked = (review.status(entry), mark.note) if review and mark else ("", "")
            why = "; ".join([entry.headline, *(finding.message for finding in entry.findings[:3])])
            rows.append((entry.label, status_of(entry).text, f"{entry.lost:,}", why, *marked))
    return rows


def summary_markdown(title: str, entries: Sequence[Entry], review: Review | None) -> str:
    def text(value: str) -> str:
        return re.sub(r"[\\`*_{}\[\]<>|#$~&!]", r"\\\g<0>", printable(value))

    table = [SUMMARY_HEADINGS, ("---",) * len(SUMMARY_HEADINGS), *summary_rows(entries, review)]
    lines = [f"# {text(title)}", "", *(f"- {text(line)}" for line in overview(entries, review)), ""]
    return "\n".join([*lines, *("| " + " | ".join(map(text, row)) + " |" for row in table), ""])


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
        return (
            Said("outdated", "warning")
            if "outdated" in status
            else Said(status, "good" if status == "fine" else "error")
        )

    def select(self, index: int) -> None:
        self.index = max(min(index, len(self.rows) - 1), 0)
        self._chosen = self.entry

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            insort(self.entries, entry, key=attrgetter("rank"))
        self.filter(self.query)

    def filter(self, query: str) -> None:
        def matches(entry: Entry) -> bool:
            marks = status_of(entry).text, self.mark_of(entry).text
            said = " ".join((entry.label, entry.title, entry.format, entry.headline, *marks)).lower()
            return all(word in said for word in query.lower().split())

        self.query, self.rows = query, list(filter(matches, self.entries)) if query else self.entries
        self.index = next((n for n, entry in enumerate(self.rows) if entry is self._chosen), 0)
