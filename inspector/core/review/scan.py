"""Running many files, and each item of a database or bundle, through a mine or a pipeline."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.answer import export_stored_raw, for_want_of_an_adapter
from inspector.core.findings.finding import Finding
from inspector.core.mining.settings import Mode
from inspector.core.review.batch import EffectOnLaterFiles, FileOutcome, UnreadFile, run_in_mine_order
from inspector.core.review.entry import Entry
from inspector.core.review.listing import BrokenItem, ListedFile, PathFilter, list_files, open_listed, sources_in
from inspector.core.runs.drawers import Drawer
from inspector.core.runs.request import Request
from inspector.core.runs.run import Place
from inspector.core.sources.opening import open_as_mined
from inspector.core.sources.source import Container, Source, is_binary
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import stamp
from inspector.core.system.forking import forks_allowed_in_a_worker, spread_in_batches
from inspector.core.system.pool import stream
from inspector.core.trace.trace import Trace


def _note_duplicate(entry: Entry, other: Entry, shared: int) -> None:
    if not any(finding.kind is FindingKind.DUPLICATE for finding in entry.findings):
        most = "Most or all" if 2 * shared >= len(entry.fingerprints) else "Some"
        message = f"{most} of its drawers would also be stored from {other.label}"
        entry.findings = [
            *entry.findings,
            Finding(FindingKind.DUPLICATE, "note", message, None, 0, 1, places=(Place(0),)),
        ]


def noting_duplicates(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Pass entries on, noting those that share drawers. Both of a pair get the note, even one already passed on."""
    seen: list[Entry] = []
    first_with: dict[int, int] = {}
    for entry in entries:
        homes = Counter(first_with[one] for one in entry.fingerprints if one in first_with)
        for index, shared in homes.most_common(1):
            if 2 * shared >= min(len(entry.fingerprints), len(seen[index].fingerprints)):
                _note_duplicate(entry, seen[index], shared)
                _note_duplicate(seen[index], entry, shared)
        for fingerprint in entry.fingerprints:
            first_with.setdefault(fingerprint, len(seen))
        seen.append(entry)
        yield entry


_ITEMS_PER_JOB = 32
_WORTH_FORKING = 1 << 20
_FINGERPRINTS = 200
_BINARY = "a binary file"


@lru_cache(maxsize=1)
def _cached_container(listed: ListedFile, encoding: str | None, _version: object) -> Source | Container:
    """Open an archive or database once for all its jobs, since listing it for each would take quadratic time."""
    return open_listed(listed, Request(encoding=encoding))


def _settle_without_tracing(entry: Entry, source: Source, request: Request) -> Entry | None:
    """Complete the entry of a binary file, or of one left out by design. Return None if the source needs a trace."""
    mine = request.mine_for(source)
    exclusion = source.eligibility_in(mine).exclusion(mine.mode) if mine else None
    entry.mode = mine.mode if mine else None
    if is_binary(source) and (exclusion or not mine):
        entry.skipped = _BINARY
        return entry.leave_out(exclusion, matters=False) if exclusion else entry
    if exclusion and exclusion.by_design:
        entry.format, entry.digest = source.format, sha256(source.data).hexdigest()
        return entry.leave_out(exclusion)
    return None


def chat_fingerprints(drawers: Sequence[str]) -> frozenset[int]:
    """Hash each of a chat's first drawers, so that a copy of the chat can be told even if it has grown."""
    return frozenset(crc32(text.encode("utf-8", "replace")) << 16 | len(text) for text in drawers[:_FINGERPRINTS])


def _fingerprints(entry: Entry, trace: Trace) -> frozenset[int]:
    """Hash a chat's first drawers. A project's file is hashed whole, since its drawers would need a second pass."""
    if not entry.drawers:
        return frozenset()
    if entry.mode == "projects":
        return frozenset([int(entry.digest[:15], 16)])
    return chat_fingerprints(trace.drawer_contents or [])


def _scan_file(request: Request, sanitize: bool, listed: ListedFile) -> FileOutcome[Entry]:
    if listed.items:
        opened = request.as_mined(
            partial(_cached_container, listed._replace(items=()), request.encoding, stamp(Path(listed.path)))
        )
    else:
        opened = open_listed(listed, request)
    if isinstance(opened, Container) and not opened.whole and not listed.items:
        keys = [item.id for item in opened.items]
        if not keys:
            return FileOutcome([Entry(listed.path, skipped="it has no items")])
        if len(keys) > _ITEMS_PER_JOB:
            parts = (tuple(keys[at : at + _ITEMS_PER_JOB]) for at in range(0, len(keys), _ITEMS_PER_JOB))
            return FileOutcome([], more=[listed._replace(items=part) for part in parts])
    scan = partial(_scan_sources, request, sanitize, listed, opened)
    if not isinstance(opened, Container) or not opened.whole or len(opened.whole.data) < _WORTH_FORKING:
        return scan(listed.items)
    return _scan_in_forks(scan, listed.items or [item.id for item in opened.items])


def _scan_in_forks(scan: Callable[[Sequence[str]], FileOutcome[Entry]], keys: Sequence[str]) -> FileOutcome[Entry]:
    """Scan the items of a large bundle. Other workers would each read all of it again, and forks share it."""
    with forks_allowed_in_a_worker():
        outcome = scan(keys[:1])  # this cuts the bundle into drawers, for all the rest
        parts = [keys[at : at + _ITEMS_PER_JOB] for at in range(1, len(keys), _ITEMS_PER_JOB)]
        for results in spread_in_batches(lambda part: scan(part).results, parts, 1):
            outcome.results += results
    return outcome


def _scan_sources(
    request: Request, sanitize: bool, listed: ListedFile, opened: Source | Container, keys: Sequence[str]
) -> FileOutcome[Entry]:
    """Scan some items of an open file, or with no `keys`, all its sources."""
    outcome: FileOutcome[Entry] = FileOutcome([])
    for source in sources_in(opened, keys):
        if isinstance(source, BrokenItem):
            outcome.results.append(Entry.unreadable(listed.path, source.error, source.id))
            continue
        entry = Entry(listed.path, source.item, source.name, eligibility=listed.eligibility, sanitized=sanitize)
        if not _settle_without_tracing(entry, source, request):
            trace = Trace(source, request.pipeline_for(source))
            entry.examine(trace)
            if request.mining and (doubts := for_want_of_an_adapter(source, trace.pipeline)):
                entry.findings = [*export_stored_raw(source), *entry.findings, *doubts]
            if entry.drawers and (routing := trace.routing):
                entry.wing, entry.room = routing.wing, routing.room
            entry.fingerprints = _fingerprints(entry, trace)
            outcome.footprint = outcome.footprint.with_trace(trace)
        outcome.results.append(entry)
    return outcome


def scan_alone(listed: ListedFile, request: Request) -> list[Entry]:
    """Scan one file in this process, as if no other came before it. Give an entry for each of its sources."""
    try:
        outcome = _scan_file(request, False, listed)
    except InspectorError as error:
        return [Entry.unreadable(listed.path, error)]
    return outcome.results + [entry for part in outcome.more for entry in scan_alone(part, request)]


def _item_ids(request: Request, listed: ListedFile) -> list[str] | None:
    """List the ids of a container's items. Return an empty list for a plain file, and None for a binary one."""
    opened = open_listed(listed, request)
    if isinstance(opened, Container):
        return [item.id for item in opened.items]
    return None if is_binary(opened) else []


def _sampled(
    files: list[ListedFile], request: Request, selection: PathFilter, executor: Executor
) -> Iterator[ListedFile | Entry]:
    """Draw the sample. Yield the files that hold its sources, and an entry for each binary or unreadable file."""
    units: list[tuple[str, str]] = []
    for listed, keys in stream(executor, partial(_item_ids, request), deque(files)):
        if isinstance(keys, list):
            units += ((listed.path, key) for key in keys or [""])
        else:
            yield Entry.unreadable(listed.path, keys) if keys else Entry(listed.path, skipped=_BINARY)
    chosen: dict[str, list[str]] = defaultdict(list)
    for path, key in selection.pick(sorted(units)):
        chosen[path] += [key] if key else []
    yield from (listed._replace(items=tuple(chosen[listed.path])) for listed in files if listed.path in chosen)


def scan_entries(
    paths: Iterable[Path], request: Request, selection: PathFilter, executor: Executor, *, sanitize: bool = False
) -> Iterator[Entry]:
    """Yield an entry for each source as it is ready. Memory does not grow with the files' sizes."""
    files = []
    for listed in list_files(paths, request, selection):
        exclusion = listed.exclusion(request)
        if listed.skip or (exclusion and exclusion.by_design):
            entry = Entry(listed.path, skipped=listed.skip, eligibility=listed.eligibility)
            if exclusion and selection.sample is not None:  # a sample is drawn from what a mine would read
                entry.skipped = exclusion.reason
            yield entry.leave_out(exclusion) if exclusion else entry
        else:
            files.append(listed)
    if selection.sample is not None:
        sampled = list(_sampled(files, request, selection, executor))
        yield from (entry for entry in sampled if isinstance(entry, Entry))
        files = [listed for listed in sampled if isinstance(listed, ListedFile)]
    results = run_in_mine_order(files, partial(_scan_file, request, sanitize), executor)
    yield from noting_duplicates(
        Entry.unreadable(result.listed.path, result.error) if isinstance(result, UnreadFile) else result
        for result in results
    )


class FileDrawers(NamedTuple):
    """The drawers of one file, or the reason why it gets none."""

    path: str
    drawers: list[Drawer]
    mode: Mode | None = None
    not_mined: str | None = None


def predicted(trace: Trace, path: str) -> FileDrawers:
    """Return the drawers that a mine would make of one traced file."""
    reason = None
    if exclusion := trace.exclusion:
        reason = exclusion.cause if is_binary(trace.source) else exclusion.reason
    return FileDrawers(path, trace.drawers or [], trace.mode, reason)


def _predict_file(request: Request, listed: ListedFile) -> FileOutcome[FileDrawers]:
    source = replace(open_as_mined(Path(listed.path)), eligibility=listed.eligibility)
    trace = Trace(source, request.pipeline_for(source))
    return FileOutcome([predicted(trace, listed.path)], EffectOnLaterFiles().with_trace(trace))


def predict(root: Path, request: Request, executor: Executor) -> list[FileDrawers]:
    """Predict the drawers of each file under `root`, in the order of a mine. The request must follow a mine."""
    files = list_files([root], request, everywhere=True)
    found: dict[str, FileDrawers] = {}
    for listed in files:
        exclusion = listed.exclusion(request)
        if reason := exclusion.reason if exclusion else listed.skip:
            found[listed.path] = FileDrawers(listed.path, [], request.mode, reason)
    taken = [listed for listed in files if listed.path not in found]
    for result in run_in_mine_order(taken, partial(_predict_file, request), executor):
        if isinstance(result, UnreadFile):
            result = FileDrawers(result.listed.path, [], request.mode, str(result.error))
        found[result.path] = result
    return [found[listed.path] for listed in files]
