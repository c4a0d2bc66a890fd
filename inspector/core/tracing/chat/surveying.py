"""One pass over all the blocks of a chat, and what their summaries add up to.

When the chat has grown, the summaries of all but its last block still hold, and only the rest are made.
"""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Span
from inspector.core.analysis.collector import Collector
from inspector.core.analysis.findings import Finding
from inspector.core.analysis.ledger import Entries, Ledger, StageWork, enter, in_ledger_order, merge_entries, place_of
from inspector.core.builtin.conversations.records import choose_mark, holds_mark
from inspector.core.conversation.index import TurnIndex, resolved
from inspector.core.mining.chunking import Chunking, Placed
from inspector.core.mining.growing import GrowingChunker
from inspector.core.mining.stages import chunker_effect
from inspector.core.process.forking import spread
from inspector.core.process.progress import report_progress
from inspector.core.runs.run import Place, Run
from inspector.core.tracing.chat.splitting import Splitter
from inspector.core.tracing.chat.summary import BlockSummary, Summariser, labels_of
from inspector.core.tracing.coverage import Need, Unsplittable
from inspector.core.tracing.survey import Totals

_LONGEST_ESCAPE = 12
_BATCH = 6  # neighbouring blocks share an anchor, which one process then finds only once


class Column(NamedTuple):
    """One stage, by block."""

    line_feeds_before: "array[int]"
    characters_before: "array[int]"
    changed: bytes

    @classmethod
    def of(cls, totals: list[Totals]) -> "Column":
        return cls(
            array("q", accumulate((total.line_feeds for total in totals), initial=0)),
            array("q", accumulate((total.length for total in totals), initial=0)),
            bytes(bool(total.removed or total.added) for total in totals),
        )


@dataclass
class Surveyed:
    """All that a screen needs, and none of the text."""

    has: Need
    mark: str | None
    seams: "array[int]"  # where each block's own part starts
    bases: "array[int]"  # and where that is in the last transform's text
    chunking: Chunking | None
    totals: dict[int, Totals] = field(default_factory=dict)
    columns: dict[int, Column] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    turns: TurnIndex | None = None
    losing: list[int] = field(default_factory=list)  # the turns that lose speech to a transform


class Surveyor:
    def __init__(self, splitter: Splitter) -> None:
        self._splitter = splitter
        self._source, self._plan = splitter.source, splitter.plan
        self.summaries: list[BlockSummary] = []
        self._chunker: GrowingChunker | None = None
        self._fed = 0  # blocks
        self._mined: list[dict[int, Totals]] = []  # of the blocks whose drawers are settled

    def resume(self, earlier: "Surveyor") -> None:
        """Take over from the survey of a start of this source."""
        mark, added = earlier._splitter.mark, self._source.data[max(len(earlier._source.data) - _LONGEST_ESCAPE, 0) :]
        if earlier._splitter.format == self._splitter.format and not (mark and holds_mark(added, mark)):
            self._splitter.mark, self.summaries = mark, earlier.summaries[:-1]
            self._chunker, self._fed, self._mined = earlier._chunker, earlier._fed, earlier._mined

    def survey(self, need: Need) -> Surveyed:
        splitter = self._splitter
        if splitter.following(0) is splitter.end:
            raise Unsplittable
        if splitter.format and not splitter.mark:
            splitter.mark = choose_mark(self._source.data)
        self._summarise(need)
        need, summaries = self.summaries[0].has, self.summaries
        seams = array("q", (summary.first.seam for summary in summaries))
        bases = array("q", accumulate((len(summary.output) for summary in summaries), initial=0))
        results = Surveyed(need, splitter.mark, seams, bases, self._cut())
        by_stage = {stage: [summary.totals[stage] for summary in summaries] for stage in summaries[0].totals}
        if Need.COUNTS in need:
            by_stage |= self._mined_totals(results)
            results.columns = {stage: Column.of(totals) for stage, totals in by_stage.items()}
        results.totals = {stage: Totals.summed(totals) for stage, totals in by_stage.items()}
        if Need.FINDINGS in need:
            self._add_findings(results)
        return results

    def _summarise(self, need: Need) -> None:
        splitter, earlier = self._splitter, self.summaries
        had = earlier[0].has if earlier else need
        if need in had:  # only the blocks that are new
            need, start = had, earlier[-1].last.start // splitter.block_bytes if earlier else 0
            if earlier and earlier[-1].last is splitter.end:
                return
        else:
            need, start, self.summaries = need | had, 0, []
        summarise, numbers = Summariser(splitter, need), range(start, splitter.count)
        batches = [numbers[at : at + _BATCH] for at in range(0, len(numbers), _BATCH)]
        for done, summaries in enumerate(spread(lambda batch: list(map(summarise, batch)), batches)):
            report_progress(done / len(batches))
            self.summaries += filter(None, summaries)

    def _cut(self) -> Chunking | None:
        if not (mine := self._plan.mine):
            return None
        self._chunker = self._chunker or GrowingChunker(mine, self._source.standing_in(mine))
        *finished, last = self.summaries
        for summary in finished[self._fed :]:
            self._chunker.feed(summary.output)
        self._fed = len(finished)
        return self._chunker.finished_with(last.output)

    def _mining_effects(self, results: Surveyed, block: int) -> Iterator[tuple[int, str, Effect]]:
        """Each of the mine's stages, with its input. They need only the block's output."""
        assert results.chunking is not None
        chunker, storage = self._plan.mining
        text = self.summaries[block].output
        chunked = chunker_effect(text, Placed(results.chunking, results.bases[block]), (0, len(text)))
        yield chunker, text, chunked
        yield storage, chunked.output, self._plan[storage].transform.apply(chunked.output)

    def _mined_totals(self, results: Surveyed) -> dict[int, list[Totals]]:
        if not self._chunker or results.chunking is None:
            return {}

        def totals(text: str, effect: Effect) -> Totals:
            length, added = len(effect.output), effect.added if effect.output is not text else 0
            return Totals(len(text) + added - length, added, length, line_feeds=effect.output.count("\n"))

        mined = [] if results.chunking.exclusion else self._mined[:]
        for block in range(len(mined), len(self.summaries)):
            mined.append({stage: totals(text, effect) for stage, text, effect in self._mining_effects(results, block)})
        if not results.chunking.exclusion:
            self._mined = mined[: max(bisect_right(results.bases, self._chunker.settled_to) - 2, 0)]
        return {stage: [block[stage] for block in mined] for stage in self._plan.mining}

    def _add_findings(self, results: Surveyed) -> None:
        pages = [summary.page for summary in self.summaries if summary.page]
        stubs = resolved(self._source, pages)
        on_page: dict[int, list[int]] = defaultdict(list)
        for number, stub in enumerate(stubs):
            on_page[stub.excerpts[0].start].append(number)
        collector, again = Collector(self._source, self._plan), Summariser(self._splitter, Need.FINDINGS)
        for summary in self.summaries:
            assert summary.collected
            collector.merge(summary.collected)
            if summary.speech:
                numbers = on_page[summary.first.start]
                own = [stubs[number] for number in numbers]
                if labels_of(own) != summary.speech.labels:
                    summary.speech = again.speech_again(summary, own)
                collector.merge(summary.speech.collected)
                if losing := summary.speech.losing:
                    results.losing += (number for number in numbers if stubs[number].excerpts[0].end in losing)
        collector.add_exclusion(results.chunking.exclusion if results.chunking is not None else None)
        results.losing.sort()
        results.findings, results.turns = collector.findings(), TurnIndex(pages, stubs)

    def ledger(self, results: Surveyed, run_of: Callable[[BlockSummary], Run]) -> Ledger:
        entries: Entries = {}
        output_length = 0
        for block, summary in enumerate(self.summaries):
            merge_entries(entries, summary.entries)
            output, run = summary.output, cache(partial(run_of, summary))
            for stage, text, effect in self._mining_effects(results, block) if self._plan.mine else ():
                output, name = effect.output, self._plan[stage].transform.name
                enter(entries, StageWork(stage, name, text, output, effect.account), partial(_place, run, stage))
            output_length += len(output)
        if results.chunking is not None and results.chunking.exclusion:  # one removal, which each block had a part of
            whole = entries[self._plan.mining[0], results.chunking.exclusion.reason]
            whole.count, whole.places = 1, whole.places[:1]
        return Ledger(in_ledger_order(entries), sum(summary.raw_length for summary in self.summaries), output_length)


def _place(run_of: Callable[[], Run], stage: int, change: Span) -> Place:
    """Of a change whose offsets count from the start of the block's own part."""
    run = run_of()
    return place_of(run, stage, change.shifted(run.own(run.plan[stage].reads)[0], run.own(stage)[0]))
