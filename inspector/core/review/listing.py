"""Listing and opening the files under some paths, and noting for each whether a mine would take it."""

import os
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from inspector.core.mining.eligibility import Eligibility, Exclusion
from inspector.core.mining.selection import Selector, is_document
from inspector.core.mining.settings import MineOptions
from inspector.core.runs.request import Request
from inspector.core.sources.opening import open_as_mined, open_path
from inspector.core.sources.source import Container, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import unreadable, walk

T = TypeVar("T")


class PathFilter(NamedTuple):
    """The user's choice of sources: globs to include and exclude, and the size and seed of a random sample."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0

    def rejects(self, path: str, whole_path: str = "") -> str | None:
        """Return the reason why the globs leave a path out, or None if they keep it.

        A glob may match any run of the parts of `path`, or all of `whole_path`.
        """
        path, whole_path = path.replace(os.sep, "/"), whole_path.replace(os.sep, "/")

        def matches(glob: str) -> bool:
            glob = glob.replace(os.sep, "/")
            bare = glob.removeprefix("**/").rstrip("/")
            forms = (bare, f"{bare}/*", f"*/{bare}", f"*/{bare}/*")
            spelled_out = not glob.startswith("*") and fnmatchcase(whole_path, glob)
            return spelled_out or any(fnmatchcase(path, form) for form in forms)

        if any(map(matches, self.exclude)):
            return "matches --exclude"
        return "does not match --include" if self.include and not any(map(matches, self.include)) else None

    def pick(self, units: list[T]) -> list[T]:
        """Draw the sample from these units, or return them all if no sample was asked for."""
        return units if self.sample is None else random.Random(self.seed).sample(units, min(self.sample, len(units)))


class ListedFile(NamedTuple):
    """A file to look at, or a path that is passed over for the reason in `skip`."""

    path: str
    root: str  # the path that the user named. Each is a mine of its own.
    eligibility: Eligibility | None = None
    skip: str | None = None
    items: tuple[str, ...] = ()  # only these, of a container

    def exclusion(self, request: Request) -> Exclusion | None:
        """Return the reason why no mine would take the file, if that is known without opening it."""
        if self.eligibility is None:
            return None
        if request.mode:
            return self.eligibility.exclusion(request.mode)
        return self.eligibility.projects if self.eligibility.convos else None


def _walk_as_a_mine(root: Path, options: MineOptions, everywhere: bool) -> Iterator[ListedFile]:
    selector = Selector(root, options.file_options, options.mode, options.wing)
    for path, eligibility, is_folder in selector.walk(everywhere=everywhere):
        exclusion = eligibility.exclusion(options.mode or "projects")
        skip = None
        if is_folder and exclusion:
            skip = exclusion.reason
        elif exclusion and not os.path.isfile(path):
            skip = "not a regular file" if os.path.exists(path) else "a broken link"
        yield ListedFile(str(path), str(root), eligibility, skip)


def _files_under(root: Path, request: Request, everywhere: bool) -> Iterable[ListedFile]:
    try:
        root.lstat()
        if not root.is_dir():
            return [ListedFile(str(root), str(root), skip=None if root.is_file() else "not a regular file")]
    except OSError as error:
        raise unreadable(root, error) from None
    if request.mining:
        return _walk_as_a_mine(root, request.mining, everywhere)
    return (ListedFile(str(path), str(root), skip=skip) for path, skip in walk(root))


def list_files(
    roots: Iterable[Path], request: Request, selection: PathFilter | None = None, *, everywhere: bool = False
) -> list[ListedFile]:
    """List each file once, in the order of a mine. `everywhere` also enters the folders that a mine skips."""
    found: dict[str, ListedFile] = {}
    for root in roots:
        for listed in _files_under(root, request, everywhere):
            if selection and (selection.include or selection.exclude):
                # The folders above the one named are not the user's choice here, unless a glob spells them out.
                path = Path(listed.path)
                if rejected := selection.rejects(
                    path.name if path == root else path.relative_to(root).as_posix(), listed.path
                ):
                    listed = ListedFile(listed.path, listed.root, skip=rejected)
            found[listed.path] = listed
    return list(found.values())


def open_listed(listed: ListedFile, request: Request) -> Source | Container:
    path = Path(listed.path)
    if not path.is_file():  # it may have changed since it was listed, and a FIFO would block
        raise InspectorError("not a regular file" if path.exists() else "it vanished during the scan")
    if request.mining and is_document(path.name):  # some are ZIPs inside, whose parts are no sources of their own
        return replace(open_as_mined(path), eligibility=listed.eligibility)
    return request.as_mined(partial(open_path, path, request.encoding, eligibility=listed.eligibility))


class BrokenItem(NamedTuple):
    """An item of a container that could not be opened, and the error."""

    id: str
    error: InspectorError


def sources_in(
    opened: Source | Container, items: Sequence[str] = (), *, whole: bool = False
) -> Iterator[Source | BrokenItem]:
    """Yield every source in a file, or only those of some `items`. `whole` leaves a bundle in one piece."""
    if isinstance(opened, Source):
        yield opened
    elif opened.whole and (whole or not opened.items):
        yield opened.whole
    else:
        for key in items or [item.id for item in opened.items]:
            try:
                yield from sources_in(opened.open(key), whole=whole)
            except InspectorError as error:
                yield BrokenItem(key, error)
