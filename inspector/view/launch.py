"""What the TUI can be asked to open."""

from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inspector.core.errors import InspectorError
from inspector.core.request import Request
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.sources.source import Container, Source

if TYPE_CHECKING:
    from inspector.core.loaded import Loaded
    from inspector.core.review.audit import Audit
    from inspector.core.review.entry import Entry
    from inspector.core.review.marks import Review
    from inspector.core.review.scan import Selection
    from inspector.core.verify.subject import Checkable


class Inspect(NamedTuple):
    source: Source | None  # None until the user has picked one of the container's items
    request: Request = Request()
    container: Container | None = None
    item: str | None = None
    loaded: "Loaded | None" = None
    subject: "Checkable | None" = None


class Learn(NamedTuple):
    lesson: int


class ReviewFolder(NamedTuple):
    root: Path
    request: Request
    selection: "Selection"
    review: "Review | None" = None
    jobs: int | None = None

    @property
    def title(self) -> str:
        return f"Scan of {self.root}"

    def entries(self, executor: Executor) -> "Iterator[Entry]":
        from inspector.core.review.scan import scan_entries

        return scan_entries([self.root], self.request, self.selection, executor)

    def inspect(self, entry: "Entry") -> Inspect:
        if not Path(entry.path).is_file():
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")
        return Inspect(choose(open_path(Path(entry.path), self.request.encoding), entry.item), self.request)


class ReviewPalace(NamedTuple):
    audit: "Audit"
    review: "Review | None" = None
    jobs: int | None = None

    @property
    def title(self) -> str:
        return f"Audit of {self.audit.palace}"

    @property
    def root(self) -> None:
        """A palace's sources may lie anywhere."""

    def entries(self, executor: Executor) -> "Iterator[Entry]":
        return self.audit.entries(executor)

    def inspect(self, entry: "Entry") -> Inspect:
        from inspector.core.review.audit import Stored

        if not entry.preset or not Path(entry.path).is_file():
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")
        stored = Stored(self.audit.palace, Path(entry.path), entry.source_file, entry.preset, entry.drawers)
        return Inspect(open_as_mined(stored.path), Request.of(preset=entry.preset), subject=stored)


Launch = Inspect | Learn | ReviewFolder | ReviewPalace
