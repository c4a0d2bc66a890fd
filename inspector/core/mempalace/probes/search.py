"""Running the search of `mempalace search`, and watching it choose and rank its candidates."""

from __future__ import annotations

import importlib
import io
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NamedTuple
from unittest.mock import patch

from inspector.core.mempalace.probes.release import module, release
from inspector.core.system.errors import InspectorError

_FETCH, _RANK, _FOLD = "_query_drawers_with_filter_fallback", "_hybrid_rank", "_fold_copies_across_sources"
_NEEDED = (_FETCH, _RANK, "_resolve_hybrid_rank_weights", "_vector_distance")


class Hit(NamedTuple):
    """A drawer that a search took as a candidate. `score` blends its `similarity` with its `bm25`, for shared words."""

    id: str
    source_file: str | None
    chunk_index: int | None
    wing: str | None
    room: str | None
    content: str
    similarity: float
    bm25: float
    score: float
    copies: tuple[str, ...]  # the ids of the drawers with equal text that were folded into this one


class Candidates(NamedTuple):
    """All that a search considered, the best first. It returns as many of the first `hits` as were asked for."""

    hits: list[Hit]
    fetched: int  # by vector, before equal texts were folded
    similarity_weight: float


class _Watch:
    """Stand-ins for three steps of MemPalace's search, which call the real ones and note what they did."""

    def __init__(self, searcher: Any) -> None:
        self._real = {name: getattr(searcher, name) for name in (_FETCH, _RANK, _FOLD) if hasattr(searcher, name)}
        self._searcher = searcher
        self.collection: Any = None
        self.request: dict[str, Any] = {}
        self.metric = "cosine"
        self.weight = 1.0
        self.ids: list[str] = []
        self.shown: list[dict[str, Any]] = []

    def stand_ins(self) -> dict[str, Any]:
        """Map the name of each step that this release has to its stand-in."""
        own = {_FETCH: self.fetch, _RANK: self.rank, _FOLD: self.fold}
        return {name: own[name] for name in self._real}

    def fetch(self, collection: Any, request: dict[str, Any], *others: Any) -> Any:
        found = self._real[_FETCH](collection, request, *others)
        self.collection, self.request, self.ids = collection, request, list(found["ids"][0]) if found["ids"] else []
        return found

    def similarity(self, distance: float) -> float:
        return float(self._searcher._distance_to_similarity(distance, self.metric))

    def rank(self, hits: list[dict[str, Any]], query: str, **options: Any) -> Any:
        self.metric, self.weight = options["metric"], options["vector_weight"]
        for number, hit in enumerate(hits):
            hit.update(id=self.ids[number], similarity=self.similarity(hit["distance"]))
        ranked = self._real[_RANK](hits, query, **options)
        best = max((hit["bm25_score"] for hit in ranked), default=0) or 1
        for hit in ranked:
            hit["score"] = self.weight * hit["similarity"] + options["bm25_weight"] * hit["bm25_score"] / best
        self.shown = ranked
        return ranked

    def fold(self, hits: list[dict[str, Any]], source_of: Any, reference_to: Any) -> Any:
        self.shown = self._real[_FOLD](hits, source_of, lambda hit: {**reference_to(hit), "id": hit["id"]})
        return self.shown


_last: list[_Watch] = []  # the last search, which further questions are about


def prepare(minilm_folder: str | None) -> None:
    """Check that this release's search can be watched, and have Chroma read the model from the user's own folder."""
    if not all(hasattr(module("searcher"), name) for name in _NEEDED):
        raise InspectorError(
            f"we cannot follow the search of MemPalace {release().version}: give --with a Python that has 3.10 or 3.11"
        )
    if minilm_folder:  # a link in the scratch home would do as well, but Windows seldom allows one
        importlib.import_module("chromadb.utils.embedding_functions").ONNXMiniLM_L6_V2.DOWNLOAD_PATH = minilm_folder


def _hit(found: dict[str, Any]) -> Hit:
    source_file, chunk_index, wing, room = map(found["metadata"].get, ("source_file", "chunk_index", "wing", "room"))
    scores = found["similarity"], found["bm25_score"], found["score"]
    copies = tuple(copy["id"] for copy in found.get("also_in", ()))
    return Hit(found["id"], source_file, chunk_index, wing, room, found["text"], *scores, copies)


def search(palace: str, original: str, query: str, wing: str | None, room: str | None, results: int) -> Candidates:
    """Search the copy `palace`. Raise InspectorError, with MemPalace's words about the `original`, if that fails."""
    searcher, printed = module("searcher"), io.StringIO()
    watch = _Watch(searcher)
    with patch.multiple(searcher, **watch.stand_ins()):
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                searcher.search(query=query, palace_path=palace, wing=wing, room=room, n_results=results)
        except Exception as error:
            said = " ".join((printed.getvalue() or str(error)).replace(palace, original).split())
            raise InspectorError(f"MemPalace's search fails on a copy of the palace, and says: {said}") from None
    if watch.collection is None:
        raise InspectorError(
            "MemPalace finds this palace's index of vectors out of step with its drawers, so it searches by words "
            "alone, which we cannot follow: `mempalace repair` rebuilds the index"
        )
    _last[:] = [watch]
    return Candidates([_hit(found) for found in watch.shown], len(watch.ids), watch.weight)


def nearest(count: int) -> list[tuple[str, float]]:
    """List the ids and similarities of the drawers nearest to the last search's query, within its filters."""
    watch = _last[0]
    request = {**watch.request, "n_results": count, "include": ["distances"]}
    found = watch.collection.query(**request)
    distances = found["distances"][0]
    return [(name, watch.similarity(distances[number])) for number, name in enumerate(found["ids"][0])]


def similarities(passages: list[str]) -> list[float]:
    """Tell how similar to the last search's query a drawer would be that held only each of these passages."""
    watch, distance = _last[0], module("searcher")._vector_distance
    embedded = module("embedding").get_embedding_function()([*watch.request["query_texts"], *passages])
    query, *vectors = ([float(number) for number in vector] for vector in embedded)
    return [watch.similarity(distance(query, vector, watch.metric)) for vector in vectors]
