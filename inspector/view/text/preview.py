"""A preview in words: what a command would do to each source, and what could not be undone."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from inspector.core.findings.quoting import excerpt
from inspector.core.palace.changes import SourceChange, WrittenDrawer
from inspector.core.palace.filings import NO_SOURCE
from inspector.core.palace.preview import Preview, PreviewedSource
from inspector.core.review.entry import Entry
from inspector.core.secrets import masked, starred
from inspector.core.system.host import shell_line
from inspector.view.text.glyphs import counted
from inspector.view.text.wording import StyledText

_MOST_HARMLESS_SOURCES = 30
_MOST_QUOTES = 3
_LAST_LINES = 20
_INDENT = "    "


def _place(drawer: WrittenDrawer) -> str:
    wing, room = drawer.place
    return "/".join(map(str, filter(None, [wing or "(no wing)", room])))


def _by_place(places: Iterable[str], what: str) -> list[str]:
    return [f"{count:,} {what} {place}" for place, count in Counter(places).items()]


def _counts(change: SourceChange) -> list[str]:
    return [
        *_by_place(map(_place, change.removed), "removed from"),
        *_by_place(map(_place, change.added), "added to"),
        *_by_place((f"{_place(old)} to {_place(new)}" for old, new in change.moved), "moved from"),
    ]


def _quotes(source: PreviewedSource) -> Iterator[str]:
    """Quote the longest lost line of each drawer. It is masked with its drawer, since a secret may span lines."""
    for drawer in [drawer for drawer in source.change.removed if drawer.id in source.lost_lines][:_MOST_QUOTES]:
        line = max(source.lost_lines[drawer.id], key=len)
        start = drawer.content.index(line)
        yield f"  “{excerpt(starred(drawer.content)[start : start + len(line)], 70)}”"


def _warnings(source: PreviewedSource) -> list[StyledText]:
    lines = []
    if source.lost_lines:
        drawers = counted(len(source.lost_lines), "drawer")
        lines.append(
            StyledText(f"ONLY COPY: text of {drawers} is in no drawer afterwards, nor found in the file", "error")
        )
        lines += map(StyledText, _quotes(source))
    if erased := source.erased_corrections:
        how = "corrected" if all(drawer.is_where_filed for drawer in erased) else "corrected or moved"
        lines.append(
            StyledText(f"CORRECTION ERASED: it removes {counted(len(erased), 'drawer')} {how} by hand", "error")
        )
    if source.undone_moves:
        lines.append(
            StyledText(f"MOVE UNDONE: {counted(source.undone_moves, 'drawer')} had been moved by hand", "warning")
        )
    return lines


def failure_of(preview: Preview) -> str | None:
    """Say that the command fails, if it does."""
    if not (status := preview.result.exit_status):
        return None
    return f"The command fails, with exit status {status}{', after making these changes' if preview.sources else ''}."


def notes_on(preview: Preview) -> list[str]:
    """List what the user should know before taking the preview for what they meant to try."""
    command, notes = preview.command, []
    if command.is_dry_run:
        cure = "add --apply" if command.name == "sync" else "leave out --dry-run"
        notes.append(f"this {command.name} is a dry run, which changes nothing: {cure} to preview the real one")
    if preview.is_new:
        notes.append(f"there is no palace in {preview.palace} yet, so the command started from none")
    if command.has_late_palace:
        notes.append(f"when you run it, put --palace before `{command.name}`: MemPalace refuses it afterwards")
    if preview.other_model:
        recorded, configured = preview.other_model
        notes.append(
            f"the palace's embedder is {recorded}, but MemPalace is set to {configured} here, "
            "so it may refuse the real command: check the setting embedding_model"
        )
    return notes


def _conclusion(preview: Preview) -> Iterator[StyledText]:
    sources = preview.sources
    added, removed, moved = (
        sum(len(getattr(one.change, way)) for one in sources) for way in ("added", "removed", "moved")
    )
    if sources:
        totals = f"{counted(added, 'drawer')} would be added, {removed:,} removed and {moved:,} moved"
        yield StyledText(f"{totals}, in {counted(len(sources), 'source')}.", "strong")
    else:
        yield StyledText("No drawer would be added, removed or moved.", "strong")
    if only := sum(len(source.lost_lines) for source in sources):
        said = f"WARNING: text of {counted(only, 'drawer')} would then exist nowhere that we know of."
        yield StyledText(f"{said} Save it first: --json has it all.", "error")
    if erased := sum(len(source.erased_corrections) for source in sources):
        yield StyledText(f"WARNING: changes made by hand to {counted(erased, 'drawer')} would be erased.", "error")
    if removed and not only and not erased:
        yield StyledText("All the removed text is still in its file or in other drawers.", "good")
    if failure := failure_of(preview):
        yield StyledText(failure, "error")


def _what_mempalace_said(preview: Preview) -> Iterator[StyledText]:
    lines = [line for line in masked(preview.result.output)[0].splitlines() if line.strip("=-─ ")]
    if lines:
        yield StyledText("MemPalace's last lines:" if len(lines) > _LAST_LINES else "MemPalace said:", "dim")
        yield from (StyledText(f"  {line}", "dim") for line in lines[-_LAST_LINES:])


def preview_lines(preview: Preview) -> Iterator[StyledText]:
    """Word a whole preview. The sources with warnings come last, beside the conclusion, and none is left out."""
    command = masked(shell_line(preview.command.arguments))[0]
    yield StyledText(f"MemPalace {preview.version} ran `{command}` on a copy of {preview.palace}", "dim")
    warned = [(source, _warnings(source)) for source in preview.sources]
    harmless = sorted((one for one in warned if not one[1]), key=lambda one: not one[0].change.before)
    shown = harmless[:_MOST_HARMLESS_SOURCES]
    for number, (source, warnings) in enumerate(shown + [one for one in warned if one[1]], 1):
        yield StyledText(source.change.source_file or NO_SOURCE)
        yield StyledText(_INDENT + "; ".join(_counts(source.change)), "dim")
        yield from (line._replace(text=_INDENT + line.text) for line in warnings)
        if number == len(shown) < len(harmless):
            more = counted(len(harmless) - number, "more source")
            yield StyledText(f"… and {more} with no warning: --open or --json lists them all", "dim")
    if preview.result.exit_status or not preview.sources:
        yield from _what_mempalace_said(preview)
    yield from _conclusion(preview)


@dataclass
class PreviewEntry(Entry):
    """One source of a preview, as a row of the review list. `lost` counts the characters that would be nowhere."""

    summary: list[str] = field(default_factory=list)
    texts: tuple[str, str] = field(default=("", ""), repr=False)  # its drawers before and after
    has_warning: bool = False

    @property
    def severity(self) -> str | None:
        return "error" if self.has_warning else "warning"

    @property
    def _verdict_rank(self) -> float:
        return 0

    @property
    def reasons(self) -> list[str]:
        return self.summary


def _as_text(drawers: Iterable[WrittenDrawer]) -> str:
    """Lay out drawers for a diff, each run of them under its wing and room, so that a move shows too."""
    pieces, last = [], None
    for drawer in drawers:
        if drawer.place != last:
            pieces.append(f"[{_place(drawer)}]\n")
        pieces.append(f"{drawer.content}\n──────── ✂\n")
        last = drawer.place
    return "".join(pieces)


def entry_of(source: PreviewedSource) -> PreviewEntry:
    change, warnings = source.change, _warnings(source)
    verdict = "only_copy" if source.lost_lines else "correction_erased" if source.erased_corrections else "would_change"
    return PreviewEntry(
        change.source_file or NO_SOURCE,
        title=os.path.basename(change.source_file) or NO_SOURCE,
        verdict=verdict,
        drawers=len(change.after),
        lost=sum(len("".join(line.split())) for lines in source.lost_lines.values() for line in lines),
        explanation=["; ".join(_counts(change)), *(line.text for line in warnings)],
        summary=_counts(change),
        texts=(_as_text(change.before), _as_text(change.after)),
        has_warning=bool(warnings),
    )
