"""Checking a palace's drawers against the files that they were mined from."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from inspector.core.disk.files import to_utf8
from inspector.core.errors import InspectorError
from inspector.core.pipeline.catalogue import Catalogue
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.process.pool import stream
from inspector.core.process.progress import report_progress
from inspector.core.review.entry import Entry
from inspector.core.review.palace import Mined, conversation_homes, drawer_texts, mined_sources
from inspector.core.review.scan import Selection, list_files
from inspector.core.sources.bundles import open_bundle
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Source, settle
from inspector.core.tracing.trace import Trace
from inspector.core.verify.chunks import Rules, fit
from inspector.core.verify.claim import Case, Claim
from inspector.core.verify.verification import verify

BUDGET = 3.0
_MTIME_TOLERANCE = 0.001


class Audit(NamedTuple):
    palace: Path
    wing: str | None = None
    selection: Selection = Selection()
    remaps: Sequence[tuple[str, str]] = ()
    budget: float = BUDGET

    def path_of(self, source_file: str) -> Path:
        for old, new in self.remaps:
            if Path(source_file).is_relative_to(old):
                return Path(new, Path(source_file).relative_to(old))
        return Path(source_file)

    def entries(self, executor: Executor) -> Iterator[Entry]:
        sources = mined_sources(self.palace)
        wings = sorted({mined.wing for mined in sources})
        if self.wing is not None and self.wing not in wings:
            raise InspectorError(f"the palace has no wing {self.wing!r}: choose from {', '.join(wings) or 'none'}")
        for old, _ in self.remaps:
            if not any(Path(mined.source_file).is_relative_to(old) for mined in sources):
                raise InspectorError(f"no source was mined under {old}: give --remap the folder's old path")
        wanted = [m for m in sources if self.wing in (None, m.wing) and not self.selection.rejects(m.source_file)]
        yield from (Entry(mined.source_file, skipped=mined.unchecked) for mined in wanted if not mined.preset)
        jobs = deque(self.selection.pick([mined for mined in wanted if mined.preset]))
        total = len(jobs)
        for done, (mined, result) in enumerate(stream(executor, partial(_check, self), jobs), 1):
            yield Entry.unreadable(mined.source_file, result) if isinstance(result, Exception) else result
            report_progress(done / total, f"{done:,} of {total:,}")

    def unmined(self, folder: Path) -> list[str]:
        """The files under `folder` that have no drawer."""
        mined = {os.path.realpath(self.path_of(m.source_file)) for m in mined_sources(self.palace) if m.preset}
        return [path for path, skip in list_files([folder]).items() if not skip and os.path.realpath(path) not in mined]


class Stored(NamedTuple):
    """One audited source, as something to verify."""

    palace: Path
    path: Path
    source_file: str
    preset: str
    drawers: tuple[int, ...]
    budget: float = BUDGET
    files: tuple[Path, ...] = ()

    @property
    def rules(self) -> Rules:
        return Rules(trims_ends=True, rejoins=self.preset == "conversations")

    def _without_duplicates(self, source: Source, pipeline: Pipeline) -> tuple[Source, tuple[str, ...]]:
        """MemPalace leaves out a bundle's conversations that it has filed under another source."""
        if self.preset != "conversations" or not source.may_be_bundle:
            return source, ()
        bundle, homes = open_bundle(source), conversation_homes(self.palace)
        own = []
        for item in bundle.items:
            chat = settle(bundle.open(item.id))
            filed_under = homes.get(sha256(to_utf8((Trace(chat, pipeline).output or "").strip())).hexdigest())
            if not filed_under or self.source_file in filed_under:
                own.append(chat.data[1:-1])
        if len(own) == len(bundle.items):
            return source, ()
        note = f"{len(bundle.items) - len(own):,} of its conversations are duplicates, filed under another source"
        return replace(source, data=b"[" + b",".join(own) + b"]"), (note,)

    def claim(self, catalogue: Catalogue) -> Claim:
        pipeline = Pipeline.from_preset(self.preset, catalogue)
        source, notes = self._without_duplicates(open_as_mined(self.path), pipeline)
        case = Case(str(self.path), source, drawer_texts(self.palace, self.drawers))
        return Claim(tuple(pipeline.names), True, [case], catalogue, notes)


def _check(audit: Audit, mined: Mined) -> Entry:
    assert mined.preset
    path = audit.path_of(mined.source_file)
    entry = Entry(str(path), source_file=mined.source_file, wing=mined.wing, preset=mined.preset, drawers=mined.drawers)
    if not path.is_file():
        entry.verdict, entry.explanation = "missing", ["the source is gone; if its folder moved, use --remap OLD=NEW"]
        return entry
    stored = Stored(audit.palace, path, mined.source_file, mined.preset, mined.drawers)
    claim = stored.claim(Catalogue())
    trace = Trace(claim.cases[0].source, Pipeline.from_preset(mined.preset, claim.catalogue))
    entry.examine(Trace(open_as_mined(path), trace.pipeline) if claim.notes else trace)
    # A file that was only touched or copied still conforms, whatever its date.
    if trace.output is not None and fit(trace.output, claim.cases[0].chunks, stored.rules):
        entry.verdict, entry.explanation = "conforms", list(claim.notes)
    elif mined.mtime is not None and abs(path.stat().st_mtime - mined.mtime) > _MTIME_TOLERANCE:
        entry.verdict = "stale"
        entry.explanation = ["its text differs from the drawers, and its date from when it was mined: mine it again"]
    else:
        result = verify(claim, stored.rules, audit.budget)
        entry.verdict, entry.undeclared = result.verdict, result.undeclared
        entry.lost += 0 if result.repair else result.items[0].missing
        entry.difference = "" if result.repair else next(iter(result.items[0].differences), "")
        entry.explanation = result.explanation(declaration=False)[1:]
    return entry
