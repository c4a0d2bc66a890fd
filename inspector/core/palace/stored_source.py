"""One source as a palace has it, set beside the file as it is now."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.mining.cutting import digest_of
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.palace.filings import Filing, filed_elsewhere
from inspector.core.palace.store import Palace
from inspector.core.runs.drawers import Drawer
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


REFILING = (
    "beware: the next mine replaces these drawers, so corrections to them are erased, and so is text that the file "
    "has lost. With another --mode or --wing than before, they also change form or wing"
)
"""The warning for a source that a mine would file afresh. We never advise that mine, since it can destroy text."""


class StoredSource(NamedTuple):
    """The drawers that a palace has of one source, and its file. It can be verified like an adapter's output."""

    palace: Palace
    filing: Filing
    path: Path  # where the source is now
    options: MineOptions
    budget: float
    files: tuple[Path, ...] = ()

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
    def request(self) -> Request:
        return Request(mining=self.options._replace(mode=self.mode, backend=self.palace.backend))

    def texts(self) -> list[str]:
        return self.palace.texts(self.filing.keys)

    def trace(self) -> Trace:
        """Trace the file as a mine would read it today. A mine took it once, so no rule for skipping files applies."""
        source = replace(open_as_mined(self.path), eligibility=Eligibility())
        trace = Trace(source, self.request.pipeline_for(source))
        if filed := filed_elsewhere(self.palace, self.filing, trace.digests):
            return Trace(replace(source, eligibility=Eligibility(filed=filed)), trace.pipeline)
        return trace

    def drawers(self) -> list[Drawer]:
        """Return the stored drawers, each with its place in the file if its text can still be found there."""
        texts = self.texts()
        drawers = [
            Drawer(self.filing.source_file, stored.chunk_index, text, stored.id)
            for stored, text in zip(self.filing.drawers, texts, strict=True)
        ]
        try:
            trace = self.trace() if self.path.is_file() and self.filing.writer.mode else None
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
