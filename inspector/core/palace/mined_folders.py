"""Which folders were mined, and which of their files a mine would now store.

A palace does not record the folder that was named to a mine, so it is worked out from the files and their wings.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.project_file import find_project_file
from inspector.core.mining.routing import normalised_wing
from inspector.core.mining.selection import Selector
from inspector.core.mining.settings import Mode
from inspector.core.palace.filings import REGISTRY, filed_in_wing
from inspector.core.palace.stored_source import StoredSource
from inspector.core.sources.opening import open_as_mined
from inspector.core.system.errors import InspectorError
from inspector.core.trace.trace import Trace


class NewFile(NamedTuple):
    """A file of a mined folder that has no drawer, though a mine would now store it.

    If it `may_be_deleted`, it was already there when the folder was last mined. Then that mine may have left it out,
    or somebody may have deleted its drawers on purpose.
    """

    path: Path
    folder: Path
    mode: Mode
    wing: str
    may_be_deleted: bool

    @property
    def reason(self) -> str:
        if self.may_be_deleted:
            return "it is older than the last mine, which left it out, or else its drawers were deleted; we cannot tell"
        return "it is new or has changed since the last mine, and a mine would store it now"


def _is_too_wide(folder: Path) -> bool:
    """Tell whether a folder is the user's home or lies above it, so that a walk of it would be a nuisance."""
    return folder == folder.parent or Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder)


def _marked_root(folder: Path, mode: Mode, wing: str) -> Path | None:
    """Return the nearest folder, from this one up, that a mine would name the wing after or take its settings from."""
    for above in (folder, *folder.parents):
        if _is_too_wide(above):
            break
        if normalised_wing(above.name) == wing or (mode == "projects" and find_project_file(above)):
            return above
    return None


def roots_of(folders: Iterable[Path], mode: Mode, wing: str) -> dict[Path, Path]:
    """Map each folder that holds files of one wing and mode to the folder that seems to have been mined.

    A project's mine takes everything below a folder, so the outermost one counts. Chats can be mined one by one.
    """
    nearest = {folder: _marked_root(folder, mode, wing) or folder for folder in set(folders)}
    if mode == "convos":
        return nearest
    known = set(nearest.values())
    return {
        folder: next(above for above in (*reversed(root.parents), root) if above in known)
        for folder, root in nearest.items()
    }


class _MinedFolder(NamedTuple):
    """A folder that seems to have been mined, with the sources that one wing has from it in one mode."""

    root: Path
    sources: Sequence[StoredSource]
    taken: frozenset[str]  # the real paths of all files that have rows, and are therefore not new

    def _would_store(self, path: Path) -> bool:
        like = self.sources[0]
        try:
            source = replace(open_as_mined(path), eligibility=Eligibility())
            trace = Trace(source, like.request.pipeline_for(source))
            if filed := filed_in_wing(like.palace, like.filing.wing, trace.digests):
                trace = Trace(replace(source, eligibility=Eligibility(filed=filed)), trace.pipeline)
            return bool(trace.drawer_count)
        except InspectorError:
            return False

    def _new_among(self, paths: Iterable[Path]) -> Iterator[NewFile]:
        like, last_mine = self.sources[0], max(stored.filing.filed_at or 0 for stored in self.sources)
        for path in paths:
            if os.path.realpath(path) not in self.taken and self._would_store(path):
                status = path.stat()  # a copy can keep an old mtime, but not an old ctime
                is_old = not last_mine or max(status.st_mtime, status.st_ctime) <= last_mine
                yield NewFile(path, self.root, like.mode, like.filing.wing, is_old)

    def _selector(self) -> Selector:
        return Selector(self.root, self.sources[0].options.file_options, self.sources[0].mode)

    def _walk(self) -> Iterator[Path]:
        for path, eligibility, is_folder in self._selector().walk():
            if not is_folder and not eligibility.exclusion(self.sources[0].mode):
                yield path

    def _beside_the_chats(self) -> list[NewFile]:
        """List the new files beside chats that may have been mined one by one, and with the same suffixes."""
        suffixes, selector = {stored.path.suffix for stored in self.sources}, self._selector()
        alike = (path for path in sorted(self.root.iterdir()) if path.suffix in suffixes)
        found = list(self._new_among(path for path in alike if not selector.eligibility_of((path.name,)).convos))
        is_alone = len(self.sources) == 1 and (
            self.sources[0].filing.wing == normalised_wing(self.sources[0].path.name)
            or any(file.may_be_deleted for file in found)
        )
        return [] if is_alone else found

    def new_files(self) -> list[NewFile]:
        like = self.sources[0]
        if _is_too_wide(self.root) or not os.access(self.root, os.R_OK) or not self.root.is_dir():
            return []
        if like.mode == "convos" and normalised_wing(self.root.name) != like.filing.wing:
            return self._beside_the_chats()
        # A name or a yaml is only a hint. Older files outside the folders that hold mined ones speak against it.
        surely = Path(os.path.commonpath([stored.path.parent for stored in self.sources]))
        found = []
        for file in self._new_among(self._walk()):
            if file.may_be_deleted and not file.path.is_relative_to(surely):
                return self._replace(root=surely).new_files()
            found.append(file)
        return found


def new_files(sources: Sequence[StoredSource]) -> list[NewFile]:
    """List the files of mined folders that a mine would now store. `sources` are all those of the palace."""
    groups: dict[tuple[Path, Mode, str], list[StoredSource]] = defaultdict(list)
    taken = set()
    for stored in sources:
        if stored.root and not stored.is_remapped:  # a mine of a folder that has moved would store it all again
            groups[stored.root, stored.mode, stored.filing.wing].append(stored)
        if stored.filing.writer != REGISTRY or not (os.path.isfile(stored.path) and stored.has_changed):
            taken.add(os.path.realpath(stored.path))
    found: dict[Path, NewFile] = {}
    # Where two mines could take a file, it goes to the one of the nearest folder, and then to the larger.
    for (root, _, _), mined in sorted(groups.items(), key=lambda group: (-len(group[0][0].parts), -len(group[1]))):
        for file in _MinedFolder(root, mined, frozenset(taken)).new_files():
            found.setdefault(file.path, file)
    return sorted(found.values())
