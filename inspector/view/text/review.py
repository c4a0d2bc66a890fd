"""A scan or an audit in words, for the terminal and for a summary to share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from inspector.core.review.entry import Entry, summary
from inspector.core.review.marks import Review
from inspector.view.text.drawers import BY_AN_ADAPTER
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import Said

_MOST_NAMED = 3
_MOST_ADVICE = 8
_VERDICT_TONES = {"conforms": "good", "violation": "error", "stale": "warning", "missing": "warning"}
_VERDICT_TONES |= {"same": "good", "differs": "warning"}


def status_of(entry: Entry) -> Said:
    if entry.skipped:
        return Said("skipped", "dim")
    if entry.verdict:
        return Said(entry.verdict, _VERDICT_TONES[entry.verdict])
    if entry.exclusion and entry.severity == "note":
        return Said("not mined", "dim")
    return Said(entry.severity or "clean", entry.severity or "good")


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
    found = (finding for entry in entries for finding in entry.findings if finding.severity != "note")
    return list(islice(dict.fromkeys(f"{finding.code}: {finding.advice}" for finding in found), _MOST_ADVICE))
