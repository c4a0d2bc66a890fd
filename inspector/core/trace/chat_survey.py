"""One pass over all the blocks of a chat: a small summary of each, and what they add up to.

When the chat has grown, the summaries of all but its last block still hold, and only the rest are made.
"""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.accounts.pieced_text import HeldText, PiecedText
from inspector.core.accounts.span import Range, Span
from inspector.core.chats.readers import in_order
from inspector.core.chats.turn import Turn
from inspector.core.findings.collector import Collected, Collector
from inspector.core.findings.finding import MAX_PLACES
from inspector.core.findings.ledger import (
    Entries,
    Ledger,
    StageWork,
    enter,
    enter_run,
    in_ledger_order,
    merge_entries,
    place_of,
)
from inspector.core.findings.order import free_stages, sensitive_stages, worth_swapping
from inspector.core.findings.speech import subtract
from inspector.core.findings.why import LONGEST_ESCAPE
from inspector.core.mining.chunking import Chunking, RunDrawers, chunker_effect
from inspector.core.mining.cutting import GrowingChunker, conversations_starting, cut
from inspector.core.runs.drawers import conversation_starts
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Place, Run
from inspector.core.sources.turn_index import Page, TurnIndex, TurnReader, page_of, resolved, resolved_alone
from inspector.core.system.forking import spread_in_batches
from inspector.core.trace.coverage import Unsplittable
from inspector.core.trace.splitter import Anchor, Splitter
from inspector.core.trace.survey import Need, Survey, Totals, last_totals, mining_totals, stage_totals
from inspector.core.transforms.conversations.records import choose_mark, holds_mark


class Speech(NamedTuple):
    """The lost and misfiled speech of one block. It is found again if the whole chat labels the turns otherwise."""

    labels: int  # a hash
    collected: Collected
    losing: list[int]  # by number on the page


@dataclass
class BlockSummary:
    """What a survey keeps of one block. `has` says which of the optional fields are filled in."""

    number: int
    first: Anchor
    last: Anchor
    has: Need
    output: HeldText
    raw_length: int
    conversation_starts: list[int] = field(default_factory=list)  # of a bundle, in the output
    totals: dict[int, Totals] = field(default_factory=dict)
    collected: Collected | None = None
    page: Page | None = None
    speech: Speech | None = None
    entries: Entries = field(default_factory=dict)
    order_hints: dict[int, Place] = field(default_factory=dict)


def labels_of(stubs: list[Turn]) -> int:
    """Hash the fields of some turns that affect speech findings. A tool's name is not one of them."""
    return hash(
        tuple(
            (
                one.excerpts[0].end,
                one.speaker,
                one.kind,
                one.abandoned,
                one.is_routine,
                one.kind == "injected" and one.name,
            )
            for one in stubs
        )
    )


class Summariser:
    """Summarises the blocks of a chat. Give them in order, since it remembers which findings have all their places."""

    def __init__(self, splitter: Splitter, need: Need) -> None:
        self._splitter, self._need = splitter, need
        self._source, self._plan = splitter.source, splitter.plan
        self._collector = self._new_collector()
        self._entries: Entries = {}
        self._swaps = worth_swapping(self._plan, free_stages(self._plan))

    def _new_collector(self, earlier: Collector | None = None) -> Collector:
        is_unread = self._splitter.reader is not None and self._splitter.format is None
        return Collector(
            self._source, self._plan, is_unread=is_unread, placed=earlier.fully_placed() if earlier else ()
        )

    def _run(self, first: Anchor, last: Anchor) -> Run:
        """Trace a block. Raise Unsplittable if it fails, or changes how MemPalace treats the whole chat."""
        run = self._splitter.run(first, last)
        if run.error or self._splitter.affects_others(run):
            raise Unsplittable
        return run

    def __call__(self, number: int) -> BlockSummary | None:
        """Summarise a block, or return None if none starts there. Raise Unsplittable if it affects the others."""
        if not (first := self._splitter.anchor(number)):
            return None
        last, need = self._splitter.following(number), self._need
        run = self._run(first, last)
        start, end = run.own(RAW)
        output = HeldText.of(run.own_text(run.last_transform), self._source.data, Range(first.seam, last.seam))
        summary = BlockSummary(number, first, last, need, output, end - start)
        if self._plan.mine and self._source.may_be_bundle:
            summary.conversation_starts = conversation_starts(run)
        if Need.FINDINGS in need:
            self._add_findings(summary, run)
        if Need.FINDINGS in need or Need.COUNTS in need:
            summary.totals = stage_totals(run) if Need.COUNTS in need else last_totals(run)
        if Need.LEDGER in need:
            placed = [key for key, entry in self._entries.items() if len(entry.places) >= MAX_PLACES]
            enter_run(summary.entries, run, run.last_transform, set(placed))
            merge_entries(self._entries, summary.entries)
        if Need.ORDER in need:
            summary.order_hints = sensitive_stages([run], self._swaps)
            self._swaps = [stage for stage in self._swaps if stage not in summary.order_hints]
        return summary

    def _add_findings(self, summary: BlockSummary, run: Run) -> None:
        collector = self._new_collector(self._collector)
        collector.add(run)
        self._collector.merge(collector.collected)
        summary.collected = collector.collected
        if self._splitter.reader and not self._splitter.format:  # it stays raw, so no turn can be lost
            return
        reading = TurnReader(self._source, summary.first.start, summary.last.end)
        notes, tools = reading.notes(but_last_line=summary.last.start < summary.last.end)
        summary.page = page_of(summary.first.start, summary.last.start, notes, tools)
        if collector.is_read_as_chat:
            summary.speech = self._speech(run, reading, in_order(notes), resolved_alone(self._source, summary.page))

    def _speech(self, run: Run, reading: TurnReader, turns: list[Turn], stubs: list[Turn]) -> Speech:
        """Find a block's lost and misfiled speech. `turns` supply the text, and `stubs` the labels."""
        numbers = [stub.excerpts[0].end for stub in stubs]
        labelled = [stub.saying(turns[number].excerpts) for stub, number in zip(stubs, numbers, strict=True)]
        blames, losing = subtract(run, self._source, reading, labelled)
        collector = self._new_collector()
        collector.add_blames(run, blames)
        return Speech(labels_of(stubs), collector.collected, [numbers[place] for place in losing])

    def speech_again(self, summary: BlockSummary, stubs: list[Turn]) -> Speech:
        """Find a block's lost and misfiled speech again, with the labels that the whole chat gives its turns."""
        reading = TurnReader(self._source, summary.first.start, summary.last.end)
        return self._speech(self._run(summary.first, summary.last), reading, in_order(reading.notes()[0]), stubs)


_BATCH = 6  # neighbouring blocks share an anchor, which one process then finds only once


class Column(NamedTuple):
    """One stage's totals by block: the line feeds and characters before each, and whether the stage changes it."""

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


@dataclass(kw_only=True)
class ChatSurvey(Survey):
    """All that a screen needs of a large chat, and none of its text."""

    format: str | None
    mark: str | None
    seams: "array[int]"  # where each block's own part starts
    bases: "array[int]"  # and where that is in the last transform's text
    columns: dict[int, Column] = field(default_factory=dict)


class Surveyor:
    """Goes through all the blocks of a chat, keeps their summaries, and adds them up."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter = splitter
        self._source, self._plan = splitter.source, splitter.plan
        self.summaries: list[BlockSummary] = []
        self.output = PiecedText(())
        self._chunker: GrowingChunker | None = None
        self._mined: list[dict[int, Totals]] = []  # of the blocks whose drawers are settled

    def resume(self, earlier: "Surveyor") -> None:
        """Take over what still holds from the survey of this chat before it grew."""
        mark, added = earlier._splitter.mark, self._source.data[max(len(earlier._source.data) - LONGEST_ESCAPE, 0) :]
        if earlier._splitter.format == self._splitter.format and not (mark and holds_mark(added, mark)):
            self._splitter.mark, self.summaries = mark, earlier.summaries[:-1]
            self._chunker, self._mined = earlier._chunker, earlier._mined

    def survey(self, need: Need) -> ChatSurvey:
        splitter = self._splitter
        splitter.find_seams()
        if splitter.following(0) == splitter.end:
            raise Unsplittable
        if splitter.format and not splitter.mark:
            splitter.mark = choose_mark(self._source.data)
        self._summarise(need)
        need, summaries = self.summaries[0].has, self.summaries
        seams = array("q", (summary.first.seam for summary in summaries))
        self.output = PiecedText((summary.output for summary in summaries), self._source.data)
        results = ChatSurvey(
            need, chunking=self._cut(), format=splitter.format, mark=splitter.mark, seams=seams, bases=self.output.bases
        )
        by_stage = {stage: [summary.totals[stage] for summary in summaries] for stage in summaries[0].totals}
        if Need.COUNTS in need:
            by_stage |= self._mined_totals(results)
            results.columns = {stage: Column.of(totals) for stage, totals in by_stage.items()}
        results.totals = {stage: Totals.summed(totals) for stage, totals in by_stage.items()}
        if Need.FINDINGS in need:
            self._add_findings(results)
        return results

    def _summarise(self, need: Need) -> None:
        """Summarise the blocks that are new, or all of them again if their summaries lack something that is needed."""
        splitter, earlier = self._splitter, self.summaries
        had = earlier[0].has if earlier else need
        if need in had:  # only the blocks that are new
            need, start = had, earlier[-1].last.start // splitter.block_bytes if earlier else 0
            if earlier and earlier[-1].last == splitter.end:
                return
        else:
            need, start, self.summaries = need | had, 0, []
        summarise, numbers = Summariser(splitter, need), range(start, splitter.count)
        self.summaries += filter(None, spread_in_batches(summarise, numbers, _BATCH))

    def _cut(self) -> Chunking | None:
        """Cut the blocks' output into drawers, or return None if no mine is followed."""
        if not (mine := self._plan.mine):
            return None
        eligibility = self._source.eligibility_in(mine)
        if self._source.may_be_bundle:
            blocks = zip(self.output.bases, self.summaries, strict=False)
            starts = [base + start for base, summary in blocks for start in summary.conversation_starts]
            return cut(self.output, mine, eligibility, conversations_starting(starts, len(self.output)))
        self._chunker = self._chunker or GrowingChunker(mine, eligibility)
        return self._chunker.cut(self.output)

    def _mining_effects(self, results: ChatSurvey, block: int) -> Iterator[tuple[int, str, Effect]]:
        """Yield each of the mine's stages with its input and its effect, made from the block's output alone."""
        assert results.chunking is not None
        chunker, storage = self._plan.mining
        text = self.output.piece(block)
        chunked = chunker_effect(text, RunDrawers(results.chunking, results.bases[block]), Range(0, len(text)))
        yield chunker, text, chunked
        yield storage, chunked.output, self._plan[storage].transform.apply(chunked.output)

    def _mined_totals(self, results: ChatSurvey) -> dict[int, list[Totals]]:
        """Return the totals of the mine's stages by block, reusing those of blocks whose drawers are settled."""
        if results.chunking is None:
            return {}

        mined = [] if results.chunking.exclusion else self._mined[:]
        for block in range(len(mined), len(self.summaries)):
            mined.append(
                {stage: mining_totals(text, effect) for stage, text, effect in self._mining_effects(results, block)}
            )
        if self._chunker and not results.chunking.exclusion:
            self._mined = mined[: max(bisect_right(results.bases, self._chunker.settled_to) - 2, 0)]
        return {stage: [block[stage] for block in mined] for stage in self._plan.mining}

    def _add_findings(self, results: ChatSurvey) -> None:
        pages = [summary.page for summary in self.summaries if summary.page]
        stubs = resolved(self._source, pages)
        on_page: dict[int, list[int]] = defaultdict(list)
        for number, stub in enumerate(stubs):
            on_page[stub.excerpts[0].start].append(number)
        losing_turns: list[int] = []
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
                    losing_turns += (number for number in numbers if stubs[number].excerpts[0].end in losing)
        for run in self._runs_with_losses_at_cuts(results):
            collector.add_losses_at_cuts(run)
        collector.add_exclusion(results.chunking.exclusion if results.chunking is not None else None)
        results.losing_turns = sorted(losing_turns)
        results.findings, results.turns = collector.findings(), TurnIndex(pages, stubs) if pages else None

    def _runs_with_losses_at_cuts(self, results: ChatSurvey) -> Iterator[Run]:
        """Trace again the blocks of a bundle that have a conversation which the palace has from another file."""
        chunking = results.chunking
        if chunking is None or chunking.exclusion or not self._source.may_be_bundle:
            return
        for summary, (start, end) in zip(self.summaries, pairwise(results.bases), strict=True):
            if any(removal.exclusion for removal in chunking.removals_in(start, end)):
                run = self._splitter.run(summary.first, summary.last)
                run.placed = RunDrawers(chunking, start - run.own(run.last_transform).start)
                yield run

    def ledger(self, results: ChatSurvey, run_of: Callable[[BlockSummary], Run]) -> Ledger:
        """Add up the blocks' entries and the mine's. `run_of` traces a block again, where a place must be found."""
        entries: Entries = {}
        output_length = 0
        for block, summary in enumerate(self.summaries):
            merge_entries(entries, summary.entries)
            output, run = self.output.piece(block), cache(partial(run_of, summary))
            for stage, text, effect in self._mining_effects(results, block) if self._plan.mine else ():
                output, name = effect.output, self._plan[stage].transform.name
                enter(entries, StageWork(stage, name, text, output, effect.account), partial(_place, run, stage))
            output_length += len(output)
        if results.chunking is not None and results.chunking.exclusion:  # one removal, which each block had a part of
            whole = entries[self._plan.mining[0], results.chunking.exclusion.reason]
            whole.count, whole.places = 1, whole.places[:1]
        return Ledger(in_ledger_order(entries), sum(summary.raw_length for summary in self.summaries), output_length)


def _place(run_of: Callable[[], Run], stage: int, change: Span) -> Place:
    """Return the place of a change whose offsets count from the start of the block's own part."""
    run = run_of()
    return place_of(run, stage, change.shifted(run.own(run.plan[stage].reads)[0], run.own(stage)[0]))
