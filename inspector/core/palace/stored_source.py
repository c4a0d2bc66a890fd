"""One source as a palace has it, set beside the file as it is now."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.mining.cutting import digest_of
from inspector.core.mining.eligibility import Eligibility, Exclusion
from inspector.core.mining.embedder import Embedder, UnknownEmbedder, find_embedder
from inspector.core.mining.project_file import find_project_file
from inspector.core.mining.selection import eligibility_alone
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.palace.filings import (
    DOCUMENT_MINER,
    EXTRACTOR,
    EXTRACTOR_REGISTRY,
    REGISTRY,
    SWEEPER,
    Filing,
    StoredDrawer,
    filed_in_wing,
)
from inspector.core.palace.store import Palace
from inspector.core.runs.drawers import Drawer, with_windows
from inspector.core.runs.request import Request
from inspector.core.sources.bundles import open_bundle
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source, settle
from inspector.core.system.errors import InspectorError
from inspector.core.trace.trace import Trace
from inspector.core.transforms.catalogue import Catalogue, names_on
from inspector.core.verify.chunks import Rules
from inspector.core.verify.claim import Case, Claim

_MTIME_TOLERANCE = 0.001
DECLARATIONS = {"projects": "filesystem", "convos": "conversations"}
"""The preset that each miner declares. The project miner does more than it declares."""


class StoredSource(NamedTuple):
    """The drawers that a palace has of one source, and its file. It can be verified like an adapter's output."""

    palace: Palace
    filing: Filing
    path: Path  # where the source is now
    options: MineOptions
    budget: float
    files: tuple[Path, ...] = ()
    others: tuple[Filing, ...] = ()  # what other writers stored under the same source
    root: Path | None = None  # the folder that seems to have been mined, if one of the two miners took the file

    @property
    def mode(self) -> Mode:
        """The mode that the source was mined in. If no miner wrote its drawers, it is taken to be a chat."""
        return self.filing.writer.mode or "convos"

    @property
    def rules(self) -> Rules:
        return Rules(trims_ends=True, rejoins=self.mode == "convos")

    @property
    def has_changed(self) -> bool:
        """True if the file's modification time is not the one that the palace recorded."""
        mtime = self.filing.mtime
        return mtime is not None and abs(self.path.stat().st_mtime - mtime) > _MTIME_TOLERANCE

    @property
    def is_traceable(self) -> bool:
        """True if the file is there, and its writer read it in a way that the inspector can follow."""
        writer = self.filing.writer
        return bool(writer.mode or writer in (REGISTRY, EXTRACTOR, EXTRACTOR_REGISTRY)) and os.path.isfile(self.path)

    @property
    def is_remapped(self) -> bool:
        """True if the file is no longer at the path that the palace knows it by."""
        return self.path != Path(self.filing.source_file)

    @property
    def would_be_refiled(self) -> bool:
        """True if a mine in the source's own mode, and that takes its file, would delete these rows and file it again.

        Drawers added by hand have no mode. They go when the file that they cite is filed again, or for the first time.
        """
        filing = self.filing
        if self.is_remapped or not os.path.isfile(self.path) or filing.writer == SWEEPER:
            return False
        if not self.path.is_absolute():  # a mine knows a file by its resolved path only
            return False
        if not filing.writer.reads_files:
            mined = [other for other in self.others if other.writer.mode]
            return not mined or any(self._replace(filing=other).would_be_refiled for other in mined)
        if filing.mtime is None and not filing.writer.mode:
            return False
        is_short = len(filing.drawers) < (filing.chunk_total or 0)
        is_outdated = filing.mtime is None or filing.by_older_chunker or filing.by_older_normalizer
        if not (self.has_changed or is_short or is_outdated):
            return False
        try:
            return not (filing.writer.mode and self.trace().exclusion)  # old rows stay if there are no new ones
        except InspectorError:
            return False

    @property
    def passed_over(self) -> Exclusion | None:
        """The ignore rule by which a project's mine now leaves the file out, or None.

        A rule that is older than the drawers does not count, since the file was then mined in spite of it.
        """
        if self.mode != "projects" or not self.root:
            return None
        folders = (folder for folder in self.path.parents if folder.is_relative_to(self.root))
        settings = (find_project_file(self.root), *(folder / ".gitignore" for folder in folders))
        dates = (os.path.getmtime(file) for file in settings if file and os.path.isfile(file))
        if max(dates, default=0) <= (self.filing.filed_at or 0):
            return None
        exclusion = eligibility_alone(self.path, self.options.mine(self.mode), self.root).projects
        return exclusion if exclusion and exclusion.by_design else None

    @property
    def erased_with_it(self) -> list[Filing]:
        """The drawers of other writers that are deleted if this source is filed again."""
        spared = (SWEEPER, EXTRACTOR, DOCUMENT_MINER) if self.mode == "convos" else ()
        return [other for other in self.others if not other.is_placeholder and other.writer not in spared]

    @property
    def request(self) -> Request:
        return Request(mining=self.options._replace(mode=self.mode, backend=self.palace.backend))

    @property
    def embedder(self) -> Embedder | UnknownEmbedder:
        """The model that made the palace's vectors, or why we cannot tell what it reads."""
        return find_embedder(self.options.model)

    def texts(self) -> list[str]:
        return self.palace.texts(self.filing.keys)

    def whole_drawers(self) -> list[tuple[StoredDrawer, str]]:
        """Return each drawer with its text, as MemPalace shows it: the slices of a longer one are joined."""
        groups = groupby(zip(self.filing.drawers, self.texts(), strict=True), lambda pair: pair[0].whole_id)
        slices = (list(group) for _, group in groups)
        return [(pairs[0][0], "".join(text for _, text in pairs)) for pairs in slices]

    def trace(self) -> Trace:
        """Trace the file as a mine would read it today. A mine took it once, so no rule for skipping files applies."""
        source = replace(open_as_mined(self.path), eligibility=Eligibility())
        trace = Trace(source, self.request.pipeline_for(source))
        absent = (digest for digest in trace.digests if digest not in self.filing.digests)
        if filed := filed_in_wing(self.palace, self.filing.wing, absent):
            return Trace(replace(source, eligibility=Eligibility(filed=filed)), trace.pipeline)
        return trace

    def drawers(self) -> list[Drawer]:
        """Return the stored drawers, each with its place in the file if its text can still be found there."""
        if self.filing.is_placeholder:
            return []
        texts = self.texts()
        drawers = [
            Drawer(self.filing.source_file, row.chunk_index, text, row.id, wing=row.wing, room=row.room, metadata=facts)
            for row, text, facts in zip(self.filing.drawers, texts, self.palace.metadata(self.filing.keys), strict=True)
        ]
        drawers = with_windows(drawers, self.embedder)
        try:
            trace = self.trace() if self.is_traceable else None
        except InspectorError:
            trace = None
        if not trace:
            return drawers
        if trace.drawer_contents == texts:
            places: Iterable[Range | None] = [Range(d.raw_start or 0, d.raw_end or 0) for d in trace.drawers or ()]
        else:
            places = trace.locate(texts)
        return [
            drawer._replace(raw_start=place[0], raw_end=place[1], line=trace.source.line_at(place[0]))
            if place
            else drawer
            for drawer, place in zip(drawers, places, strict=True)
        ]

    def _without_duplicates(self, trace: Trace) -> tuple[Source, tuple[str, ...]]:
        """Return the source without the conversations that MemPalace filed under another, and a note on any such."""
        source = trace.source
        filed = dict(source.eligibility.filed) if source.eligibility else {}
        if not filed or not source.may_be_bundle or trace.exclusion:
            return source, ()
        bundle, reading = open_bundle(source), replace(trace.pipeline, mine=None)
        chats = [settle(bundle.open(item.id)) for item in bundle.items]
        own = [chat.data[1:-1] for chat in chats if digest_of(Trace(chat, reading).output or "") not in filed]
        note = f"{len(chats) - len(own):,} of its conversations are duplicates, filed under another source"
        return replace(source, data=b"[" + b",".join(own) + b"]"), (note,)

    def claim(self, catalogue: Catalogue, trace: Trace | None = None) -> Claim:
        """State, for the verifier, that the stored drawers are what their miner declares that it makes of the file."""
        source, notes = self._without_duplicates(trace or self.trace())
        case = Case(str(self.path), source, tuple(self.texts()))
        return Claim(tuple(names_on(DECLARATIONS[self.mode])), True, [case], catalogue, notes)
