"""Tracing in blocks, only where the user looks. `cuts` says why that is safe.

    source    ├── block 0 ──┼── block 1 ──┼── block 2 ──┤     64 KiB each
    on screen                  ├ window ┤                     2 KiB, traced alone from the cuts around it, at once
    survey    ─────────────────────────────────────────▶      one pass over all blocks, in the background

The survey learns what no block knows: the counts, the findings, and the lines and characters before each block.
Until it is done, a far window has no line numbers, and a stage that depends on all the text before it cannot be shown.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.analysis.collector import Collector
from inspector.core.analysis.findings import Finding
from inspector.core.pipeline.plan import RAW, Plan, StagePair
from inspector.core.process.progress import report_progress
from inspector.core.runs.run import Counts, Run
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.tracing.coverage import Coverage
from inspector.core.tracing.cuts import BLOCK_BYTES, cut_before, cut_from
from inspector.core.write_sanitizer import FLAGS, MAX_CONTENT_LENGTH, SanitizerVerdict, clean, controls_in

_QUICK_BLOCKS = 2  # how many may be traced for one repaint
_FEW_CHARACTERS = 16

_Touched = dict[int, Sequence[int]]  # for each stage that changes a block, the windows in which it may


class _Tally(NamedTuple):
    """What comes before a cut, by stage."""

    line_feeds: list[int]
    characters: list[int]


@dataclass
class _Totals:
    """Of one stage, over all blocks."""

    removed: int = 0
    added: int = 0
    length: int = 0
    cleaned_length: int = 0
    flags: set[str] = field(default_factory=set)


class _Survey(NamedTuple):
    totals: dict[int, _Totals]
    findings: list[Finding]


class Blockwise(Coverage):
    def __init__(self, source: Source, plan: Plan) -> None:
        super().__init__(source, plan)
        self._block_count = math.ceil(len(source.data) / BLOCK_BYTES)
        self._tallies = {0: _Tally([0] * len(plan.stages), [0] * len(plan.stages))}  # by cut
        self._tallied_cuts = [0]
        self._touched: dict[int, _Touched] = {}  # by block
        self._allowance = _QUICK_BLOCKS
        self._full_survey: _Survey | None = None
        self._outline: _Survey | None = None  # a survey of the last transform alone, which is quicker

    @property
    def failure(self) -> None:
        """No local transform can fail."""

    def _cut_from(self, offset: int) -> int:
        return cut_from(self.source.data, offset)

    def _run(self, start: int, end: int) -> Run:
        run = Run(self.source, self.plan, (start, end))
        run.sanitizer_room = len(run.data)
        return run

    def _block(self, number: int) -> Range:
        return self._cut_from(number * BLOCK_BYTES), self._cut_from((number + 1) * BLOCK_BYTES)

    def blocks(self) -> Iterator[Range]:
        for number in range(self._block_count):
            report_progress(number / self._block_count)
            start, end = self._block(number)
            if start < end:
                yield start, end

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        for start, end in self.blocks():
            reach = end
            for _ in range(overlap):
                reach = self._cut_from(reach + 1)
            run = self._run(start, reach)
            run.end = end
            yield run

    def _record_tally(self, run: Run) -> None:
        if run.end not in self._tallies:
            before, stages = self._tallies[run.start], range(len(self.plan.stages))
            insort(self._tallied_cuts, run.end)
            self._tallies[run.end] = _Tally(
                [before.line_feeds[stage] + run.text(stage).count("\n") for stage in stages],
                [before.characters[stage] + run.length(stage) for stage in stages],
            )

    def _tally(self, cut: int) -> _Tally | None:
        nearest = self._tallied_cuts[bisect_right(self._tallied_cuts, cut) - 1]
        if 0 < cut - nearest <= _QUICK_BLOCKS * BLOCK_BYTES:
            self._record_tally(self._run(nearest, cut))
        return self._tallies.get(cut)

    def lines_before(self, run: Run, stage: int, offset: int) -> int | None:
        within = run.text(stage).count("\n", 0, offset)
        if stage == RAW:
            return self.source.line_at(run.start) - 1 + within
        tally = self._tally(run.start)
        return tally.line_feeds[stage] + within if tally else None

    def characters_before(self, run: Run, stage: int, offset: int) -> int | None:
        tally = self._tally(run.start)
        return tally.characters[stage] + offset if tally else None

    def _window_may_be_truncated(self, number: int) -> bool:
        return self.window_start(number + 1) > MAX_CONTENT_LENGTH

    def _cut_before_window(self, number: int) -> int:
        """Before, not at: a window needs the character before it, to know whether it starts a line."""
        return cut_before(self.source.data, self.window_start(number))

    def can_show(self, number: int, stage: int) -> bool:
        if stage == self.plan.sanitizer and self._window_may_be_truncated(number):
            return self._tally(self._cut_before_window(number)) is not None
        return True

    def window(self, number: int) -> Window:
        run = self._run(self._cut_before_window(number), self._cut_from(self.window_start(number + 1)))
        if self._window_may_be_truncated(number) and (tally := self._tally(run.start)):
            run.sanitizer_room = max(MAX_CONTENT_LENGTH - tally.characters[self.plan.sanitizer], 0)
        self._allowance = _QUICK_BLOCKS
        return self._window(number, run)

    def _windows_between(self, start: int, end: int) -> range:
        return range(self.window_at(start), self.window_at(end) + 1)

    def _changed_windows(self, run: Run, stage: int) -> Sequence[int]:
        """Those that a stage may change. Where changes are many, it is not worth finding out which are spared."""
        if sum(run.counts(stage)) > _FEW_CHARACTERS:
            return self._windows_between(run.start, run.start + len(run.data))

        def raw_offset(offset: int) -> int:
            return run.byte_offset(run.position(offset, self.plan[stage].reads, RAW))

        windows: list[int] = []
        for change in run.account(stage):
            windows += self._windows_between(raw_offset(change.old_start), raw_offset(change.old_end))
        return windows

    def _touched_in(self, run: Run) -> _Touched:
        changing = (stage.number for stage in self.plan.stages[1:] if run.changed(stage.number))
        return {stage: self._changed_windows(run, stage) for stage in changing}

    def _block_at(self, offset: int) -> int:
        number = min(offset // BLOCK_BYTES, self._block_count - 1)
        return number - 1 if self._cut_from(number * BLOCK_BYTES) > offset else number

    def _block_may_be_truncated(self, block: int) -> bool:
        _, end = self._block(block)
        length = self._tallies[end].characters[self.plan.sanitizer] if end in self._tallies else end
        return length > MAX_CONTENT_LENGTH

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        if direction > 0:
            blocks = range(self._block_at(self.window_start(number)), self._block_count)
        else:
            blocks = range(self._block_at(self.window_start(number + 1) - 1), -1, -1)
        between = self.plan.between(*stages)
        for block in blocks:
            if block not in self._touched and self._allowance:
                self._allowance -= 1
                self._touched[block] = self._touched_in(self._run(*self._block(block)))
            touched = self._touched.get(block)
            if touched is None or (self.plan.sanitizer in between and self._block_may_be_truncated(block)):
                candidates: Sequence[int] = self._windows_between(*self._block(block))
            else:
                candidates = [window for stage in between for window in touched.get(stage, ())]
            if ahead := [window for window in candidates if (window - number) * direction >= 0]:
                nearest = min(ahead) if direction > 0 else max(ahead)
                return None if touched is None and nearest == number else nearest
        return self.window_count if direction > 0 else -1

    def _add_to_totals(self, run: Run, totals: dict[int, _Totals]) -> None:
        controls = controls_in(run.text(min(totals)))  # local transforms add none
        cleaned_text = None
        for stage, total in totals.items():
            if run.text(stage) is not cleaned_text:
                cleaned_text = run.text(stage)
                cleaned, flags = clean(cleaned_text, controls)
            total.length += run.length(stage)
            total.cleaned_length += len(cleaned) - run.padding
            total.flags.update(flags)

    def _survey(self) -> _Survey:
        if self._full_survey is None:
            transforms = self.plan.between(RAW, self.plan.last_transform)
            totals = {stage: _Totals() for stage in (RAW, *transforms)}
            collector = Collector(self.source, self.plan)
            touched: dict[int, _Touched] = {block: {} for block in range(self._block_count)}
            for run in self.runs():
                collector.add(run)
                self._add_to_totals(run, totals)
                for stage in transforms:
                    counts = run.counts(stage)
                    totals[stage].removed += counts.removed
                    totals[stage].added += counts.added
                self._record_tally(run)
                touched[run.start // BLOCK_BYTES] = self._touched_in(run)
            self._full_survey, self._touched = _Survey(totals, collector.findings()), touched
        return self._full_survey

    def _output_with_outline(self) -> str:
        """`run` prints the output and then the findings, so one pass does for both."""
        last, parts = self.plan.last_transform, []
        totals, collector = {last: _Totals()}, Collector(self.source, self.plan)
        for run in self.runs():
            collector.add(run)
            self._add_to_totals(run, totals)
            parts.append(run.text(last)[: run.length(last)])
        self._outline = _Survey(totals, collector.findings())
        return "".join(parts)

    def prepare(self) -> None:
        self._survey()

    def output(self, stage: int) -> str:
        if stage == self.plan.sanitizer:
            text = self.output(self.plan[stage].reads)
            cleaned, _ = clean(text, controls_in(text))
            return cleaned[:MAX_CONTENT_LENGTH]
        if stage == self.plan.last_transform and not (self._outline or self._full_survey):
            return self._output_with_outline()
        return "".join([run.text(stage)[: run.length(stage)] for run in self.runs()])

    def counts(self, stage: int) -> Counts:
        if stage == self.plan.sanitizer:
            verdict = self.verdict(self.plan[stage].reads)
            return Counts(verdict.original_length - verdict.cleaned_length, 0)
        total = self._survey().totals[stage]
        return Counts(total.removed, total.added)

    def verdict(self, stage: int) -> SanitizerVerdict:
        survey = self._outline if self._outline and stage in self._outline.totals else self._survey()
        total = survey.totals[stage]
        flags = total.flags | {"truncated"} if total.cleaned_length > MAX_CONTENT_LENGTH else total.flags
        in_order = tuple(flag for flag in FLAGS if flag in flags)
        return SanitizerVerdict(in_order, total.length, min(total.cleaned_length, MAX_CONTENT_LENGTH))

    def findings(self) -> list[Finding]:
        return (self._outline or self._survey()).findings

    def export(self) -> Any:
        return self._survey(), self._tallies, self._touched

    def adopt(self, exported: Any) -> None:
        self._full_survey, self._tallies, self._touched = exported
        self._tallied_cuts = sorted(self._tallies)
