"""What a palace's files record that MemPalace needs before it starts: the embedder, and writes that are queued."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mempalace.config import DEFAULT_COLLECTION, read_config
from inspector.core.system.errors import InspectorError
from inspector.core.system.sqlite import read_only

_QUEUED = """
    SELECT 1 FROM segments JOIN embeddings_queue ON topic LIKE '%' || segments.collection
    WHERE scope = 'METADATA'
    AND embeddings_queue.seq_id > coalesce((SELECT seq_id FROM max_seq_id WHERE segment_id = segments.id), 0)"""


class RecordedModel(NamedTuple):
    """The embedder that made a palace's vectors, as far as the palace says."""

    name: str | None = None
    dimension: int | None = None

    @property
    def family(self) -> str | None:
        """The name without its details, as the setting `embedding_model` has it."""
        return self.name.partition(":")[0] if self.name else None

    def environment(self) -> dict[str, str]:
        """Return the settings with which MemPalace builds this embedder, for a stand-in to answer in its place."""
        if not (family := self.family):
            return {}
        variables = {"MEMPALACE_EMBEDDING_MODEL": family}
        if family == "openai-compat":  # it is never called
            variables |= {
                "MEMPALACE_EMBEDDING_API_URL": "http://stand-in.invalid",
                "MEMPALACE_EMBEDDING_API_MODEL": "-",
            }
        return variables


def _first(database: Path, query: str, *values: str) -> Any:
    """Return the first value that a query finds, or None, also if this release's schema lacks its tables."""
    with suppress(InspectorError), read_only(database) as connection:
        return (connection.execute(query, values).fetchone() or [None])[0]
    return None


def drawers_collection() -> str:
    """Return the name of the collection that MemPalace is set to keep its drawers in."""
    return str(read_config().get("collection_name") or DEFAULT_COLLECTION)


def recorded_model(database: Path, collection: str | None = None) -> RecordedModel:
    """Read the embedder of the drawers in the palace that has this database."""
    collection = collection or drawers_collection()
    name = _first(database, "SELECT value FROM meta WHERE key = ?", f"embedder_model:{collection}")
    with suppress(OSError, ValueError, LookupError, TypeError):
        name = json.loads(database.with_name("mempalace_embedder.json").read_bytes())[collection]["model_name"]
    dimension = _first(database, "SELECT dimension FROM collections WHERE name = ?", collection)
    return RecordedModel(str(name) if name else None, dimension if isinstance(dimension, int) else None)


def has_queued_writes(database: Path) -> bool:
    """Tell whether Chroma has accepted writes that are not yet in its tables."""
    return bool(_first(database, _QUEUED))
