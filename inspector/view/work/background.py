"""Slow work, done in another process so that keys stay quick. A newer job of one kind cancels the older."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from inspector.core.system.errors import InspectorError, StageError, unexpected
from inspector.core.system.progress import listening

if TYPE_CHECKING:
    from inspector.core.system.worker import Worker

Post = Callable[[Callable[[], None]], object]
"""A function that runs another on the front end's own thread, and then redraws."""

_LONGEST_HOLD_SECONDS = 1
_SETTLE_SECONDS = 0.05  # a run of key presses starts one job, not one each


class Job(Enum):
    """The kinds of background work. At most one job of each kind runs at a time."""

    TRACE = auto()
    FOLLOW = auto()
    READ_TURNS = auto()
    SHOW_MARKS = auto()
    LOAD_EMBEDDER = auto()
    CHECK_ORDER = auto()
    SEARCH = auto()
    SEARCH_ELSEWHERE = auto()
    LIST_DRAWERS = auto()
    COUNT = auto()
    OUTPUT = auto()
    SAVE = auto()
    COMPARE = auto()
    CHECK_DRAWERS = auto()
    RUN_ADAPTER = auto()
    JUDGE = auto()
    LOAD_CODE = auto()


SEARCHES = (Job.SEARCH, Job.SEARCH_ELSEWHERE)  # the user is waiting for these
_LABELS = {
    Job.TRACE: "tracing",
    Job.READ_TURNS: "reading the conversation",
    Job.FOLLOW: "reading what was added",
    Job.SHOW_MARKS: "tracing",
    Job.LOAD_EMBEDDER: "tracing",
    Job.CHECK_ORDER: "checking if order matters",
    Job.SEARCH: "searching",
    Job.SEARCH_ELSEWHERE: "searching the other items",
    Job.LIST_DRAWERS: "listing the drawers",
    Job.COUNT: "counting",
    Job.OUTPUT: "copying",
    Job.SAVE: "saving",
    Job.COMPARE: "comparing",
    Job.CHECK_DRAWERS: "checking drawers",
    Job.RUN_ADAPTER: "running the adapter",
    Job.JUDGE: "checking this pipeline",
    Job.LOAD_CODE: "loading your code",
}


def _interrupt(thread: int) -> None:
    """Raise KeyboardInterrupt in another thread."""
    import ctypes  # slow to import, and seldom needed

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))


class RunningJob:
    """One job while it runs: its progress, its worker process if it has one, and the means to cancel it."""

    def __init__(self, post: Post) -> None:
        self.cancelled = threading.Event()
        self.ended = threading.Event()
        self.worker: Worker | None = None
        self.progress: tuple[float, str] | None = None
        self._post = post
        self._thread: int | None = None  # while it runs work that may be interrupted
        self._interrupting = threading.Lock()

    def listen(self, fraction: float, doing: str) -> None:
        """Record the job's progress, and have the front end redraw."""
        self.progress = fraction, doing
        self._post(lambda: None)

    def cancel(self) -> None:
        self.cancelled.set()
        if worker := self.worker:
            worker.kill()
        with self._interrupting:
            if self._thread:
                _interrupt(self._thread)
                self._thread = None

    def in_this_process(self, work: Callable[[], Any]) -> Any:
        """Run work that cannot be sent to a worker, such as a function from a notebook's cell.

        Cancelling interrupts it as Ctrl+C would, as soon as it runs Python code.
        """
        try:
            with listening(self.listen):
                self._thread = threading.get_ident()
                try:
                    return None if self.cancelled.is_set() else work()
                finally:
                    with self._interrupting:
                        self._thread = None
        except KeyboardInterrupt:  # nobody reads this if we raised it ourselves, to cancel
            raise StageError("your code raised KeyboardInterrupt") from None

    def in_own_worker(self, work: Callable[[], Any]) -> Any:
        """Run work in a new process of low priority, which cancelling kills."""
        from inspector.core.system.worker import Worker  # slow to import, and the first screen needs none

        with Worker(quiet=True) as self.worker:
            self.worker.give_way()
            return None if self.cancelled.is_set() else self.worker.call(work, listener=self.listen)


class Background:
    """The jobs that are running for one front end. Their results are delivered on its own thread."""

    def __init__(self, post: Post, may_start: threading.Event | None = None) -> None:
        self._may_start = may_start  # jobs wait for this, so that they do not hold up the first screen
        self._post = post
        self._running: dict[Job, RunningJob] = {}

    @property
    def is_held(self) -> bool:
        """Whether jobs are still waiting for the first screen."""
        return self._may_start is not None and not self._may_start.is_set()

    def busy(self, job: Job | None = None) -> bool:
        """Tell whether a job of this kind, or of any kind if none is given, is running."""
        return job in self._running if job else bool(self._running)

    @property
    def progress(self) -> str:
        """A few words on one running job, preferring a search, then one that reports progress. It may be empty."""
        jobs = sorted(self._running.items(), key=lambda pair: (pair[0] not in SEARCHES, pair[1].progress is None))
        for job, running in jobs:
            fraction, doing = running.progress or (None, "")
            return f"{doing or _LABELS[job]}…" + ("" if fraction is None else f" {fraction:.0%}")
        return ""

    def doing(self, job: Job) -> str:
        """Return what a job last said that it was doing, or an empty string."""
        running = self._running.get(job)
        return running.progress[1] if running and running.progress else ""

    def cancel(self, *jobs: Job) -> None:
        """Cancel the jobs of these kinds, or every job if none is given."""
        for job in jobs or list(self._running):
            if running := self._running.pop(job, None):
                running.cancel()

    def submit(
        self, job: Job, work: Callable[[], Any], done: Callable[[Any], None], *, in_process: bool = False
    ) -> None:
        """Run `work` in a worker process or, with `in_process`, in a thread.

        `done` gets the result or an InspectorError. It is never called for a job that was cancelled.
        """
        where = RunningJob.in_this_process if in_process else RunningJob.in_own_worker
        self.start(job, lambda running: where(running, work), done)

    def _wait_for(self, job: Job, waiting: RunningJob) -> None:
        """Block the thread of `waiting` until any job of the kind `job` has ended."""
        handled = threading.Event()
        self._post(handled.set)  # whatever started the waiting job may start the other too
        while not handled.wait(_SETTLE_SECONDS) and not waiting.cancelled.is_set():
            pass
        if earlier := self._running.get(job):
            earlier.ended.wait()

    def start(
        self, job: Job, work: Callable[[RunningJob], Any], done: Callable[[Any], None], *, after: Job | None = None
    ) -> None:
        """Run `work` in a thread, once any job of the kind `after` has ended, and give its result to `done`.

        Unlike with `submit`, it is up to `work` to find a worker process if it needs one.
        """
        self.cancel(job)
        running = self._running[job] = RunningJob(self._post)

        def finish(result: Any) -> None:
            if self._running.get(job) is running:
                del self._running[job]
                done(result)

        def attempt() -> Any:
            if self._may_start:
                self._may_start.wait(_LONGEST_HOLD_SECONDS)
            running.cancelled.wait(_SETTLE_SECONDS)
            if after:
                self._wait_for(after, running)
            try:
                return None if running.cancelled.is_set() else work(running)
            except InspectorError as error:
                return error
            except Exception as error:
                return unexpected(error)

        def run() -> None:
            result = attempt()
            running.ended.set()
            if not running.cancelled.is_set():
                self._post(lambda: finish(result))

        # A front end may need its context in order to post, as Textual does before its screen is up.
        threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
