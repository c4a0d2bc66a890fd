"""What the TUI can be asked to review or search: a folder, a palace or a comparison."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.findings.why import Match
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.audit import Audit, AuditEntry
from inspector.core.palace.search import search_palace
from inspector.core.palace.stored_source import DECLARATIONS
from inspector.core.review.compare import ComparedFile, VersionComparison
from inspector.core.review.entry import Entry
from inspector.core.review.listing import PathFilter
from inspector.core.review.marks import Review
from inspector.core.review.scan import scan_entries
from inspector.core.review.search import Query, SearchResults, search
from inspector.core.runs.request import Request
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.system.errors import InspectorError
from inspector.core.verify.comparison import as_one_stage
from inspector.view.session.launch import Inspect
from inspector.view.text.glyphs import printable
from inspector.view.text.review import caveats_of
from inspector.view.text.wording import StyledText
from inspector.view.work.questions import MAX_MATCHES, queries


def _merged(typed: str, find: Callable[[Query], SearchResults]) -> SearchResults:
    first, *others = (find(Query(text, ignore_case, MAX_MATCHES)) for text, ignore_case in queries(typed))
    for other in others:
        known = {(match.path, match.item, match.place) for match in first.matches}
        first.matches += [match for match in other.matches if (match.path, match.item, match.place) not in known]
        first.caveats += [caveat for caveat in other.caveats if caveat not in first.caveats]
        first.eligibilities |= other.eligibilities
    return first


def in_folder(root: Path, request: Request, typed: str) -> SearchResults:
    return _merged(typed, partial(search, root, request, by_item=True))


def in_palace(audit: Audit, typed: str) -> SearchResults:
    return _merged(typed, partial(search_palace, audit))


def in_container(path: Path, inside: str | None, request: Request, typed: str) -> list[Match]:
    """Each with the id by which the container opens its item. `inside` is the container's own id, if it is nested."""
    found = []
    for match in in_folder(path, request, typed).matches:
        file = os.path.relpath(match.path or path, path) if path.is_dir() else None
        item = "#".join(filter(None, [file, match.item]))
        if not inside or item.startswith(f"{inside}#"):
            found.append(replace(match, item=item.removeprefix(f"{inside}#") if inside else item))
    return found[:MAX_MATCHES]


def _check_present(entry: Entry) -> None:
    if not Path(entry.path).is_file():
        raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")


class ReviewFolder(NamedTuple):
    root: Path
    request: Request
    selection: PathFilter
    review: Review | None = None
    jobs: int | None = None
    sanitize: bool = False

    @classmethod
    def as_by_default(cls, root: Path) -> "ReviewFolder":
        """With MemPalace's default settings, whatever this machine's are."""
        return cls(root, Request(mining=MineOptions()), PathFilter())

    @property
    def title(self) -> str:
        return f"Scan of {self.root}"

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.selection, self.request)

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return scan_entries([self.root], self.request, self.selection, executor, sanitize=self.sanitize)

    def search(self, typed: str) -> SearchResults:
        return in_folder(self.root, self.request, typed)

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        _check_present(entry)
        open_it = partial(
            open_path, Path(entry.path), self.request.encoding, root=self.root, eligibility=entry.eligibility
        )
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

    def search(self, typed: str) -> SearchResults:
        return in_palace(self.audit, typed)

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        """At the matches if there are any, and otherwise at the diff of its drawers."""
        _check_present(entry)
        stored = entry.stored if isinstance(entry, AuditEntry) else None
        if not stored or not (stored.filing.writer.mode or matches):
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped}")
        if matches:
            return Inspect(stored.trace().source, stored.request, stored_drawers=stored.drawers, matches=matches)
        declared = Request.of(preset=DECLARATIONS[stored.mode])
        verdict = StyledText(entry.verdict or "", "good" if entry.verdict == "conforms" else "warning")
        judgement = [verdict, *(StyledText(printable(line)) for line in entry.explanation)]
        source = open_as_mined(stored.path)
        return Inspect(source, declared, subject=stored, stored_drawers=stored.drawers, judgement=judgement)


class ReviewComparison(NamedTuple):
    comparing: VersionComparison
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
    def search(self) -> Callable[[str], SearchResults]:
        """Only the rows are searched. This is sent to a worker, which the sides could not be."""
        return _nothing_found

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        if not isinstance(entry, ComparedFile) or entry.verdict != "differs":
            raise InspectorError(entry.skipped or "both would store the same drawers of this file")
        before, after = entry.texts
        source, pipeline = as_one_stage(f"{entry.title} before", before, self.comparing.after.name, after)
        return Inspect(source, Request(pipeline))


def _nothing_found(_: str) -> SearchResults:
    return SearchResults()


ReviewLaunch = ReviewFolder | ReviewPalace | ReviewComparison
