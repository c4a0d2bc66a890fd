"""A source, a pipeline, and everything that follows from the two. Nothing is worked out until it is asked for."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from inspector.core.blockwise import Blockwise, can_cut
from inspector.core.coverage import Coverage, WholeText
from inspector.core.errors import InspectorError, StageError, unknown_name
from inspector.core.findings import Finding
from inspector.core.ledger import Ledger, ledger
from inspector.core.order import order_findings
from inspector.core.pipeline import Pipeline
from inspector.core.sources.source import Source
from inspector.core.why import Match, why
from inspector.core.write_sanitizer import SANITIZER, Result, sanitize


class Displayable:
    """Notebooks ask objects for HTML. The core has none, so the package's entry point supplies a renderer."""

    renderer: ClassVar[Callable[[Any], str] | None] = None

    def _repr_html_(self) -> str | None:
        return Displayable.renderer(self) if Displayable.renderer else None


class Stage(Displayable):
    """One enabled transform's part in a trace. If it failed or never ran, `output` is None and counts are 0."""

    def __init__(self, trace: "Trace", number: int) -> None:
        self.trace = trace
        self.number = number
        self.transform = (*trace.pipeline.transforms, SANITIZER)[number - 1]
        self.name = self.transform.name
        self.exact = self.transform.origin is None

    @property
    def ran(self) -> bool:
        return self.number <= self.trace.last_viewable

    @property
    def error(self) -> StageError | None:
        failure = self.trace.coverage.failure
        return failure[1] if failure and failure[0] == self.number else None

    @property
    def output(self) -> str | None:
        return self.trace.coverage.output(self.number) if self.ran else None

    @property
    def removed(self) -> int:
        return self.trace.coverage.counts(self.number)[0] if self.ran else 0

    @property
    def added(self) -> int:
        return self.trace.coverage.counts(self.number)[1] if self.ran else 0

    @property
    def changed(self) -> bool:
        return bool(self.removed or self.added)

    @property
    def sanitizer_flags(self) -> list[str]:
        """The flags that this stage's output would raise if it were written."""
        number = min(self.number, len(self.trace.stages))
        return list(self.trace.coverage.verdict(number).flags) if self.ran else []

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


class Trace(Displayable):
    """What a pipeline does to a source. Make one with `inspector.trace`."""

    def __init__(self, source: Source, pipeline: Pipeline, *, whole: bool = False) -> None:
        transforms = pipeline.transforms
        if source.export and "conversations_read" in pipeline.names:  # the chat miner reads the file itself
            source = replace(source, data=source.export, export=None)
        self.source = source
        self.pipeline = pipeline
        self.in_blocks = not whole and can_cut(source, transforms)
        self.coverage: Coverage = (Blockwise if self.in_blocks else WholeText)(source, transforms)
        self.stages = [Stage(self, number) for number in range(1, len(transforms) + 1)]
        self.sanitizer_stage = Stage(self, len(transforms) + 1)

    @property
    def format(self) -> str:
        return self.source.format

    @property
    def preset(self) -> str | None:
        return self.pipeline.preset

    @property
    def error(self) -> StageError | None:
        """Why there is no output, if there is none."""
        failure = self.coverage.failure
        return failure[1] if failure else None

    @property
    def last_viewable(self) -> int:
        """The last stage that has an output, counting the sanitizer."""
        failure = self.coverage.failure
        return failure[0] - 1 if failure else len(self.stages) + 1

    @cached_property
    def output(self) -> str | None:
        """The last stage's text, before the sanitizer. None if a stage failed."""
        return None if self.error else self.coverage.output(len(self.stages))

    @cached_property
    def sanitizer(self) -> Result:
        return sanitize(self.output)

    @property
    def problems(self) -> list[Finding]:
        """The findings without the order hints, which cost a run for each pair of stages."""
        return self.coverage.findings()

    @cached_property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return self.problems + order_findings(self.coverage)

    @property
    def failed(self) -> bool:
        return bool(self.error) or any(finding.severity == "error" for finding in self.problems)

    @cached_property
    def ledger(self) -> Ledger:
        return ledger(self.coverage)

    def why(self, text: str, *, ignore_case: bool = False, limit: int | None = None) -> list[Match]:
        """What became of each occurrence of `text`, in the source or in any stage's output."""
        if not text:
            raise InspectorError("there is nothing to look for: give some text")
        return why(self.coverage, text, ignore_case, limit)

    def stage_name(self, number: int) -> str:
        return "raw" if not number else (*self.stages, self.sanitizer_stage)[number - 1].name

    def stage_number(self, wanted: str) -> int:
        """The stage that `raw`, a number or a name stands for."""
        names = [self.stage_name(number) for number in range(len(self.stages) + 2)]
        if wanted.isdecimal() and len(wanted) < 6 and int(wanted) < len(names):
            return int(wanted)
        if (flat := wanted.replace(".", "_")) in names:
            return names.index(flat)
        raise unknown_name(
            "stage", wanted, names, f"give a number up to {len(names) - 1}, or one of {', '.join(names)}"
        )

    def __repr__(self) -> str:
        outcome = f"failed: {self.error}" if self.error else f"{len(self.problems)} findings"
        return f"<Trace {self.source.name!r}: {self.format}, {len(self.stages)} stages, {outcome}>"
