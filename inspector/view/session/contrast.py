"""The output set against another: a pinned pipeline's, a swap's, our own transform's, or an adapter's drawers."""

from functools import partial
from typing import TYPE_CHECKING

from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.system.errors import InspectorError
from inspector.core.transforms.transform import BUILT_IN, Transform
from inspector.core.verify.chunks import Rules
from inspector.core.verify.comparison import (
    Comparison,
    Contender,
    against_drawers,
    compare_pipelines,
    compare_with_drawers,
)
from inspector.view.session.state import Contrast, State, StepKind
from inspector.view.work.background import Background, Job
from inspector.view.work.tracer import Tracer

if TYPE_CHECKING:
    from inspector.core.verify.claim import Case

Contrasted = Comparison | InspectorError | None
"""The outcome of comparing two outputs, which is None while it is being worked out."""


def contenders(state: State) -> tuple[Contender, Contender]:
    """Give the two pipelines whose outputs are to be compared, or raise InspectorError if there are no two."""
    pipeline, step = state.pipeline, state.step
    is_transform = step.kind is StepKind.TRANSFORM
    if state.contrast is Contrast.PINNED:
        if state.pinned is None:
            raise InspectorError("no pipeline is pinned: pin one with m, then change it")
        return Contender("pinned output", state.pinned), Contender("current output", pipeline)
    if state.contrast is Contrast.SWAPPED:
        if not is_transform or not step.enabled or len(pipeline.transforms) < 2:
            raise InspectorError("select a transform that is on, to see it swapped with its neighbour")
        plan = pipeline.plan
        first = plan[step.stage].reads if step.stage == plan.last_transform else step.stage
        second = plan.between(first, plan.last_transform)[0]
        swapped = Contender(f"output with {first} and {second} swapped", pipeline.swapped(first, second))
        return Contender("current output", pipeline), swapped
    if not is_transform or not step.transform.origin or step.transform.name not in BUILT_IN:
        raise InspectorError("select a loaded transform that replaces a built-in one")

    def ending_in(transform: Transform) -> Pipeline:
        return pipeline.splice(state.selected, len(pipeline.steps), Step(transform))

    name = step.transform.name
    return Contender(f"built-in {name}", ending_in(BUILT_IN[name])), Contender("loaded", ending_in(step.transform))


class Contrasts:
    """The comparisons of a session. Each is worked out once, in the background if it is slow."""

    def __init__(self, background: Background, tracer: Tracer) -> None:
        self._background = background
        self._tracer = tracer
        self._outcomes: dict[Job, Contrasted] = {}
        self._asked: dict[Job, object] = {}

    @property
    def drawers(self) -> Contrasted:
        return self._outcomes.get(Job.CHECK_DRAWERS)

    def outcome(self, state: State) -> Contrasted:
        if state.shows_adapter:
            return self.drawers
        return self._outcomes.get(Job.COMPARE) if state.contrast else None

    def compare(self, state: State) -> None:
        self._work_out(Job.COMPARE, partial(compare_pipelines, state.source, *contenders(state)), state)

    def check_drawers(self, state: State, case: "Case", rules: Rules) -> None:
        """Compare the output with an adapter's drawers. If their source is not known, only show them."""
        if case.unstored is not None:
            self._work_out(Job.CHECK_DRAWERS, partial(against_drawers, case), state)
            return
        pipeline, chunks = Pipeline.of(state.pipeline.transforms if case.has_bytes else ()), case.chunks
        rules = rules if case.has_bytes else Rules()
        self._work_out(Job.CHECK_DRAWERS, partial(compare_with_drawers, state.source, pipeline, chunks, rules), state)

    def forget_drawers(self, error: InspectorError | None = None) -> None:
        self._background.cancel(Job.CHECK_DRAWERS)
        self._asked.pop(Job.CHECK_DRAWERS, None)
        self._outcomes[Job.CHECK_DRAWERS] = error

    def _work_out(self, job: Job, work: "partial[Comparison]", state: State) -> None:
        was_cancelled = self._outcomes.get(job) is None and not self._background.busy(job)
        if self._asked.get(job) == work.args and not was_cancelled:
            return

        def keep(outcome: Contrasted) -> None:
            self._outcomes[job] = outcome

        self._asked[job] = work.args
        keep(None)
        if self._tracer.trace.is_quick and not any(t.slow for t in (state.pinned or Pipeline()).transforms):
            self._background.cancel(job)
            try:
                keep(work())
            except InspectorError as error:
                keep(error)
        else:
            self._background.submit(job, work, keep, in_process=self._tracer.in_process)
