"""Reading a palace, for the two back ends that keep their text in a local SQLite file. Nothing is ever written."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import parse
from inspector.core.mempalace.config import BACKEND_MARKS, DEFAULT_COLLECTION, palace_marks, read_config
from inspector.core.system.errors import InspectorError
from inspector.core.system.sqlite import UnfinishedWrite, read_only, rolled_back_copy, tables

_TEXT = "chroma:document"
_CELL = "key, coalesce(string_value, int_value, float_value), bool_value"
_UPDATE, _DELETE = 1, 3  # two of the operations in Chroma's queue; the others add a drawer
_CHROMA_ROWS = """
    FROM collections JOIN segments ON segments.collection = collections.id
    JOIN embeddings ON embeddings.segment_id = segments.id
    JOIN embedding_metadata ON embedding_metadata.id = embeddings.id
    WHERE collections.name = ?"""
_EXACT_ROWS = "FROM documents JOIN collections ON collections.id = collection_id WHERE collections.name = ?"
_TABLES = {
    "chroma": {"collections", "segments", "embeddings", "embedding_metadata"},
    "sqlite_exact": {"collections", "documents"},
}


class PalaceRow(NamedTuple):
    """One stored drawer's id and metadata, without its text."""

    key: int  # the database's own, or below zero for a drawer whose last write is still in Chroma's queue
    id: str
    metadata: dict[str, Any]


def _metadata_in_cells(cells: Iterable[tuple[Any, ...]]) -> dict[str, Any]:
    """Gather Chroma's cells, each of which ends in a name, a text or number, and a truth value."""
    return {
        name: bool(truth) if value is None else value
        for *_, name, value, truth in cells
        if value is not None or truth is not None
    }


def _metadata_in_json(text: str | None) -> dict[str, Any]:
    parsed = parse(text or "{}")
    return parsed if isinstance(parsed, dict) else {}


def _without_text(metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if name != _TEXT and value is not None}


def _queued_rows(database: sqlite3.Connection, collection: str) -> dict[str, PalaceRow | None]:
    """Replay the writes that Chroma has taken but not yet put in its tables, as it will when it next opens them.

    Each id that they touch gets its row, with the text among the metadata, or None if the drawer is deleted.
    """
    if not tables(database) >= {"embeddings_queue", "max_seq_id"}:
        return {}
    query = """
        SELECT collections.id, segments.id, coalesce(seq_id, 0)
        FROM collections JOIN segments ON segments.collection = collections.id AND scope = 'METADATA'
        LEFT JOIN max_seq_id ON segment_id = segments.id WHERE collections.name = ?"""
    if not (found := database.execute(query, [collection]).fetchone()):
        return {}
    collection_id, segment, last_done = found
    if isinstance(last_done, bytes):  # as older versions of Chroma wrote it
        last_done = int.from_bytes(last_done[-7:])
    writes = (
        "SELECT seq_id, operation, id, metadata FROM embeddings_queue WHERE seq_id > ? AND topic LIKE ? ORDER BY seq_id"
    )
    cells = (
        f"SELECT {_CELL} FROM embeddings JOIN embedding_metadata USING (id) WHERE segment_id = ? AND embedding_id = ?"
    )
    rows: dict[str, PalaceRow | None] = {}
    for number, operation, name, metadata in database.execute(writes, [last_done, f"%/{collection_id}"]):
        if name in rows:
            before = earlier.metadata if (earlier := rows[name]) else {}
        else:
            before = _metadata_in_cells(database.execute(cells, [segment, name]))
        is_gone = operation == _DELETE or (operation == _UPDATE and not before)
        rows[name] = None if is_gone else PalaceRow(-number, name, before | _metadata_in_json(metadata))
    return rows


class Palace(NamedTuple):
    """One collection of drawers in a palace, queued writes included. Each method opens the database read-only."""

    folder: Path
    file: Path  # the database to read, which is a copy if the palace's own has an unfinished write
    backend: str
    collection: str

    def rows(self) -> Iterator[PalaceRow]:
        """Yield each drawer's id and all its metadata, without reading its text."""
        with read_only(self.file) as database:
            if self.backend != "chroma":
                query = f"SELECT documents.rowid, documents.id, metadata_json {_EXACT_ROWS}"
                for key, name, metadata in database.execute(query, [self.collection]):
                    yield PalaceRow(key, str(name), _metadata_in_json(metadata))
                return
            queued = _queued_rows(database, self.collection)
            query = f"""
                SELECT embeddings.id, embedding_id, key,
                    CASE WHEN key != '{_TEXT}' THEN coalesce(string_value, int_value, float_value) END, bool_value
                {_CHROMA_ROWS} ORDER BY embeddings.id"""
            for (key, name), cells in groupby(database.execute(query, [self.collection]), itemgetter(0, 1)):
                if name not in queued:
                    yield PalaceRow(key, str(name), _metadata_in_cells(cells))
            yield from (row._replace(metadata=_without_text(row.metadata)) for row in queued.values() if row)

    def _queued_among(self, database: sqlite3.Connection, keys: Sequence[int]) -> dict[int, dict[str, Any]]:
        """Map keys to the metadata and text of queued drawers. The queue is read only if one of `keys` is in it."""
        rows = _queued_rows(database, self.collection).values() if min(keys, default=0) < 0 else ()
        return {row.key: row.metadata for row in rows if row}

    def texts(self, keys: Iterable[int]) -> list[str]:
        """Return the text of the drawer with each key, or "" for one that is gone."""
        keys = list(keys)
        query = "SELECT document FROM documents WHERE rowid = ?"
        if self.backend == "chroma":
            query = f"SELECT string_value FROM embedding_metadata WHERE id = ? AND key = '{_TEXT}'"
        with read_only(self.file) as database:
            queued = self._queued_among(database, keys)
            return [
                (queued[key].get(_TEXT) if key in queued else (database.execute(query, [key]).fetchone() or [""])[0])
                or ""
                for key in keys
            ]

    def metadata(self, keys: Sequence[int]) -> list[dict[str, Any]]:
        """Return the metadata of the drawer with each key, which is empty for one that is gone."""
        with read_only(self.file) as database:
            if self.backend != "chroma":
                query = "SELECT metadata_json FROM documents WHERE rowid = ?"
                return [_metadata_in_json((database.execute(query, [key]).fetchone() or [""])[0]) for key in keys]
            queued = self._queued_among(database, keys)
            query = f"SELECT {_CELL} FROM embedding_metadata WHERE id = ?"
            return [
                _without_text(queued.get(key) or _metadata_in_cells(database.execute(query, [key]))) for key in keys
            ]

    def _each_text(self) -> Iterator[tuple[int, str]]:
        query = f"SELECT documents.rowid, documents.id, document {_EXACT_ROWS}"
        if self.backend == "chroma":
            query = f"SELECT embeddings.id, embedding_id, string_value {_CHROMA_ROWS} AND key = '{_TEXT}'"
        with read_only(self.file) as database:
            queued = _queued_rows(database, self.collection) if self.backend == "chroma" else {}
            for key, name, text in database.execute(query, [self.collection]):
                if name not in queued:
                    yield key, text or ""
            yield from ((row.key, row.metadata.get(_TEXT) or "") for row in queued.values() if row)

    def all_texts(self) -> dict[int, str]:
        """Return the text of every drawer, by the key of its row."""
        return dict(self._each_text())

    def search(self, pattern: re.Pattern[str]) -> dict[int, str]:
        """Return the texts that match, by key. Python does the matching, since SQL's string functions stop at a NUL."""
        return {key: text for key, text in self._each_text() if pattern.search(text)}


def _choose_collection(file: Path, backend: str, wanted: str | None) -> str:
    """Choose the collection to read: the wanted one, else MemPalace's usual one, else the only one of drawers."""
    with read_only(file) as database:
        if not tables(database) >= _TABLES[backend]:
            raise InspectorError(
                f"{file} has a schema that this inspector does not know: it reads palaces of MemPalace 3.11"
            )
        names = sorted(str(name) for (name,) in database.execute("SELECT name FROM collections"))
    if wanted is not None:
        if wanted not in names:
            raise InspectorError(f"the palace has no collection {wanted!r}: choose from {', '.join(names) or 'none'}")
        return wanted
    of_drawers = [name for name in names if not name.endswith("_closets")]  # closets are an index
    for usual in (str(read_config().get("collection_name")), DEFAULT_COLLECTION):
        if usual in of_drawers:
            return usual
    if len(of_drawers) > 1:
        raise InspectorError(f"the palace has the collections {', '.join(of_drawers)}: choose one with --collection")
    if not of_drawers:
        raise InspectorError(f"{file} has no collection of drawers: mine something into it first")
    return of_drawers[0]


def open_palace(path: Path, collection: str | None = None) -> Palace:
    """Find a palace's database and its collection of drawers. Raise InspectorError if they cannot be read."""
    marks = palace_marks(path)
    backends = {BACKEND_MARKS[mark.name] for mark in marks}
    if not marks:
        raise InspectorError(f"{path} is not a palace: name the folder that holds chroma.sqlite3 or the like")
    if len(backends) > 1:
        raise InspectorError(f"{path} has the files of two back ends: name one of {', '.join(map(str, marks))}")
    backend = backends.pop()
    if backend not in _TABLES:
        raise InspectorError(
            f"{path} uses the back end {backend}, and only chroma and sqlite_exact can be read: "
            "`inspector scan` of the mined folder predicts what it holds"
        )
    file = marks[0]
    try:
        name = _choose_collection(file, backend, collection)
    except UnfinishedWrite:
        file = rolled_back_copy(file)
        name = _choose_collection(file, backend, collection)
    return Palace(marks[0].parent, file, backend, name)
