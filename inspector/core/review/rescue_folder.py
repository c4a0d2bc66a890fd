"""The folder that rescued chats go to. A record in it tells our own files from anybody else's."""

import json
import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, Self

from inspector.core.sources.saving import RESCUE_RECORD, Protected, refuse_palace, save
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import read_bytes, read_versioned
from inspector.core.system.host import alone_in, as_file_name

_VERSION = 1
_LONGEST_NAME = 60  # characters; at four bytes each, that still leaves room for a number and a suffix
_MOST_WAITING_BYTES = 1 << 24


def _names_for(stem: str) -> Iterator[str]:
    yield f"{stem}.md"
    yield from (f"{stem}-{number}.md" for number in count(2))


def _read_record(folder: Path) -> dict[str, dict[str, Any]]:
    if not (folder / RESCUE_RECORD).exists():
        return {}
    files = read_versioned(folder / RESCUE_RECORD, "rescue record", _VERSION, "move it away").get("files")
    listed = files.items() if isinstance(files, dict) else ()
    return {name: entry for name, entry in listed if isinstance(entry, dict)}


def _passages_in(record: dict[str, dict[str, Any]]) -> dict[str, list[str]]:
    return {name: entry["passages"].split() for name, entry in record.items() if isinstance(entry.get("passages"), str)}


def passages_on_record(folder: Path) -> dict[str, list[str]]:
    """Give the keys of the lost passages in each transcript of a folder, or nothing if its record cannot be read."""
    with suppress(InspectorError, OSError):
        return _passages_in(_read_record(folder))
    return {}


class RescueFolder:
    """A folder to write transcripts into, inside a `with` block. Other rescues wait until that block ends.

    A file is entered in the record before it is written, so a rescue that is killed leaves no file that the next would
    not know. The record is rewritten whole, so transcripts wait and are written in batches that grow with it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        real = Path(os.path.realpath(path))
        refuse_palace(path)
        if real.exists() and not real.is_dir():
            raise InspectorError(f"{path} is not a folder: name a folder for the transcripts, new or old")
        # By file name: its `source`, its `sha256`, and the hash of the version that it `replaces`, if any.
        # One that holds only lost speech also has the keys of its `passages`.
        self._record = _read_record(self.path)
        self._name_of_source: dict[str, str] = {}
        self._untried_names: dict[str, Iterator[str]] = {}  # by stem
        self._waiting: dict[str, bytes] = {}
        self._waiting_bytes = 0
        self._taken: set[str] = set()  # by this rescue, case folded as some file systems do
        self._lock: ExitStack | None = None
        self._passages: set[str] = set()
        self._is_record_behind = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock or ExitStack():
            self._write_waiting()

    def has_transcript(self, name: str) -> bool:
        """Tell whether a rescue wrote the file of this name."""
        return name in self._record

    def _take_folder(self) -> None:
        """Make the folder and wait for its lock. Another rescue may have changed the record meanwhile."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise InspectorError(f"cannot make {self.path}: {cause}; choose another place") from None
        self._lock = ExitStack()
        self._lock.enter_context(alone_in(self.path))
        self._record = _read_record(self.path)
        self._passages = set[str]().union(*_passages_in(self._record).values())
        present = set(os.listdir(self.path))
        self._name_of_source = {
            str(entry.get("source")): name for name, entry in self._record.items() if name in present
        }

    def _digest_of(self, name: str) -> str | None:
        """Hash a file of the folder. Give None for a link, a read-only file, or one that is missing or special."""
        path = self.path / name
        if path.is_symlink() or not path.is_file() or not path.stat().st_mode & 0o222:
            return None
        return sha256(read_bytes(path)).hexdigest()

    def _free_name(self, title: str, digest: str, in_palace: Container[str] = ()) -> str:
        """Find a name that no file has, or that of an unrecorded file which is this very transcript."""
        stem = as_file_name(re.sub(r"[^\w.-]+", "-", title).strip(".-")[:_LONGEST_NAME] or "chat")
        for name in self._untried_names.setdefault(stem, _names_for(stem)):
            if name.casefold() in self._taken or "passages" in self._record.get(name, ()):
                continue
            if in_palace and os.path.realpath(self.path / name) in in_palace:
                continue
            if not os.path.lexists(self.path / name) or (name not in self._record and self._digest_of(name) == digest):
                break
        return name

    def write(self, title: str, source: str, data: bytes) -> Path:
        """Replace the source's earlier transcript if nobody has edited it, and otherwise take a free name."""
        if self._lock is None:
            self._take_folder()
        entry = {"source": source, "sha256": sha256(data).hexdigest()}
        name = self._name_of_source.get(source)
        if name in self._waiting:
            self._write_waiting()
        earlier = self._digest_of(name) if name else None
        if name and earlier and earlier in (self._record[name].get("sha256"), self._record[name].get("replaces")):
            entry |= {"replaces": earlier} if earlier != entry["sha256"] else {}
        else:
            name = self._free_name(title, entry["sha256"])
        self._record.pop(name, None)  # the newest entry of a source comes last
        self._record[name], self._name_of_source[source], self._waiting[name] = entry, name, data
        self._taken.add(name.casefold())
        self._waiting_bytes += len(data)
        if 4 * len(self._waiting) >= len(self._record) or self._waiting_bytes > _MOST_WAITING_BYTES:
            self._write_waiting()
        return self.path / name

    def has_passage(self, key: str) -> bool:
        """Tell whether a rescue has written a lost passage here, even if its transcript was edited or deleted since."""
        if self._lock is None:
            self._take_folder()
        return key in self._passages

    def add(self, title: str, source: str, data: bytes, passages: Iterable[str], in_palace: Container[str]) -> Path:
        """Write lost passages to a new file. A mine of a changed file would replace its drawers, so none is changed.

        `in_palace` has the paths that the palace knows, whose names stay taken though their files may be gone.
        The file comes before its entry, since a passage on record is never written again.
        """
        if self._lock is None:
            self._take_folder()
        keys, digest = list(dict.fromkeys(passages)), sha256(data).hexdigest()
        name = self._free_name(title, digest, in_palace)
        if not (self.path / name).exists():  # or else a rescue that was killed has written this very text
            save(self.path / name, data)
        self._record[name] = {"source": f"lost from {source}", "sha256": digest, "passages": " ".join(keys)}
        self._passages.update(keys)
        self._taken.add(name.casefold())
        self._is_record_behind = True
        return self.path / name

    def _write_waiting(self) -> None:
        """Save the record, and then the transcripts that were waiting for it."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, {}, 0
        if waiting or self._is_record_behind:
            save(self.path / RESCUE_RECORD, json.dumps({"version": _VERSION, "files": self._record}, indent=1).encode())
        for name, data in waiting.items():
            save(self.path / name, data, updates=Protected.TRANSCRIPT)
