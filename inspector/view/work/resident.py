"""A worker that keeps the trace of a large chat, so that a question or a new record costs no pass over the rest."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.tracing import Trace
from inspector.view.work import questions
from inspector.view.work.background import Running

if TYPE_CHECKING:
    from inspector.core.process.worker import Worker


class Resident:
    """It serves one pipeline and one source, which may grow. If it is killed, the next question starts another."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._worker: Worker | None = None
        self._size = 0  # of the source that it has
        self._turn = threading.Lock()
        self._is_closed = False

    def ask(self, source: Source, question: Callable[[Trace], Any], running: Running) -> Any:
        from inspector.core.process.worker import Worker  # slow to import, and the first screen needs none

        with self._turn:
            if running.cancelled.is_set():
                return None
            if not self._worker or not self._worker.alive:
                self._worker, self._size = Worker(quiet=True), 0
                self._worker.give_way()
            worker, size = self._worker, self._size
            try:
                running.worker = worker
                if running.cancelled.is_set() or self._is_closed:
                    worker.close()
                elif not size:
                    worker.call(questions.hold, source, self._pipeline)
                elif size < len(source.data):
                    worker.call(questions.hold_more, source.data[size:])
                self._size = max(size, len(source.data))
                return worker.call(questions.on_held_trace, question, listener=running.listen)
            finally:
                running.worker = None

    def close(self) -> None:
        def reap() -> None:
            with self._turn:
                if self._worker:
                    self._worker.close()

        self._is_closed = True
        if self._worker:
            self._worker.kill()
        threading.Thread(target=reap, daemon=True).start()
