"""Speech that a mine dropped, and that the drawers of a rescued transcript now hold."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inspector.core.advised_commands import mine_arguments
from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.palace.filings import CHAT_MINER, filings_of
from inspector.core.palace.store import Palace
from inspector.core.palace.stored_source import StoredSource
from inspector.core.review.lost_speech import Passage, as_spoken, comparable, lost_passages
from inspector.core.review.rescue_folder import passages_on_record
from inspector.core.review.rescue_plan import rescue_folder_for, wing_folder
from inspector.core.sources.conversation import Conversation
from inspector.core.system.files import read_bytes, stamp
from inspector.core.trace.trace import Trace

_ABOUT_WORDS = (FindingKind.SPEECH_DROPPED, FindingKind.NOT_CHECKED)
_MENDED_BY_RESCUE = (*_ABOUT_WORDS, *(kind for kind in FindingKind if kind.leaves_chat_unread))
_RESCUED = "Nothing needs doing: the palace also has this chat's speech from a rescued transcript."
_WRITTEN = (
    "A rescue has written these words out already, but no drawer holds them: its transcript is not mined yet, or its "
    "drawers were deleted or corrected."
)


class _StoredTranscript(NamedTuple):
    """The drawers of a Markdown file that was mined as a chat, joined and made comparable."""

    source_file: str
    wings: frozenset[str]
    text: str


class RescuedDrawers:
    """What a palace holds of transcripts. It is judged by the drawers' text, so the files need not exist."""

    def __init__(self, palace: Palace) -> None:
        by_source = defaultdict(list)
        self.source_files = set[str]()
        for filing in filings_of(palace):
            self.source_files.add(filing.source_file)
            if filing.writer == CHAT_MINER and filing.source_file.endswith(".md"):
                by_source[filing.source_file].append(filing)
        folders = {Path(source_file).parent for source_file in by_source}
        on_record = {str(one / name): keys for one in folders for name, keys in passages_on_record(one).items()}
        self._transcripts: dict[str, _StoredTranscript] = {}
        self._once_mined: dict[str, set[str]] = defaultdict(set)  # the keys of passages, by wing
        for source_file, filings in by_source.items():
            drawers = sorted(drawer for filing in filings for drawer in filing.drawers)
            text = comparable("".join(palace.texts([drawer.key for drawer in drawers])))
            wings = frozenset(filing.wing for filing in filings)
            if source_file in on_record or text.startswith((">", "[")):  # notes that quote a chat are no transcript
                self._transcripts[source_file] = _StoredTranscript(source_file, wings, text)
            for wing in wings:
                self._once_mined[wing].update(on_record.get(source_file, ()))

    def holds(self, passage: Passage, stored: StoredSource) -> bool:
        """Tell whether one transcript has a passage and the words before it.

        It must be in the chat's wing, or be named after the chat, as one is that was mined into a wing of its own.
        """
        sought = passage.sought
        return any(
            all(text in one.text for text in sought)
            for one in self._transcripts.values()
            if one.source_file != stored.filing.source_file
            if stored.filing.wing in one.wings or Path(one.source_file).stem == stored.path.stem
        )

    def were_mined(self, wing: str) -> set[str]:
        """Give the keys of the passages whose transcript is in a wing, even if it was corrected or thinned since."""
        return self._once_mined.get(wing, set())

    def has_had(self, passage: Passage, stored: StoredSource) -> bool:
        """Tell whether the palace holds a passage, or did before somebody corrected or deleted it."""
        return passage.key in self.were_mined(stored.filing.wing) or self.holds(passage, stored)

    def has_whole(self, path: Path) -> bool:
        """Tell whether a transcript's drawers hold just what its file does, so that mining it again does no harm."""
        stored = self._transcripts.get(os.path.realpath(path))
        return stored is not None and stored.text == comparable(read_bytes(path).decode("utf-8", "replace"))


@lru_cache(maxsize=1)
def _rescued_drawers(palace: Palace, _version: object) -> RescuedDrawers:
    return RescuedDrawers(palace)


def rescued_drawers(palace: Palace) -> RescuedDrawers:
    """Read a palace's transcripts, once for as long as it does not change."""
    return _rescued_drawers(palace, (stamp(palace.file), stamp(Path(f"{palace.file}-wal"))))


def _passages_of(stored: StoredSource, trace: Trace) -> Sequence[Passage]:
    if stored.mode != "convos" or not any(finding.kind in _MENDED_BY_RESCUE for finding in trace.problems):
        return []
    source = as_spoken(trace.source)
    return lost_passages(trace, Conversation(source, trace.turn_index if source is trace.source else None))


def _unwritten(passages: Sequence[Passage], stored: StoredSource) -> list[Passage]:
    """Keep the passages that no rescue for this palace is known to have written out."""
    if not passages:
        return []
    wing = stored.filing.wing
    on_record = passages_on_record(wing_folder(rescue_folder_for(stored.palace.folder), wing))
    written = rescued_drawers(stored.palace).were_mined(wing).union(*on_record.values())
    return [passage for passage in passages if passage.key not in written]


def needs_rescue(stored: StoredSource, trace: Trace) -> bool:
    """Tell whether a rescue of the palace into the plan's folder would write anything for this source."""
    passages = _passages_of(stored, trace)
    absent = [passage for passage in passages if not rescued_drawers(stored.palace).holds(passage, stored)]
    return bool(_unwritten(absent, stored))


def _concerns(finding: Finding, passage: Passage) -> bool:
    """Tell whether a finding of lost words has a place in a passage's turn."""
    excerpts = passage.lost.turn.excerpts
    return any(one.start <= place.raw_offset <= one.end for place in finding.places for one in excerpts)


def without_rescued_speech(findings: Sequence[Finding], stored: StoredSource, trace: Trace) -> list[Finding]:
    """Revise a source's findings by what the palace holds of rescued transcripts.

    Call it just after `entry.examine(trace)`, and count `entry.lost` again from the findings that it returns. Dropped
    speech that is all in drawers is no longer a finding, and a chat stored as raw JSON becomes a note. Speech that was
    written out and is in no drawer stays a finding, but its advice asks for no second rescue.
    """
    if not (passages := _passages_of(stored, trace)):
        return list(findings)
    absent = [passage for passage in passages if not rescued_drawers(stored.palace).holds(passage, stored)]
    revised = []
    for finding in findings:
        is_about_words = finding.kind in _ABOUT_WORDS and finding.stage
        if finding.kind.leaves_chat_unread:
            still_lost = absent
        elif is_about_words and any(_concerns(finding, passage) for passage in passages):
            has_all_places = finding.count <= len(finding.places)
            still_lost = [passage for passage in absent if not has_all_places or _concerns(finding, passage)]
        else:
            revised.append(finding)
            continue
        if still_lost:
            revised.append(finding if _unwritten(still_lost, stored) else replace(finding, own_advice=_WRITTEN))
        elif finding.kind.leaves_chat_unread:
            revised.append(replace(finding, severity="note", lost=0, spoiled=0, own_advice=_RESCUED))
    return revised


class PendingMines(NamedTuple):
    """How to store the transcripts of one wing's folder that a palace lacks."""

    commands: list[list[str]]
    # For each transcript that has no drawer though the palace has changed since: not mined yet, or deleted on purpose.
    doubtful: list[list[str]]


def _last_written(palace: Palace) -> float:
    database = palace.folder / palace.file.name
    journal = Path(f"{database}-wal")
    has_writes = journal.is_file() and journal.stat().st_size  # a reader may leave an empty one
    return max(path.stat().st_mtime for path in [database, *([journal] if has_writes else [])])


def pending_mines(palace: Palace, target: Path, wing: str, just_written: Sequence[Path] = ()) -> PendingMines:
    """Work out the mines that store what rescues have written into `target` for one wing, and that do no harm.

    That is one mine of the wing's folder if it is safe, and otherwise one for each new transcript.
    """
    folder, drawers = wing_folder(target, wing), rescued_drawers(palace)
    files = [folder / name for name in passages_on_record(folder) if (folder / name).is_file()]
    absent = [path for path in files if os.path.realpath(path) not in drawers.source_files]
    new = [path for path in absent if path in just_written or path.stat().st_mtime >= _last_written(palace)]
    is_safe_whole = all(path in new or drawers.has_whole(path) for path in files)
    to_mine = [folder] if new and is_safe_whole else new
    commands = [mine_arguments(path, "convos", wing, palace.folder) for path in to_mine]
    doubtful = [mine_arguments(path, "convos", wing, palace.folder) for path in absent if path not in new]
    return PendingMines(commands, doubtful)
