"""Checking a palace's drawers against the files that they were mined from."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.catalogue import Catalogue
from inspector.core.errors import InspectorError
from inspector.core.pipeline import Pipeline
from inspector.core.progress import report_progress
from inspector.core.review.entry import Entry
from inspector.core.review.palace import Mined, drawer_texts, mined_sources
from inspector.core.review.pool import stream
from inspector.core.review.scan import Selection, list_files
from inspector.core.sources.opening import open_as_mined
from inspector.core.trace import Trace
from inspector.core.verify.chunks import Rules, fit
from inspector.core.verify.claim import Case, Claim
from inspector.core.verify.verification import verify

RULES = Rules(trims_ends=True)
BUDGET = 3.0
_MTIME_TOLERANCE = 0.001


class Audit(NamedTuple):
    palace: Path
    wing: str | None = None
    selection: Selection = Selection()
    remaps: Sequence[tuple[str, str]] = ()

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
        wanted = [m for m in sources if self.wing in (None, m.wing) and not self.selection.rejects(m.source_file)]
        yield from (Entry(mined.source_file, skipped=mined.unchecked) for mined in wanted if not mined.preset)
        jobs = deque(self.selection.pick([mined for mined in wanted if mined.preset]))
        total = len(jobs)
        for done, (mined, result) in enumerate(stream(executor, partial(_check, self), jobs), 1):
            yield Entry(mined.source_file, skipped=str(result)) if isinstance(result, Exception) else result
            report_progress(done / total, f"{done:,} of {total:,}")

    def unmined(self, folder: Path) -> list[str]:
        """The files under `folder` that have no drawer."""
        mined = {os.path.realpath(self.path_of(m.source_file)) for m in mined_sources(self.palace) if m.preset}
        return [path for path, skip in list_files([folder]).items() if not skip and os.path.realpath(path) not in mined]


class Stored(NamedTuple):
    """One audited source, as something to verify."""

    palace: Path
    path: Path
    preset: str
    drawers: tuple[int, ...]
    rules: Rules = RULES
    budget: float = BUDGET
    files: tuple[Path, ...] = ()

    def claim(self, catalogue: Catalogue) -> Claim:
        case = Case(str(self.path), open_as_mined(self.path), drawer_texts(self.palace, self.drawers))
        return Claim(tuple(Pipeline.from_preset(self.preset, catalogue).names), True, [case], catalogue)


def _check(audit: Audit, mined: Mined) -> Entry:
    assert mined.preset
    path = audit.path_of(mined.source_file)
    entry = Entry(str(path), source_file=mined.source_file, wing=mined.wing, preset=mined.preset, drawers=mined.drawers)
    if not path.is_file():
        entry.verdict, entry.explanation = (
            "missing",
            ["the source is gone; if its folder moved, use --remap OLD=NEW"],
        )
        return entry
    claim = Stored(audit.palace, path, mined.preset, mined.drawers).claim(Catalogue())
    trace = Trace(claim.cases[0].source, Pipeline.from_preset(mined.preset, claim.catalogue))
    entry.examine(trace)
    # A file that was only touched or copied still conforms, whatever its date.
    if trace.output is not None and fit(trace.output, claim.cases[0].chunks, RULES):
        entry.verdict = "conforms"
    elif mined.mtime is not None and abs(path.stat().st_mtime - mined.mtime) > _MTIME_TOLERANCE:
        entry.verdict, entry.explanation = "stale", ["the source changed after it was mined: mine it again"]
    else:
        result = verify(claim, RULES, BUDGET)
        entry.verdict, entry.undeclared = result.verdict, result.undeclared
        entry.explanation = result.explanation(declaration=False)[1:]
    return entry
