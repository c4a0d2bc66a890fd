"""The state of a review: its ranked list, its filter and its selected row."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os.path import commonpath, dirname, sep
from pathlib import Path

from inspector.core.findings.why import Match, Remedy
from inspector.core.plan.commands import MendingPlan
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.search import SearchResults
from inspector.view.review.triage import (
    Row,
    SourceGroup,
    Triage,
    condition_of,
    doubts_of,
    mark_lines,
    marks_line,
    name_of,
    problems_of,
    remarks_on,
    why_lines,
    with_safe_advice,
)
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.matches import match_count, match_line, remedy_lines
from inspector.view.text.review import count_line, some_names
from inspector.view.text.wording import NOT_COVERED, StyledText, apart_from_notes, finding_line, joined


class Worklist:
    """A review's rows, the worst first, as they arrive. Until the reviewer moves, the worst is selected."""

    def __init__(self, title: str, root: Path | None, review: Review | None, caveats: Sequence[str] = ()) -> None:
        self.title = title
        self.caveats = caveats
        self.plan = MendingPlan()  # known once the list is complete
        self.review = review
        self.triage = Triage()
        self.rows: list[Row] = []
        self.index = 0
        self.query = ""
        self.working: str | None = "starting"
        self.searching = False
        self.longest_name = 0
        self._root = root
        self._shared_folder: str | None = None  # of a palace's sources, to leave out of their names
        self._matches: dict[tuple[str, str | None], list[Match]] = {}
        self._found_only: list[Entry] = []  # files with matches, in folders that the review does not enter
        self._remedy: Remedy | None = None
        self._chosen: Row | None = None
        self._open_groups: set[SourceGroup] = set()
        self._marks_line: tuple[object, str] = None, ""  # with what it was counted from

    @property
    def entries(self) -> list[Entry]:
        return self.triage.entries

    @property
    def row(self) -> Row | None:
        """The selected row, or None if the list is empty."""
        return self.rows[self.index] if self.rows else None

    @property
    def progress(self) -> str:
        """A line with the work that is going on, and the numbers of sources and drawers."""
        doing = [f"working, {self.working}" if self.working else "", "searching" if self.searching else ""]
        is_near = any(matches[0].near for matches in self._matches.values())
        relation = "near, none with exactly" if is_near else "match"
        shown = f"{len(self.rows):,} {relation} “{self.query}”" if self.query else count_line(self.entries)
        total = sum(row.drawers or 0 for row in (self.rows if self.query else self.entries))
        return " · ".join(filter(None, [*doing, shown, counted(total, "drawer") if total else ""]))

    def lead_lines(self, most_advice: int) -> list[StyledText]:
        """Give the conclusion, and what to do about the gravest few problems."""
        if self.working and not self.entries:
            return [StyledText("Checking…", "dim")]
        counted_from = len(self.entries), self.review and self.review.all_marks
        if self._marks_line[0] != counted_from:  # counting visits every source, which is too slow for each key
            self._marks_line = counted_from, marks_line(self.entries, self.review)
        conclusion = self.triage.conclusion()
        said = filter(None, ["So far:" if self.working else "", conclusion.text, self._marks_line[1]])
        advice = (StyledText(f"{problem} → {advice}") for problem, advice in self.triage.to_do()[:most_advice])
        limit_line = [StyledText(printable(" ".join(self.caveats)), "warning")] if self.caveats else []
        return [conclusion._replace(text=" ".join(said)), *limit_line, *advice, *self._plan_line()]

    def _plan_line(self) -> list[StyledText]:
        if commands := self.plan.commands:
            return [StyledText(f"The plan has {counted(len(commands), 'command')}: m shows it.", "note")]
        return [StyledText("No command is safe to advise: m says why.", "note")] if self.plan.left_out else []

    # What a row says

    def short_label(self, entry: Entry) -> str:
        """Return a source's path without the folder that all the sources share."""
        folder = self._root or self._shared_folder
        return entry.label.removeprefix(f"{folder}{sep}") if folder else entry.label

    def name_of(self, row: Row) -> str:
        if isinstance(row, SourceGroup):
            return printable(f"{'▾' if row in self._open_groups else '▸'} {row.name}")
        indent = "  " if not self.query and self.triage.group_of(row) else ""
        return printable(indent + name_of(row, self.short_label(row)))

    def matches_in(self, entry: Entry) -> list[Match]:
        return self._matches.get((entry.path, entry.item), [])

    def headline(self, row: Row) -> StyledText:
        """Say in one line what is wrong with a row, or what a search found in it."""
        if isinstance(row, SourceGroup):
            return StyledText(printable(some_names([entry.label for entry in row.entries])), "dim")
        if not (matches := self.matches_in(row)):
            found = (*problems_of(row), *doubts_of(row), *remarks_on(row))
            causes = [] if row.skipped or row.verdict == "differs" else [one.cause for one in found]
            return StyledText(printable("; ".join(causes or why_lines(row)[:1])), "dim")
        stored = sum(bool(match.drawers) for match in matches)
        if matches[0].drawers is None:
            return StyledText(match_count(matches))
        return StyledText(f"{match_count(matches)}, {stored or 'none'} in a drawer", "good" if stored else "warning")

    def mark_of(self, row: Row) -> StyledText:
        """Word a source's own mark. For a group, or where drawers are marked, count the marks: suspect ones if any."""
        if not self.review:
            return StyledText("")
        entries = row.entries if isinstance(row, SourceGroup) else [row]
        counts = Counter(mark.mark for entry in entries for mark in self.review.marks_in(entry))
        word, tone = ("suspect", "error") if counts["suspect"] else ("fine", "good")
        if isinstance(row, Entry) and (own := self.review.mark_of(row)) and own.mark == word:
            status = self.review.status(row)
            return StyledText(status, "warning" if status != word and word == "fine" else tone)
        return StyledText(f"{counts[word]:,} {word}" if counts[word] else "", tone)

    def detail_lines(self, row: Row) -> list[StyledText]:
        """Tell all that is known of a row: its matches, its marks, what is wrong, and what to do."""
        if isinstance(row, SourceGroup):
            advice = self.triage.advice_for(row.condition)
            said = (f"{row.name}.", advice and f"→ {advice}", self.headline(row).text)
            hint = f"Enter {'closes' if row in self._open_groups else 'opens'} this row."
            return [*(StyledText(printable(text)) for text in said if text), StyledText(hint, "dim")]
        lines = [
            StyledText(joined(match_line(match)), "good" if match.drawers else "plain")
            for match in self.matches_in(row)
        ]
        if lines and self._remedy and self._remedy.path == row.path:
            lines += remedy_lines(self._remedy)
        lines += mark_lines(row, self.review)
        of_findings = {finding.message for finding in row.findings}
        lines += (StyledText(printable(text)) for text in why_lines(row) if text not in of_findings)
        states = (*problems_of(row), *remarks_on(row))
        lines += (StyledText(f"→ {one.advice}", "note") for one in states if one.code in ("", row.verdict))
        warnings, notes = apart_from_notes(row.findings)
        for finding in warnings or notes:
            lines.append(StyledText(joined(finding_line(with_safe_advice(row, finding))), finding.severity))
        if warnings and notes:
            lines.append(StyledText(counted(len(notes), "note"), "dim"))
        return lines or [StyledText("No problem was found.", "dim"), StyledText(NOT_COVERED, "dim")]

    # Changes

    def select(self, index: int) -> None:
        self.index = max(min(index, len(self.rows) - 1), 0)
        self._chosen = self.row

    def select_entry(self, entry: Entry) -> None:
        """Select a source's row, opening its group if it is in one."""
        self._chosen = entry
        self._list_rows()

    def entries_beyond(self, direction: int) -> list[Entry]:
        """List the sources after (1) or before (-1) the selected row, nearest first, with those in closed groups."""
        rows = self.rows[self.index + 1 :] if direction > 0 else self.rows[: self.index]
        entries: list[Entry] = []
        for row in rows:
            if isinstance(row, Entry):
                entries.append(row)
            elif row not in self._open_groups:
                entries += row.entries
        return entries[::direction]

    def toggle(self, group: SourceGroup) -> None:
        """Open a group's row, or close it."""
        self._open_groups ^= {group}
        self._list_rows()

    def add(self, entries: Iterable[Entry]) -> None:
        entries = list(entries)
        self.triage.add(entries)
        folders = [dirname(entry.path) for entry in entries if not self._root and Path(entry.path).is_absolute()]
        if folders:
            with suppress(ValueError):  # they are on different drives
                self._shared_folder = commonpath([*folders, *filter(None, [self._shared_folder])])
        for entry in entries:
            self.longest_name = max(self.longest_name, len(self.name_of(entry)))
            if group := self.triage.group_of(entry):
                self.longest_name = max(self.longest_name, len(self.name_of(group)))
        self._list_rows()

    def filter(self, query: str) -> None:
        """Keep the rows whose words match. Sources whose text holds the query join them through `show_found`."""
        self.query, self._matches, self._found_only, self.searching = query, {}, [], bool(query)
        self._list_rows()

    def show_found(self, found: SearchResults) -> None:
        """Add the sources in which a search found the query. Near ones count only if no row matches by name."""
        self._matches, self._remedy = defaultdict(list), found.remedy
        is_a_filter = any(map(self._matches_query, self.entries))
        for match in found.matches if is_a_filter else found.best:
            self._matches[match.path or "", match.item].append(match)
        known = {(entry.path, entry.item) for entry in self.entries}
        unknown = (key for key in self._matches if key not in known)
        self._found_only = [
            Entry(path, item, skipped="not in this review", eligibility=found.eligibilities.get(path))
            for path, item in unknown
        ]
        self.searching = False
        self._list_rows()

    def _matches_query(self, entry: Entry) -> bool:
        condition = condition_of(entry)
        words = [name_of(entry), entry.title, entry.format, entry.headline, entry.verdict or "", entry.severity or ""]
        words += [condition.status, condition.cause, *(line.text for line in mark_lines(entry, self.review))]
        words += (f"{doubt.status} {doubt.cause_and_code}" for doubt in doubts_of(entry))
        said = " ".join(words).lower()
        return bool(self.matches_in(entry)) or all(word in said for word in self.query.lower().split())

    def _list_rows(self) -> None:
        if self.query:
            wanted = list(filter(self._matches_query, self.entries))
            known = {(entry.path, entry.item) for entry in wanted}
            self.rows = [*wanted, *(entry for entry in self._found_only if (entry.path, entry.item) not in known)]
        else:
            if isinstance(self._chosen, Entry) and (group := self.triage.group_of(self._chosen)):
                self._open_groups.add(group)  # the selected source must stay in sight
            self.rows = []
            for row in self.triage.rows():
                self.rows.append(row)
                if isinstance(row, SourceGroup) and row in self._open_groups:
                    self.rows += row.entries
        self.index = next((n for n, row in enumerate(self.rows) if row is self._chosen), 0)
