"""Tracing all of a source in one run, which suits any pipeline."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from inspector.core.accounts.sequences import LineIndex
from inspector.core.accounts.span import Range
from inspector.core.analysis.collector import Collector
from inspector.core.analysis.findings import Finding
from inspector.core.mining.chunking import Placed
from inspector.core.pipeline.plan import RAW, Plan, StagePair
from inspector.core.runs.drawers import cut_whole
from inspector.core.runs.run import Counts, Run
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.tracing.coverage import Coverage, Failure, Need
from inspector.core.write_sanitizer import SanitizerVerdict, sanitize


class WholeText(Coverage):
    def __init__(self, source: Source, plan: Plan, *, is_provisional: bool = False) -> None:
        """A provisional one cuts no drawers, since those may depend on much else."""
        super().__init__(source, plan)
        self.is_provisional = is_provisional
        self._run: Run | None = None
        self._verdicts: dict[int, SanitizerVerdict] = {}
        self._findings: list[Finding] | None = None
        self._lines: dict[int, LineIndex[str]] = {}

    @property
    def run(self) -> Run:
        if self._run is None:
            run = Run(self.source, self.plan)
            run.placed = (
                cut_whole(run, self.source, self.plan.mine) if self.plan.mine and not self.is_provisional else None
            )
            self._run = run
        return self._run

    @property
    def has_run(self) -> bool:
        return self._run is not None

    @property
    def failure(self) -> Failure | None:
        stage, error = self.run.failed_stage, self.run.error
        return Failure(stage, error) if stage and error else None

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        yield self.run

    def window(self, number: int) -> Window:
        return self._window(number, self.run)

    def lines_before(self, run: Run, stage: int, offset: int) -> int:
        if stage not in self._lines:
            self._lines[stage] = LineIndex(run.text(stage), "\n")
        return self._lines[stage].before(offset)

    def characters_before(self, run: Run, stage: int, offset: int) -> int:
        return offset

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int:
        beyond = self.window_count if direction > 0 else -1
        if not any(self.run.account(stage) for stage in self.plan.between(*stages)):
            return beyond
        return next((n for n in range(number, beyond, direction) if self.window(n).touched(stages)), beyond)

    def can_show(self, number: int, stage: int) -> bool:
        return not (self.is_provisional and stage in self.plan.mining)

    def learn(self, need: Need) -> None:
        if Need.COUNTS in need:
            self._run = self.run

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        yield self.run, (start, end)

    def placed(self) -> Placed | None:
        return self.run.placed

    def output(self, stage: int) -> str:
        return self.run.text(stage)

    def counts(self, stage: int) -> Counts:
        return self.run.counts(stage)

    def verdict(self, stage: int) -> SanitizerVerdict:
        while stage != RAW and self.run.text(stage) is self.run.input(stage):
            stage = self.plan[stage].reads
        if stage not in self._verdicts:
            self._verdicts[stage] = SanitizerVerdict.of(sanitize(self.run.text(stage)))
        return self._verdicts[stage]

    def findings(self) -> list[Finding]:
        if self._findings is None:
            collector = Collector(self.source, self.plan)
            collector.add(self.run)
            if self.run.placed:
                collector.add_losses_at_cuts(self.run)
                collector.add_exclusion(self.run.placed.chunking.exclusion)
            self._findings = collector.findings()
        return self._findings

    def export(self) -> Any:
        for stage in self.run.transformed:
            self.verdict(stage)
        if not self.run.error:
            for stage in (*self.plan.mining, self.plan.sanitizer):
                self.counts(stage)
        findings, run = self.findings(), copy(self.run)
        run.data = b""  # whoever adopts it has the source already
        return run, self._verdicts, findings

    def adopt(self, exported: Any) -> None:
        self._run, self._verdicts, self._findings = exported
        self.run.data = self.source.data
