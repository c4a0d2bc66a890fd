"""How the matches of a search are put into words. Every string here is safe to show as it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from inspector.core.mining.embedder import Cause
from inspector.core.phrases import some_of
from inspector.core.system.host import shell_line
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import StyledText, short_label, whereabouts_line

if TYPE_CHECKING:  # slow to import, and the first screen does not need them
    from inspector.core.findings.why import Match, Remedy
    from inspector.core.verify.claim import ClaimedDrawer

_MOST_HOLDERS = 3
_FATE_TONES = {"kept": "good", "changed": "warning", "removed": "error", "inserted": "note"}
_UNSEEN = {
    Cause.PAST_WINDOW: "but past the embedder's window, so a search may miss it",
    Cause.UNKNOWN_TOKENS: "but the embedder reads some or all of it as [UNK], so a search may miss it",
}


def _place_of(match: "Match") -> str:
    if not match.line:
        return printable(match.reason)
    if match.raw_offset is None:
        return f"near line {match.line:,}"
    return f"line {match.line:,}, byte {match.raw_offset:,}"


def _near_label(match: "Match") -> list[StyledText]:
    return [StyledText("near: ", "note")] if match.near else []


def match_count(matches: "Sequence[Match]") -> str:
    return counted(len(matches), "near match" if matches and matches[0].near else "match")


def remedy_lines(remedy: "Remedy") -> list[StyledText]:
    """Give the commands that store a lost match, each ready to paste, under a line that says so."""
    heading = StyledText(f"To store it from {short_label(remedy.path)}, run:", "note")
    return [heading, *(StyledText(printable(shell_line(command)), "strong") for command in remedy.commands)]


def match_line(match: "Match") -> list[StyledText]:
    """Write what became of a match. Text that every transform keeps is good news only if it reaches a drawer."""
    is_stranded = match.fate == "kept" and match.not_stored
    fate = f"{match.fate} by {printable(match.stage)}" if match.stage else match.fate
    parts = [
        *_near_label(match),
        StyledText("not stored", "error") if is_stranded else StyledText(fate, _FATE_TONES[match.fate]),
        StyledText(f": {printable(match.reason)}" if match.stage else ""),
        StyledText(f" ({_place_of(match)}) “{printable(match.context)}”", "dim"),
    ]
    if match.drawers is not None:
        is_said = match.fate == "removed" and (match.not_stored or "").endswith(match.reason)
        where = "in no drawer" if is_said else whereabouts_line(match.drawers, match.not_stored)
        parts.append(StyledText(f" {where}", "good" if match.drawers else "warning"))
    if match.drawer_ids:
        parts.insert(-1, StyledText(printable(f" [{', '.join(match.drawer_ids)}]"), "dim"))
    if match.is_in_raw_json:
        parts.append(StyledText(", where the chat is raw JSON", "warning"))
    if match.unseen_cause:
        parts.append(StyledText(f", {_UNSEEN[match.unseen_cause]}", "warning"))
    return parts


def held_line(match: "Match", holders: "Sequence[ClaimedDrawer]", *, is_inferred: bool) -> list[StyledText]:
    """Write which of an adapter's drawers hold a match. If `is_inferred`, the match is in a whole file."""
    names = [f"drawer {one.chunk_index} of {short_label(one.source_file)}" for one in holders]
    held = f"in {some_of(names, _MOST_HOLDERS)}"
    place = StyledText(f" ({_place_of(match)}) “{printable(match.context)}”", "dim")
    if not is_inferred:
        where = StyledText(f" {held}", "good") if names else StyledText(" in none of the adapter's drawers", "warning")
        return [*match_line(match), where]
    if match.fate == "kept":
        return [
            *_near_label(match),
            StyledText(held, "good") if names else StyledText("no drawer has it letter for letter", "warning"),
            place,
        ]
    lost = "its words reach no drawer" if match.fate == "removed" else "some of its words reach no drawer"
    elsewhere = [StyledText(f" The same text is {held}.")] if names else []
    return [*_near_label(match), StyledText(f"{lost} (inferred)", "error"), place, *elsewhere]
