"""Reading a palace's drawers straight from its SQLite file."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from inspector.core.disk.sqlite import read_only, tables
from inspector.core.errors import InspectorError

STORE = "chroma.sqlite3"
_KEYS = ("source_file", "source_mtime", "chunk_index", "wing", "ingest_mode", "extract_mode", "adapter_name")
_INDEX = f"""
    SELECT embeddings.id, key, coalesce(string_value, int_value, float_value)
    FROM collections JOIN segments ON segments.collection = collections.id
    JOIN embeddings ON embeddings.segment_id = segments.id
    JOIN embedding_metadata ON embedding_metadata.id = embeddings.id
    WHERE collections.name = 'mempalace_drawers' AND key IN ({", ".join("?" * len(_KEYS))})
    ORDER BY embeddings.id"""


class Mined(NamedTuple):
    """One source's drawers. `preset` is its declaration; with none, `unchecked` says why."""

    source_file: str
    wing: str
    preset: str | None
    unchecked: str | None
    mtime: float | None = None
    drawers: tuple[int, ...] = ()


def store_of(palace: Path) -> Path | None:
    store = palace if palace.name == STORE else palace / STORE
    return store if store.is_file() else None


def _declaration(row: dict[str, object]) -> tuple[str | None, str | None]:
    mode = row.get("ingest_mode")
    if not row.get("source_file"):
        return None, "drawers that were added by hand name no source"
    if mode == "registry":
        return None, "MemPalace noted it and stored nothing: it was empty, unreadable or a duplicate"
    if row.get("adapter_name"):
        return (
            None,
            f"the adapter {row['adapter_name']} filed it: check that with `inspector verify --adapter`",
        )
    if mode == "convos" and row.get("extract_mode") in (None, "exchange"):
        return "conversations", None
    return (
        (None, f"it was mined in mode {row.get('extract_mode') or mode}, which declares nothing")
        if mode
        else ("filesystem", None)
    )


def mined_sources(palace: Path) -> list[Mined]:
    """Reads no drawer's text."""
    store = store_of(palace)
    if not store:
        raise InspectorError(
            f"{palace} has no {STORE}: name a palace's folder (only MemPalace's default ChromaDB back end can be read)"
        )
    groups: dict[Mined, list[tuple[float, int, float | None]]] = {}
    with read_only(store) as database:
        if not tables(database) >= {"collections", "segments", "embeddings", "embedding_metadata"}:
            raise InspectorError(
                f"{store} has a schema that this inspector does not know: it reads palaces of MemPalace 3.11"
            )
        for drawer, cells in groupby(database.execute(_INDEX, _KEYS), lambda cell: cell[0]):
            row = {key: value for _, key, value in cells}
            index, mtime = (
                v if isinstance(v := row.get(key), int | float) else None for key in ("chunk_index", "source_mtime")
            )
            mined = Mined(str(row.get("source_file") or "(no source)"), str(row.get("wing", "")), *_declaration(row))
            groups.setdefault(mined, []).append((index or 0, drawer, mtime))
    checked = {mined.source_file for mined in groups if mined.preset}
    return sorted(
        (
            mined._replace(mtime=rows[0][2], drawers=tuple(drawer for _, drawer, _ in sorted(rows)))
            for mined, rows in groups.items()
            if mined.preset or mined.source_file not in checked
        ),
        key=lambda mined: (mined.source_file, mined.wing, mined.preset or ""),
    )


def conversation_homes(palace: Path) -> dict[str, set[str]]:
    """The sources under which each conversation is filed, by the SHA-256 of its stripped text."""
    query = """
        SELECT DISTINCT hashes.string_value, sources.string_value
        FROM embedding_metadata AS hashes JOIN embedding_metadata AS sources USING (id)
        WHERE hashes.key = 'content_hash' AND sources.key = 'source_file'"""
    homes: dict[str, set[str]] = {}
    with read_only(store_of(palace) or palace / STORE) as database:
        for digests, source_file in database.execute(query):
            for digest in str(digests).split(","):
                homes.setdefault(digest, set()).add(source_file)
    return homes


def drawer_texts(palace: Path, drawers: Sequence[int]) -> tuple[str, ...]:
    query = "SELECT string_value FROM embedding_metadata WHERE id = ? AND key = 'chroma:document'"
    with read_only(store_of(palace) or palace / STORE) as database:
        return tuple(text or "" for drawer in drawers for (text,) in database.execute(query, [drawer]))
