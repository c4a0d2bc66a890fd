"""What the TUI can be asked to review: a folder or a palace."""

from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request
from inspector.core.review.audit import Audit, Stored
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.review.scan import Selection, scan_entries
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.view.session.launch import Inspect


def _check_present(entry: Entry) -> None:
    if not Path(entry.path).is_file():
        raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")


class ReviewFolder(NamedTuple):
    root: Path
    request: Request
    selection: Selection
    review: Review | None = None
    jobs: int | None = None

    @property
    def title(self) -> str:
        return f"Scan of {self.root}"

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return scan_entries([self.root], self.request, self.selection, executor)

    def inspect(self, entry: Entry) -> Inspect:
        _check_present(entry)
        return Inspect(choose(open_path(Path(entry.path), self.request.encoding), entry.item), self.request)


class ReviewPalace(NamedTuple):
    audit: Audit
    review: Review | None = None
    jobs: int | None = None

    @property
    def title(self) -> str:
        return f"Audit of {self.audit.palace}"

    @property
    def root(self) -> None:
        """A palace's sources may lie anywhere."""

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return self.audit.entries(executor)

    def inspect(self, entry: Entry) -> Inspect:
        _check_present(entry)
        if not entry.preset:
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped}")
        stored = Stored(self.audit.palace, Path(entry.path), entry.source_file, entry.preset, entry.drawers)
        return Inspect(open_as_mined(stored.path), Request.of(preset=entry.preset), subject=stored)


ReviewLaunch = ReviewFolder | ReviewPalace
