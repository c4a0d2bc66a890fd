"""Checking a palace's drawers against the files that they were mined from."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from inspector.core.errors import InspectorError
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.filings import REGISTRY, filings_of
from inspector.core.palace.store import Palace
from inspector.core.pipeline.request import Request
from inspector.core.process.pool import stream
from inspector.core.process.progress import report_progress
from inspector.core.review.entry import Entry
from inspector.core.review.judging import Audited, judge
from inspector.core.review.listing import Listed, Selection, list_files
from inspector.core.review.stored import Stored
from inspector.core.sources.opening import open_as_mined
from inspector.core.tracing.trace import Trace

BUDGET = 3.0


class Audit(NamedTuple):
    palace: Palace
    options: MineOptions  # completed
    wing: str | None = None
    selection: Selection = Selection()
    remaps: Sequence[tuple[str, str]] = ()
    budget: float = BUDGET
    sanitize: bool = False

    def path_of(self, source_file: str) -> Path:
        for old, new in self.remaps:
            if Path(source_file).is_relative_to(old):
                return Path(new, Path(source_file).relative_to(old))
        return Path(source_file)

    def sources(self) -> list[Stored]:
        """Those that were asked for, whoever wrote them."""
        filings = filings_of(self.palace)
        wings = sorted({filing.wing for filing in filings})
        if self.wing is not None and self.wing not in wings:
            raise InspectorError(f"the palace has no wing {self.wing!r}: choose from {', '.join(wings) or 'none'}")
        for old, _ in self.remaps:
            if not any(Path(filing.source_file).is_relative_to(old) for filing in filings):
                raise InspectorError(f"no source was mined under {old}: give --remap the folder's old path")
        with_drawers = {filing.source_file for filing in filings if filing.writer.mode}
        return [
            Stored(self.palace, filing, self.path_of(filing.source_file), self.options, self.budget)
            for filing in filings
            if self.wing in (None, filing.wing) and not self.selection.rejects(filing.source_file)
            if filing.writer != REGISTRY or filing.source_file not in with_drawers
        ]

    def entries(self, executor: Executor) -> Iterator[Entry]:
        sources = self.sources()
        for stored in sources:
            if not stored.filing.writer.mode:
                yield replace(Audited.of(stored), skipped=stored.filing.writer.unchecked)
        jobs = deque(self.selection.pick([stored for stored in sources if stored.filing.writer.mode]))
        total = len(jobs)
        for done, (stored, result) in enumerate(stream(executor, partial(judge, sanitize=self.sanitize), jobs), 1):
            yield Entry.unreadable(stored.filing.source_file, result) if isinstance(result, Exception) else result
            report_progress(done / total, f"{done:,} of {total:,}")

    def _why_not(self, listed: Listed, request: Request, noted: Stored | None) -> str:
        if exclusion := listed.exclusion(request):
            return exclusion.reason
        try:
            source = replace(open_as_mined(Path(listed.path)), standing=listed.standing)
            trace = noted.trace() if noted else Trace(source, request.pipeline_for(source))
        except InspectorError as error:
            return str(error)
        if trace.exclusion:
            return trace.exclusion.reason
        if noted and not noted.has_changed:
            return "MemPalace noted it and stored nothing, though a first mine would store it now"
        return "a mine would store it now: it is new or has changed, or the mine stopped before it"

    def unmined(self, folder: Path) -> dict[str, str]:
        """The files under `folder` that have no drawer, each with its reason."""
        everything = self._replace(wing=None, selection=Selection()).sources()
        inside = [
            stored
            for stored in everything
            if Path(os.path.realpath(stored.path)).is_relative_to(os.path.realpath(folder))
        ]
        mined = {os.path.realpath(stored.path) for stored in inside if stored.filing.writer.mode}
        noted = {os.path.realpath(stored.path): stored for stored in inside if stored.filing.writer == REGISTRY}
        modes = {stored.mode for stored in inside if stored.filing.writer.mode or stored.filing.writer == REGISTRY}
        options = self.options._replace(mode=modes.pop() if len(modes) == 1 else None, backend=self.palace.backend)
        request = Request(mining=options, mines_anything=True)
        files = (listed for listed in list_files([folder], request, everywhere=True) if not listed.skip)
        return {
            listed.path: self._why_not(listed, request, noted.get(real))
            for listed in sorted(files, key=attrgetter("path"))
            if (real := os.path.realpath(listed.path)) not in mined
        }
