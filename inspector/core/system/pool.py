"""A process pool that survives a dead worker and stops at once, and a way to stream work through any executor."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from inspector.core.system.host import core_count
from inspector.core.system.worker import Worker, WorkerStopped

T = TypeVar("T")
R = TypeVar("R")
JOB_TIMEOUT = 600.0


class WorkerPool(Executor):
    """A process pool that never forks, and that loses only one job when a process dies."""

    def __init__(self, size: int | None = None, *, quiet: bool = False) -> None:
        self._threads = ThreadPoolExecutor(size or core_count())
        self._quiet = quiet
        self._own = threading.local()
        self._workers: list[Worker] = []
        self._stopped = False
        self._lock = threading.Lock()

    def _call(self, job: Callable[[], T]) -> T:
        """Run a job in the calling thread's own worker, starting a new one if it has none alive."""
        with self._lock:
            if self._stopped:
                raise WorkerStopped("stopped")
            if not hasattr(self._own, "worker") or not self._own.worker.alive:
                self._own.worker = Worker(quiet=self._quiet)
                self._workers.append(self._own.worker)
        worker: Worker = self._own.worker
        return worker.call(job, timeout=JOB_TIMEOUT)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            with self._lock:
                self._stopped = True
                for worker in self._workers:
                    worker.kill()
        self._threads.shutdown(cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close()


@contextmanager
def pool_or(executor: Executor | None, size: int | None = None, *, quiet: bool = False) -> Iterator[Executor]:
    """Yield the caller's executor and leave it running, or else a new pool that is stopped on the way out."""
    chosen = executor or WorkerPool(size, quiet=quiet)
    try:
        yield chosen
    finally:
        if not executor:
            chosen.shutdown(cancel_futures=True)


def stream(executor: Executor, work: Callable[[T], R], jobs: deque[T]) -> Iterator[tuple[T, R | Exception]]:
    """Yield each job with its result or exception as it finishes. The caller may add to `jobs` on the way."""
    running: dict[Future[R], T] = {}
    try:
        while jobs or running:
            while jobs and len(running) < 4 * core_count():
                running[executor.submit(work, jobs[0])] = jobs[0]
                jobs.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                error = future.exception()
                yield running.pop(future), error if isinstance(error, Exception) else future.result()
    finally:
        for future in running:
            future.cancel()
