"""A parallel `map` that forks, so that the cores share work on one large source without copying it."""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import BinaryIO, NoReturn, TypeVar

from inspector.core.system.host import core_count
from inspector.core.system.progress import listening, report_progress

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 4  # one of them gathers the results, and more would only wait for it
_KILL = 9
_PIPE_BYTES = 1 << 20
_most_threads = ContextVar("forking", default=0)  # with which a fork is known to be safe
_is_a_worker = False


@contextmanager
def forks_allowed(threads: int = 1) -> Iterator[None]:
    """Let `spread` fork inside this block. Use it only in our own program: in another, threads may hold locks."""
    token = _most_threads.set(threads)
    try:
        yield
    finally:
        _most_threads.reset(token)


def become_a_worker() -> None:
    """Note that this process is one of our workers, whose second thread only waits for its parent's end."""
    global _is_a_worker
    _is_a_worker = True


def forks_allowed_in_a_worker() -> AbstractContextManager[None]:
    return forks_allowed(threads=2) if _is_a_worker else nullcontext()


def _process_count(jobs: int) -> int:
    if sys.platform != "linux" or threading.active_count() > _most_threads.get():
        return 1
    return max(min(core_count(), jobs, _MOST_PROCESSES), 1)


def _serve(work: Callable[[T], R], jobs: Sequence[T], pipe: int) -> NoReturn:
    """Do the jobs in a forked child, and write each result to the pipe.

    On any error the child just exits. The parent then does the job itself, and meets the error there.
    """
    with suppress(BaseException), listening(lambda *_: None), open(pipe, "wb") as results:
        for job in jobs:
            results.write(pickle.dumps(work(job), pickle.HIGHEST_PROTOCOL))
            results.flush()
    os._exit(0)


def _fork(work: Callable[[T], R], jobs: Sequence[T], children: dict[int, BinaryIO]) -> None:
    """Start a child for these jobs, and add its process id and its pipe of results to `children`."""
    if sys.platform != "linux":
        raise OSError("forking is safe only on Linux")
    import fcntl  # F_SETPIPE_SZ is Linux's own

    reading, writing = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if not (child := os.fork()):
        for pipe in (reading, *(other.fileno() for other in children.values())):
            os.close(pipe)  # so that a write fails once the parent is gone
        _serve(work, jobs, writing)
    os.close(writing)
    children[child] = os.fdopen(reading, "rb")


def spread(work: Callable[[T], R], jobs: Sequence[T]) -> Iterator[R]:
    """Yield `work(job)` for each job in order, using several processes where forking is allowed.

    The processes take the jobs in turn, and none gets further ahead than its pipe holds. A result may come back as a
    copy, so nothing in it can be compared with `is`.
    """
    count = _process_count(len(jobs))
    children: dict[int, BinaryIO] = {}
    try:
        with suppress(OSError):  # no more processes are allowed
            for turn in range(1, count):
                _fork(work, jobs[turn::count], children)
        pipes = dict(enumerate(children.values(), 1))
        for number, job in enumerate(jobs):
            if pipe := pipes.get(number % count):
                try:
                    result = pickle.load(pipe)
                except (EOFError, pickle.UnpicklingError):
                    del pipes[number % count]
                else:
                    yield result
                    continue
            yield work(job)
    finally:
        for child, pipe in children.items():
            os.kill(child, _KILL)
            os.waitpid(child, 0)
            pipe.close()


def spread_in_batches(work: Callable[[T], R], jobs: Sequence[T], size: int = 8) -> Iterator[R]:
    """Do as `spread` does, with each process taking several neighbouring jobs at a time. Report the progress."""
    batches = [jobs[at : at + size] for at in range(0, len(jobs), size)]
    for done, results in enumerate(spread(lambda batch: list(map(work, batch)), batches)):
        report_progress(done / len(batches))
        yield from results
