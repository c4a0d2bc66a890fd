"""A palace that lasts for one run of an adapter: MemPalace's own context and store, without an embedding model."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

REJECTED = "(MemPalace's store rejects this write)"
_VECTOR = [1.0, 0.0]
_BATCH = 200


def _listed(value: Any) -> list[Any]:
    """Wrap a lone value in a list, since the store takes either."""
    return value if isinstance(value, list) else [value]


class Drawers:
    """MemPalace's real drawer collection, with a record of each write, and stand-ins for the embedding vectors.

    The store takes as long for one drawer as for a batch. So while `is_batching`, writes wait for the next other call.
    """

    def __init__(self, collection: Any) -> None:
        self._collection = collection
        self._waiting: dict[str, tuple[Any, Any]] = {}
        self.is_batching = False
        self.writes: list[tuple[str, Any, dict[str, Any]]] = []  # id, content and metadata, since any deletion
        self.rejected: list[tuple[dict[str, Any], Exception]] = []

    def __getattr__(self, name: str) -> Any:
        self.flush()
        return getattr(self._collection, name)

    def _store(self, method: str, rows: dict[str, Any]) -> None:
        count = len(_listed(rows.get("ids")))
        vectors = {"embeddings": [_VECTOR] * count} if rows.get("documents") is not None else {}
        getattr(self._collection, method)(**rows | vectors)

    def _store_waiting(self, ids: list[str]) -> None:
        """Store waiting drawers in one call. If the store refuses, halve the batch to find those that it rejects."""
        documents, metadatas = zip(*(self._waiting[key] for key in ids), strict=True)
        try:
            self._store("upsert", {"ids": ids, "documents": list(documents), "metadatas": list(metadatas)})
        except Exception as error:
            if len(ids) == 1:
                self.rejected.append((metadatas[0], error))
            else:
                self._store_waiting(ids[: len(ids) // 2])
                self._store_waiting(ids[len(ids) // 2 :])

    def flush(self) -> None:
        if self._waiting:
            self._store_waiting(list(self._waiting))
            self._waiting.clear()

    def _write(self, method: str, rows: dict[str, Any]) -> None:
        ids, documents, metadatas = (_listed(rows.get(key)) for key in ("ids", "documents", "metadatas"))
        metadatas = [one if isinstance(one, dict) else {} for one in metadatas] + [{}] * len(ids)
        if not self.is_batching or ids[0] in self._waiting or len(self._waiting) >= _BATCH:
            self.flush()
        if self.is_batching:
            self._waiting[ids[0]] = documents[0], metadatas[0]
        else:
            try:
                self._store(method, rows)
            except Exception as error:
                error.add_note(REJECTED)
                raise
        self.writes += zip(ids, documents, metadatas, strict=False)

    def upsert(self, **rows: Any) -> None:
        self._write("upsert", rows)

    def add(self, **rows: Any) -> None:
        self._write("add", rows)

    def update(self, **rows: Any) -> None:
        self.flush()
        self._store("update", rows)
        updated = dict(zip(rows["ids"], rows.get("documents") or (), strict=False))
        self.writes = [(key, updated.get(key, content), metadata) for key, content, metadata in self.writes]

    def query(self, *, query_texts: Any = None, query_embeddings: Any = None, **options: Any) -> Any:
        self.flush()
        asked = query_embeddings if query_texts is None else query_texts
        return self._collection.query(
            query_embeddings=[_VECTOR] * (1 if isinstance(asked, str) else len(asked)), **options
        )

    def delete(self, **which: Any) -> None:
        self.flush()
        gone = set(self._collection.get(**which, include=[]).ids) if self.writes else ()
        self._collection.delete(**which)
        self.writes = [write for write in self.writes if write[0] not in gone]

    def stored_metadata(self) -> dict[str, dict[str, Any]]:
        """Read back the metadata of every stored drawer, by its id."""
        self.flush()
        found: dict[str, dict[str, Any]] = {}
        for offset in range(0, self._collection.count(), 10 * _BATCH):
            rows = self._collection.get(include=["metadatas"], limit=10 * _BATCH, offset=offset)
            found |= zip(rows.ids, rows.metadatas, strict=True)
        return found


@cache
def _client() -> Any:
    import chromadb  # optional

    # A .env in the current folder could point it at a server.
    return chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False, _env_file=None))


@contextmanager
def scratch_palace(folder: str, adapter: Any) -> Iterator[Any]:
    """Give an adapter the context of an empty palace. Its `drawer_collection` is a `Drawers`, held in memory."""
    # MemPalace is optional, so it is imported only here.
    from mempalace.backends.chroma import ChromaCollection
    from mempalace.config import MempalaceConfig
    from mempalace.knowledge_graph import KnowledgeGraph
    from mempalace.sources import PalaceContext

    client = _client()
    name = f"scratch-{os.urandom(8).hex()}"
    drawers = Drawers(ChromaCollection(client.create_collection(name, embedding_function=None)))
    try:
        with closing(KnowledgeGraph(db_path=os.path.join(folder, "knowledge_graph.sqlite3"))) as graph:
            yield PalaceContext(
                drawer_collection=drawers,
                knowledge_graph=graph,
                palace_path=folder,
                config=MempalaceConfig(palace_path=folder),
                adapter_name=adapter.name,
                adapter_version=adapter.adapter_version,
            )
    finally:
        client.delete_collection(name)
