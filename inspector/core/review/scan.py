"""Running many files, and each item of a database or bundle, through a mine or a pipeline."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from zlib import crc32

from inspector.core.disk.files import stamp
from inspector.core.pipeline.request import Request
from inspector.core.process.pool import stream
from inspector.core.review.duplicates import noting_duplicates
from inspector.core.review.entry import Entry
from inspector.core.review.following import Outcome, Unread, follow
from inspector.core.review.listing import BrokenItem, Listed, Selection, list_files, open_listed, sources_in
from inspector.core.sources.source import Container, Source, is_binary
from inspector.core.tracing.trace import Trace

_ITEMS_PER_JOB = 32
_FINGERPRINTS = 200
_BINARY = "a binary file"


@lru_cache(maxsize=1)
def _container(listed: Listed, encoding: str | None, _version: object) -> Source | Container:
    """The jobs of one archive or database follow each other, and listing it for each would be quadratic."""
    return open_listed(listed, Request(encoding=encoding))


def _without_tracing(entry: Entry, source: Source, request: Request) -> Entry | None:
    """For what is no text and no mine would take, or is left out by design."""
    mine = request.mine_for(source)
    exclusion = source.standing_in(mine).exclusion(mine.mode) if mine else None
    entry.mode = mine.mode if mine else None
    if is_binary(source) and (exclusion or not mine):
        entry.skipped = _BINARY
        return entry.leave_out(exclusion, matters=False) if exclusion else entry
    if exclusion and exclusion.by_design:
        entry.format, entry.digest = source.format, sha256(source.data).hexdigest()
        return entry.leave_out(exclusion)
    return None


def _fingerprints(entry: Entry, trace: Trace) -> frozenset[int]:
    """Of a chat's first drawers. A project's file has only its digest, since its drawers would need a second pass."""
    if not entry.drawers:
        return frozenset()
    if entry.mode == "projects":
        return frozenset([int(entry.digest[:15], 16)])
    contents = (trace.drawer_contents or [])[:_FINGERPRINTS]
    return frozenset(crc32(text.encode("utf-8", "replace")) << 16 | len(text) for text in contents)


def _scan_file(request: Request, sanitize: bool, listed: Listed) -> Outcome[Entry]:
    if listed.items:
        opened = request.as_mined(
            partial(_container, listed._replace(items=()), request.encoding, stamp(Path(listed.path)))
        )
    else:
        opened = open_listed(listed, request)
    if isinstance(opened, Container) and not opened.whole and not listed.items:
        keys = [item.id for item in opened.items]
        if not keys:
            return Outcome([Entry(listed.path, skipped="it has no items")])
        if len(keys) > _ITEMS_PER_JOB:
            parts = (tuple(keys[at : at + _ITEMS_PER_JOB]) for at in range(0, len(keys), _ITEMS_PER_JOB))
            return Outcome([], more=[listed._replace(items=part) for part in parts])
    outcome: Outcome[Entry] = Outcome([])
    for source in sources_in(opened, listed.items):
        if isinstance(source, BrokenItem):
            outcome.results.append(Entry.unreadable(listed.path, source.error, source.id))
            continue
        entry = Entry(listed.path, source.item, source.name, standing=listed.standing, sanitized=sanitize)
        if not _without_tracing(entry, source, request):
            trace = Trace(source, request.pipeline_for(source))
            entry.examine(trace)
            entry.fingerprints = _fingerprints(entry, trace)
            outcome.footprint = outcome.footprint.with_trace(trace)
        outcome.results.append(entry)
    return outcome


def _item_ids(request: Request, listed: Listed) -> list[str] | None:
    """None for a file that a scan would skip."""
    opened = open_listed(listed, request)
    if isinstance(opened, Container):
        return [item.id for item in opened.items]
    return None if is_binary(opened) else []


def _sampled(
    files: list[Listed], request: Request, selection: Selection, executor: Executor
) -> Iterator[Listed | Entry]:
    """The files that hold the chosen sources, and an entry for each that could not be counted."""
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
    paths: Iterable[Path], request: Request, selection: Selection, executor: Executor, *, sanitize: bool = False
) -> Iterator[Entry]:
    """Entries as they are ready. Only results are kept, so memory does not grow with the files' sizes."""
    files = []
    for listed in list_files(paths, request, selection):
        exclusion = listed.exclusion(request)
        if listed.skip or (exclusion and exclusion.by_design):
            entry = Entry(listed.path, skipped=listed.skip, standing=listed.standing)
            if exclusion and selection.sample is not None:  # a sample is drawn from what a mine would read
                entry.skipped = exclusion.reason
            yield entry.leave_out(exclusion) if exclusion else entry
        else:
            files.append(listed)
    if selection.sample is not None:
        sampled = list(_sampled(files, request, selection, executor))
        yield from (entry for entry in sampled if isinstance(entry, Entry))
        files = [listed for listed in sampled if isinstance(listed, Listed)]
    results = follow(files, partial(_scan_file, request, sanitize), executor)
    yield from noting_duplicates(
        Entry.unreadable(result.listed.path, result.error) if isinstance(result, Unread) else result
        for result in results
    )
