"""What the TUI can be asked to review: a folder, a palace or a comparison."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.analysis.why import Match
from inspector.core.compare.comparing import Compared, Comparing
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import MineOptions
from inspector.core.pipeline.request import Request
from inspector.core.review.audit import Audit
from inspector.core.review.entry import Entry
from inspector.core.review.judging import Audited
from inspector.core.review.listing import Selection
from inspector.core.review.marks import Review
from inspector.core.review.scan import scan_entries
from inspector.core.review.searching import Found
from inspector.core.review.stored import DECLARATIONS
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.verify.comparison import as_one_stage
from inspector.view.review import wide_search
from inspector.view.session.launch import Inspect
from inspector.view.text.summary import caveats_of


def _check_present(entry: Entry) -> None:
    if not Path(entry.path).is_file():
        raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")


class ReviewFolder(NamedTuple):
    root: Path
    request: Request
    selection: Selection
    review: Review | None = None
    jobs: int | None = None
    sanitize: bool = False

    @classmethod
    def as_by_default(cls, root: Path) -> "ReviewFolder":
        """With MemPalace's default settings, whatever this machine's are."""
        return cls(root, Request(mining=MineOptions()), Selection())

    @property
    def title(self) -> str:
        return f"Scan of {self.root}"

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.selection, self.request)

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return scan_entries([self.root], self.request, self.selection, executor, sanitize=self.sanitize)

    def search(self, typed: str) -> Found:
        return wide_search.in_folder(self.root, self.request, typed)

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        _check_present(entry)
        open_it = partial(open_path, Path(entry.path), self.request.encoding, root=self.root, standing=entry.standing)
        return Inspect(choose(self.request.as_mined(open_it), entry.item), self.request, matches=matches)


class ReviewPalace(NamedTuple):
    audit: Audit
    review: Review | None = None
    jobs: int | None = None

    @property
    def title(self) -> str:
        return f"Audit of {self.audit.palace.folder}"

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.audit.selection, wing=self.audit.wing)

    @property
    def root(self) -> None:
        """A palace's sources may lie anywhere."""

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return self.audit.entries(executor)

    def search(self, typed: str) -> Found:
        return wide_search.in_palace(self.audit, typed)

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        """At the matches if there are any, and otherwise at the diff of its drawers."""
        _check_present(entry)
        stored = entry.stored if isinstance(entry, Audited) else None
        if not stored or not (stored.filing.writer.mode or matches):
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped}")
        if matches:
            return Inspect(stored.trace().source, stored.request, stored_drawers=stored.drawers, matches=matches)
        declared = Request.of(preset=DECLARATIONS[stored.mode])
        judgement = [entry.verdict or "", *entry.explanation]
        source = open_as_mined(stored.path)
        return Inspect(source, declared, subject=stored, stored_drawers=stored.drawers, judgement=judgement)


class ReviewComparison(NamedTuple):
    comparing: Comparing
    review: Review | None = None
    jobs: int | None = None
    root: Path | None = None

    @property
    def title(self) -> str:
        return f"From {self.comparing.before.name} to {self.comparing.after.name}"

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.comparing.selection)

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return self.comparing.entries()

    @property
    def search(self) -> Callable[[str], Found]:
        """Only the rows are searched. This is sent to a worker, which the sides could not be."""
        return _nothing_found

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        if not isinstance(entry, Compared) or entry.verdict != "differs":
            raise InspectorError(entry.skipped or "both would store the same drawers of this file")
        before, after = entry.texts
        source, pipeline = as_one_stage(f"{entry.title} before", before, self.comparing.after.name, after)
        return Inspect(source, Request(pipeline))


def _nothing_found(_: str) -> Found:
    return Found()


ReviewLaunch = ReviewFolder | ReviewPalace | ReviewComparison
