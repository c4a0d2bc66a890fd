"""The drawers that differ between two states of one palace, by source."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inspector.core.mempalace.recorded import has_queued_writes
from inspector.core.palace.store import Palace
from inspector.core.system.sqlite import read_only

# For each back end, each row's key and id, and something that changes whenever the row is written.
_VERSIONS = {
    "chroma": """
        SELECT embeddings.id, embedding_id, seq_id FROM collections JOIN segments ON collection = collections.id
        JOIN embeddings ON segment_id = segments.id WHERE collections.name = ?""",
    "sqlite_exact": """
        SELECT documents.rowid, documents.id, document, metadata_json
        FROM documents JOIN collections ON collections.id = collection_id WHERE collections.name = ?""",
}


def _is_drawer(metadata: dict[str, Any]) -> bool:
    """Tell a drawer from a row that only records that a mine found nothing to store."""
    return metadata.get("ingest_mode") != "registry" and not metadata.get("is_sentinel")


def _order_in_source(metadata: dict[str, Any]) -> tuple[str, float]:
    """Give a sort key that puts a source's drawers in order, and keeps the slices of a long one together."""
    index = metadata.get("chunk_index")
    series = (metadata.get(name) or "" for name in ("ingest_mode", "extract_mode", "parent_drawer_id", "timestamp"))
    return " ".join(map(str, series)), index if isinstance(index, int | float) else 0


class WrittenDrawer(NamedTuple):
    """A drawer as it was before a command wrote or deleted it, or as the command left it."""

    id: str
    content: str
    metadata: dict[str, Any]

    @property
    def place(self) -> tuple[str | None, str | None]:
        """Its wing and its room."""
        return self.metadata.get("wing"), self.metadata.get("room")

    @property
    def is_modified(self) -> bool:
        """True if somebody corrected or moved it after it was filed."""
        return self.metadata.get("last_modified") not in (None, self.metadata.get("filed_at"))

    @property
    def is_where_filed(self) -> bool:
        """True if it is still in the wing and room that MemPalace put in its id."""
        return self.id.startswith("drawer_{}_{}_".format(*self.place))

    def as_json(self) -> dict[str, Any]:
        return {key: self.metadata.get(key) for key in ("source_file", "wing", "room")} | {"content": self.content}


DrawerPair = tuple[WrittenDrawer, WrittenDrawer]


@dataclass
class SourceChange:
    """What a command did to the drawers of one source. A drawer that was filed again as it was counts as no change."""

    source_file: str  # empty for drawers that name none
    before: list[WrittenDrawer] = field(default_factory=list)  # only those that the command touched
    after: list[WrittenDrawer] = field(default_factory=list)
    added: list[WrittenDrawer] = field(default_factory=list)
    removed: list[WrittenDrawer] = field(default_factory=list)
    moved: list[DrawerPair] = field(default_factory=list)


def _pair_off(
    old: Sequence[WrittenDrawer], new: Sequence[WrittenDrawer], key: Callable[[WrittenDrawer], Hashable]
) -> tuple[list[DrawerPair], list[WrittenDrawer], list[WrittenDrawer]]:
    """Pair the drawers that have equal keys. Return the pairs, and the old and the new ones that are left over."""
    waiting = defaultdict(list)
    for drawer in reversed(new):
        waiting[key(drawer)].append(drawer)
    pairs, left = [], []
    for drawer in old:
        if alike := waiting[key(drawer)]:
            pairs.append((drawer, alike.pop()))
        else:
            left.append(drawer)
    taken = {drawer.id for _, drawer in pairs}
    return pairs, left, [drawer for drawer in new if drawer.id not in taken]


def _versions(palace: Palace | None) -> set[tuple[Any, ...]]:
    if not palace:
        return set()
    with read_only(palace.file) as database:
        return set(database.execute(_VERSIONS[palace.backend], [palace.collection]))


def _touched(before: Palace | None, after: Palace | None) -> list[dict[int, str]]:
    """Map keys to ids for the rows of each state that the other may lack. Reading every row would be slow."""
    if any(palace and has_queued_writes(palace.file) for palace in (before, after)):
        return [{row.key: row.id for row in palace.rows()} if palace else {} for palace in (before, after)]
    old, new = _versions(before), _versions(after)
    return [{key: name for key, name, *_ in only} for only in (old - new, new - old)]


def _drawers(palace: Palace | None, ids: dict[int, str]) -> list[WrittenDrawer]:
    if not palace:
        return []
    keys = sorted(ids)
    rows = map(WrittenDrawer, map(ids.__getitem__, keys), palace.texts(keys), palace.metadata(keys))
    return sorted((row for row in rows if _is_drawer(row.metadata)), key=lambda row: _order_in_source(row.metadata))


def changes_between(before: Palace | None, after: Palace | None) -> list[SourceChange]:
    """List the sources whose drawers were added, removed or moved. None stands for a palace that does not exist."""
    changes: dict[str, SourceChange] = {}

    def change_of(drawer: WrittenDrawer) -> SourceChange:
        source = str(drawer.metadata.get("source_file") or "")
        return changes.get(source) or changes.setdefault(source, SourceChange(source))

    old_ids, new_ids = _touched(before, after)
    for drawer in _drawers(before, old_ids):
        change_of(drawer).before.append(drawer)
    for drawer in _drawers(after, new_ids):
        change_of(drawer).after.append(drawer)
    for change in changes.values():
        _, old, new = _pair_off(change.before, change.after, lambda drawer: (drawer.content, drawer.place))
        change.moved, change.removed, change.added = _pair_off(old, new, lambda drawer: drawer.content)
    return [change for _, change in sorted(changes.items()) if change.added or change.removed or change.moved]
