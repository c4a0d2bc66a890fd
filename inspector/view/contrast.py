"""A session's output set against another: a pinned pipeline, a swap, our own transform, or an adapter's drawers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from inspector.core.comparison import Comparison, compare_pipelines, compare_with_drawers
from inspector.core.errors import InspectorError
from inspector.core.pipeline import Pipeline, Step
from inspector.core.transform import BUILT_IN
from inspector.view.state import State

if TYPE_CHECKING:
    from inspector.core.verify.claim import Case, Claim
    from inspector.core.verify.subject import Checkable
    from inspector.core.verify.verification import Verification
    from inspector.view.session import Session

_Named = tuple[str, Pipeline]


def pipelines_to_contrast(state: State) -> tuple[_Named, _Named]:
    """Raises InspectorError if the contrast makes no sense here."""
    pipeline, step, stage = state.pipeline, state.step, state.stage
    if state.contrast == "pinned":
        if state.pinned is None:
            raise InspectorError("no pipeline is pinned: pin one with m, then change it")
        return ("pinned output", state.pinned), ("current output", pipeline)
    if state.contrast == "swapped":
        if not step or not step.enabled or len(pipeline.transforms) < 2:
            raise InspectorError("select a transform that is on, to see it swapped with its neighbour")
        stage = min(stage, len(pipeline.transforms) - 1)
        return ("current output", pipeline), (
            f"output with {stage} and {stage + 1} swapped",
            pipeline.swapped(stage),
        )
    if not step or not step.transform.origin or step.transform.name not in BUILT_IN:
        raise InspectorError("select a loaded transform that replaces a built-in one")
    ours, theirs = (
        pipeline.splice(state.selected, len(pipeline.steps), Step(t))
        for t in (BUILT_IN[step.transform.name], step.transform)
    )
    return (f"built-in {step.transform.name}", ours), ("loaded", theirs)


class Contrasts:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.subject: Checkable | None = None
        self.claim: Claim | None = None
        self.verification: Verification | None = None
        self.results: dict[str, Comparison | InspectorError | None] = {}
        self._asked: dict[str, object] = {}

    @property
    def current(self) -> Comparison | InspectorError | None:
        state = self._session.state
        return self.results.get("checking drawers" if state.shows_adapter else "comparing" if state.contrast else "")

    @property
    def shown(self) -> Comparison | None:
        return self.current if isinstance(self.current, Comparison) else None

    @property
    def case(self) -> "Case | None":
        source, cases = self._session.state.source, self.claim.cases if self.claim else []
        same_place = [case for case in cases if (case.source.path, case.source.item) == (source.path, source.item)]
        return next((case for case in cases if case.source is source), None) or next(iter(same_place), None)

    def update(self) -> None:
        state = self._session.state
        if state.contrast and not state.shows_adapter:
            try:
                self._work_out("comparing", partial(compare_pipelines, state.source, *pipelines_to_contrast(state)))
            except InspectorError:  # an edit has left nothing to contrast
                self._session.change(contrast=None)
        if self.subject and (case := self.case):
            pipeline = Pipeline.of(state.pipeline.transforms)
            self._work_out(
                "checking drawers",
                partial(compare_with_drawers, state.source, pipeline, case.chunks, self.subject.rules),
            )
        elif self.claim:
            self._asked.pop("checking drawers", None)
            self.results["checking drawers"] = InspectorError("the adapter made no drawers of this source")

    def _work_out(self, slot: str, work: "partial[Comparison]") -> None:
        if self._asked.get(slot) == work.args:
            return
        session, self._asked[slot], self.results[slot] = self._session, work.args, None
        done: Callable[[Any], None] = partial(self.results.__setitem__, slot)
        if session.is_quick and not any(t.slow for t in (session.state.pinned or Pipeline()).transforms):
            session.background.cancel(slot)
            try:
                done(work())
            except InspectorError as error:
                done(error)
        else:
            session.background.submit(slot, work, done, in_process=session.in_process)

    def verify(self, subject: "Checkable") -> None:
        """Run the adapter, or read the drawers, in the background."""
        from inspector.core.verify.subject import check

        session, self.subject = self._session, subject
        self._asked.clear()
        session.change(has_adapter=True)
        session.background.submit(
            "running the adapter", partial(check, subject, session.request.catalogue), self._verified
        )

    def _verified(self, result: "tuple[Claim | None, Verification] | InspectorError") -> None:
        session, before = self._session, self.claim and self.verification
        if isinstance(result, InspectorError) or result[0] is None:
            self.claim, self.verification = None, None if isinstance(result, InspectorError) else result[1]
            self.results["checking drawers"] = (
                result if isinstance(result, InspectorError) else InspectorError(result[1].error)
            )
            session.set(session.state.select(len(session.state.pipeline.steps) + 1))
            return
        claim, verification = self.claim, self.verification = result[0], result[1]
        self._asked.clear()
        session.request = replace(session.request, catalogue=claim.catalogue)
        state = session.state
        failing = [
            case for case, item in zip(claim.cases, verification.items, strict=True) if item.verdict != "conforms"
        ]
        if claim.cases and (not self.case or (not before and failing and self.case not in failing)):
            state = replace(state, source=(failing or claim.cases)[0].source)
            session.item_id = state.source.item
        elif self.case:
            state = replace(state, source=self.case.source)  # the bytes that the drawers were checked against
        declared = verification.declared_pipeline
        if not before or before.declared != verification.declared:
            state = state.use(declared, len(declared.steps) + 1)
        else:
            state = replace(state, pipeline=state.pipeline.refreshed(claim.catalogue))
        session.set(state)

    @property
    def can_repair(self) -> bool:
        repaired = self.verification.repaired_pipeline if self.verification and self.verification.repair else None
        return repaired is not None and repaired.names != self._session.state.pipeline.names

    def apply_repair(self) -> None:
        if not self.verification or not self.verification.repair or not self.verification.repaired_pipeline:
            raise InspectorError("there is no repair to apply")
        repaired = self.verification.repaired_pipeline
        self._session.set(self._session.state.use(repaired, len(repaired.steps) + 1))
