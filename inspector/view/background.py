"""Slow work, done in another process so that keys stay quick. A newer job in a slot cancels the older."""

import threading
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from inspector.core.errors import InspectorError, StageError

if TYPE_CHECKING:
    from inspector.core.worker import Worker

Post = Callable[[Callable[[], None]], object]
"""Runs a function on the front end's own thread, and redraws."""

_SETTLE_SECONDS = 0.05  # a run of key presses starts one job, not one each


class _Job:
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
        self._jobs: dict[str, _Job] = {}

    def busy(self, slot: str | None = None) -> bool:
        return slot in self._jobs if slot else bool(self._jobs)

    @property
    def progress(self) -> str:
        for slot, job in list(self._jobs.items()):
            fraction, doing = job.progress or (None, "")
            return f"{doing or slot}…" + ("" if fraction is None else f" {fraction:.0%}")
        return ""

    def doing(self, slot: str) -> str:
        job = self._jobs.get(slot)
        return job.progress[1] if job and job.progress else ""

    def cancel(self, *slots: str) -> None:
        """The named slots, or all."""
        for slot in slots or list(self._jobs):
            if job := self._jobs.pop(slot, None):
                job.cancel()

    def submit(
        self, slot: str, work: Callable[[], Any], done: Callable[[Any], None], *, in_process: bool = False
    ) -> None:
        """`done` gets the result, or an InspectorError. It is never called for a job that was cancelled."""
        self.cancel(slot)
        job = self._jobs[slot] = _Job()

        def finish(result: Any) -> None:
            if self._jobs.get(slot) is job:
                del self._jobs[slot]
                done(result)

        def listen(fraction: float, doing: str) -> None:
            job.progress = fraction, doing
            self._post(lambda: None)

        def in_worker() -> Any:
            from inspector.core.worker import Worker

            with Worker(quiet=True) as job.worker:
                job.worker.give_way()
                return None if job.cancelled.is_set() else job.worker.call(work, listener=listen)

        def run() -> None:
            if job.cancelled.wait(_SETTLE_SECONDS):
                return
            try:
                result = work() if in_process else in_worker()
            except InspectorError as error:
                result = error
            except Exception as error:
                result = StageError(f"{type(error).__name__}: {error}", traceback.format_exc())
            if not job.cancelled.is_set():
                self._post(lambda: finish(result))

        threading.Thread(target=run, daemon=True).start()
