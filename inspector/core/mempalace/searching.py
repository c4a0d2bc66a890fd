"""MemPalace's own search, with the real model, on a copy of a palace that is kept for further queries."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from inspector.core.mempalace.probes import search as probe
from inspector.core.mempalace.probes.search import Candidates
from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.sandbox import sandbox
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import stamp
from inspector.core.system.worker import Worker

T = TypeVar("T")
USUAL_RESULTS = 5


class Search(NamedTuple):
    """What one `mempalace search` is asked."""

    query: str
    wing: str | None = None
    room: str | None = None
    results: int = USUAL_RESULTS


def _hub_cache() -> str:
    """Return the folder in which Hugging Face's client keeps models for this user."""
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = os.environ.get("HF_HOME", os.path.join(caches, "huggingface"))
    return os.path.expanduser(os.environ.get("HF_HUB_CACHE", os.path.join(home, "hub")))


class SearchableCopy:
    """A copy of a palace and a MemPalace that searches it. Both are made when first needed, and `close` removes them.

    One thread at a time uses it, inside `ready`. Any thread may close it.
    """

    def __init__(self, folder: Path, runner: Runner) -> None:
        self._folder = folder
        self._runner = runner._replace(environment={**runner.environment, "HF_HUB_CACHE": _hub_cache()})
        self._turn = threading.Lock()
        self._held = ExitStack()
        self._worker: Worker | None = None
        self._copy = ""
        self._copied: object = None  # the state of the palace's databases when they were copied
        self._is_closed = False

    def _require_open(self) -> None:
        if self._is_closed:
            raise InspectorError("the copy of the palace has been removed")

    def _open(self, minilm_folder: Path | None) -> None:
        with ExitStack() as held:
            box = held.enter_context(sandbox(self._runner, self._folder))
            self._worker = box.warm_up()  # so that `close` can stop it while it starts
            self._require_open()
            box.start(stand_ins=False).call(probe.prepare, str(minilm_folder) if minilm_folder else None)
            self._copy, self._held = str(box.palace), held.pop_all()

    @contextmanager
    def ready(self, minilm_folder: Path | None) -> Iterator[None]:
        """Take the copy for some searches. It is made anew if the palace has been written since the last."""
        with self._turn:
            self._require_open()
            state = [stamp(file) for name in ("*.sqlite3", "*.sqlite3-wal") for file in self._folder.glob(name)]
            if state != self._copied or not (self._worker and self._worker.alive):
                self._held.close()
                self._open(minilm_folder)
                self._copied = state
            yield

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        assert self._worker
        return self._worker.call(function, *arguments)

    def search(self, search: Search) -> Candidates:
        return self._call(probe.search, self._copy, str(self._folder), *search)

    def nearest(self, count: int) -> list[tuple[str, float]]:
        """List the ids and similarities of the drawers nearest to the last search's query, within its filters."""
        return self._call(probe.nearest, count)

    def similarities(self, passages: list[str]) -> list[float]:
        """Tell how similar to the last search's query each passage would be, as a drawer of its own."""
        return self._call(probe.similarities, passages)

    def close(self) -> None:
        """Stop any search, and remove the copy."""
        self._is_closed = True
        if self._worker:
            self._worker.kill()
        with self._turn:
            self._held.close()
