"""A palace that lasts for one run of an adapter: MemPalace's own context and store, without an embedding model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from inspector.core.mempalace.probes.release import call_with_known, import_chroma, module

_VECTOR = [1.0, 0.0]
_BATCH = 200


def _listed(value: Any) -> list[Any]:
    """Wrap a lone value in a list, since the store takes either."""
    return value if isinstance(value, list) else [value]


class Drawers:
    """MemPalace's real drawer collection, with a record of each write, and stand-ins for the embedding vectors.

    The store takes as long for one drawer as for a batch. So while `is_batching`, writes wait for the next other call.
    The store is slow to import, so it is opened only then.
    """

    def __init__(self, closing: ExitStack) -> None:
        self._closing = closing
        self._waiting: dict[str, tuple[Any, Any]] = {}
        self.is_batching = False
        self.writes: list[tuple[str, Any, dict[str, Any]]] = []  # id, content and metadata, since any deletion
        self.rejected: list[tuple[dict[str, Any], Exception]] = []
        self.raised: list[Exception] = []  # by the store, at writes that were not batched

    @cached_property
    def _collection(self) -> Any:
        name = f"scratch-{os.urandom(8).hex()}"
        collection = _client().create_collection(name, embedding_function=None)
        self._closing.callback(_client().delete_collection, name)
        return module("backends.chroma").ChromaCollection(collection)

    def __getattr__(self, name: str) -> Any:
        if name == "_collection":  # opening it raised AttributeError
            raise AttributeError("MemPalace's store cannot be opened")
        self.flush()
        return getattr(self._collection, name)

    def _store(self, method: str, rows: dict[str, Any]) -> None:
        count = len(_listed(rows.get("ids")))
        vectors = {"embeddings": [_VECTOR] * count} if rows.get("documents") is not None else {}
        getattr(self._collection, method)(**rows | vectors)

    def _store_waiting(self, ids: list[str]) -> None:
        """Store waiting drawers in one call. If the store refuses, halve the batch to find those that it rejects."""
        documents, metadatas = zip(*(self._waiting[key] for key in ids))
        try:
            self._store("upsert", {"ids": ids, "documents": list(documents), "metadatas": list(metadatas)})
        except Exception as error:
            if len(ids) == 1:
                self.rejected.append((metadatas[0], error))
            else:
                self._store_waiting(ids[: len(ids) // 2])
                self._store_waiting(ids[len(ids) // 2 :])

    def flush(self) -> None:
        ids = list(self._waiting)
        for start in range(0, len(ids), _BATCH):
            self._store_waiting(ids[start : start + _BATCH])
        self._waiting.clear()

    def _write(self, method: str, rows: dict[str, Any]) -> None:
        ids, documents, metadatas = (_listed(rows.get(key)) for key in ("ids", "documents", "metadatas"))
        metadatas = [one if isinstance(one, dict) else {} for one in metadatas] + [{}] * len(ids)
        if not self.is_batching or ids[0] in self._waiting:
            self.flush()
        if self.is_batching:
            self._waiting[ids[0]] = documents[0], metadatas[0]
        else:
            try:
                self._store(method, rows)
            except Exception as error:
                self.raised.append(error)
                raise
        self.writes += zip(ids, documents, metadatas)

    def upsert(self, **rows: Any) -> None:
        self._write("upsert", rows)

    def add(self, **rows: Any) -> None:
        self._write("add", rows)

    def update(self, **rows: Any) -> None:
        self.flush()
        self._store("update", rows)
        updated = dict(zip(rows["ids"], rows.get("documents") or ()))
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


@cache
def _client() -> Any:
    chromadb = import_chroma()
    # A .env in the current folder could point it at a server.
    return chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False, _env_file=None))


class Lacking(AttributeError):
    """An adapter asked the palace's context for something that it does not have."""

    attribute = ""


def _lack(context: object, name: str) -> None:
    error = Lacking(f"{type(context).__name__!r} object has no attribute {name!r}")
    error.attribute = name
    raise error


def _settings(folder: str) -> Any:
    """Return MemPalace's settings for a palace. An older release can be told of the palace only through a file."""
    config = module("config").MempalaceConfig
    settings = call_with_known(config, palace_path=folder)
    if settings.palace_path == folder:
        return settings
    Path(folder, "config.json").write_text(json.dumps({"palace_path": folder}), encoding="utf-8")
    return config(config_dir=folder)


@contextmanager
def scratch_palace(folder: str, adapter_name: str, adapter_version: str) -> Iterator[Any]:
    """Give an adapter the context of an empty palace. Its `drawer_collection` is a `Drawers`, held in memory."""
    real = module("sources").PalaceContext
    with ExitStack() as closing:
        graph = module("knowledge_graph").KnowledgeGraph(db_path=os.path.join(folder, "knowledge_graph.sqlite3"))
        closing.callback(graph.close)
        yield call_with_known(
            type(real.__name__, (real,), {"__getattr__": getattr(real, "__getattr__", _lack)}),
            drawer_collection=Drawers(closing),
            knowledge_graph=graph,
            palace_path=folder,
            config=_settings(folder),
            adapter_name=adapter_name,
            adapter_version=adapter_version,
        )
