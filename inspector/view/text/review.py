"""The totals of a scan or an audit, and the limits of its run, in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from inspector.core.findings.answer import SourceAnswer
from inspector.core.mining.settings import MineOptions
from inspector.core.review.entry import Entry, summary
from inspector.core.review.listing import PathFilter
from inspector.core.runs.request import Request
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import NOT_COVERED

INTERRUPTED = "This run did not finish. Sources that it had not reached are missing here, and may have findings."
_MOST_NAMED = 3
_TALLY_HEADINGS = {"modes": "sources by mode", "formats": "by format", "sanitizer_flags": "the sanitizer would flag"}


def number_cell(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def some_names(paths: Sequence[str]) -> str:
    """Name the first few of some files, without their folders."""
    names = ", ".join(Path(path).name for path in paths[:_MOST_NAMED])
    return f"{names}, …" if len(paths) > _MOST_NAMED else names


def _drawer_total(entries: Sequence[Entry]) -> list[str]:
    """Give the number of drawers, and name the few files that fill most of the palace."""
    by_file: Counter[str] = Counter()
    for entry in entries:
        if entry.drawers is not None:
            by_file[entry.path] += entry.drawers
    if not by_file:
        return []
    total, largest, covered = by_file.total(), [], 0
    for path, count in by_file.most_common(_MOST_NAMED):
        if count and covered * 2 <= total and len(+by_file) > 1:
            largest.append(f"{Path(path).name} {count:,} ({count / total:.0%})")
            covered += count
    return [f"{counted(total, 'drawer')} in all" + (f"; most from {', '.join(largest)}" if largest else "")]


def _unmined_by_cause(entries: Sequence[Entry]) -> list[str]:
    by_cause: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        if entry.exclusion:
            by_cause[entry.exclusion.cause][entry.path] = None
    return [
        f"no drawer for {counted(len(paths), 'file')}: {cause} ({some_names(list(paths))})"
        for cause, paths in sorted(by_cause.items(), key=lambda pair: (-len(pair[1]), pair[0]))
    ]


def count_line(entries: Sequence[Entry]) -> str:
    rest = [entry for entry in entries if entry.answer is not SourceAnswer.NOT_CHECKED]
    checked = [entry for entry in rest if not entry.skipped]
    counts = [
        f"{counted(len(checked), 'source')} checked",
        f"{sum(one.is_worth_a_look for one in checked):,} worth a look",
    ]
    counts += [f"{len(entries) - len(rest):,} not checked"] if len(rest) < len(entries) else []
    return ", ".join([*counts, f"{len(rest) - len(checked):,} skipped"])


def totals(entries: Sequence[Entry]) -> list[str]:
    """Count the sources, the drawers, the files with no drawer, and the modes, formats and sanitizer flags."""
    lines = [count_line(entries), *_drawer_total(entries), *_unmined_by_cause(entries)]
    tallies = summary(entry for entry in entries if not entry.skipped)
    for name, heading in _TALLY_HEADINGS.items():
        if tallies[name]:
            lines.append(f"{heading}: " + ", ".join(f"{key} {count:,}" for key, count in tallies[name].items()))
    if any(entry.format and entry.verdict not in ("same", "differs") for entry in entries):
        lines.append(NOT_COVERED)
    return lines


def caveats_of(
    selection: PathFilter, request: Request | None = None, wing: str | None = None, muted: Sequence[str] = ()
) -> list[str]:
    """List each way in which a run differs from a whole mine with the default settings."""
    found = []
    if selection.sample is not None:
        found.append(f"Only a random sample of {selection.sample:,} was checked, with the seed {selection.seed}.")
    for what, globs in (("Only paths that match", selection.include), ("No paths that match", selection.exclude)):
        found += [f"{what} {', '.join(globs)} were checked."] if globs else []
    if wing is not None:
        found.append(f"Only the wing {wing} was checked.")
    if muted:
        found.append(f"These findings were muted, and count as no problem: {', '.join(muted)}.")
    if request and request.pipeline is not None:
        found.append(
            f"A custom pipeline replaced MemPalace's reading: {', '.join(request.pipeline.names) or 'no transform'}. "
            "This is not what a mine does."
        )
    if request and request.mining:
        mining, default = request.mining, MineOptions().completed()
        sizes = {
            "chunk size": "size",
            "overlap": "overlap",
            "smallest chunk size": "least",
            "most drawers": "max_chunks",
        }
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
