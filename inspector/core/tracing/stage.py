"""One stage of a trace, and what is known of it."""

from collections.abc import Callable
from typing import Any

from inspector.core.errors import StageError
from inspector.core.pipeline.plan import PlannedStage, StageKind
from inspector.core.runs.run import Counts
from inspector.core.tracing.coverage import Coverage, Need
from inspector.core.write_sanitizer import SanitizerVerdict


class Stage:
    """If it failed or never ran, `output` is None and its counts are 0."""

    def __init__(self, covered: Callable[[Need], Coverage], planned: PlannedStage) -> None:
        self._covered = covered
        self.number, self.kind, self.transform, self.reads = planned
        self.name = self.transform.name
        self.exact = self.transform.origin is None

    @property
    def ran(self) -> bool:
        failure = self._covered(Need.OUTPUT).failure
        return failure is None or self.number < failure.stage

    @property
    def error(self) -> StageError | None:
        failure = self._covered(Need.OUTPUT).failure
        return failure.error if failure and failure.stage == self.number else None

    @property
    def output(self) -> str | None:
        return self._covered(Need.OUTPUT).output(self.number) if self.ran else None

    @property
    def _counts(self) -> Counts:
        if self.kind is StageKind.RAW:
            return Counts(0, 0)
        coverage = self._covered(Need.FINDINGS if self.kind is StageKind.SANITIZER else Need.COUNTS)
        return coverage.counts(self.number) if self.ran else Counts(0, 0)

    @property
    def removed(self) -> int:
        return self._counts.removed

    @property
    def added(self) -> int:
        return self._counts.added

    @property
    def changed(self) -> bool:
        return any(self._counts)

    @property
    def verdict(self) -> SanitizerVerdict | None:
        """What the sanitizer would say of this stage's output. It reads no later text than the last transform's."""
        plan = self._covered(Need.OUTPUT).plan
        if not self.ran or self.number in plan.mining:
            return None
        stage = min(self.number, plan.last_transform)
        return self._covered(Need.FINDINGS if stage == plan.last_transform else Need.COUNTS).verdict(stage)

    @property
    def sanitizer_flags(self) -> list[str]:
        verdict = self.verdict
        return list(verdict.flags) if verdict else []

    @property
    def summary(self) -> str:
        if not self.ran:
            return "error" if self.error else "not run"
        if self.transform.identity:
            return "identity"
        counts = (f"{sign}{count:,}" for sign, count in (("−", self.removed), ("+", self.added)) if count)
        return " ".join(counts) or "no change"

    def as_json(self) -> dict[str, Any]:
        keys = ("name", "changed", "removed", "added", "exact", "sanitizer_flags")
        extras = {"identity": self.transform.identity, "error": str(self.error) if self.error else None}
        return {key: getattr(self, key) for key in keys} | extras

    def __repr__(self) -> str:
        return f"<Stage {self.number} {self.name}: {self.summary}>"
