"""Tracing a chat in blocks that a `Splitter` finds. `chat_survey` adds the blocks up.

A *provisional* coverage never surveys. It shows any block at once, on the assumption that no other changes how the chat
is read, and it knows no drawers.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from inspector.core.accounts.span import Range
from inspector.core.findings.order import free_stages, worth_swapping
from inspector.core.mining.chunking import RunDrawers
from inspector.core.runs.pipeline import RAW, StagePair, StagePlan
from inspector.core.runs.run import Place, Run
from inspector.core.runs.window import TextBefore, Window
from inspector.core.sources.source import Source
from inspector.core.system.forking import spread_in_batches
from inspector.core.trace.bundle_seams import BundleSplitter
from inspector.core.trace.chat_seams import LineSplitter
from inspector.core.trace.coverage import WINDOW_BYTES, Coverage, Unsplittable
from inspector.core.trace.splitter import Anchor, Splitter
from inspector.core.trace.survey import Need, Survey
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH, clean, controls_in

if TYPE_CHECKING:  # slow to import, and the first screen needs none of them
    from inspector.core.findings.ledger import Ledger
    from inspector.core.trace.chat_survey import BlockSummary, ChatSurvey, Surveyor

T = TypeVar("T")

BLOCK_BYTES = 64 * 1024
_RUNS_KEPT = 8
_QUICK_BLOCKS = 2  # how many may be searched for one repaint


class ChatBlocks(Coverage):
    """Covers a chat with a run for each block of its lines, or of its conversations."""

    can_grow = True
    known: ChatSurvey | None

    def __init__(
        self, source: Source, plan: StagePlan, *, block_bytes: int = BLOCK_BYTES, is_provisional: bool = False
    ) -> None:
        super().__init__(source, plan)
        self.is_provisional = is_provisional
        self._block_bytes = block_bytes
        self._viewed: dict[int, Run] = {}

    @cached_property
    def splitter(self) -> Splitter:
        splitter = BundleSplitter if self.source.may_be_bundle else LineSplitter
        return splitter(self.source, self.plan, self._block_bytes)

    @cached_property
    def _surveyor(self) -> Surveyor:
        from inspector.core.trace.chat_survey import Surveyor  # slow to import

        return Surveyor(self.splitter)

    def learn(self, need: Need) -> None:
        if not self.is_provisional:
            self.survey(need)

    def survey(self, need: Need) -> ChatSurvey:
        if self.known is None or need not in self.known.has:
            self.known = self._surveyor.survey(need | self.known.has if self.known else need)
        return self.known

    def grown(self, source: Source) -> ChatBlocks | None:
        if not self.known or source.may_be_bundle:
            return None
        later = ChatBlocks(source, self.plan, block_bytes=self._block_bytes)
        with suppress(Unsplittable):
            later._surveyor.resume(self._surveyor)
        return later

    @property
    def _results(self) -> ChatSurvey:
        assert self.known
        return self.known

    @property
    def _summaries(self) -> list[BlockSummary]:
        """The summary of each block, made on first use: results that were adopted from a worker hold no text."""
        if not self._surveyor.summaries:
            self._surveyor.survey(Need.OUTPUT)
        return self._surveyor.summaries

    # Runs

    def _block_of(self, run: Run) -> int:
        return bisect_left(self._results.seams, run.own_start)

    def _run(self, first: Anchor, last: Anchor, reach: Anchor | None = None) -> Run:
        """Trace the block between two anchors, and on as far as `reach`, with its drawers if they are known."""
        run, known = self.splitter.run(first, reach or last), self.known
        run.end = last.seam
        if run.error:
            return run
        last_transform, sanitizer = self.plan.last_transform, self.plan.sanitizer
        lead = run.text(last_transform)[: first.lead[last_transform]]
        if known and known.chunking is not None:
            run.placed = RunDrawers(known.chunking, known.bases[self._block_of(run)] - len(lead))
        before = known.columns[sanitizer].characters_before[self._block_of(run)] if known and known.columns else 0
        run.sanitizer_room = len(clean(lead, controls_in(lead))[0]) + max(MAX_CONTENT_LENGTH - before, 0)
        return run

    def _run_of(self, summary: BlockSummary, overlap: int = 0) -> Run:
        """Trace a surveyed block again, reaching at least `overlap` characters into the next."""
        if isinstance(self.splitter, LineSplitter):
            return self._run(summary.first, summary.last, self.splitter.reaching(summary.last, overlap))
        summaries, reach = self._summaries, summary.last
        for block in range(bisect_left(self._results.seams, reach.seam), len(summaries)):
            if overlap <= 0:
                break
            overlap, reach = overlap - summaries[block].output.length, summaries[block].last
        return self._run(summary.first, summary.last, reach)

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        return (self._run_of(summary, overlap) for summary in self._summaries)

    def _each_of(self, summaries: list[BlockSummary], work: Callable[[Run], T], overlap: int) -> Iterator[T]:
        return spread_in_batches(lambda summary: work(self._run_of(summary, overlap)), summaries, 1)

    def each_run(self, work: Callable[[Run], T], overlap: int = 0) -> Iterator[T]:
        return self._each_of(self._summaries, work, overlap)

    def search(self, work: Callable[[Run], T], text: str, *, ignore_case: bool, overlap: int) -> Iterator[T]:
        """Pass over the blocks that have the text neither in their bytes nor in their output."""
        from inspector.core.findings.prefilter import Prefilter  # slow to import

        if "\\" in text:  # the reader may write an escape that a later stage cuts off
            return self.each_run(work, overlap)
        summaries, prefilter = self._summaries, Prefilter(text, ignore_case)
        output, pattern = self._surveyor.output, re.compile(re.escape(text), re.IGNORECASE if ignore_case else 0)
        possible = [
            summary
            for summary, (start, end) in zip(summaries, pairwise(output.bases), strict=True)
            if prefilter.passes(self.source.data[summary.first.start : summary.last.end + overlap])
            or pattern.search(output[start : end + len(text)])
        ]
        return self._each_of(possible, work, overlap)

    def _run_at(self, raw_offset: int) -> Run:
        """Return the run of the block that has a byte. It reaches far enough to hold any window that starts in it."""
        splitter, number = self.splitter, self.splitter.block_at(raw_offset)
        if number not in self._viewed:
            if len(self._viewed) >= _RUNS_KEPT:
                del self._viewed[next(iter(self._viewed))]
            first, last = splitter.anchor(number), splitter.following(number)
            assert first
            reach = last if last == splitter.end else splitter.beyond(last.seam + 2 * WINDOW_BYTES)
            self._viewed[number] = self._run(first, last, reach)
        return self._viewed[number]

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        while start < end:
            run = self._run_at(start)
            yield run, Range(start, min(end, run.end))
            start = run.end

    def run_with_output(self, offset: int) -> Run:
        return self._run_at(self._results.seams[bisect_right(self._results.bases, offset) - 1])

    def output_between(self, start: int, end: int) -> str:
        if not self._surveyor.summaries:  # the results came from a worker
            return super().output_between(start, end)
        return self._surveyor.output[start:end]

    def placed(self) -> RunDrawers | None:
        placed = super().placed()
        return placed._replace(text=self._surveyor.output) if placed and self._surveyor.summaries else placed

    # Windows

    def window(self, number: int) -> Window:
        return self._window(number, self._run_at(self.window_start(number)))

    def can_show(self, number: int, stage: int) -> bool:
        if self.known and self.known.columns:
            return True
        if stage in self.plan.mining and not self.known:
            return False
        if stage == self.plan.sanitizer and self.window_start(number + 1) > MAX_CONTENT_LENGTH // 4:
            return False  # it may be cut short by now
        return not self._run_at(self.window_start(number)).error

    def text_before(self, run: Run, stage: int, offset: int) -> TextBefore | None:
        start = run.own(stage)[0]
        within = run.text(stage).count("\n", start, offset)
        if self.known and self.known.columns:
            column, block = self.known.columns[stage], self._block_of(run)
            return TextBefore(
                column.line_feeds_before[block] + within, column.characters_before[block] + offset - start
            )
        if not run.own_start:
            return TextBefore(within, offset)
        return TextBefore(self.source.line_at(run.own_start) - 1 + within, None) if stage == RAW else None

    def _may_change(self, block: int, stages: list[int]) -> bool:
        """Tell from the survey whether any of these stages may change a block."""
        columns, sanitizer = self._results.columns, self.plan.sanitizer
        is_cut = sanitizer in stages and columns[sanitizer].characters_before[block + 1] > MAX_CONTENT_LENGTH
        return is_cut or any(columns[stage].changed[block] for stage in stages)

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        between, seams = self.plan.between(*stages), self.known.seams if self.known and self.known.columns else None
        first = number
        while between and 0 <= number < self.window_count:
            if seams:
                edges = self.window_start(number), self.window_start(number + 1)
                start, stop = (bisect_right(seams, edge) - 1 for edge in edges)
                if not any(self._may_change(block, between) for block in range(start, stop + 1)):
                    edge = seams[start] if direction < 0 else seams[stop + 1] if stop + 1 < len(seams) else None
                    there = self.window_count if edge is None else self.window_at(edge)
                    number = max(there, number + 1) if direction > 0 else min(there, number - 1)
                    continue
            elif abs(number - first) * WINDOW_BYTES > _QUICK_BLOCKS * self._block_bytes:
                return None
            if not self.can_show(number, stages.until) or self.window(number).touched(stages):
                return number
            number += direction
        return self.window_count if direction > 0 else -1

    # Results
    def pieces(self, stage: int) -> Iterator[str]:
        if stage == self.plan.last_transform:
            return (self._surveyor.output.piece(block) for block in range(len(self._summaries)))
        return super().pieces(stage)

    def ledger(self) -> Ledger:
        return self._surveyor.ledger(self._results, self._run_of)

    def order_hints(self, stages: list[int]) -> dict[int, Place]:
        if Need.ORDER not in self._results.has or stages != worth_swapping(self.plan, free_stages(self.plan)):
            return super().order_hints(stages)
        later_first = (summary.order_hints for summary in reversed(self._surveyor.summaries))
        return {stage: place for hints in later_first for stage, place in hints.items()}

    def adopt(self, survey: Survey) -> None:
        super().adopt(survey)
        self.splitter.adopt(self._results.seams, self._results.format, self._results.mark)
