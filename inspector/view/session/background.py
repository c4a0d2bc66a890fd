"""Slow work, done in another process so that keys stay quick. A newer job of one kind cancels the older."""

import threading
import traceback
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from inspector.core.errors import InspectorError, StageError

if TYPE_CHECKING:
    from inspector.core.process.worker import Worker

Post = Callable[[Callable[[], None]], object]
"""Runs a function on the front end's own thread, and redraws."""

_SETTLE_SECONDS = 0.05  # a run of key presses starts one job, not one each


class Job(Enum):
    TRACE = auto()
    READ_TURNS = auto()
    RESCUE = auto()
    CHECK_ORDER = auto()
    SEARCH = auto()
    SEARCH_ELSEWHERE = auto()
    LIST_DRAWERS = auto()
    COUNT = auto()
    OUTPUT = auto()
    REPORT = auto()
    COMPARE = auto()
    CHECK_DRAWERS = auto()
    RUN_ADAPTER = auto()
    LOAD_CODE = auto()


_LABELS = {
    Job.TRACE: "tracing",
    Job.READ_TURNS: "reading the conversation",
    Job.RESCUE: "rescuing",
    Job.CHECK_ORDER: "checking order",
    Job.SEARCH: "searching",
    Job.SEARCH_ELSEWHERE: "searching the other items",
    Job.LIST_DRAWERS: "listing the drawers",
    Job.COUNT: "counting",
    Job.OUTPUT: "writing out",
    Job.REPORT: "writing the report",
    Job.COMPARE: "comparing",
    Job.CHECK_DRAWERS: "checking drawers",
    Job.RUN_ADAPTER: "running the adapter",
    Job.LOAD_CODE: "loading your code",
}


class _Running:
    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.worker: Worker | None = None
        self.progress: tuple[float, str] | None = None

    def cancel(self) -> None:
        self.cancelled.set()
        if self.worker:
            self.worker.kill()


class Background:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._running: dict[Job, _Running] = {}

    def busy(self, job: Job | None = None) -> bool:
        return job in self._running if job else bool(self._running)

    @property
    def progress(self) -> str:
        for job, running in list(self._running.items()):
            fraction, doing = running.progress or (None, "")
            return f"{doing or _LABELS[job]}…" + ("" if fraction is None else f" {fraction:.0%}")
        return ""

    def doing(self, job: Job) -> str:
        running = self._running.get(job)
        return running.progress[1] if running and running.progress else ""

    def cancel(self, *jobs: Job) -> None:
        """The named jobs, or all."""
        for job in jobs or list(self._running):
            if running := self._running.pop(job, None):
                running.cancel()

    def submit(
        self, job: Job, work: Callable[[], Any], done: Callable[[Any], None], *, in_process: bool = False
    ) -> None:
        """`done` gets the result, or an InspectorError. It is never called for a job that was cancelled."""
        self.cancel(job)
        running = self._running[job] = _Running()

        def finish(result: Any) -> None:
            if self._running.get(job) is running:
                del self._running[job]
                done(result)

        def listen(fraction: float, doing: str) -> None:
            running.progress = fraction, doing
            self._post(lambda: None)

        def in_worker() -> Any:
            from inspector.core.process.worker import Worker  # slow to import, and the first screen needs none

            with Worker(quiet=True) as running.worker:
                running.worker.give_way()
                return None if running.cancelled.is_set() else running.worker.call(work, listener=listen)

        def run() -> None:
            if running.cancelled.wait(_SETTLE_SECONDS):
                return
            try:
                result = work() if in_process else in_worker()
            except InspectorError as error:
                result = error
            except Exception as error:
                result = StageError(f"{type(error).__name__}: {error}", traceback.format_exc())
            if not running.cancelled.is_set():
                self._post(lambda: finish(result))

        threading.Thread(target=run, daemon=True).start()
