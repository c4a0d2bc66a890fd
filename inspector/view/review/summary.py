"""A review's summary, for someone who must decide: its parts, and their form in Markdown."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple

from inspector.core.findings.answer import SourceAnswer
from inspector.core.plan.commands import MendingPlan
from inspector.core.review.entry import Entry
from inspector.core.review.marks import DrawerMark, Mark, Review
from inspector.core.secrets import masked
from inspector.view.review.plan import PLAN_TITLE, plan_commands, plan_notes
from inspector.view.review.triage import Row, SourceGroup, Triage, condition_of, marks_line, name_of, why_lines
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.review import number_cell, totals
from inspector.view.text.wording import StyledText, format_words

_QUOTES = "This summary quotes the sources. Share it only with people who may read them."
# A file is recognised as one of our summaries by the first two of these.
SOURCE_HEADINGS = ("source", "status", "drawers", "characters lost", "characters removed", "format", "why")


class Table(NamedTuple):
    """A titled table of plain text."""

    title: str
    headings: tuple[str, ...]
    rows: Sequence[Sequence[str]]


def safe_to_show(text: str) -> str:
    return printable(masked(text)[0])


def cells_of(row: Row) -> tuple[str, ...]:
    """Fill the `SOURCE_HEADINGS` for a source or a group. The last cell may have several lines."""
    numbers = number_cell(row.drawers), f"{row.lost:,}"
    if isinstance(row, SourceGroup):
        removed = sum(entry.removed for entry in row.entries)
        return safe_to_show(row.name), row.condition.badge.text, *numbers, f"{removed:,}", "", ""
    lines = why_lines(row)
    for finding in row.findings:
        placed = f"{finding.message} ({finding.code}, line {finding.line:,})"
        if finding.message in lines:
            lines[lines.index(finding.message)] = placed
        else:
            lines.append(f"{finding.severity}: {placed}")
    why = "\n".join(map(safe_to_show, lines))
    named = format_words(row.format, row.read_as)
    return name_of(row), condition_of(row).badge.text, *numbers, f"{row.removed:,}", named, why


def by_reason(reasons: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Turn pairs of a name and a reason into the names that each reason has."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons:
        names[reason].append(name)
    return names


def _table_by_reason(title: str, reasons: Iterable[tuple[str, str]]) -> Table:
    rows = [(safe_to_show(why), f"{len(names):,}", ", ".join(names)) for why, names in by_reason(reasons).items()]
    return Table(title, ("why", "number of files", "files"), rows)


def _mark_row(name: str, status: str, mark: Mark | DrawerMark, worded: str) -> tuple[str, ...]:
    if isinstance(mark, DrawerMark):
        name += f", drawer {mark.drawer}" + (f" ({mark.id})" if mark.id else "")
    return name, status, worded, mark.note


class Summary(NamedTuple):
    """All that a summary tells of a scan, an audit or a comparison."""

    title: str
    triage: Triage
    review: Review | None
    caveats: Sequence[str]
    unmined: Mapping[str, str] = {}  # the reason, by path, beyond those that the entries have
    plan: MendingPlan = MendingPlan()
    new_files: int = 0  # how many of `unmined` a mine of their folder would now store

    @property
    def conclusion(self) -> StyledText:
        found = self.triage.conclusion()
        new = f"Mined folders have {counted(self.new_files, 'file')} that the palace lacks." if self.new_files else ""
        said = found.text, new, marks_line(self.triage.entries, self.review)
        return found._replace(text=" ".join(filter(None, said)))

    @property
    def warnings(self) -> list[str]:
        return [*self.caveats, _QUOTES]

    @property
    def totals(self) -> list[str]:
        return totals(self.triage.entries)

    @property
    def marks(self) -> Table:
        """Every mark with its note, the suspect ones first. A suspect mark stays even if its file is gone."""
        rows: dict[Mark | DrawerMark, tuple[str, ...]] = {}
        if review := self.review:
            for entry in self.triage.entries:
                for mark in review.marks_in(entry):
                    status = condition_of(entry).badge.text
                    rows.setdefault(mark, _mark_row(name_of(entry), status, mark, review.status(entry, mark)))
            for mark in review.all_marks:
                if mark.mark == "suspect" and not os.path.lexists(review.path.parent / mark.path):
                    name = Entry(mark.path, mark.item).label
                    rows.setdefault(mark, _mark_row(name, "! file gone", mark, "suspect (outdated)"))
        ordered = [rows[mark] for mark in sorted(rows, key=lambda mark: mark.mark != "suspect")]
        return Table("Marks and notes", ("source", "status", "mark", "note"), ordered)

    @property
    def sections(self) -> dict[str, list[Row]]:
        """The rows with a problem and those that are not checked, under their titles, each only if there are any."""
        titles = {
            SourceAnswer.PROBLEM: "Sources with a problem",
            SourceAnswer.NOT_CHECKED: "Sources that are not checked",
        }
        rows = self.triage.rows()
        found = {title: [row for row in rows if condition_of(row).answer is one] for one, title in titles.items()}
        return {title: listed for title, listed in found.items() if listed}

    @property
    def good_rows(self) -> list[Entry]:
        return [entry for entry in self.triage.entries if condition_of(entry).answer is SourceAnswer.FINE]

    @property
    def left_out(self) -> list[Table]:
        """The tables of the files with no drawer and of the skipped sources, each only if it has a row."""
        entries = self.triage.entries
        unmined = {entry.path: entry.exclusion.reason for entry in entries if entry.exclusion} | dict(self.unmined)
        skipped = [
            (one.label + (f" (drawers: {one.drawers:,})" if one.drawers else ""), one.skipped)
            for one in entries
            if one.skipped and not one.exclusion and one.answer is None
        ]
        tables = _table_by_reason("Files with no drawer", unmined.items()), _table_by_reason("Skipped", skipped)
        return [table for table in tables if table.rows]


def _escaped(value: str) -> str:
    return re.sub(r"[\\`*_{}\[\]<>|#$~&!]", r"\\\g<0>", printable(value))


def _markdown_rows(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    def cell(heading: str, value: str) -> str:
        if heading == "status":  # our own words, whose sign needs no escape
            return value
        return _escaped(value.replace("\n", "; ") if heading == "why" else value)

    return ["| " + " | ".join(map(cell, headings, row)) + " |" for row in (headings, ["---"] * len(headings), *rows)]


def as_markdown(summary: Summary) -> str:
    lines = [f"# {_escaped(summary.title)}", "", f"**{_escaped(summary.conclusion.text)}**"]
    for warning in summary.warnings:
        lines += ["", f"> {_escaped(warning)}"]

    def section(title: str, body: Iterable[str]) -> None:
        lines.extend(["", f"## {title}", "", *body])

    if (marks := summary.marks).rows:
        section(marks.title, _markdown_rows(marks.headings, marks.rows))
    if to_do := summary.triage.to_do():
        section("What to do", (f"- {_escaped(safe_to_show(f'{problem} {advice}'))}" for problem, advice in to_do))
    for title, rows in summary.sections.items():
        section(title, _markdown_rows(SOURCE_HEADINGS, map(cells_of, rows)))
        for group in rows:
            if isinstance(group, SourceGroup):
                lines += ["", "<details>", f"<summary>{escape(safe_to_show(group.name))}</summary>", ""]
                lines += [*_markdown_rows(SOURCE_HEADINGS, map(cells_of, group.entries)), "", "</details>"]
    for table in summary.left_out:
        section(table.title, _markdown_rows(table.headings, table.rows))
    if good := summary.good_rows:
        section("Good sources", _markdown_rows(SOURCE_HEADINGS, map(cells_of, good)))
    section("Totals", (f"- {_escaped(line)}" for line in summary.totals))
    if notes := plan_notes(summary.plan):
        commands = (f"    {command}" for command in plan_commands(summary.plan))
        section(PLAN_TITLE, [*(line for note in notes for line in (_escaped(note), "")), *commands])
    return "\n".join([*lines, ""])
