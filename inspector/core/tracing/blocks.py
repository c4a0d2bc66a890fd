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
from typing import Any

from inspector.core.accounts.span import Range
from inspector.core.analysis.collector import Collector
from inspector.core.analysis.findings import Finding
from inspector.core.mining.chunking import Chunking, Placed
from inspector.core.mining.project_chunker import ProjectChunker
from inspector.core.pipeline.plan import RAW, Plan, StagePair
from inspector.core.process.progress import report_progress
from inspector.core.runs.run import Counts, Run
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.tracing.coverage import Coverage, Need
from inspector.core.tracing.seams import BLOCK_BYTES, seam_before, seam_from
from inspector.core.tracing.survey import Survey, Tally, Totals, add_sanitized, counts_of
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH, SanitizerVerdict, clean, controls_in

_QUICK_BLOCKS = 2  # how many may be traced for one repaint
_FEW_WINDOWS = 8
_FEW_CHARACTERS = 16

_Touched = dict[int, Sequence[int]]  # for each stage that changes a block, the windows in which it may


class Blockwise(Coverage):
    def __init__(self, source: Source, plan: Plan) -> None:
        super().__init__(source, plan)
        self._block_count = math.ceil(len(source.data) / BLOCK_BYTES)
        self._tallied = [stage.number for stage in plan.stages if stage.number not in plan.mining]
        self._tallies = {0: Tally(dict.fromkeys(self._tallied, 0), dict.fromkeys(self._tallied, 0))}  # by cut
        self._tallied_cuts = [0]
        self._touched: dict[int, _Touched] = {}  # by block
        self._allowance = _QUICK_BLOCKS
        self._full_survey: Survey | None = None
        self._outline: Survey | None = None  # a survey of the last transform alone, which is quicker

    @property
    def failure(self) -> None:
        """No local transform can fail."""

    def _cut_from(self, offset: int) -> int:
        return seam_from(self.source.data, offset)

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

    def _runs_alone(self) -> Iterator[Run]:
        """Without their drawers."""
        return (self._run(start, end) for start, end in self.blocks())

    def _place(self, run: Run, chunking: Chunking | None) -> Run:
        if chunking is not None and (tally := self._tally(run.start)):
            run.placed = Placed(chunking, tally.characters[self.plan.last_transform])
        return run

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        chunking = self._survey().chunking if self.plan.mine else None
        for start, end in self.blocks():
            reach = end
            for _ in range(overlap):
                reach = self._cut_from(reach + 1)
            run = self._place(self._run(start, reach), chunking)
            run.end = end
            yield run

    def _record_tally(self, run: Run) -> None:
        if run.end not in self._tallies:
            self._tallies[run.end] = self._tallies[run.start].after(run)
            insort(self._tallied_cuts, run.end)

    @property
    def _chunking(self) -> Chunking | None:
        """If it is known yet."""
        return self._full_survey.chunking if self._full_survey else None

    def _tally(self, cut: int) -> Tally | None:
        nearest = self._tallied_cuts[bisect_right(self._tallied_cuts, cut) - 1]
        if 0 < cut - nearest <= _QUICK_BLOCKS * BLOCK_BYTES:
            self._record_tally(self._place(self._run(nearest, cut), self._chunking))
        return self._tallies.get(cut)

    def lines_before(self, run: Run, stage: int, offset: int) -> int | None:
        within = run.text(stage).count("\n", 0, offset)
        if stage == RAW:
            return self.source.line_at(run.start) - 1 + within
        tally = self._tally(run.start)
        return tally.line_feeds[stage] + within if tally and stage in tally.line_feeds else None

    def characters_before(self, run: Run, stage: int, offset: int) -> int | None:
        tally = self._tally(run.start)
        return tally.characters[stage] + offset if tally and stage in tally.characters else None

    def _window_may_be_truncated(self, number: int) -> bool:
        return self.window_start(number + 1) > MAX_CONTENT_LENGTH

    def _cut_before_window(self, number: int) -> int:
        """Before, not at: a window needs the character before it, to know whether it starts a line."""
        return seam_before(self.source.data, self.window_start(number))

    def can_show(self, number: int, stage: int) -> bool:
        if stage in self.plan.mining:
            return self._chunking is not None
        if stage == self.plan.sanitizer and self._window_may_be_truncated(number):
            return self._tally(self._cut_before_window(number)) is not None
        return True

    def window(self, number: int) -> Window:
        run = self._run(self._cut_before_window(number), self._cut_from(self.window_start(number + 1)))
        if self._window_may_be_truncated(number) and (tally := self._tally(run.start)):
            run.sanitizer_room = max(MAX_CONTENT_LENGTH - tally.characters[self.plan.sanitizer], 0)
        self._allowance = _QUICK_BLOCKS
        return self._window(number, self._place(run, self._chunking))

    def _windows_between(self, start: int, end: int) -> range:
        return range(self.window_at(start), self.window_at(end) + 1)

    def _changed_windows(self, run: Run, stage: int) -> Sequence[int]:
        """Those that a stage may change. With many changes or few windows, it is not worth finding out which."""
        if self.window_count <= _FEW_WINDOWS or sum(run.counts(stage)) > _FEW_CHARACTERS:
            return self._windows_between(run.start, run.start + len(run.data))

        def raw_offset(offset: int) -> int:
            return run.byte_offset(run.position(offset, self.plan[stage].reads, RAW))

        windows: list[int] = []
        for change in run.account(stage):
            windows += self._windows_between(raw_offset(change.old_start), raw_offset(change.old_end))
        return windows

    def _touched_in(self, run: Run) -> _Touched:
        changing = (stage for stage in self._tallied if stage != RAW and run.changed(stage))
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

    def _survey(self) -> Survey:
        if self._full_survey:
            return self._full_survey
        plan, mine = self.plan, self.plan.mine
        transforms = plan.between(RAW, plan.last_transform)
        totals = {stage: Totals() for stage in (RAW, *transforms)}
        collector, chunker = Collector(self.source, plan), ProjectChunker(mine) if mine else None
        touched: dict[int, _Touched] = {block: {} for block in range(self._block_count)}
        for run in self._runs_alone():
            collector.add(run)
            add_sanitized(run, totals)
            for stage in transforms:
                totals[stage].count(run.counts(stage))
            self._record_tally(run)
            touched[run.start // BLOCK_BYTES] = self._touched_in(run)
            if chunker:
                chunker.feed(run.text(plan.last_transform)[: run.length(plan.last_transform)])
        chunking = None
        if mine and chunker:
            exclusion = self.source.standing_in(mine).projects
            length = totals[plan.last_transform].length
            chunking = Chunking.of_nothing(length, exclusion) if exclusion else chunker.finish()
            totals |= self._survey_drawers(chunking, length, collector)
        self._full_survey, self._touched = Survey(totals, collector.findings(), chunking), touched
        return self._full_survey

    def _survey_drawers(self, chunking: Chunking, length: int, collector: Collector) -> dict[int, Totals]:
        """A second pass, now that the cuts are known. It adds the mine's stages to the tallies."""
        stages = self.plan.mining
        totals, nothing = {stage: Totals() for stage in stages}, dict.fromkeys(stages, 0)
        collector.add_exclusion(chunking.exclusion)
        self._tallied_cuts = sorted({0, *(end for _, end in self.blocks())})
        self._tallies = {cut: self._tallies[cut] for cut in self._tallied_cuts}
        tally = Tally(nothing, nothing)
        mined = dict.fromkeys(self._tallied_cuts, tally)
        if chunking.exclusion:  # the chunker takes all of it
            totals[stages[0]].removed = length
        else:
            for run in self._runs_alone():
                collector.add_losses_at_cuts(self._place(run, chunking))
                for stage in stages:
                    totals[stage].count(run.counts(stage))
                mined[run.end] = tally = tally.after(run)
        for cut, (line_feeds, characters) in mined.items():
            self._tallies[cut].line_feeds.update(line_feeds)
            self._tallies[cut].characters.update(characters)
        return totals

    def placed(self) -> Placed | None:
        chunking = self._survey().chunking if self.plan.mine else None
        return None if chunking is None else Placed(chunking, 0)

    def _output_with_outline(self) -> str:
        """`run` prints the output and then the findings, so one pass does for both."""
        last, parts = self.plan.last_transform, []
        totals, collector = {last: Totals()}, Collector(self.source, self.plan)
        for run in self._runs_alone():
            collector.add(run)
            add_sanitized(run, totals)
            parts.append(run.text(last)[: run.length(last)])
        self._outline = Survey(totals, collector.findings())
        return "".join(parts)

    def learn(self, need: Need) -> None:
        if Need.COUNTS in need:
            self._survey()

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        first, stop = seam_before(self.source.data, start), self._cut_from(end)
        yield self._place(self._run(first, stop), self._survey().chunking if self.plan.mine else None), (start, end)

    def output(self, stage: int) -> str:
        if stage == self.plan.sanitizer:
            text = self.output(self.plan[stage].reads)
            cleaned, _ = clean(text, controls_in(text))
            return cleaned[:MAX_CONTENT_LENGTH]
        if stage == self.plan.last_transform and not (self._outline or self._full_survey or self.plan.mine):
            return self._output_with_outline()
        return "".join([run.text(stage)[: run.length(stage)] for run in self.runs()])

    def counts(self, stage: int) -> Counts:
        is_outlined = self._outline and stage == self.plan.sanitizer
        return counts_of(stage, self.plan, ((is_outlined and self._outline) or self._survey()).totals)

    def verdict(self, stage: int) -> SanitizerVerdict:
        survey = self._outline if self._outline and stage in self._outline.totals else self._survey()
        return survey.totals[stage].verdict()

    def findings(self) -> list[Finding]:
        return (self._outline or self._survey()).findings

    def export(self) -> Any:
        return self._survey(), self._tallies, self._touched

    def adopt(self, exported: Any) -> None:
        self._full_survey, self._tallies, self._touched = exported
        self._tallied_cuts = sorted(self._tallies)
