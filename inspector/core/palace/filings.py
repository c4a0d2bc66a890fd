"""A palace's rows, grouped by their source and by what wrote them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mining.eligibility import FiledConversation
from inspector.core.mining.settings import Mode
from inspector.core.palace.store import Palace, PalaceRow
from inspector.core.system.files import stamp

NO_SOURCE = "(no source)"
_CURRENT_CHAT_CHUNKER = 2


class DrawerOrigin(NamedTuple):
    """The part of MemPalace that wrote a drawer.

    Only the two miners declare what they do to text, so only they have a `mode`. For the others, `unchecked` tells the
    user why an audit passes their drawers over.
    """

    name: str
    mode: Mode | None = None
    unchecked: str = ""


PROJECT_MINER = DrawerOrigin("the project miner", "projects")
CHAT_MINER = DrawerOrigin("the conversation miner", "convos")
REGISTRY = DrawerOrigin(
    "the registry", None, "MemPalace recorded it as mined and stored nothing: it was empty, unreadable or a duplicate"
)
_BY_HAND = DrawerOrigin("hand", None, "added by hand, so there is no source to check it against")
_DIARY = DrawerOrigin("a diary", None, "diary entries, which were not mined and cannot be checked")
_SWEEPER = DrawerOrigin(
    "the sweeper", None, "swept in whole, thinking and tool calls included, which the inspector cannot check"
)
_LIVE = DrawerOrigin("a live session", None, "exchanges filed as they happened, with no file to check them against")


def origin_of(metadata: dict[str, Any]) -> DrawerOrigin:
    """Tell from a drawer's metadata which part of MemPalace wrote it."""
    mode, extract_mode = metadata.get("ingest_mode"), metadata.get("extract_mode")
    is_dated = "source_mtime" in metadata
    if mode == "registry":
        return REGISTRY
    if adapter := metadata.get("adapter_name"):
        return DrawerOrigin(
            f"the adapter {adapter}", None, f"the adapter {adapter} filed it: `inspector verify` checks that"
        )
    if mode == "sweep":
        return _SWEEPER
    if metadata.get("type") == "diary_entry" or metadata.get("source_session") == "daily_diary":
        return _DIARY
    if mode == "convos" and extract_mode in (None, "exchange"):
        return CHAT_MINER if is_dated or os.path.isabs(str(metadata.get("source_file"))) else _LIVE
    if mode:
        name = f"mode {extract_mode or mode}"
        return DrawerOrigin(name, None, f"it was mined in {name}, which the inspector cannot check")
    return PROJECT_MINER if metadata.get("source_file") and (is_dated or "normalize_version" in metadata) else _BY_HAND


class StoredDrawer(NamedTuple):
    """One drawer of a filing: its number in the source, its key in the database, and its id."""

    chunk_index: int
    key: int
    id: str


class Filing(NamedTuple):
    """The drawers that one writer stored of one source in one wing."""

    source_file: str
    wing: str
    writer: DrawerOrigin
    drawers: tuple[StoredDrawer, ...]
    mtime: float | None
    by_older_chunker: bool
    digests: frozenset[str]  # of the conversations that it holds

    @property
    def keys(self) -> list[int]:
        return [drawer.key for drawer in self.drawers]


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None


def _filing(source_file: str, wing: str, writer: DrawerOrigin, rows: list[PalaceRow]) -> Filing:
    drawers = sorted(StoredDrawer(int(_number(row.metadata.get("chunk_index")) or 0), row.key, row.id) for row in rows)
    oldest = min(_number(row.metadata.get("convo_chunker_version")) or 0 for row in rows)
    digests = {digest for row in rows for digest in str(row.metadata.get("content_hash", "")).split(",") if digest}
    mtime = _number(rows[0].metadata.get("source_mtime"))
    is_old = writer == CHAT_MINER and oldest < _CURRENT_CHAT_CHUNKER
    return Filing(source_file, wing, writer, tuple(drawers), mtime, is_old, frozenset(digests))


def filings_of(palace: Palace) -> list[Filing]:
    """Group all of a palace's drawers into filings, sorted by source."""
    groups: dict[tuple[str, str, DrawerOrigin], list[PalaceRow]] = defaultdict(list)
    for row in palace.rows():
        source_file, wing = str(row.metadata.get("source_file") or NO_SOURCE), str(row.metadata.get("wing", ""))
        groups[source_file, wing, origin_of(row.metadata)].append(row)
    filings = (_filing(*group, rows) for group, rows in groups.items())
    return sorted(filings, key=lambda filing: (filing.source_file, filing.wing, filing.writer.name))


@lru_cache(maxsize=1)
def _sources_by_conversation(palace: Palace, _version: object) -> dict[tuple[str, str], str]:
    """Map each wing and conversation hash to the source that it is filed under. `_version` only keys the cache."""
    return {(filing.wing, digest): filing.source_file for filing in filings_of(palace) for digest in filing.digests}


def filed_elsewhere(palace: Palace, filing: Filing, digests: Iterable[str]) -> tuple[FiledConversation, ...]:
    """Return those of a file's conversations that its own filing lacks and that the wing has from another source."""
    absent = [digest for digest in digests if digest not in filing.digests]
    if not absent:
        return ()
    version = stamp(palace.file), stamp(Path(f"{palace.file}-wal"))
    sources = _sources_by_conversation(palace, version)  # read once, not for each source
    return tuple(
        FiledConversation(digest, sources[filing.wing, digest]) for digest in absent if (filing.wing, digest) in sources
    )
