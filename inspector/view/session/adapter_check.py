"""What a session knows of the adapter, or the palace, whose drawers it is checking."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Container, Item, Source
from inspector.core.system.errors import InspectorError
from inspector.view.session.state import State, StepKind
from inspector.view.work import questions
from inspector.view.work.background import Background, Job

if TYPE_CHECKING:  # the verifier is slow to import, and most sessions verify nothing
    from inspector.core.verify.chunks import Rules
    from inspector.core.verify.claim import Case, Claim
    from inspector.core.verify.subject import Checkable, CheckResult
    from inspector.core.verify.verification import Verification


def _place_of(source: Source) -> tuple[str | None, str | None]:
    return os.path.abspath(source.path) if source.path else None, source.item


@dataclass
class AdapterCheck:
    """The drawers that are being checked, and the verdicts on them.

    `verification` is of the declaration itself. `verdict` is what every panel shows: the same, or once the pipeline is
    edited, what `inspector verify` would say if that were declared. It is None while it is being worked out.
    """

    subject: "Checkable"
    claim: "Claim | None" = None
    verification: "Verification | None" = None
    verdict: "Verification | InspectorError | None" = None
    _judged: Pipeline | None = None  # the edited pipeline that `verdict` is of

    def case_of(self, source: Source) -> "Case | None":
        cases = self.claim.shown if self.claim else []
        place = _place_of(source)
        same_place = (case for case in cases if _place_of(case.source) == place)
        return next((case for case in cases if case.source is source), None) or next(same_place, None)

    @property
    def repair(self) -> Pipeline | None:
        return self.verification.repaired_pipeline if self.verification and self.verification.repair else None

    @property
    def files(self) -> set[Path]:
        """The files that, when changed, make the adapter run again."""
        return {*self.subject.files, *(self.claim.files if self.claim else ())}

    @property
    def rules(self) -> "Rules":
        return self.claim.held_to(self.subject.rules) if self.claim else self.subject.rules

    @property
    def container(self) -> Container | None:
        """A container of the sources that have drawers, or None unless there are several."""
        cases = {case.label: case.source for case in self.claim.shown} if self.claim else {}
        items = [Item(label, source.name) for label, source in cases.items()]
        return (
            Container("the adapter's sources", lambda: items, lambda item: cases[item.id]) if len(cases) > 1 else None
        )

    def is_edited(self, pipeline: Pipeline) -> bool:
        """Say whether a pipeline differs from the declared one."""
        return bool(self.claim and self.verification and pipeline.names != self.verification.declared_pipeline.names)

    def judge(self, pipeline: Pipeline, background: Background) -> None:
        """Bring `verdict` up to date with the pipeline in the side panel."""
        edited = Pipeline.of(pipeline.transforms)
        if not (self.claim and self.is_edited(pipeline)):
            background.cancel(Job.JUDGE)
            self._judged, self.verdict = None, self.verification or self.verdict
        elif edited != self._judged or (self.verdict is None and not background.busy(Job.JUDGE)):
            self._judged, self.verdict = edited, None
            work = partial(questions.verdict_if_declared, self.claim, edited, self.subject.rules, self.subject.budget)
            background.submit(Job.JUDGE, work, partial(setattr, self, "verdict"))

    def _first_to_show(self, state: State, *, is_rerun: bool) -> "Case":
        """Choose the source to show: the open one, unless on the first run it is sound and another is not."""
        assert self.claim and self.verification
        results = zip(self.claim.cases, self.verification.items, strict=True)
        failing = [case for case, item in results if item.verdict == "violation"]
        failing = failing or [file for file in self.claim.whole_files if file.unstored]
        case = self.case_of(state.source)
        return case if case and (is_rerun or not failing or case in failing) else (failing or self.claim.shown)[0]

    def accept(self, checked: "CheckResult", state: State) -> State:
        """Take a new verdict, and give the state that shows it."""
        earlier, was_edited = self.verification if self.claim else None, self.is_edited(state.pipeline)
        claim, verification = checked
        self.claim, self.verification, self.verdict, self._judged = claim, verification, verification, None
        if not claim:
            return state.select_kind(StepKind.ADAPTER)
        chunker = claim.chunker
        state = state.with_declared_cuts((chunker.name, *(one.name for one in chunker.then)) if chunker else ())
        if claim.cases:  # with the bytes that the drawers were checked against
            state = replace(state, source=self._first_to_show(state, is_rerun=earlier is not None).source)
        is_same = earlier is not None and earlier.declared == verification.declared
        if is_same and (was_edited or not self.is_edited(state.pipeline)):
            return replace(state, pipeline=state.pipeline.refreshed(claim.catalogue))
        return state.use(verification.declared_pipeline).select_kind(StepKind.ADAPTER)
