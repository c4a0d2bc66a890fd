"""Running many files, and each item of a database or bundle, through a pipeline."""

import random
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from inspector.core.disk.encodings import wide_encoding
from inspector.core.disk.files import stamp, unreadable
from inspector.core.disk.walk import walk
from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request
from inspector.core.process.pool import stream
from inspector.core.process.progress import report_progress
from inspector.core.review.entry import Entry
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Container, Source
from inspector.core.tracing.trace import Trace

T = TypeVar("T")
_ITEMS_PER_JOB = 32
_MOST_IN_A_BATCH = 16


class Selection(NamedTuple):
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0

    def rejects(self, path: str, whole_path: str = "") -> str | None:
        """A glob may match any run of the parts of `path`, or all of `whole_path`."""

        def matches(globs: Sequence[str]) -> bool:
            forms = (
                form for g in globs for bare in [g.removeprefix("**/").rstrip("/")] for form in (bare, f"{bare}/*")
            )
            spelled_out = any(fnmatchcase(whole_path, glob) for glob in globs if not glob.startswith("*"))
            return spelled_out or any(fnmatchcase(path, form) or fnmatchcase(path, f"*/{form}") for form in forms)

        if matches(self.exclude):
            return "matches --exclude"
        return "does not match --include" if self.include and not matches(self.include) else None

    def pick(self, units: list[T]) -> list[T]:
        return units if self.sample is None else random.Random(self.seed).sample(units, min(self.sample, len(units)))


class _Job(NamedTuple):
    path: str
    items: tuple[str, ...] = ()


def _is_binary(source: Source) -> bool:
    head = source.data[:8192]
    if b"\0" not in head or source.encoding or source.is_chat or wide_encoding(head):
        return False
    odd = len(re.findall("[\0-\x08\x0e-\x1a\ufffd]", head.decode("utf-8", "replace")))
    return odd > 8 and odd * 10 > len(head)


def _entries(opened: Source | Container, path: str, request: Request, items: Sequence[str] = ()) -> Iterator[Entry]:
    if isinstance(opened, Container) and not opened.items:
        yield from (_entries(opened.whole, path, request) if opened.whole else [Entry(path, skipped="it has no items")])
    elif isinstance(opened, Container):
        for key in items or [item.id for item in opened.items]:
            try:
                yield from _entries(opened.open(key), path, request)
            except InspectorError as error:
                yield Entry.unreadable(path, error, key)
    elif _is_binary(opened):
        yield Entry(path, opened.item, skipped="a binary file")
    else:
        yield Entry(path, opened.item, opened.name).examine(Trace(opened, request.pipeline_for(opened)))


def _open(path: str, request: Request) -> Source | Container:
    if not Path(path).is_file():  # it may have changed since it was listed, and a FIFO would block
        raise InspectorError("not a regular file" if Path(path).exists() else "it vanished during the scan")
    return open_path(Path(path), request.encoding)


@lru_cache(maxsize=1)
def _listed(path: str, encoding: str | None, _version: object) -> Source | Container:
    """The jobs of one archive or database follow each other, and listing it for each would be quadratic."""
    return _open(path, Request(encoding=encoding))


def _scan_job(request: Request, job: _Job) -> list[Entry] | list[_Job]:
    """A large database or archive comes back as more jobs, so that every core gets a share."""
    opened = _listed(job.path, request.encoding, stamp(Path(job.path))) if job.items else _open(job.path, request)
    if isinstance(opened, Container) and not opened.whole and not job.items and len(opened.items) > _ITEMS_PER_JOB:
        keys = [item.id for item in opened.items]
        return [_Job(job.path, tuple(keys[n : n + _ITEMS_PER_JOB])) for n in range(0, len(keys), _ITEMS_PER_JOB)]
    return list(_entries(opened, job.path, request, job.items))


def _scan_batch(request: Request, jobs: list[_Job]) -> list[Entry | _Job]:
    results: list[Entry | _Job] = []
    for job in jobs:
        try:
            results += _scan_job(request, job)
        except InspectorError as error:
            results.append(Entry.unreadable(job.path, error))
    return results


def _item_ids(request: Request, path: str) -> list[str] | None:
    """None for a file that a scan would skip."""
    opened = _open(path, request)
    return [item.id for item in opened.items] if isinstance(opened, Container) else None if _is_binary(opened) else []


def list_files(paths: Iterable[Path], selection: Selection | None = None) -> dict[str, str | None]:
    """Every entry under `paths`, once, with the reason to skip it if there is one."""
    found: dict[str, str | None] = {}
    for path in paths:
        try:
            path.lstat()
            listed = walk(path) if path.is_dir() else [(path, None if path.is_file() else "not a regular file")]
        except OSError as error:
            raise unreadable(path, error) from None
        for file, skip in listed:
            # The folders above the one named are not the user's choice here, unless a glob spells them out.
            inside = file.relative_to(path).as_posix() if file != path else file.name
            found[str(file)] = skip or (selection.rejects(inside, str(file)) if selection else None)
    return found


def scan_entries(paths: Iterable[Path], request: Request, selection: Selection, executor: Executor) -> Iterator[Entry]:
    """Entries as they are ready. Only results are kept, so memory does not grow with the files' sizes."""
    files = []
    for path, skip in list_files(paths, selection).items():
        if skip:
            yield Entry(path, skipped=skip)
        else:
            files.append(path)
    jobs = list(map(_Job, files))
    if selection.sample is not None:
        units: list[tuple[str, str]] = []
        for path, keys in stream(executor, partial(_item_ids, request), deque(files)):
            if isinstance(keys, list):
                units += ((path, key) for key in keys or [""])
            else:
                yield Entry.unreadable(path, keys) if keys else Entry(path, skipped="a binary file")
        chosen: dict[str, list[str]] = {}
        for path, key in selection.pick(sorted(units)):
            chosen.setdefault(path, []).extend(filter(None, [key]))
        jobs = [_Job(path, tuple(keys)) for path, keys in chosen.items()]
    yield from _work_through(jobs, request, executor)


def _work_through(jobs: list[_Job], request: Request, executor: Executor) -> Iterator[Entry]:
    # A small file takes less time than the trip to a worker and back, so among many they travel together.
    size = max(min(len(jobs) // 100, _MOST_IN_A_BATCH), 1)
    batches = deque(jobs[at : at + size] for at in range(0, len(jobs), size))
    done, total = 0, len(jobs)
    for batch, results in stream(executor, partial(_scan_batch, request), batches):
        if isinstance(results, Exception) and len(batch) > 1:
            batches.extend([job] for job in batch)  # its process died: find out which file did it
            continue
        for result in [Entry.unreadable(batch[0].path, results)] if isinstance(results, Exception) else results:
            if isinstance(result, _Job):
                batches.append([result])
                total += 1
            else:
                yield result
        done += len(batch)
        report_progress(done / total, f"{done:,} of {total:,}")
