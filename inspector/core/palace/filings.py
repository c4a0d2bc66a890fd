"""A palace's rows, grouped by their source and by what wrote them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mining.eligibility import FiledConversation
from inspector.core.mining.settings import Mode
from inspector.core.palace.store import Palace, PalaceRow
from inspector.core.system.files import stamp

NO_SOURCE = "(no source)"
_CURRENT_CHAT_CHUNKER = 2
_CURRENT_NORMALIZER = 2
_MINED_ID = re.compile(r"drawer_(?P<wing_and_room>.+)_[0-9a-f]{16,}", re.DOTALL)


class DrawerOrigin(NamedTuple):
    """The part of MemPalace that wrote a drawer.

    Only the two miners declare what they do to text, so only they have a `mode`. For the others, `unchecked` tells the
    user why an audit passes their drawers over.
    """

    name: str
    mode: Mode | None = None
    unchecked: str = ""
    reads_files: bool = True  # if not, a drawer's source_file is only what somebody typed


PROJECT_MINER = DrawerOrigin("the project miner", "projects")
CHAT_MINER = DrawerOrigin("the conversation miner", "convos")
REGISTRY = DrawerOrigin(
    "the registry", None, "MemPalace recorded it as mined and stored nothing: it was empty, unreadable or a duplicate"
)
EMPTY_DOCUMENT = DrawerOrigin("the document miner", None, "a document in which MemPalace found no text")
DOCUMENT_MINER = DrawerOrigin(
    "the document miner", None, "a document that MemPalace turned into text, which the inspector cannot do to check it"
)
EXTRACTOR = DrawerOrigin(
    "--extract general",
    None,
    "thinned by --extract general, which keeps only the passages that have its keywords; that choice is not checked",
)
EXTRACTOR_REGISTRY = DrawerOrigin(
    "--extract general",
    None,
    "--extract general stored nothing of it: no passage had its keywords, or it is a duplicate",
)
SWEEPER = DrawerOrigin(
    "the sweeper", None, "swept in whole, thinking and tool calls included, which the inspector cannot check"
)
_BY_HAND = DrawerOrigin("hand", None, "added by hand, so there is no source to check it against", reads_files=False)
_DIARY = DrawerOrigin("a diary", None, "diary entries, which were not mined and cannot be checked")
_LIVE = DrawerOrigin(
    "a live session", None, "exchanges filed as they happened, with no file to check them against", reads_files=False
)
_PLACEHOLDERS = (REGISTRY, EXTRACTOR_REGISTRY, EMPTY_DOCUMENT)
_MINERS = (PROJECT_MINER, CHAT_MINER, DOCUMENT_MINER, EXTRACTOR)


def origin_of(metadata: dict[str, Any]) -> DrawerOrigin:
    """Tell from a drawer's metadata which part of MemPalace wrote it."""
    mode, extract_mode = metadata.get("ingest_mode"), metadata.get("extract_mode")
    is_dated = "source_mtime" in metadata
    if mode == "registry":
        return EXTRACTOR_REGISTRY if extract_mode == "general" else REGISTRY
    if adapter := metadata.get("adapter_name"):
        return DrawerOrigin(
            f"the adapter {adapter}", None, f"the adapter {adapter} filed it: `inspector verify` checks that"
        )
    if mode == "sweep":
        return SWEEPER
    if mode == "extract":
        return EMPTY_DOCUMENT if metadata.get("is_sentinel") else DOCUMENT_MINER
    if mode == "convos" and extract_mode == "general":
        return EXTRACTOR
    if metadata.get("type") == "diary_entry" or metadata.get("source_session") == "daily_diary":
        return _DIARY
    if mode == "convos" and extract_mode in (None, "exchange"):
        return CHAT_MINER if is_dated or os.path.isabs(str(metadata.get("source_file"))) else _LIVE
    if mode:
        name = f"mode {extract_mode or mode}"
        return DrawerOrigin(name, None, f"it was mined in {name}, which the inspector cannot check")
    return PROJECT_MINER if metadata.get("source_file") and (is_dated or "normalize_version" in metadata) else _BY_HAND


class StoredDrawer(NamedTuple):
    """One row of a filing: its number in the source, its key in the database, its id, and what befell it since."""

    chunk_index: int  # of a slice, its number within the longer drawer
    key: int
    id: str
    wing: str | None = None
    room: str | None = None
    parent_id: str | None = None  # the id that MemPalace shows for the longer drawer that this is a slice of
    is_modified: bool = False  # it was corrected or moved after it was filed
    is_moved: bool = False  # its wing or room is not the one that the miner put in its id

    @property
    def whole_id(self) -> str:
        """The id by which MemPalace's users know the drawer, which its slices share."""
        return self.parent_id or self.id


class Filing(NamedTuple):
    """The drawers that one writer stored of one source, in whatever wings they are now."""

    source_file: str
    wing: str  # where the writer filed it, or "" if it gave no wing
    writer: DrawerOrigin
    drawers: tuple[StoredDrawer, ...]
    mtime: float | None
    by_older_chunker: bool
    digests: frozenset[str]  # of the conversations that it holds
    chunk_total: int | None = None  # how many drawers the miner set out to store
    filed_at: float | None = None  # when the last of them was filed
    by_older_normalizer: bool = False

    @property
    def keys(self) -> list[int]:
        return [drawer.key for drawer in self.drawers]

    @property
    def wings(self) -> set[str]:
        """The wings that the drawers are in now, with "" for none."""
        return {drawer.wing or "" for drawer in self.drawers}

    @property
    def room(self) -> str | None:
        """The room that most of the drawers are in now."""
        return Counter(drawer.room for drawer in self.drawers).most_common(1)[0][0]

    @property
    def is_placeholder(self) -> bool:
        """True if its rows are no drawers, and only record that a mine found nothing to store."""
        return self.writer in _PLACEHOLDERS

    @property
    def is_moved(self) -> bool:
        """True if a drawer is no longer in the wing and room where the miner filed it."""
        return any(drawer.is_moved for drawer in self.drawers)

    @property
    def is_corrected(self) -> bool:
        """True if a drawer was updated and not moved. Whether a moved one was also corrected, only its file shows."""
        return any(drawer.is_modified and not drawer.is_moved for drawer in self.drawers)

    @property
    def absent(self) -> int:
        """How many drawers are known to be absent: by the miner's own count, or else by gaps in their numbers."""
        if self.writer not in _MINERS:
            return 0
        last = max((drawer.chunk_index for drawer in self.drawers if not drawer.parent_id), default=-1)
        return max((self.chunk_total or last + 1) - len({drawer.whole_id for drawer in self.drawers}), 0)

    @property
    def is_incomplete(self) -> bool:
        """True if drawers are absent. The rows do not tell an interrupted mine from a deletion."""
        return self.absent > 0

    @property
    def queued(self) -> int:
        """How many of its rows have a write that is still in Chroma's queue."""
        return sum(key < 0 for key in self.keys)


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None


def _text(value: Any) -> str | None:
    return None if value in (None, "") else str(value)


def _time(value: Any) -> float | None:
    try:
        return datetime.fromisoformat(value).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def _first_wing_and_room(drawer_id: str) -> str | None:
    """Return the wing and room that a miner put in a drawer's id, joined by `_`. Moving a drawer keeps its id."""
    found = _MINED_ID.fullmatch(drawer_id)
    return found["wing_and_room"] if found else None


def _stored_drawer(row: PalaceRow, writer: DrawerOrigin) -> StoredDrawer:
    get = row.metadata.get
    wing, room = _text(get("wing")), _text(get("room"))
    parent = _text(get("parent_drawer_id") or get("parent_entry_id"))
    first = _first_wing_and_room(parent or row.id) if writer in _MINERS else None
    return StoredDrawer(
        int(_number(get("chunk_index")) or 0),
        row.key,
        row.id,
        wing,
        room,
        parent,
        is_modified=get("last_modified") not in (None, get("filed_at")),
        is_moved=first not in (None, f"{wing or ''}_{room or ''}"),
    )


def _first_wing(drawers: list[StoredDrawer]) -> str:
    """Return the wing in which the drawers were filed. If all have been moved, it is read from an id."""
    if unmoved := Counter(drawer.wing or "" for drawer in drawers if not drawer.is_moved):
        return unmoved.most_common(1)[0][0]
    first = _first_wing_and_room(drawers[0].whole_id) or ""
    for drawer in drawers:
        if first.endswith(f"_{drawer.room}"):
            return first.removesuffix(f"_{drawer.room}")
        if first.startswith(f"{drawer.wing}_"):
            return drawer.wing or ""
    return first.rpartition("_")[0]


def _in_order(drawers: list[StoredDrawer]) -> tuple[StoredDrawer, ...]:
    """Sort the drawers as in their source. Slices have lost that number, so they fill the gaps in the numbers."""
    taken = {drawer.chunk_index for drawer in drawers if not drawer.parent_id}
    gaps = (number for number in range(len(drawers)) if number not in taken)
    places = dict(zip(dict.fromkeys(drawer.parent_id for drawer in drawers if drawer.parent_id), gaps, strict=False))
    return tuple(
        sorted(drawers, key=lambda drawer: (places.get(drawer.parent_id or "", drawer.chunk_index), drawer[:2]))
    )


def _filing(source_file: str, writer: DrawerOrigin, rows: list[PalaceRow]) -> Filing:
    def numbers(name: str) -> list[float]:
        return [_number(row.metadata.get(name)) or 0 for row in rows]

    drawers = [_stored_drawer(row, writer) for row in rows]
    digests = {digest for row in rows for digest in str(row.metadata.get("content_hash", "")).split(",") if digest}
    return Filing(
        source_file,
        _first_wing(drawers),
        writer,
        _in_order(drawers),
        mtime=_number(rows[0].metadata.get("source_mtime")),
        by_older_chunker=writer == CHAT_MINER and min(numbers("convo_chunker_version")) < _CURRENT_CHAT_CHUNKER,
        digests=frozenset(digests),
        chunk_total=int(max(numbers("chunk_total"))) or None,
        filed_at=_time(max(str(row.metadata.get("filed_at", "")) for row in rows)),
        by_older_normalizer=min(numbers("normalize_version")) < _CURRENT_NORMALIZER,
    )


def filings_of(palace: Palace) -> list[Filing]:
    """Group all of a palace's drawers into filings, sorted by source."""
    groups: dict[tuple[str, DrawerOrigin], list[PalaceRow]] = defaultdict(list)
    for row in palace.rows():
        groups[str(row.metadata.get("source_file") or NO_SOURCE), origin_of(row.metadata)].append(row)
    filings = (_filing(*group, rows) for group, rows in groups.items())
    return sorted(filings, key=lambda filing: (filing.source_file, filing.wing, filing.writer.name))


@lru_cache(maxsize=1)
def _sources_by_conversation(palace: Palace, _version: object) -> dict[tuple[str, str], str]:
    """Map each wing and conversation hash to the source that it is filed under. `_version` only keys the cache."""
    return {
        (filing.wing, digest): filing.source_file
        for filing in filings_of(palace)
        if filing.writer not in (EXTRACTOR, EXTRACTOR_REGISTRY)  # the extractor looks for duplicates among its own
        for digest in filing.digests
    }


def filed_in_wing(palace: Palace, wing: str, digests: Iterable[str]) -> tuple[FiledConversation, ...]:
    """Return those of these conversations that the wing has, each with the source that it is filed under."""
    if not (wanted := list(digests)):
        return ()
    version = stamp(palace.file), stamp(Path(f"{palace.file}-wal"))
    sources = _sources_by_conversation(palace, version)  # read once, not for each source
    return tuple(FiledConversation(digest, sources[wing, digest]) for digest in wanted if (wing, digest) in sources)
