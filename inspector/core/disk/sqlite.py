"""Reading SQLite without leaving a trace."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from inspector.core.disk.files import stamp, unreadable
from inspector.core.errors import InspectorError

_WITHOUT_INDEX = "&vfs=unix-none"


def _way_to_read(database: Path) -> str:
    """Of one with a write-ahead log. `mode=ro` alone would create the log and its index, or write to the index."""
    log = stamp(Path(f"{database}-wal"))
    if log and Path(f"{database}-shm").exists():
        return "&readonly_shm=1"
    if log and log.size:  # a copy, so nobody is writing. With a lock that takes nothing, the index stays in memory.
        return _WITHOUT_INDEX
    return "&immutable=1"  # there are no rows to miss


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of a database, rows still in its write-ahead log included."""
    real = path.resolve()
    try:
        with real.open("rb") as file:
            uses_log = file.read(19)[18:] == b"\x02"
    except OSError as error:
        raise unreadable(path, error) from None
    way = _way_to_read(real) if uses_log else ""
    try:
        uri = f"{real.as_uri()}?mode=ro{way}"
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
            if way == _WITHOUT_INDEX:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise InspectorError(
                f"{path} is locked: close the program that is writing to it, or inspect a copy"
            ) from None
        if "no such" in str(error):
            raise InspectorError(
                f"{path} has a schema that this inspector does not know ({error}): upgrade the inspector"
            ) from None
        raise InspectorError(
            f"{path} is corrupt or unreadable ({error}): restore it, or try sqlite3's .recover on a copy"
        ) from None


def tables(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
