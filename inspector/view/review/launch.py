"""What the TUI can be asked to review or search: a folder, a palace, a comparison or a preview."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.core.findings.why import Match
from inspector.core.mining.settings import MineOptions
from inspector.core.palace.audit import Audit, AuditEntry
from inspector.core.palace.preview import Preview
from inspector.core.palace.search import exact_in_palace, near_in_palace
from inspector.core.palace.stored_source import DECLARATIONS
from inspector.core.plan.remedies import remedy_in_folder, remedy_in_palace
from inspector.core.review.compare import ComparedFile, VersionComparison
from inspector.core.review.entry import Entry
from inspector.core.review.listing import PathFilter
from inspector.core.review.marks import Review
from inspector.core.review.near_search import near_in_folder
from inspector.core.review.scan import scan_entries
from inspector.core.review.search import Query, SearchResults, search
from inspector.core.runs.request import Request
from inspector.core.sources.opening import choose, open_as_mined, open_path
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.host import relative_path, shell_line
from inspector.core.trace import Drawer, Trace
from inspector.core.verify.comparison import as_one_stage
from inspector.view.review.spot_check import DrawnDrawer
from inspector.view.review.triage import advised_as_audited, condition_of, doubts_of, problems_of
from inspector.view.session.launch import Inspect, SampledDrawer
from inspector.view.text.glyphs import printable
from inspector.view.text.preview import PreviewEntry, entry_of, failure_of, notes_on
from inspector.view.text.review import caveats_of
from inspector.view.text.wording import StyledText
from inspector.view.work.questions import MAX_MATCHES, queries


def _search_each_reading(typed: str, find: Callable[[Query], SearchResults]) -> SearchResults:
    """Search for each thing that the typed text may mean, and merge the results."""
    first, *others = (find(Query(text, ignore_case, MAX_MATCHES)) for text, ignore_case in queries(typed))
    for other in others:
        known = {(match.path, match.item, match.place) for match in first.matches}
        first.matches += [match for match in other.matches if (match.path, match.item, match.place) not in known]
        first.caveats += [caveat for caveat in other.caveats if caveat not in first.caveats]
        first.eligibilities |= other.eligibilities
    return first


def _exact_in_folder(root: Path, request: Request, typed: str) -> SearchResults:
    return _search_each_reading(typed, partial(search, root, request, by_item=True))


def in_folder(root: Path, request: Request, typed: str) -> SearchResults:
    """Find the typed text in a folder, or else the nearest passages, with the commands that store a lost one."""
    found = _exact_in_folder(root, request, typed)
    if not found.matches:
        near = near_in_folder(root, request, typed, by_item=True)
        found = replace(near, caveats=found.caveats + near.caveats)
    found.remedy = remedy_in_folder(found.best, Query(*queries(typed)[0]), request, found.eligibilities)
    return found


def in_palace(audit: Audit, typed: str) -> SearchResults:
    """Find the typed text in a palace, or else the nearest passages, with the commands that store a lost one."""
    found = _search_each_reading(typed, partial(exact_in_palace, audit))
    found.near = [] if found.matches else near_in_palace(audit, typed)
    found.remedy = remedy_in_palace(found.best, Query(*queries(typed)[0]), audit)
    return found


def in_container(path: Path, inside: str | None, request: Request, typed: str, *, near: bool = False) -> list[Match]:
    """Search a container, and give each match the id of its item. `inside` is the id of a nested container."""
    found = []
    results = near_in_folder(path, request, typed, by_item=True) if near else _exact_in_folder(path, request, typed)
    for match in results.best:
        file = relative_path(match.path or path, path) if path.is_dir() else None
        item = "#".join(filter(None, [file, match.item]))
        if not inside or item.startswith(f"{inside}#"):
            found.append(replace(match, item=item.removeprefix(f"{inside}#") if inside else item))
    return found[:MAX_MATCHES]


def _check_present(entry: Entry) -> None:
    if not Path(entry.path).is_file():
        raise InspectorError(f"cannot open {entry.path}: {entry.skipped or 'it is gone'}")


def _drawer_at(drawers: Sequence[Drawer], drawn: DrawnDrawer) -> Drawer:
    if len(drawers) != drawn.entry.drawers:
        raise InspectorError(f"{drawn.entry.label} has changed since the list was made: open the review again")
    return drawers[drawn.position]


def _judgement(entry: Entry) -> list[StyledText]:
    """Word an audit's verdict on a source, with its problems, for the inspector's dock."""
    found = (*problems_of(entry), *doubts_of(entry))
    lines = [StyledText(f"{one.badge.text}: {one.cause_and_code}", one.tone) for one in found]
    if entry.verdict == "conforms":
        lines = lines or [condition_of(entry).badge]
        lines.append(StyledText("The drawers hold what MemPalace says that it stores of this file (conforms)."))
    lines += map(StyledText, filter(None, [None if found else entry.skipped, *entry.explanation]))
    return [line._replace(text=printable(line.text)) for line in lines]


class ReviewFolder(NamedTuple):
    """A request to review a folder as a mine would take it."""

    root: Path
    request: Request
    selection: PathFilter
    review: Review | None = None
    jobs: int | None = None
    sanitize: bool = False

    @classmethod
    def as_by_default(cls, root: Path) -> "ReviewFolder":
        """Review a folder with MemPalace's default settings, whatever this machine's are."""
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

    def inspect_drawer(self, drawn: DrawnDrawer, title: str) -> Inspect:
        """Open a source beside one of the drawers that a mine would make of it."""
        launch = self.inspect(drawn.entry)
        assert launch.source
        drawers = Trace(launch.source, self.request.pipeline_for(launch.source)).drawers or []
        return launch._replace(sampled=SampledDrawer(title, _drawer_at(drawers, drawn)))


class ReviewPalace(NamedTuple):
    """A request to review a palace against the files that it was mined from."""

    audit: Audit
    review: Review | None = None
    jobs: int | None = None
    mempalace: str | None = None  # the one to search with, as --with names it

    @property
    def title(self) -> str:
        return f"Audit of {self.audit.palace.folder}"

    @property
    def caveats(self) -> list[str]:
        return caveats_of(self.audit.selection, wing=self.audit.wing)

    @property
    def root(self) -> None:
        """None, since a palace's sources may lie anywhere."""

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return self.audit.entries(executor)

    def search(self, typed: str) -> SearchResults:
        return in_palace(self.audit, typed)

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        """Open a source at its matches, or on its drawers if they conform, or else on how they differ."""
        _check_present(entry)
        stored = entry.stored if isinstance(entry, AuditEntry) else None
        if not stored or not (stored.filing.writer.mode or matches):
            raise InspectorError(f"cannot open {entry.path}: {entry.skipped}")
        shown = partial(
            Inspect,
            stored_drawers=stored.drawers,
            stored_embedder=stored.embedder,
            advise=partial(advised_as_audited, entry),
        )
        if matches:
            return shown(stored.trace().source, stored.request, matches=matches)
        shown = partial(shown, judgement=_judgement(entry))
        if entry.verdict == "conforms":
            return shown(stored.trace().source, stored.request, opens_on_drawers=True)
        return shown(open_as_mined(stored.path), Request.of(preset=DECLARATIONS[stored.mode]), subject=stored)

    def inspect_drawer(self, drawn: DrawnDrawer, title: str) -> Inspect:
        """Open a stored drawer beside its source, or beside an empty one if it has no file to be checked against."""
        entry = drawn.entry
        assert isinstance(entry, AuditEntry) and entry.stored
        stored = entry.stored
        sampled = SampledDrawer(title, _drawer_at(stored.drawers(), drawn))
        shown = partial(
            Inspect,
            stored_drawers=stored.drawers,
            stored_embedder=stored.embedder,
            judgement=_judgement(entry),
            sampled=sampled,
        )
        if entry.skipped or not stored.path.is_file():
            return shown(Source(f"{stored.path.name} (no file to compare with)", b""), opens_on_drawers=True)
        return shown(stored.trace().source, stored.request, advise=partial(advised_as_audited, entry))


class ReviewComparison(NamedTuple):
    """A request to review what two versions of MemPalace would store differently."""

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
        """A search that finds no text, so that only the rows are filtered. A method could not go to a worker."""
        return _nothing_found

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        if not isinstance(entry, ComparedFile) or entry.verdict != "differs":
            raise InspectorError(entry.skipped or "both would store the same drawers of this file")
        before, after = entry.texts
        source, pipeline = as_one_stage(f"{entry.title} before", before, self.comparing.after.name, after)
        return Inspect(source, Request(pipeline))

    def inspect_drawer(self, drawn: DrawnDrawer, title: str) -> Inspect:
        raise InspectorError("a comparison has two sets of drawers: to draw some, open a folder or a palace")


class ReviewPreview(NamedTuple):
    """A request to review what a command did to a copy of a palace."""

    preview: Preview
    review: Review | None = None
    jobs: int | None = None
    root: Path | None = None

    @property
    def title(self) -> str:
        return f"Preview of mempalace {shell_line(self.preview.command.arguments)}"

    @property
    def caveats(self) -> list[str]:
        return [*filter(None, [failure_of(self.preview)]), *notes_on(self.preview)]

    def entries(self, executor: Executor) -> Iterator[Entry]:
        return map(entry_of, self.preview.sources)

    @property
    def search(self) -> Callable[[str], SearchResults]:
        """A search that finds no text, so that only the rows are filtered."""
        return _nothing_found

    def inspect(self, entry: Entry, matches: Sequence[Match] = ()) -> Inspect:
        assert isinstance(entry, PreviewEntry)
        before, after = entry.texts
        source, pipeline = as_one_stage(f"{entry.title} now", before, f"mempalace {self.preview.command.name}", after)
        return Inspect(source, Request(pipeline))

    def inspect_drawer(self, drawn: DrawnDrawer, title: str) -> Inspect:
        raise InspectorError("a preview has two sets of drawers: to draw some, open a folder or a palace")


def _nothing_found(_: str) -> SearchResults:
    return SearchResults()


ReviewLaunch = ReviewFolder | ReviewPalace | ReviewComparison | ReviewPreview
