"""What a session knows of the adapter, or the palace, whose drawers it is checking."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.source import Container, Item, Source
from inspector.view.session.state import State, StepKind

if TYPE_CHECKING:  # the verifier is slow to import, and most sessions verify nothing
    from inspector.core.verify.chunks import Rules
    from inspector.core.verify.claim import Case, Claim
    from inspector.core.verify.subject import Checkable, CheckResult
    from inspector.core.verify.verification import Verification


def _place_of(source: Source) -> tuple[str | None, str | None]:
    return os.path.abspath(source.path) if source.path else None, source.item


@dataclass
class AdapterCheck:
    """The drawers that are being checked, and the latest verdict on them."""

    subject: "Checkable"
    claim: "Claim | None" = None
    verification: "Verification | None" = None

    def case_of(self, source: Source) -> "Case | None":
        cases = self.claim.cases if self.claim else []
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
        cases = {case.label: case.source for case in self.claim.cases} if self.claim else {}
        items = [Item(label, source.name) for label, source in cases.items()]
        return (
            Container("the adapter's sources", lambda: items, lambda item: cases[item.id]) if len(cases) > 1 else None
        )

    def accept(self, checked: "CheckResult", state: State) -> State:
        """Take a new verdict, and give the state that shows it."""
        earlier = self.verification if self.claim else None
        claim, verification = checked
        self.claim, self.verification = claim, verification
        if not claim or not claim.cases:
            return state.select_kind(StepKind.ADAPTER)
        results = zip(claim.cases, verification.items, strict=True)
        failing = [case for case, item in results if item.verdict == "violation"]
        case = self.case_of(state.source)
        if claim.cases and (not case or (not earlier and failing and case not in failing)):
            case = (failing or claim.cases)[0]
        if case:
            state = replace(state, source=case.source)  # the bytes that the drawers were checked against
        if earlier and earlier.declared == verification.declared:
            return replace(state, pipeline=state.pipeline.refreshed(claim.catalogue))
        return state.use(verification.declared_pipeline).select_kind(StepKind.ADAPTER)
