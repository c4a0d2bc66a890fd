"""Copying a palace as it is at one moment, even while a mine writes to it."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from inspector.core.system.errors import InspectorError
from inspector.core.system.files import Stamp, stamp
from inspector.core.system.progress import report_progress
from inspector.core.system.sqlite import Locked, UnfinishedWrite, read_only, roll_back, tables

_PATIENCE = 30.0  # seconds
_PAGES_AT_ONCE = 4096
_ROOM_TO_GROW = 64 << 20
_COMPANIONS = tuple(f".sqlite3-{kind}" for kind in ("journal", "wal", "shm"))


def _files(folder: Path) -> dict[Path, Stamp]:
    """List a folder's files, following links, since a link in the copy would lead a write back to the original."""
    found, seen = {}, set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        for path in (Path(parent, name) for name in names if not name.endswith(_COMPANIONS)):
            if path.is_file() and (status := stamp(path)):
                found[path] = status
    return found


def _check_space(database: Path, target: Path) -> None:
    """Raise InspectorError unless there is room for the palace, for a second copy of its database, and to grow."""
    needed = sum(status.size for status in _files(database.parent).values()) + database.stat().st_size + _ROOM_TO_GROW
    if (free := shutil.disk_usage(target).free) < needed:
        raise InspectorError(
            f"a copy of the palace needs {needed >> 20:,} MiB, and the temporary folder has {free >> 20:,} MiB free: "
            "free some space, or set TMPDIR to a folder on another disk"
        )


def _copy_database(database: Path, copy: Path, meanwhile: Callable[[], bool] = lambda: True) -> bool:
    """Copy a database, and call `meanwhile` while it still cannot change. Tell whether both saw a quiet palace."""

    def report(_: int, left: int, pages: int) -> None:
        report_progress(1 - left / max(pages, 1), "copying the palace")

    copy.unlink(missing_ok=True)
    try:
        with read_only(database) as source, closing(sqlite3.connect(copy)) as target:
            tables(source)  # the first read takes the lock
            # A database with a write-ahead log is locked only while that log is in use.
            before, is_locked = stamp(database), Path(f"{database.resolve()}-shm").exists()
            target.execute("PRAGMA synchronous = OFF")
            source.backup(target, pages=_PAGES_AT_ONCE, progress=report)
            return meanwhile() and (is_locked or stamp(database) == before)
    except Locked:
        return False
    except UnfinishedWrite:
        real = database.resolve()
        before = stamp(real)
        for suffix in ("-journal", ""):
            shutil.copyfile(f"{real}{suffix}", f"{copy}{suffix}")
        roll_back(copy)
        return meanwhile() and stamp(real) == before


def copy_palace(database: Path, target: Path) -> None:
    """Copy the palace that has this database into an existing folder. Nothing in the palace is written."""
    folder = database.parent

    def others() -> dict[Path, Stamp]:
        return {path: status for path, status in _files(folder).items() if path != database}

    def copy_others() -> bool:
        before = others()
        for path in before:
            copy = target / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix != ".sqlite3":
                shutil.copyfile(path, copy)
                os.utime(copy, ns=(before[path].modified,) * 2)  # MemPalace judges an index by its date
            elif not _copy_database(path, copy):
                return False
        return others() == before

    deadline = time.monotonic() + _PATIENCE
    try:
        _check_space(database, target)
        while time.monotonic() < deadline:
            try:
                if _copy_database(database, target / database.name, copy_others):
                    status = database.stat()
                    os.utime(target / database.name, ns=(status.st_atime_ns, status.st_mtime_ns))
                    return
            except FileNotFoundError:  # a writer took a file away
                pass
            shutil.rmtree(target)
            target.mkdir()
            report_progress(0, "waiting for a write to the palace to end")
            time.sleep(0.05)
    except (OSError, sqlite3.Error) as error:
        raise InspectorError(
            f"cannot copy the palace {folder} ({error}): check its permissions, and the temporary folder's free space"
        ) from None
    raise InspectorError(f"{folder} was being written for all of {_PATIENCE:g} s: try again when that has ended")
