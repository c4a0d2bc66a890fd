"""A reviewer's marks, kept in a versioned file that is rewritten whole at each change."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from inspector.core.review.entry import Entry
from inspector.core.sources.saving import Protected, check_target, save
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import alone_in, read_versioned

VERSION = 1
_CURE = "restore it, or name a new file"


class Mark(NamedTuple):
    path: str
    item: str | None
    mark: str  # "fine" or "suspect"
    note: str
    sha256: str


class Review:
    """Paths are stored relative to the review file, so that the two can move together."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._marks: dict[tuple[str, str | None], Mark] = {}
        self.refresh()

    def refresh(self) -> None:
        listed = read_versioned(self.path, "review file", VERSION, _CURE).get("marks") if self.path.exists() else []
        try:
            marks = [Mark(**fields) for fields in listed]  # type: ignore[union-attr]
            if not all(m.mark in ("fine", "suspect") and isinstance(m.note, str) for m in marks):
                raise TypeError
            self._marks = {(mark.path, mark.item): mark for mark in marks}
        except TypeError:
            raise InspectorError(
                f'{self.path} is not a review file: its "marks" are missing or damaged; {_CURE}'
            ) from None

    def _key(self, entry: Entry) -> tuple[str, str | None]:
        return os.path.relpath(entry.path, self.path.parent), entry.item

    def mark_of(self, entry: Entry) -> Mark | None:
        return self._marks.get(self._key(entry)) if self._marks else None

    def is_outdated(self, entry: Entry) -> bool:
        """Whether the source has changed since it was marked."""
        mark = self.mark_of(entry)
        return mark is not None and mark.sha256 != entry.digest

    def status(self, entry: Entry) -> str:
        mark = self.mark_of(entry)
        if not mark:
            return ""
        return f"{mark.mark} (outdated)" if self.is_outdated(entry) else mark.mark

    def set(self, entry: Entry, mark: str | None, note: str | None = None) -> None:
        """Saves at once. A `mark` of None clears it, and with no `note` the one in the file stays."""
        check_target(self.path, updates=Protected.REVIEW)
        with alone_in(self.path.parent):
            self.refresh()  # another window may have saved since
            key = self._key(entry)
            marks = {other: kept for other, kept in self._marks.items() if other != key}
            if note is None:
                note = self._marks[key].note if key in self._marks else ""
            if mark:
                marks[key] = Mark(*key, mark, note, entry.digest)
            document = {"version": VERSION, "marks": [mark._asdict() for mark in marks.values()]}
            save(self.path, json.dumps(document, indent=2).encode() + b"\n", updates=Protected.REVIEW)
        self._marks = marks
