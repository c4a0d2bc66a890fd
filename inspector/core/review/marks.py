"""A reviewer's marks, kept in a versioned file that is rewritten whole at each change."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.review.entry import Entry
from inspector.core.runs.drawers import Drawer
from inspector.core.sources.saving import Protected, check_target, save
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import read_versioned
from inspector.core.system.host import alone_in, relative_path

VERSION = 2
_VERSION_WITHOUT_DRAWERS = 1  # written for as long as it will do, so that older inspectors can open the file
_CURE = "restore it, or name a new file"

_SourceKey = tuple[str, str | None]  # the path from the review file's folder, and the item
_DrawerKey = tuple[int, str]  # the drawer's number, and the digest of its text


class Mark(NamedTuple):
    """A reviewer's judgement of a whole source. `sha256` is the digest that the source had at the time."""

    path: str
    item: str | None
    mark: str  # "fine" or "suspect"
    note: str
    sha256: str


class DrawerMark(NamedTuple):
    """A reviewer's judgement of one drawer. `sha256` is the digest of its source, or empty if that was not read."""

    path: str
    item: str | None
    mark: str
    note: str
    sha256: str
    drawer: int
    drawer_sha256: str
    id: str | None  # in the palace, if it is stored


def _drawer_key(drawer: Drawer) -> _DrawerKey:
    return drawer.chunk_index, sha256(drawer.content.encode("utf-8", "surrogatepass")).hexdigest()


def _is_well_formed(mark: Mark | DrawerMark) -> bool:
    if isinstance(mark, DrawerMark) and not (isinstance(mark.drawer, int) and isinstance(mark.drawer_sha256, str)):
        return False
    return mark.mark in ("fine", "suspect") and isinstance(mark.note, str) and isinstance(mark.path, str)


class Review:
    """The marks in one review file. Paths are stored relative to it, so that it can move with the sources."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._marks: dict[_SourceKey, Mark] = {}
        self._drawer_marks: dict[_SourceKey, dict[_DrawerKey, DrawerMark]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Read the file again, since another window may have written it."""
        document: Any = (
            read_versioned(self.path, "review file", VERSION, _CURE) if self.path.exists() else {"marks": []}
        )
        try:
            marks = [Mark(**fields) for fields in document.get("marks")]
            drawer_marks = [DrawerMark(**fields) for fields in document.get("drawer_marks", [])]
            if not all(map(_is_well_formed, marks)) or not all(map(_is_well_formed, drawer_marks)):
                raise TypeError
            by_source: dict[_SourceKey, dict[_DrawerKey, DrawerMark]] = {}
            for one in drawer_marks:
                by_source.setdefault((one.path, one.item), {})[one.drawer, one.drawer_sha256] = one
            self._marks, self._drawer_marks = {(mark.path, mark.item): mark for mark in marks}, by_source
        except TypeError:
            raise InspectorError(
                f'{self.path} is not a review file: its "marks" are missing or damaged; {_CURE}'
            ) from None

    def key(self, entry: Entry) -> _SourceKey:
        """Return the path and item under which the file keeps the marks of this source."""
        return relative_path(entry.path, self.path.parent), entry.item

    @property
    def all_marks(self) -> list[Mark | DrawerMark]:
        """Every mark in the file: those of sources, and then those of drawers."""
        return [*self._marks.values(), *(one for marks in self._drawer_marks.values() for one in marks.values())]

    def mark_of(self, entry: Entry, drawer: Drawer | None = None) -> Mark | DrawerMark | None:
        """Return the mark of a source, or of one of its drawers, or None if it has none."""
        if drawer:
            return self._drawer_marks.get(self.key(entry), {}).get(_drawer_key(drawer))
        return self._marks.get(self.key(entry)) if self._marks else None

    def marks_in(self, entry: Entry) -> list[Mark | DrawerMark]:
        """Return the source's own mark, if it has one, and then those of its drawers in order."""
        own = self.mark_of(entry)
        of_drawers = self._drawer_marks.get(self.key(entry), {}) if self._drawer_marks else {}
        return [*([own] if own else []), *(of_drawers[key] for key in sorted(of_drawers))]

    def status(self, entry: Entry, mark: Mark | DrawerMark | None = None) -> str:
        """Word a mark, by default the source's own, adding "(outdated)" if the source has changed since."""
        mark = mark or self.mark_of(entry)
        if not mark:
            return ""
        if isinstance(mark, DrawerMark) and not (mark.sha256 and entry.digest):  # a drawer outlives its file
            return mark.mark
        return mark.mark if mark.sha256 == entry.digest else f"{mark.mark} (outdated)"

    def set(self, entry: Entry, mark: str | None, note: str | None = None, drawer: Drawer | None = None) -> None:
        """Mark a source or one of its drawers, and save. A `mark` of None clears it; a `note` of None keeps the old."""
        with self._editing():
            key = self.key(entry)
            if note is None:
                earlier = self.mark_of(entry, drawer)
                note = earlier.note if earlier else ""
            if drawer:
                of_source, place = self._drawer_marks.setdefault(key, {}), _drawer_key(drawer)
                of_source.pop(place, None)
                if mark:
                    of_source[place] = DrawerMark(*key, mark, note, entry.digest, *place, drawer.id)
            else:
                self._marks.pop(key, None)
                if mark:
                    self._marks[key] = Mark(*key, mark, note, entry.digest)

    def clear_drawer_marks(self, entry: Entry) -> None:
        with self._editing():
            self._drawer_marks.pop(self.key(entry), None)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """Lock and read the file, let the caller change the marks, and save them."""
        check_target(self.path, updates=Protected.REVIEW)
        with alone_in(self.path.parent):
            self.refresh()
            yield
            marks = [mark._asdict() for mark in self._marks.values()]
            document = {"version": _VERSION_WITHOUT_DRAWERS, "marks": marks}
            if drawer_marks := [mark._asdict() for mark in self.all_marks if isinstance(mark, DrawerMark)]:
                document |= {"version": VERSION, "drawer_marks": drawer_marks}
            try:
                save(self.path, json.dumps(document, indent=2).encode() + b"\n", updates=Protected.REVIEW)
            except InspectorError:
                self.refresh()  # a mark that was not saved must not be shown
                raise
