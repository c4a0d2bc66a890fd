"""One open inspector: the state, what has been worked out from it, and what is still being worked out.

Front ends change it with `set` and draw whatever it then holds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from inspector.core.errors import InspectorError, StageError
from inspector.core.findings import Finding
from inspector.core.order import order_findings
from inspector.core.pipeline import Pipeline
from inspector.core.request import Request
from inspector.core.run import Place
from inspector.core.sources.source import Container, Source, settle
from inspector.core.trace import Trace
from inspector.core.transform import IN_PROCESS
from inspector.view import jobs
from inspector.view.background import Background, Post
from inspector.view.diff import Diff
from inspector.view.geometry import Geometry
from inspector.view.state import State
from inspector.view.viewport import Viewport

if TYPE_CHECKING:
    from inspector.view.contrast import Contrasts

_QUICK_BYTES = 64 * 1024  # up to here, tracing on the spot is quicker than starting a worker
_QUICK_HINT_BYTES = 8 * 1024


class Session:
    def __init__(self, source: Source, request: Request, post: Post, container: Container | None = None) -> None:
        self.request = request
        self.container = container
        self.item_id = source.item
        self.background = Background(post)
        self.notices: list[str] = []
        self.state = State.start(source, request.pipeline_for(source))
        self.contrasts: Contrasts | None = None
        self.size = (80, 20)
        self.ready = False  # whether counts and findings can be read without waiting
        self.stopped: InspectorError | None = None
        self.hints: dict[int, Place] = {}
        self._drawn: object = None
        self._viewports: dict[bool, Viewport] = {}
        self.retrace()

    def set(self, state: State) -> None:
        before, self.state = self.state, state
        if before.source is not state.source or before.pipeline.transforms != state.pipeline.transforms:
            self.retrace()
        if self.contrasts or state.contrast:
            self.with_contrasts().update()

    def change(self, **fields: Any) -> None:
        self.set(replace(self.state, **fields))

    def with_contrasts(self) -> "Contrasts":
        from inspector.view.contrast import Contrasts

        self.contrasts = self.contrasts or Contrasts(self)
        return self.contrasts

    def open(self, source: Source, pipeline: Pipeline | None = None) -> None:
        """Show another source from its start. The pipeline stays, unless the source calls for another preset."""
        state = self.state
        if pipeline is None and source.default_preset != state.source.default_preset:
            pipeline = self.request.pipeline_for(source)
        for viewport in self._viewports.values():
            viewport.forget_place()
        self.set(replace(state.use(pipeline) if pipeline else state, source=source))

    def open_item(self, item_id: str) -> None:
        if self.container:
            self.item_id = item_id  # even if it fails to open, so that the next can be reached
            self.open(settle(self.container.open(item_id)))

    def step_item(self, step: int) -> None:
        if not self.container:
            raise InspectorError("this source has no items: open a database, bundle, ZIP or folder")
        ids = [item.id for item in self.container.items]
        index = (ids.index(self.item_id) if self.item_id in ids else -1) + step
        if not 0 <= index < len(ids):
            raise InspectorError(f"this is the {'last' if step > 0 else 'first'} item")
        self.open_item(ids[index])

    @property
    def is_quick(self) -> bool:
        return len(self.trace.source.data) <= _QUICK_BYTES and not any(t.slow for t in self.state.pipeline.transforms)

    @property
    def in_process(self) -> bool:
        """A function from a notebook cell cannot be sent to a worker."""
        return any(transform.origin == IN_PROCESS for transform in self.state.pipeline.transforms)

    def ask(self, slot: str, question: Callable[[Trace], Any], done: Callable[[Any], None]) -> None:
        """Put a question to the current trace. `done` gets the answer, now or later; an error becomes a notice."""

        def answered(result: Any) -> None:
            self.notices.append(str(result)) if isinstance(result, InspectorError) else done(result)

        if self.is_quick:
            done(question(self.trace))
        elif self.in_process or (self.ready and not self.trace.in_blocks and question is not jobs.order_hints):
            self.background.submit(slot, partial(question, self.trace), answered, in_process=True)
        else:
            self.background.submit(
                slot, partial(jobs.on_fresh_trace, question, self.state.source, self.trace.pipeline), answered
            )

    def retrace(self, pipeline: Pipeline | None = None) -> None:
        source, pipeline = self.state.source, pipeline or self.state.pipeline
        self.background.cancel("tracing", "checking order", "searching", "counting")
        self.trace = self.visible = Trace(source, pipeline)
        source = self.trace.source
        self.ready, self.stopped, self.hints = self.is_quick, None, {}
        if self.ready:
            self._find_hints()
            return
        if not self.trace.in_blocks:  # meanwhile, the stages that can be traced in blocks
            start = Trace(source, Pipeline.of(takewhile(lambda t: t.local, pipeline.transforms)))
            self.visible = start if start.in_blocks or len(source.data) <= _QUICK_BYTES else Trace(source, Pipeline())
        work = partial(jobs.on_fresh_trace, jobs.results, source, pipeline)
        self.background.submit("tracing", work, self._adopt, in_process=self.in_process)

    def _adopt(self, results: Any) -> None:
        if isinstance(results, InspectorError):
            self.stopped = StageError(f"tracing stopped: {results}; press r to run it again")
            return
        self.trace.coverage.adopt(results)
        self.visible, self.ready, self._drawn = self.trace, True, None
        self._find_hints()

    def _find_hints(self) -> None:
        if self.is_quick and not self.trace.in_blocks and len(self.state.source.data) > _QUICK_HINT_BYTES:
            work = partial(jobs.on_fresh_trace, jobs.order_hints, self.state.source, self.trace.pipeline)
            self.background.submit("checking order", work, self._set_hints)
        else:
            self.ask("checking order", jobs.order_hints, self._set_hints)

    def _set_hints(self, hints: dict[int, Place] | InspectorError) -> None:
        self.hints = {} if isinstance(hints, InspectorError) else hints

    @property
    def waits_for_user_code(self) -> bool:
        slow = self.background.busy("tracing") and any(t.slow for t in self.state.pipeline.transforms)
        return slow or self.background.busy("running the adapter") or self.background.busy("loading your code")

    def stop_verifying(self) -> None:
        self.background.cancel("running the adapter", "checking drawers", "comparing")
        self.contrasts = None
        self.set(
            replace(self.state, has_adapter=False, contrast=None).select(
                min(self.state.selected, len(self.state.pipeline.steps))
            )
        )

    def cancel(self) -> None:
        """Where a stage of the user's was running, it fails, and those before it can be viewed."""
        transforms, running = self.trace.pipeline.transforms, self.background.doing("tracing")
        hung = next((t for t in transforms if t.slow and t.name == running), None)
        stops = self.background.busy("running the adapter") or (self.background.busy("tracing") and not hung)
        self.background.cancel()
        if hung:
            self.retrace(Pipeline.of(jobs.cancelled(t) if t is hung else t for t in transforms))
        if stops:
            self.stopped = StageError(jobs.CANCELLED)

    @property
    def findings(self) -> list[Finding]:
        return self.trace.problems + order_findings(self.trace.coverage, self.hints) if self.ready else []

    @property
    def geometry(self) -> Geometry:
        return Geometry.fit(self.size[0], self.state)

    @property
    def stages(self) -> tuple[int, int]:
        """The stages in the diff: those chosen, as far as they have an output."""
        since, until = self.state.stages
        if self.visible is not self.trace:
            return (since, until) if until <= min(len(self.visible.stages), self.visible.last_viewable) else (0, 0)
        until = min(until, self.trace.last_viewable)
        return min(since, until), until

    @property
    def viewport(self) -> Viewport:
        """A comparison of two outputs has its own viewport, so that the place in the source is kept."""
        shown = self.contrasts and self.contrasts.shown
        trace, stages, cuts = (shown.trace, (0, 1), shown.cuts) if shown else (self.visible, self.stages, ())
        layout = self.geometry.layout
        layout = layout._replace(folds_removals=False) if shown or trace.in_blocks else layout
        wanted = (trace, stages, layout, self.state.fold)
        height = max(self.size[1], 1)
        if wanted != self._drawn:
            self._drawn, diff = (
                wanted,
                Diff(trace, stages, layout, fold=self.state.fold, cuts=cuts),
            )
            if bool(shown) in self._viewports:
                self._viewports[bool(shown)].height = height
                self._viewports[bool(shown)].show(diff)
            else:
                self._viewports[bool(shown)] = Viewport(diff, height)
        self._viewports[bool(shown)].height = height
        return self._viewports[bool(shown)]

    def go_to(self, place: Place, stage: int = 0) -> None:
        """Show a place, in a diff that includes the work of `stage`."""
        state = replace(self.state, contrast=None)
        since, until = state.stages
        if state.on_adapter or (stage and not since < stage <= until):
            state = state.select_stage(stage or len(state.pipeline.transforms))
        self.set(replace(state, against_previous=state.against_previous and bool(stage)))
        self.viewport.go_to(place)

    def stage_named(self, name: str | None) -> int:
        return next((stage.number for stage in self.trace.stages if stage.name == name), 0)
