"""Keeps a trace up to date: on the spot if that is quick, and otherwise in the background."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from inspector.core.builtin.transform import IN_PROCESS, Transform
from inspector.core.errors import InspectorError, StageError
from inspector.core.pipeline.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.tracing import Place, Trace
from inspector.view.session import questions
from inspector.view.session.background import Background, Job

CANCELLED = "cancelled: press r to run it again"
_QUICK_HINT_BYTES = 8 * 1024  # the hints cost a run for each pair of stages

MakeTrace = Callable[[Source, Pipeline], Trace]


def _refuse(_: object) -> NoReturn:
    raise StageError(CANCELLED)


def _cancelled(transform: Transform) -> Transform:
    """A stand-in that fails at once."""
    return Transform(transform.name, _refuse, transform.description, decodes=transform.decodes, origin=transform.origin)


class Tracer:
    trace: Trace
    visible: Trace  # what the diff can show now: the trace itself, or a preview of it
    ready: bool  # whether counts and findings can be read without waiting
    stopped: InspectorError | None
    order_hints: dict[int, Place]

    def __init__(self, source: Source, pipeline: Pipeline, background: Background, make_trace: MakeTrace) -> None:
        self._background = background
        self._make_trace = make_trace
        self.retrace(source, pipeline)

    def retrace(self, source: Source, pipeline: Pipeline) -> None:
        self._background.cancel(Job.TRACE, Job.CHECK_ORDER, Job.SEARCH, Job.COUNT, Job.LIST_DRAWERS)
        self.trace = self._make_trace(source, pipeline)
        self.ready, self.stopped, self.order_hints = self.trace.is_quick, None, {}
        self.visible = self.trace if self.ready else self.trace.preview()
        if self.ready:
            self.trace.prepare()
            self._find_hints()
        else:
            self._ask_afresh(Job.TRACE, questions.results, self._adopt)

    def _adopt(self, results: object) -> None:
        if isinstance(results, InspectorError):
            self.stopped = StageError(f"tracing stopped: {results}; press r to run it again")
            return
        self.trace.adopt(results)
        self.visible, self.ready = self.trace, True
        self._find_hints()

    def _find_hints(self) -> None:
        def keep(hints: dict[int, Place] | InspectorError) -> None:
            self.order_hints = {} if isinstance(hints, InspectorError) else hints

        if self.trace.is_quick and len(self.trace.source.data) <= _QUICK_HINT_BYTES:
            keep(self.trace.order_hints())
        else:
            self._ask_afresh(Job.CHECK_ORDER, questions.order_hints, keep)

    @property
    def in_process(self) -> bool:
        """A function from a notebook cell cannot be sent to a worker."""
        return any(transform.origin == IN_PROCESS for transform in self.trace.pipeline.transforms)

    def _ask_afresh(self, job: Job, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        work = partial(questions.on_fresh_trace, question, self.trace.source, self.trace.pipeline)
        self._background.submit(job, work, done, in_process=self.in_process)

    def ask(self, job: Job, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        """`done` gets the answer, now or later. A late one may be an InspectorError."""
        if self.trace.is_quick:
            done(question(self.trace))
        elif self.ready and self.trace.is_in_memory:
            self._background.submit(job, partial(question, self.trace), done, in_process=True)
        else:
            self._ask_afresh(job, question, done)

    @property
    def runs_user_code(self) -> bool:
        return self._background.busy(Job.TRACE) and any(t.slow for t in self.trace.pipeline.transforms)

    def cancel(self) -> None:
        """All background work. Where a stage of the user's was running, it fails, and those before it can be viewed."""
        background, pipeline = self._background, self.trace.pipeline
        hung = next((t for t in pipeline.transforms if t.slow and t.name == background.doing(Job.TRACE)), None)
        stops = background.busy(Job.RUN_ADAPTER) or (background.busy(Job.TRACE) and not hung)
        background.cancel()
        if hung:
            steps = tuple(Step(_cancelled(t) if t is hung else t, enabled) for t, enabled in pipeline.steps)
            self.retrace(self.trace.source, replace(pipeline, steps=steps))
        if stops:
            self.stopped = StageError(CANCELLED)
