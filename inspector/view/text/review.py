"""A scan or an audit in words, for the terminal and for a summary to share."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from inspector.core.mining.settings import MineOptions
from inspector.core.review.entry import Entry, summary
from inspector.core.review.listing import PathFilter
from inspector.core.review.marks import Review
from inspector.core.runs.request import Request
from inspector.core.secrets import masked
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import BY_AN_ADAPTER, StyledText

_MOST_NAMED = 3
_MOST_ADVICE = 8
_VERDICT_TONES = {"conforms": "good", "violation": "error", "stale": "warning", "missing": "warning"}
_VERDICT_TONES |= {"same": "good", "differs": "warning"}


def status_of(entry: Entry) -> StyledText:
    if entry.skipped:
        return StyledText("skipped", "dim")
    if entry.verdict:
        return StyledText(entry.verdict, _VERDICT_TONES[entry.verdict])
    if entry.exclusion and entry.severity == "note":
        return StyledText("not mined", "dim")
    return StyledText(entry.severity or "clean", entry.severity or "good")


def drawers_of(entry: Entry) -> str:
    return "" if entry.drawers is None else f"{entry.drawers:,}"


def _fillers(entries: Sequence[Entry]) -> list[str]:
    """The total, and the few sources that would fill most of the palace."""
    by_file: Counter[str] = Counter()
    for entry in entries:
        if entry.drawers is not None:
            by_file[entry.path] += entry.drawers
    if not by_file:
        return []
    total, largest, covered = by_file.total(), [], 0
    for path, count in by_file.most_common(_MOST_NAMED):
        if count and covered * 2 <= total and len(+by_file) > 1:
            largest.append(f"{path} {count:,} ({count / total:.0%})")
            covered += count
    return [f"drawers: {total:,}" + (f"; most from {', '.join(largest)}" if largest else "")]


def _unmined(entries: Sequence[Entry]) -> list[str]:
    by_cause: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        if entry.exclusion:
            by_cause[entry.exclusion.cause][entry.path] = None
    lines = []
    for cause, paths in sorted(by_cause.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        names = ", ".join(Path(path).name for path in islice(paths, _MOST_NAMED))
        lines.append(f"no drawer, {len(paths):,}: {cause} ({names}{', …' if len(paths) > _MOST_NAMED else ''})")
    return lines


def count_line(entries: Sequence[Entry]) -> str:
    checked = [entry for entry in entries if not entry.skipped]
    worth = sum(entry.is_worth_a_look for entry in checked)
    return f"{counted(len(checked), 'source')} checked, {worth:,} worth a look, {len(entries) - len(checked):,} skipped"


def overview(entries: Sequence[Entry], review: Review | None = None) -> list[str]:
    lines = [count_line(entries), *_fillers(entries), *_unmined(entries)]
    if any(entry.format == "opencode" and entry.drawers is None and not entry.skipped for entry in entries):
        lines.append(BY_AN_ADAPTER)
    marks = Counter(filter(None, map(review.status, entries))) if review else {}
    tallies = summary(entry for entry in entries if not entry.skipped) | {"marks": dict(marks)}
    for name, tally in tallies.items():
        if tally:
            heading = "the sanitizer would flag" if name == "sanitizer_flags" else name
            lines.append(f"{heading}: " + ", ".join(f"{key} {count:,}" for key, count in tally.items()))
    return lines


def advice_lines(entries: Sequence[Entry]) -> list[str]:
    """Each piece of advice once, the worst source's first."""
    found = (finding for entry in entries for finding in entry.findings if finding.is_worth_a_look)
    return list(islice(dict.fromkeys(f"{finding.code}: {finding.advice}" for finding in found), _MOST_ADVICE))


INTERRUPTED = "This run did not finish. Sources that it had not reached are missing here, and may have findings."
_QUOTES = "This summary quotes the sources. Share it only with people who may read them."


class Table(NamedTuple):
    """A cell under `why` may have several lines."""

    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]


def caveats_of(selection: PathFilter, request: Request | None = None, wing: str | None = None) -> list[str]:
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
        changed += ["another choice of files"] if mining.file_options != default.file_options else []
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
            + ("" if not one.is_worth_a_look else f". {one.advice}")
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
