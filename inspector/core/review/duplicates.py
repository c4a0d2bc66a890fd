"""Noting the sources of a scan that would store the same drawers."""

from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.core.analysis.findings import Finding
from inspector.core.review.entry import Entry
from inspector.core.runs.run import Place


def _note(entry: Entry, other: Entry, shared: int) -> None:
    if not any(finding.code == "duplicate" for finding in entry.findings):
        most = "Most or all" if 2 * shared >= len(entry.fingerprints) else "Some"
        message = f"{most} of its drawers would also be stored from {other.label}"
        entry.findings = [*entry.findings, Finding("duplicate", "note", message, None, 0, 1, places=(Place(0),))]


def noting_duplicates(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Both of a pair get the note, so an entry that has been yielded can gain one."""
    seen: list[Entry] = []
    first_with: dict[int, int] = {}
    for entry in entries:
        homes = Counter(first_with[one] for one in entry.fingerprints if one in first_with)
        for index, shared in homes.most_common(1):
            if 2 * shared >= min(len(entry.fingerprints), len(seen[index].fingerprints)):
                _note(entry, seen[index], shared)
                _note(seen[index], entry, shared)
        for fingerprint in entry.fingerprints:
            first_with.setdefault(fingerprint, len(seen))
        seen.append(entry)
        yield entry
