"""What the palace that a plan names holds already, and what filing one of its sources again would destroy."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from inspector.core.mempalace.config import DEFAULT_COLLECTION, read_config
from inspector.core.palace.audit import AuditEntry, audit_source
from inspector.core.palace.filings import CHAT_MINER, DOCUMENT_MINER, EMPTY_DOCUMENT, PROJECT_MINER, REGISTRY
from inspector.core.palace.stored_source import StoredSource
from inspector.core.plan.commands import Hazard, MineMode, PlannedMine
from inspector.core.review.entry import Entry
from inspector.core.sources.saving import RESCUE_RECORD
from inspector.core.system.errors import InspectorError

# The writers whose rows, if they are current, make a mine of each mode pass the file over.
_PROOF_OF_MINING = {
    "projects": (PROJECT_MINER, CHAT_MINER, REGISTRY),
    "convos": (CHAT_MINER, REGISTRY),
    "extract": (DOCUMENT_MINER, EMPTY_DOCUMENT),
}


class RescuedTranscript(NamedTuple):
    """A file that a rescue wrote, with the file and the item that it was made from."""

    path: Path
    origin: Path
    item: str
    is_whole: bool  # if not, it has only the speech that a mine drops


def transcripts_in(folder: Path) -> list[RescuedTranscript]:
    """List the transcripts that are on record in a folder, even those that have been deleted since."""
    found = []
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        for name, entry in json.loads((folder / RESCUE_RECORD).read_bytes())["files"].items():
            file, _, item = entry["source"].rpartition("#")
            found.append(RescuedTranscript(folder / name, Path(file or item), item, "passages" not in entry))
    return found


class Holdings:
    """All the sources of a palace, whatever part of it was reviewed. A palace that does not exist has none."""

    def __init__(self, sources: Sequence[StoredSource] = (), audited: Iterable[Entry] = ()) -> None:
        self.sources = sources
        self._by_path: dict[Path, list[StoredSource]] = defaultdict(list)
        for stored in sources:
            self._by_path[Path(stored.filing.source_file)].append(stored)
        self._audited = {
            (entry.stored.filing.source_file, entry.stored.filing.writer): entry
            for entry in audited
            if isinstance(entry, AuditEntry) and entry.stored
        }

    def of(self, path: Path) -> list[StoredSource]:
        """List what each writer has stored of a file."""
        return self._by_path.get(path, [])

    def with_drawers(self, path: Path) -> list[StoredSource]:
        return [stored for stored in self.of(path) if not stored.filing.is_placeholder]

    def audited(self, stored: StoredSource) -> AuditEntry:
        """Return the audit of a source, and make it if the review did not get to that source."""
        key = stored.filing.source_file, stored.filing.writer
        if key not in self._audited:
            try:
                self._audited[key] = audit_source(stored)
            except InspectorError:
                self._audited[key] = AuditEntry.of(stored)
        return self._audited[key]

    def is_skipped(self, path: Path, mode: MineMode) -> bool:
        """Tell whether a mine in this mode would pass a file over, because the palace has it as it is now."""
        proof = [stored for stored in self.of(path) if stored.filing.writer in _PROOF_OF_MINING[mode]]
        return any(not stored.would_be_refiled for stored in proof)

    def refiling_hazard(self, path: Path, mine: PlannedMine) -> Hazard | None:
        """Tell what would be harmed if this mine replaced the drawers that the palace has of a file."""
        for stored in self.with_drawers(path):
            filing = stored.filing
            if filing.is_corrected:
                return Hazard.CORRECTION
            if filing.is_moved or (filing.writer.mode and filing.wing != mine.wing):
                return Hazard.MOVE
            if filing.is_incomplete:
                return Hazard.INCOMPLETE
            if filing.writer == DOCUMENT_MINER:
                return Hazard.ONLY_COPY  # we cannot read the document, to see whether it has lost text
            if not filing.writer.mode:
                return Hazard.OTHER_WRITER
            if not self.audited(stored).refiling_is_safe:
                return Hazard.ONLY_COPY
        return None

    def wing_under(self, root: Path, mode: MineMode) -> str | None:
        """Return the wing in which most of a folder's sources are, if it has any. Those of this mode count first."""
        inside = [one.filing for one in self.sources if one.filing.wing and one.path.is_relative_to(root)]
        wings = [filing.wing for filing in inside if filing.writer in _PROOF_OF_MINING[mode][:1]]
        wings = wings or [filing.wing for filing in inside]
        return max(sorted(set(wings)), key=wings.count, default=None)

    @cached_property
    def last_written(self) -> float:
        """When the palace last changed. A deletion leaves no row, so only the database's own date can tell."""
        database = [stored.palace.folder / stored.palace.file.name for stored in self.sources[:1]]
        files = (Path(f"{file}{ending}") for file in database for ending in ("", "-wal"))
        return max((file.stat().st_mtime for file in files if file.is_file() and file.stat().st_size), default=0)

    @cached_property
    def gone(self) -> list[StoredSource]:
        """The mined sources whose files are no longer where the palace has them."""
        return [one for one in self.sources if one.filing.writer.mode and not os.path.isfile(one.filing.source_file)]

    @cached_property
    def _transcripts(self) -> dict[Path, list[RescuedTranscript]]:
        found: dict[Path, list[RescuedTranscript]] = defaultdict(list)
        for folder in {path.parent for path in self._by_path if path.suffix == ".md"}:
            for transcript in transcripts_in(folder):
                if transcript.is_whole and self.of(transcript.path):
                    found[transcript.origin].append(transcript)
        return found

    def transcripts_of(self, path: Path) -> list[RescuedTranscript]:
        """List the transcripts in the palace that have all of a chat, and so stand in for its file."""
        return self._transcripts.get(path, [])


def mined_collection() -> str:
    """Return the collection that a mine writes to. No option of the command can name another."""
    return str(read_config().get("collection_name") or DEFAULT_COLLECTION)
