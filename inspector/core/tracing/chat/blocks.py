"""A chat traced in blocks of records. `splitting` says why that is safe, and `surveying` adds the blocks up.

A *provisional* one never surveys. It shows any block at once, on the assumption that no other changes how the chat
is read, and it knows no drawers.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from inspector.core.accounts.span import Range
from inspector.core.analysis.findings import Finding
from inspector.core.analysis.order import free_stages, worth_swapping
from inspector.core.mining.chunking import Placed
from inspector.core.pipeline.plan import RAW, Plan, StagePair
from inspector.core.process.forking import spread
from inspector.core.process.progress import report_progress
from inspector.core.runs.run import Counts, Place, Run
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.tracing.coverage import WINDOW_BYTES, Coverage, Need, Unsplittable
from inspector.core.tracing.survey import counts_of
from inspector.core.write_sanitizer import MAX_CONTENT_LENGTH, SanitizerVerdict, clean, controls_in, sanitize

if TYPE_CHECKING:  # slow to import, and the first screen needs none of them
    from inspector.core.analysis.ledger import Ledger
    from inspector.core.conversation.index import TurnIndex
    from inspector.core.tracing.chat.splitting import Anchor, Splitter
    from inspector.core.tracing.chat.summary import BlockSummary
    from inspector.core.tracing.chat.surveying import Surveyed, Surveyor

T = TypeVar("T")

BLOCK_BYTES = 64 * 1024
_RUNS_KEPT = 8
_QUICK_BLOCKS = 2  # how many may be searched for one repaint


class ChatBlocks(Coverage):
    can_grow = True

    def __init__(
        self, source: Source, plan: Plan, *, block_bytes: int = BLOCK_BYTES, is_provisional: bool = False
    ) -> None:
        super().__init__(source, plan)
        self.is_provisional = is_provisional
        self._block_bytes = block_bytes
        self._known: Surveyed | None = None
        self._viewed: dict[int, Run] = {}

    @cached_property
    def splitter(self) -> Splitter:
        from inspector.core.tracing.chat.splitting import Splitter  # slow to import

        return Splitter(self.source, self.plan, self._block_bytes)

    @cached_property
    def _surveyor(self) -> Surveyor:
        from inspector.core.tracing.chat.surveying import Surveyor  # slow to import

        return Surveyor(self.splitter)

    def learn(self, need: Need) -> None:
        if not self.is_provisional and (self._known is None or need not in self._known.has):
            self._known = self._surveyor.survey(need | self._known.has if self._known else need)

    def grown(self, source: Source) -> ChatBlocks | None:
        if not self._known:
            return None
        later = ChatBlocks(source, self.plan, block_bytes=self._block_bytes)
        with suppress(Unsplittable):
            later._surveyor.resume(self._surveyor)
        return later

    @property
    def _results(self) -> Surveyed:
        assert self._known
        return self._known

    @property
    def _summaries(self) -> list[BlockSummary]:
        """Results that were adopted from a worker hold no text, so the blocks are gone through when that is wanted."""
        if not self._surveyor.summaries:
            self._surveyor.survey(Need.OUTPUT)
        return self._surveyor.summaries

    @property
    def failure(self) -> None:
        """A chat in which a stage fails is traced whole."""

    # Runs

    def _block_of(self, run: Run) -> int:
        return bisect_left(self._results.seams, run.own_start)

    def _run(self, first: Anchor, last: Anchor, reach: Anchor | None = None) -> Run:
        run, known = self.splitter.run(first, reach or last), self._known
        run.end = last.seam
        if run.error:
            return run
        last_transform, sanitizer = self.plan.last_transform, self.plan.sanitizer
        lead = run.text(last_transform)[: first.lead[last_transform]]
        if known and known.chunking is not None:
            run.placed = Placed(known.chunking, known.bases[self._block_of(run)] - len(lead))
        before = known.columns[sanitizer].characters_before[self._block_of(run)] if known and known.columns else 0
        run.sanitizer_room = len(clean(lead, controls_in(lead))[0]) + max(MAX_CONTENT_LENGTH - before, 0)
        return run

    def _run_of(self, summary: BlockSummary, overlap: int = 0) -> Run:
        reach = summary.last
        while overlap > 0 and reach is not self.splitter.end:
            overlap -= max(min(reach.trail) - 2, 1)  # the line breaks at its end may be its own
            reach = self.splitter.beyond(reach.end)
        return self._run(summary.first, summary.last, reach)

    def runs(self, overlap: int = 0) -> Iterator[Run]:
        return (self._run_of(summary, overlap) for summary in self._summaries)

    def each_run(self, work: Callable[[Run], T], overlap: int = 0) -> Iterator[T]:
        summaries = self._summaries
        for done, result in enumerate(spread(lambda summary: work(self._run_of(summary, overlap)), summaries)):
            report_progress(done / len(summaries))
            yield result

    def _run_at(self, raw_offset: int) -> Run:
        """It reaches far enough into the next block to hold any window that starts in its own."""
        splitter, number = self.splitter, self.splitter.block_at(raw_offset)
        if number not in self._viewed:
            if len(self._viewed) >= _RUNS_KEPT:
                del self._viewed[next(iter(self._viewed))]
            first, last = splitter.anchor(number), splitter.following(number)
            assert first
            reach = last if last is splitter.end else splitter.beyond(last.seam + 2 * WINDOW_BYTES)
            self._viewed[number] = self._run(first, last, reach)
        return self._viewed[number]

    def runs_over(self, start: int, end: int) -> Iterator[tuple[Run, Range]]:
        while start < end:
            run = self._run_at(start)
            yield run, (start, min(end, run.end))
            start = run.end

    # Windows

    def window(self, number: int) -> Window:
        return self._window(number, self._run_at(self.window_start(number)))

    def can_show(self, number: int, stage: int) -> bool:
        if self._known and self._known.columns:
            return True
        if stage in self.plan.mining and not self._known:
            return False
        if stage == self.plan.sanitizer and self.window_start(number + 1) > MAX_CONTENT_LENGTH // 4:
            return False  # it may be cut short by now
        return not self._run_at(self.window_start(number)).error

    def lines_before(self, run: Run, stage: int, offset: int) -> int | None:
        within = run.text(stage).count("\n", run.own(stage)[0], offset)
        if stage == RAW:
            return self.source.line_at(run.own_start) - 1 + within
        if self._known and self._known.columns:
            return self._known.columns[stage].line_feeds_before[self._block_of(run)] + within
        return None if run.own_start else within

    def characters_before(self, run: Run, stage: int, offset: int) -> int | None:
        if self._known and self._known.columns:
            return self._known.columns[stage].characters_before[self._block_of(run)] + offset - run.own(stage)[0]
        return None if run.own_start else offset

    def _may_change(self, block: int, stages: list[int]) -> bool:
        columns, sanitizer = self._results.columns, self.plan.sanitizer
        is_cut = sanitizer in stages and columns[sanitizer].characters_before[block + 1] > MAX_CONTENT_LENGTH
        return is_cut or any(columns[stage].changed[block] for stage in stages)

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        between, seams = self.plan.between(*stages), self._known.seams if self._known and self._known.columns else None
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

    # Surveyed

    def placed(self) -> Placed | None:
        chunking = self._known.chunking if self._known else None
        return None if chunking is None else Placed(chunking, 0)

    def pieces(self, stage: int) -> Iterator[str]:
        if stage == self.plan.last_transform:
            return (summary.output for summary in self._summaries)
        if stage == self.plan.sanitizer:
            return iter([sanitize(self.output(self.plan.last_transform))["cleaned"]])
        return self.each_run(lambda run: run.own_text(stage))

    def output(self, stage: int) -> str:
        return "".join(self.pieces(stage))

    def counts(self, stage: int) -> Counts:
        return counts_of(stage, self.plan, self._results.totals)

    def verdict(self, stage: int) -> SanitizerVerdict:
        return self._results.totals[stage].verdict()

    def findings(self) -> list[Finding]:
        return self._results.findings

    def ledger(self) -> Ledger:
        return self._surveyor.ledger(self._results, self._run_of)

    def order_hints(self, stages: list[int]) -> dict[int, Place]:
        if Need.ORDER not in self._results.has or stages != worth_swapping(self.plan, free_stages(self.plan)):
            return super().order_hints(stages)
        later_first = (summary.order_hints for summary in reversed(self._surveyor.summaries))
        return {stage: place for hints in later_first for stage, place in hints.items()}

    @property
    def turns(self) -> TurnIndex | None:
        return self._known.turns if self._known else None

    @property
    def losing_turns(self) -> list[int]:
        return self._results.losing

    def export(self) -> Any:
        return self._results

    def adopt(self, exported: Any) -> None:
        if isinstance(exported, tuple):  # from a worker that had to trace it whole
            raise Unsplittable
        self._known, self.splitter.mark = exported, exported.mark
