"""A scan or an audit in words, for the terminal and for a summary to share."""

import re
from collections import Counter
from collections.abc import Sequence

from inspector.core.review.entry import Entry, summary
from inspector.core.review.marks import Review
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import Said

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
