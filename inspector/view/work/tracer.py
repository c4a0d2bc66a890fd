"""The tracer, which keeps a trace up to date: on the spot if that is quick, and otherwise in the background."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from inspector.core.mining.embedder import Embedder
from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, StageError
from inspector.core.trace import Place, Survey, Trace
from inspector.core.transforms.transform import IN_PROCESS, Transform
from inspector.view.work import questions
from inspector.view.work.background import Background, Job, RunningJob

if TYPE_CHECKING:
    from inspector.core.system.worker import Worker


class TraceWorker:
    """A process that holds the trace of one growing source, so that only the new bytes need tracing.

    If it is killed, the next question starts another.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._worker: Worker | None = None
        self._size = 0  # of the source that it has
        self._lock = threading.Lock()
        self._is_closed = False

    def ask(self, source: Source, question: Callable[[Trace], Any], running: RunningJob) -> Any:
        """Send the worker whatever it lacks of the source, and return its answer to a question."""
        from inspector.core.system.worker import Worker  # slow to import, and the first screen needs none

        with self._lock:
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
        """Kill the worker, without waiting for it to end."""

        def reap() -> None:
            with self._lock:
                if self._worker:
                    self._worker.close()

        self._is_closed = True
        if self._worker:
            self._worker.kill()
        threading.Thread(target=reap, daemon=True).start()


CANCELLED = "cancelled: press r to run it again"
_QUICK_HINT_BYTES = 8 * 1024  # the hints cost a run for each pair of stages

_HINTED_BYTES = 1 << 20  # of a large chat
_OF_ONE_TRACE = (Job.TRACE, Job.FOLLOW, Job.CHECK_ORDER, Job.SEARCH, Job.COUNT, Job.LIST_DRAWERS, Job.OUTPUT)


T = TypeVar("T")


def _refuse(_: object) -> NoReturn:
    raise StageError(CANCELLED)


def _cancelled(transform: Transform) -> Transform:
    """Return a stand-in for a transform, which fails at once and says that it was cancelled."""
    return Transform(transform.name, _refuse, transform.description, decodes=transform.decodes, origin=transform.origin)


class Tracer:
    """The owner of a session's trace, which decides where the tracing and each question about it run."""

    trace: Trace

    ready: bool  # whether counts and findings can be read without waiting
    stopped: InspectorError | None
    order_hints: dict[int, Place]

    def __init__(self, source: Source, pipeline: Pipeline, background: Background) -> None:
        self._background = background
        self._trace_worker: TraceWorker | None = None
        self._first_look: Trace | None = None
        self._has_loaded_embedder = not background.is_held  # only a first screen is worth the delay
        self.retrace(source, pipeline)

    @property
    def visible(self) -> Trace:
        """The trace to show at this moment, which is a preview until the full one is ready."""
        if self.ready:
            return self.trace
        self._first_look = self._first_look or self.trace.first_look()
        return self._first_look

    def retrace(self, source: Source, pipeline: Pipeline) -> None:
        """Start a new trace, and cancel all work on the old one."""
        self._background.cancel(*_OF_ONE_TRACE)
        self.release()
        self.trace, self._first_look = Trace(source, pipeline), None
        self.ready, self.stopped, self.order_hints = self.trace.is_quick, None, {}
        self._load_embedder()
        if self.ready:
            self.trace.prepare()
            self._find_hints()
        else:
            self._ask_worker(Job.TRACE, self.trace, questions.results, self._adopt)

    @property
    def knows_embedder(self) -> bool:
        """Whether the trace can tell what the embedder does not see."""
        return isinstance(self.trace.embedder, Embedder)

    def _load_embedder(self) -> None:
        """Have the trace do without its embedder until a thread has loaded the tokenizer, if none has yet."""
        if self._has_loaded_embedder or not self.trace.mode:
            return
        twin = Trace(self.trace.source, self.trace.pipeline)
        is_read_ahead = twin.is_quick and not self.in_process  # the readings are cached, for the trace to find
        self.trace.postpone_embedder()
        self._background.start(
            Job.LOAD_EMBEDDER,
            lambda _: twin.embedding if is_read_ahead else twin.embedder,
            lambda _: self.use_embedder(),
        )

    def use_embedder(self) -> None:
        """Give the trace its embedder now, even if that means waiting for the tokenizer."""
        if not self._has_loaded_embedder:
            self._has_loaded_embedder = True
            self.trace.resume_embedder()

    def follow(self, source: Source, show: Callable[[], None]) -> None:
        """Trace a source that has grown. The old trace stays until the new one is ready, and then `show` is called."""
        later = Trace(source, self.trace.pipeline)

        def swap(results: object) -> None:
            self.trace, self._first_look, self.ready = later, None, False
            self._adopt(results)
            show()

        self._ask_worker(Job.FOLLOW, later, questions.results, swap)

    def release(self) -> None:
        """Let go of the worker that holds the trace."""
        if self._trace_worker:
            self._trace_worker.close()
            self._trace_worker = None

    def _adopt(self, results: object) -> None:
        """Take a worker's results into the trace, or record the error that stopped it."""
        if isinstance(results, InspectorError):
            self.stopped = StageError(f"tracing stopped: {results}; press r to run it again")
            return
        self.trace.adopt(cast(Survey, results))
        self.ready, self._first_look = True, None
        self._find_hints()

    def _find_hints(self) -> None:
        """Find the neighbouring steps whose order matters. Of a large chat, only the start is tried."""

        def keep(hints: dict[int, Place] | InspectorError) -> None:
            self.order_hints = {} if isinstance(hints, InspectorError) else hints

        source = self.trace.source
        if self.trace.is_quick and len(source.data) <= _QUICK_HINT_BYTES:
            keep(self.trace.order_hints())
        elif not self.trace.can_grow:
            self._ask_afresh(Job.CHECK_ORDER, source, questions.order_hints, keep)
        elif not self.order_hints and not self._background.busy(Job.CHECK_ORDER):
            self._ask_afresh(Job.CHECK_ORDER, source.opening(_HINTED_BYTES), questions.order_hints, keep)

    @property
    def in_process(self) -> bool:
        """True if the pipeline has a function from this Python session, which cannot be sent to a worker."""
        return any(transform.origin == IN_PROCESS for transform in self.trace.pipeline.transforms)

    def _ask_afresh(
        self, job: Job, source: Source, question: Callable[[Trace], Any], done: Callable[[Any], None]
    ) -> None:
        """Answer a question in the background, on a new trace of the source."""
        work = partial(questions.on_fresh_trace, question, source, self.trace.pipeline)
        self._background.submit(job, work, done, in_process=self.in_process)

    def _ask_worker(
        self, job: Job, trace: Trace, question: Callable[[Trace], Any], done: Callable[[Any], None]
    ) -> None:
        """Answer a question in the background, in the worker that holds the trace if its source can grow."""
        if not trace.can_grow:
            self._ask_afresh(job, trace.source, question, done)
            return

        self._trace_worker = self._trace_worker or TraceWorker(trace.pipeline)
        # One after the other, since each worker has a copy of the source.
        self._background.start(job, partial(self._trace_worker.ask, trace.source, question), done, after=Job.READ_TURNS)

    def answering(self, question: Callable[[Trace], T]) -> Callable[[RunningJob], T]:
        """Return work that answers a question about the present trace, whatever the session does afterwards."""
        trace, work = self.trace, partial(questions.on_fresh_trace, question, self.trace.source, self.trace.pipeline)
        if trace.is_quick or (self.ready and trace.is_in_memory):
            return lambda _: question(trace)
        where = RunningJob.in_this_process if self.in_process else RunningJob.in_own_worker
        return lambda running: cast(T, where(running, work))

    def ask(self, job: Job, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        """Give `done` the answer to a question, at once if that is quick. A later answer may be an InspectorError."""
        if self.trace.is_quick:
            done(question(self.trace))
        elif self.ready and self.trace.is_in_memory:
            self._background.submit(job, partial(question, self.trace), done, in_process=True)
        else:
            self._ask_worker(job, self.trace, question, done)

    @property
    def runs_user_code(self) -> bool:
        return self._background.busy(Job.TRACE) and any(t.slow for t in self.trace.pipeline.transforms)

    def cancel(self) -> None:
        """Cancel all background work. A slow stage that was running fails, so that those before it can be viewed."""
        background, pipeline = self._background, self.trace.pipeline
        hung = next((t for t in pipeline.transforms if t.slow and t.name == background.doing(Job.TRACE)), None)
        stops = background.busy(Job.RUN_ADAPTER) or (background.busy(Job.TRACE) and not hung)
        background.cancel()
        self.use_embedder()
        if hung:
            steps = tuple(Step(_cancelled(t) if t is hung else t, enabled) for t, enabled in pipeline.steps)
            self.retrace(self.trace.source, replace(pipeline, steps=steps))
        if stops:
            self.stopped = StageError(CANCELLED)
