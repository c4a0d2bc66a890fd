"""What one block of a chat adds to the results. It is small, so that the block's run need not be kept."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from inspector.core.analysis.collector import Collected, Collector
from inspector.core.analysis.findings import MAX_PLACES
from inspector.core.analysis.ledger import Entries, enter_run, merge_entries
from inspector.core.analysis.order import free_stages, sensitive_stages, worth_swapping
from inspector.core.analysis.speech import subtract
from inspector.core.builtin.conversations.reading import stays_of_format
from inspector.core.conversation.index import Page, page_of, resolved_alone
from inspector.core.conversation.notes import in_order
from inspector.core.conversation.reading import Reading
from inspector.core.conversation.turn import Turn
from inspector.core.mining.cutting import has_lone_surrogate
from inspector.core.pipeline.plan import RAW
from inspector.core.runs.run import Counts, Place, Run
from inspector.core.tracing.chat.splitting import Anchor, Splitter
from inspector.core.tracing.coverage import Need, Unsplittable
from inspector.core.tracing.survey import Totals
from inspector.core.write_sanitizer import clean, controls_in


class Speech(NamedTuple):
    """The subtraction for a block's turns. It must be done again if the whole chat labels them otherwise."""

    labels: int  # a hash
    collected: Collected
    losing: list[int]  # by number on the page


@dataclass
class BlockSummary:
    """Which of its fields are filled depends on what has been needed so far."""

    number: int
    first: Anchor
    last: Anchor
    has: Need
    output: str
    raw_length: int
    totals: dict[int, Totals] = field(default_factory=dict)
    collected: Collected | None = None
    page: Page | None = None
    speech: Speech | None = None
    entries: Entries = field(default_factory=dict)
    order_hints: dict[int, Place] = field(default_factory=dict)


def labels_of(stubs: list[Turn]) -> int:
    """Of all that the subtraction goes by. A tool's name is not part of that."""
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
    """It remembers which findings have all their places, so it must be given the blocks in order."""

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
        splitter, run = self._splitter, self._splitter.run(first, last)
        if run.error or has_lone_surrogate(run.text(run.last_transform)):
            raise Unsplittable
        if splitter.reader and not stays_of_format(run.input(splitter.reader), splitter.format):
            raise Unsplittable
        return run

    def __call__(self, number: int) -> BlockSummary | None:
        """None if no block starts there. Raises Unsplittable if its lines change what happens to the others."""
        if not (first := self._splitter.anchor(number)):
            return None
        last, need = self._splitter.following(number), self._need
        run = self._run(first, last)
        start, end = run.own(RAW)
        summary = BlockSummary(number, first, last, need, run.own_text(run.last_transform), end - start)
        if Need.FINDINGS in need:
            self._add_findings(summary, run)
        if Need.FINDINGS in need or Need.COUNTS in need:
            self._add_totals(summary, run)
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
        reading = Reading(self._source, summary.first.start, summary.last.end)
        notes, tools = reading.notes(but_last_line=summary.last.start < summary.last.end)
        summary.page = page_of(summary.first.start, summary.last.start, notes, tools)
        if collector.is_read_as_chat:
            summary.speech = self._speech(run, reading, in_order(notes), resolved_alone(self._source, summary.page))

    def _speech(self, run: Run, reading: Reading, turns: list[Turn], stubs: list[Turn]) -> Speech:
        numbers = [stub.excerpts[0].end for stub in stubs]
        labelled = [stub.saying(turns[number].excerpts) for stub, number in zip(stubs, numbers, strict=True)]
        blames, losing = subtract(run, self._source, reading, labelled)
        collector = self._new_collector()
        collector.add_blames(run, blames)
        return Speech(labels_of(stubs), collector.collected, [numbers[place] for place in losing])

    def speech_again(self, summary: BlockSummary, stubs: list[Turn]) -> Speech:
        """With the labels that the whole chat gives the block's turns."""
        reading = Reading(self._source, summary.first.start, summary.last.end)
        return self._speech(self._run(summary.first, summary.last), reading, in_order(reading.notes()[0]), stubs)

    def _add_totals(self, summary: BlockSummary, run: Run) -> None:
        last = run.last_transform
        if Need.COUNTS not in self._need:
            summary.totals[last] = Totals.of(summary.output, controls_in(summary.output))
            return
        readers = [stage for stage in run.transformed if self._plan[stage].transform.reads_json]
        controls = [control for stage in (RAW, *readers) for control in controls_in(run.text(stage))]
        for stage in (RAW, *run.transformed):
            reads = self._plan[stage].reads
            if stage != RAW and run.text(stage) is run.input(stage):
                summary.totals[stage] = replace(summary.totals[reads], removed=0, added=0)
            else:
                summary.totals[stage] = Totals.of(run.own_text(stage), controls)
                summary.totals[stage].count(run.counts(stage) if stage != RAW else Counts(0, 0))
        cleaned, _ = clean(summary.output, controls)
        summary.totals[self._plan.sanitizer] = Totals.of(cleaned, [])
        summary.totals[self._plan.sanitizer].removed = len(summary.output) - len(cleaned)
