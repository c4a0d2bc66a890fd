"""Read-only access to SQLite databases that creates and changes no file beside them."""

import atexit
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from inspector.core.system.errors import InspectorError
from inspector.core.system.files import stamp, unreadable
from inspector.core.system.host import SQLITE_WITHOUT_LOCKS

_WITHOUT_INDEX = f"&vfs={SQLITE_WITHOUT_LOCKS}"


class UnfinishedWrite(InspectorError):
    """A writer died and left its journal. The database is healthy, but only a writer can roll the journal back."""


class Locked(InspectorError):
    """A writer holds the database for now."""


def _wal_uri_options(database: Path) -> str:
    """Choose the URI options for reading a database that uses a write-ahead log.

    `mode=ro` alone would create the log and its index, or write to the index.
    """
    log = stamp(Path(f"{database}-wal"))
    if log and Path(f"{database}-shm").exists():
        return "&readonly_shm=1"
    if log and log.size:  # a copy, so nobody is writing. With a lock that takes nothing, the index stays in memory.
        return _WITHOUT_INDEX
    return "&immutable=1"  # there are no rows to miss


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """Open one consistent view of a database, including rows that are still in its write-ahead log."""
    real = path.resolve()
    try:
        with real.open("rb") as file:
            uses_log = file.read(19)[18:] == b"\x02"
    except OSError as error:
        raise unreadable(path, error) from None
    way = _wal_uri_options(real) if uses_log else ""
    try:
        # SQLite refuses a URI with a host, so a network share's name must be a part of the path.
        uri = f"{re.sub('^file://(?!/)', 'file:////', real.as_uri())}?mode=ro{way}"
        with closing(sqlite3.connect(uri, uri=True, timeout=1)) as connection:
            connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
            if way == _WITHOUT_INDEX:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code == sqlite3.SQLITE_READONLY_ROLLBACK:
            raise UnfinishedWrite(
                f"a write to {path} was interrupted, which does no harm: open it once with the program that owns it"
            ) from None
        if code & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise Locked(f"{path} is locked: close the program that is writing to it, or inspect a copy") from None
        if code == sqlite3.SQLITE_ERROR:  # our query names a table or a column that it lacks
            raise InspectorError(
                f"{path} has a schema that this inspector does not know ({error}): upgrade the inspector"
            ) from None
        raise InspectorError(
            f"{path} is corrupt or unreadable ({error}): restore it, or try sqlite3's .recover on a copy"
        ) from None


def tables(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def roll_back(copy: Path) -> None:
    """Undo any unfinished write in a database of our own."""
    with closing(sqlite3.connect(copy)) as connection:
        tables(connection)  # the first read does it


def rolled_back_copy(path: Path) -> Path:
    """Copy a database with its journal, and undo the unfinished write in the copy. It lasts until the program ends."""
    import shutil  # slow to import, and seldom needed
    import tempfile

    real, folder = path.resolve(), tempfile.mkdtemp(prefix="inspector-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, real.name)
    try:
        for suffix in ("-journal", ""):
            shutil.copyfile(f"{real}{suffix}", f"{copy}{suffix}")
        roll_back(copy)
    except (OSError, sqlite3.Error) as error:
        raise InspectorError(
            f"a write to {path} was interrupted, which does no harm, but a copy to read could not be made ({error}): "
            "free some space, or open it once with the program that owns it"
        ) from None
    return copy
