"""Tracing all of a source in one run, which suits any pipeline."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

from inspector.core.accounts.sequences import LineIndex
from inspector.core.accounts.span import Range
from inspector.core.findings.collector import Collector
from inspector.core.findings.finding import Finding
from inspector.core.mining.chunking import RunDrawers
from inspector.core.runs.drawers import cut_whole
from inspector.core.runs.pipeline import StagePair, StagePlan
from inspector.core.runs.run import Run
from inspector.core.runs.window import TextBefore, Window
from inspector.core.sources.source import Source
from inspector.core.trace.coverage import Coverage, Failure
from inspector.core.trace.survey import Need, Survey, last_totals, mining_totals, stage_totals


@dataclass(kw_only=True)
class _WholeSurvey(Survey):
    """A survey that keeps the one run over the whole source."""

    is_of_one_run = True

    run: Run

    def for_another_process(self) -> Self:
        if not self.run.error:
            self.run.effect(self.run.plan.sanitizer)  # so that showing it costs the screen nothing
        run = copy(self.run)
        run.data = b""  # whoever adopts it has the source already
        return replace(self, run=run)


class WholeText(Coverage):
    """Covers a source with one run. A provisional one cuts no drawers, since those may depend on much else."""

    is_whole = True
    known: _WholeSurvey | None

    def __init__(self, source: Source, plan: StagePlan, *, is_provisional: bool = False) -> None:
        super().__init__(source, plan)
        self.is_provisional = is_provisional
        self._lines: dict[int, LineIndex[str]] = {}

    def survey(self, need: Need) -> _WholeSurvey:
        if self.known is None:
            run = Run(self.source, self.plan)
            if self.plan.mine and not self.is_provisional:
                run.placed = cut_whole(run, self.source, self.plan.mine)
            self.known = _WholeSurvey(Need.OUTPUT, run=run)
        known, run = self.known, self.known.run
        if Need.COUNTS in need and Need.COUNTS not in known.has:
            mined = run.plan.between(run.last_transform, run.last)
            known.totals = stage_totals(run) | {one: mining_totals(run.input(one), run.effect(one)) for one in mined}
        if Need.FINDINGS in need and Need.FINDINGS not in known.has:
            known.totals, known.findings = known.totals or last_totals(run), self._findings(run)
        known.has |= need
        return known

    def _findings(self, run: Run) -> list[Finding]:
        collector = Collector(self.source, self.plan)
        collector.add(run)
        if run.placed:
            collector.add_losses_at_cuts(run)
            collector.add_exclusion(run.placed.chunking.exclusion)
        return collector.findings()

    def learn(self, need: Need) -> None:
        """Make only the run. Counts and findings wait until they are asked for."""
        self.survey(Need.OUTPUT)

    @property
    def run(self) -> Run:
        return (self.known or self.survey(Need.OUTPUT)).run

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        yield self.run

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        yield self.run, Range(start, end)

    def run_with_output(self, offset: int) -> Run:
        return self.run

    def output_between(self, start: int, end: int) -> str:
        assert self.run.placed
        return (self.run.placed.text or "")[start:end]  # for an item of a bundle, more than the run's own text

    def window(self, number: int) -> Window:
        return self._window(number, self.run)

    def text_before(self, run: Run, stage: int, offset: int) -> TextBefore:
        if stage not in self._lines:
            self._lines[stage] = LineIndex(run.text(stage), "\n")
        return TextBefore(self._lines[stage].before(offset), offset)

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int:
        beyond = self.window_count if direction > 0 else -1
        if not any(self.run.account(stage) for stage in self.plan.between(*stages)):
            return beyond
        return next((n for n in range(number, beyond, direction) if self.window(n).touched(stages)), beyond)

    def adopt(self, survey: Survey) -> None:
        super().adopt(survey)
        self.run.data = self.source.data

    @property
    def failure(self) -> Failure | None:
        stage, error = self.run.failed_stage, self.run.error
        return Failure(stage, error) if stage and error else None

    def placed(self) -> RunDrawers | None:
        return self.run.placed
