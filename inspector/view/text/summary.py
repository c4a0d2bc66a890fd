"""A scan or an audit as a document to share: what it covers, and all that it found."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from inspector.core.mining.settings import MineOptions
from inspector.core.pipeline.request import Request
from inspector.core.review.entry import Entry
from inspector.core.review.listing import Selection
from inspector.core.review.marks import Review
from inspector.core.secrets import masked
from inspector.view.text.glyphs import printable
from inspector.view.text.review import drawers_of, overview, status_of

INTERRUPTED = "This run did not finish. Sources that it had not reached are missing here, and may have findings."
_QUOTES = "This summary quotes the sources. Share it only with people who may read them."


class Table(NamedTuple):
    """A cell under `why` may have several lines."""

    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]


def caveats_of(selection: Selection, request: Request | None = None, wing: str | None = None) -> list[str]:
    """Each way in which a run is not the whole of what a mine would do."""
    found = []
    if selection.sample is not None:
        found.append(f"Only a random sample of {selection.sample:,} was checked, with the seed {selection.seed}.")
    for what, globs in (("Only paths that match", selection.include), ("No paths that match", selection.exclude)):
        found += [f"{what} {', '.join(globs)} were checked."] if globs else []
    if wing is not None:
        found.append(f"Only the wing {wing} was checked.")
    if request and request.pipeline is not None:
        found.append(
            f"A custom pipeline replaced MemPalace's reading: {', '.join(request.pipeline.names) or 'no transform'}."
        )
    if request and request.mining:
        mining, default = request.mining, MineOptions().completed()
        sizes = {"chunk size": "size", "overlap": "overlap", "least size": "least", "most drawers": "max_chunks"}
        changed = [
            f"{words} {value:,}"
            for words, name in sizes.items()
            if (value := getattr(mining, name)) not in (None, getattr(default, name))
        ]
        changed += ["another choice of files"] if mining.picking != default.picking else []
        found += [f"The mine's settings were changed: {', '.join(changed)}."] if changed else []
    if request and request.encoding:
        found.append(f"Files were decoded as {request.encoding}, which MemPalace does not do.")
    return found


class Summary(NamedTuple):
    title: str
    entries: Sequence[Entry]
    review: Review | None
    caveats: Sequence[str]
    unmined: Mapping[str, str] = {}  # the reason, by path, beyond those that the entries have

    @property
    def warnings(self) -> list[str]:
        return [*self.caveats, _QUOTES]

    @property
    def overview(self) -> list[str]:
        return overview(self.entries, self.review)

    def _mark_cells(self, entry: Entry) -> tuple[str, ...]:
        if not self.review:
            return ()
        mark = self.review.mark_of(entry)
        return (self.review.status(entry), mark.note) if mark else ("", "")

    def _row(self, entry: Entry) -> tuple[str, ...]:
        findings = (
            f"{one.severity}: {one.message} ({one.code}, line {one.line:,})"
            + ("" if one.severity == "note" else f". {one.advice}")
            for one in entry.findings
        )
        said = list(dict.fromkeys(filter(None, [entry.headline, entry.error, *entry.explanation, *findings])))
        once = (one for one in said if not any(one != other and one in other for other in said))
        why = "\n".join(printable(masked(one.removesuffix("."))[0]) for one in once)
        numbers = drawers_of(entry), f"{entry.lost:,}", f"{entry.removed:,}"
        return entry.label, status_of(entry).text, *numbers, entry.format, why

    @property
    def tables(self) -> list[Table]:
        """The first is there even if it has no row."""
        headings = ("source", "status", "drawers", "lost", "removed", "format", "why")
        worth, rest = [], []
        for entry in self.entries:
            if entry.is_worth_a_look or (self.review and self.review.mark_of(entry)):
                worth.append(self._row(entry) + self._mark_cells(entry))
            elif not entry.skipped and not entry.exclusion:
                rest.append(self._row(entry))
        unmined = {entry.path: entry.exclusion.reason for entry in self.entries if entry.exclusion} | dict(self.unmined)
        skipped = [
            (one.label, drawers_of(one), one.skipped) for one in self.entries if one.skipped and not one.exclusion
        ]
        others = (
            Table("Files with no drawer", ("file", "why"), list(unmined.items())),
            Table("Skipped", ("source", "drawers", "why"), list(skipped)),
            Table("The other sources", headings, rest),
        )
        with_marks = (*headings, "mark", "note") if self.review else headings
        return [Table("Worth a look", with_marks, worth), *(table for table in others if table.rows)]


def as_markdown(summary: Summary) -> str:
    def text(value: str) -> str:
        return re.sub(r"[\\`*_{}\[\]<>|#$~&!]", r"\\\g<0>", printable(value))

    def cell(heading: str, value: str) -> str:
        return text(value.replace("\n", "; ") if heading == "why" else value)

    lines = [f"# {text(summary.title)}", ""]
    lines += (f"> **{text(warning)}**\n" for warning in summary.warnings)
    lines += (f"- {text(line)}" for line in summary.overview)
    for title, headings, rows in summary.tables:
        lines += ["", f"## {title}", ""]
        for row in (headings, ("---",) * len(headings), *rows):
            lines.append("| " + " | ".join(map(cell, headings, row)) + " |")
    return "\n".join([*lines, ""])
