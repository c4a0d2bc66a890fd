"""Reading a palace, for the two back ends that keep their text in a local SQLite file. Nothing is ever written."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import parse
from inspector.core.mining.settings import BACKEND_MARKS, DEFAULT_COLLECTION, palace_marks, read_config
from inspector.core.system.errors import InspectorError
from inspector.core.system.sqlite import UnfinishedWrite, read_only, rolled_back_copy, tables

_METADATA = (
    *("source_file", "source_mtime", "chunk_index", "wing", "ingest_mode", "extract_mode", "adapter_name", "type"),
    *("normalize_version", "convo_chunker_version", "source_session", "content_hash"),
)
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

    key: int  # the database's own
    id: str
    metadata: dict[str, Any]


class Palace(NamedTuple):
    """One collection of drawers in a palace. Each method opens the database afresh, read-only."""

    folder: Path
    file: Path  # the database to read, which is a copy if the palace's own has an unfinished write
    backend: str
    collection: str

    def rows(self) -> Iterator[PalaceRow]:
        """Yield each drawer's id and metadata, without reading its text."""
        with read_only(self.file) as database:
            if self.backend == "chroma":
                query = f"""
                    SELECT embeddings.id, embedding_id, key,
                        CASE WHEN key IN ({", ".join("?" * len(_METADATA))})
                        THEN coalesce(string_value, int_value, float_value) END
                    {_CHROMA_ROWS} ORDER BY embeddings.id"""
                cells = database.execute(query, [*_METADATA, self.collection])
                for (key, name), group in groupby(cells, itemgetter(0, 1)):
                    yield PalaceRow(key, str(name), {field: value for *_, field, value in group if value is not None})
            else:
                query = f"SELECT documents.rowid, documents.id, metadata_json {_EXACT_ROWS}"
                for key, name, metadata in database.execute(query, [self.collection]):
                    parsed = parse(metadata or "{}")
                    yield PalaceRow(key, str(name), parsed if isinstance(parsed, dict) else {})

    def texts(self, keys: Iterable[int]) -> list[str]:
        """Return the text of the drawer with each key, or "" for one that is gone."""
        query = "SELECT document FROM documents WHERE rowid = ?"
        if self.backend == "chroma":
            query = "SELECT string_value FROM embedding_metadata WHERE id = ? AND key = 'chroma:document'"
        with read_only(self.file) as database:
            return [(database.execute(query, [key]).fetchone() or [""])[0] or "" for key in keys]

    def search(self, pattern: re.Pattern[str]) -> dict[int, str]:
        """Return the texts that match, by key. Python does the matching, since SQL's string functions stop at a NUL."""
        query = f"SELECT documents.rowid, document {_EXACT_ROWS}"
        if self.backend == "chroma":
            query = f"SELECT embeddings.id, string_value {_CHROMA_ROWS} AND key = 'chroma:document'"
        with read_only(self.file) as database:
            return {
                key: text for key, text in database.execute(query, [self.collection]) if text and pattern.search(text)
            }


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
