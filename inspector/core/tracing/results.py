"""A source, a pipeline, and everything that follows from the two. Nothing is worked out until it is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from inspector.core.accounts.span import Range
from inspector.core.analysis.findings import Finding
from inspector.core.analysis.order import free_stages, order_findings, worth_swapping
from inspector.core.caching import unlocked_property
from inspector.core.errors import InspectorError, StageError, unknown_name
from inspector.core.mining.chunking import Placed
from inspector.core.mining.settings import Mode
from inspector.core.mining.standing import Exclusion
from inspector.core.pipeline.pipeline import Pipeline
from inspector.core.pipeline.plan import RAW, StageKind, StagePair
from inspector.core.runs.drawers import Drawer, drawer_contents, list_drawers, locate_drawers, raw_ranges_of_drawers
from inspector.core.runs.fate import Fate
from inspector.core.runs.run import Place
from inspector.core.sources.source import Source
from inspector.core.tracing.blocks import Blockwise
from inspector.core.tracing.choosing import Cover, coverage_for
from inspector.core.tracing.coverage import Coverage, Need, Unsplittable
from inspector.core.tracing.stage import Stage
from inspector.core.tracing.whole import WholeText
from inspector.core.write_sanitizer import Result, sanitize

if TYPE_CHECKING:  # slow to import, and the first screen needs none of them
    from inspector.core.analysis.ledger import Ledger
    from inspector.core.analysis.why import Match
    from inspector.core.conversation.conversation import Conversation
    from inspector.core.conversation.index import TurnIndex
    from inspector.core.conversation.turn import Turn


class _Covering:
    """Holds a trace's coverage, which gives way to a whole one if the source turns out not to split.

    The stages share this and not the trace, so that no cycle keeps a large source in memory after its trace is gone.
    """

    def __init__(self, coverage: Coverage) -> None:
        self.coverage = coverage

    def __call__(self, need: Need = Need.OUTPUT) -> Coverage:
        try:
            self.coverage.learn(need)
        except Unsplittable:
            self.coverage = WholeText(self.coverage.source, self.coverage.plan)
        return self.coverage


class Results:
    """What a program asks of a trace."""

    stage_type = Stage

    def __init__(self, source: Source, pipeline: Pipeline, cover: Cover = coverage_for) -> None:
        if source.export and (pipeline.mine or "conversations_read" in pipeline.names):  # a miner reads the file itself
            source = replace(source, data=source.export, export=None)
        self.source = source
        self.pipeline = pipeline
        self._plan = plan = pipeline.plan
        self._covered = _Covering(cover(source, plan))
        self.all_stages = [self.stage_type(self._covered, planned) for planned in plan.stages]
        self.working_stages = [stage for stage in self.all_stages if stage.kind is not StageKind.RAW]
        self.stages = [stage for stage in self.all_stages if stage.kind is StageKind.TRANSFORM]
        self.last_transform = self.all_stages[plan.last_transform]  # the raw stage, if there is no transform
        self.last = self.all_stages[plan.last]  # on the way to the palace
        self.sanitizer_stage = self.all_stages[plan.sanitizer]
        self.window_count = self._coverage.window_count

    @property
    def _coverage(self) -> Coverage:
        return self._covered.coverage

    # Results

    @property
    def format(self) -> str:
        return self.source.format

    @property
    def preset(self) -> str | None:
        return self.pipeline.preset

    @property
    def error(self) -> StageError | None:
        """Why there is no output, if there is none."""
        failure = self._covered().failure
        return failure.error if failure else None

    @unlocked_property
    def output(self) -> str | None:
        """The last transform's text, before the sanitizer. None if a stage failed."""
        return None if self.error else self.last_transform.output

    @unlocked_property
    def sanitizer(self) -> Result:
        return sanitize(self.output)

    @property
    def problems(self) -> list[Finding]:
        """The findings without the order hints, which cost a run for each pair of stages."""
        return self._covered(Need.FINDINGS).findings()

    @unlocked_property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return self.findings_with(self.order_hints(free_stages(self._plan)))

    def order_hints(self, stages: Iterable[int] | None = None) -> dict[int, Place]:
        """Each stage whose swap with the next changes the output, and where it first does."""
        return {} if self.error else self._covered().order_hints(worth_swapping(self._plan, stages))

    def findings_with(self, order_hints: dict[int, Place]) -> list[Finding]:
        return self.problems + order_findings(order_hints, self.source, self._plan)

    @property
    def failed(self) -> bool:
        return bool(self.error) or any(finding.severity == "error" for finding in self.problems)

    @unlocked_property
    def ledger(self) -> "Ledger":
        return self._covered(Need.LEDGER).ledger()

    def output_pieces(self) -> Iterable[str]:
        """The output, without joining what is held apart."""
        return () if self.error else self._covered().pieces(self._plan.last_transform)

    @property
    def visible_removed(self) -> int:
        """All the visible characters that the transforms take out."""
        if all(transform.local for transform in self._plan.transforms):  # they take only invalid bytes
            return sum(finding.count for finding in self.problems if finding.code == "invalid_utf8")
        from inspector.core.analysis.ledger import visible_removed  # slow to import

        return sum(self._covered().each_run(visible_removed))

    def why(self, text: str, *, ignore_case: bool = False, limit: int | None = None) -> "list[Match]":
        """What became of each occurrence of `text`, in the source or in any stage's output."""
        return list(self.matches(text, ignore_case=ignore_case, limit=limit))

    def matches(self, text: str, *, ignore_case: bool = False, limit: int | None = None) -> "Iterator[Match]":
        """The same, as they are found."""
        from inspector.core.analysis.why import LONGEST_ESCAPE, matches_in_run  # slow to import

        if not text:
            raise InspectorError("there is nothing to look for: give some text")
        search = partial(matches_in_run, self.source, text, ignore_case, limit)
        return islice(chain.from_iterable(self._covered().each_run(search, LONGEST_ESCAPE * len(text))), limit)

    # Drawers

    @property
    def mode(self) -> Mode | None:
        return self._plan.mine.mode if self._plan.mine else None

    @property
    def drawer_count(self) -> int | None:
        """It is None with no mine, as the others here are."""
        placed = self._covered().placed()
        return len(placed.own) if placed else None

    @unlocked_property
    def _whole(self) -> WholeText:
        return self._coverage if isinstance(self._coverage, WholeText) else WholeText(self.source, self._plan)

    @unlocked_property
    def _for_drawers(self) -> tuple[Coverage, Placed | None]:
        """With the text that they are cut from. Text in blocks is quicker to trace again than to piece together."""
        coverage = self._whole if isinstance(self._covered(), Blockwise) else self._coverage
        placed = coverage.placed()
        return coverage, placed._replace(text=self.output) if placed and placed.text is None else placed

    @property
    def drawer_contents(self) -> list[str] | None:
        """Quicker than `drawers`, which also finds each one's place in the source."""
        (_, placed), mine = self._for_drawers, self._plan.mine
        return drawer_contents(placed, mine) if placed and mine else None

    @unlocked_property
    def drawers(self) -> list[Drawer] | None:
        """Those that the mine would store."""
        if not (mine := self._plan.mine):
            return None
        coverage, placed = self._for_drawers
        assert placed
        return list_drawers(placed, coverage.each_run(raw_ranges_of_drawers), self.source, mine)

    @property
    def exclusion(self) -> Exclusion | None:
        """Why the file gets no drawer, if it gets none."""
        placed = self._covered().placed()
        return placed.chunking.exclusion if placed else None

    @property
    def digests(self) -> tuple[str, ...]:
        """Of the conversations that the mine would file from this file."""
        placed = self._covered().placed()
        return placed.chunking.digests if placed else ()

    def locate(self, contents: Iterable[str]) -> Iterator[Range | None]:
        """The source's bytes for each of some stored drawers, however they were cut. None for one that is not in it."""
        return locate_drawers(self._whole.run, contents)

    @property
    def is_provisional(self) -> bool:
        """Whether it is a preview that has traced only the records in view, and knows no drawers."""
        return self._coverage.is_provisional

    # Conversations

    def fate_of(self, conversation: "Conversation", turn: "Turn", until: int | None = None) -> Fate:
        """What the stages up to `until` do to a turn of this source; by default, all on the way to the palace."""
        from inspector.core.runs.following_turns import fate_of  # slow to import, and only a chat needs it

        until = self._plan.last if until is None else until
        known = min(until, self._plan.last_transform) if self.is_provisional else until
        return fate_of(self._covered().runs_over, conversation, turn, known)

    @property
    def turn_index(self) -> "TurnIndex | None":
        """If the turns have been found on the way."""
        return self._coverage.turns

    @property
    def losing_turns(self) -> Sequence[int] | None:
        """Of a large chat, the only turns that may lose speech. None if any may."""
        return None if self.exclusion else self._covered(Need.FINDINGS).losing_turns

    # Stages

    def stage_named(self, wanted: str) -> Stage:
        """The stage that `raw`, a number or a name stands for."""
        names = [stage.name for stage in self.all_stages]
        if wanted.isdecimal() and len(wanted) < 6 and int(wanted) < len(names):
            return self.all_stages[int(wanted)]
        if (flat := wanted.replace(".", "_")) in names:
            return self.all_stages[names.index(flat)]
        cure = f"give a number up to {len(names) - 1}, or one of {', '.join(names)}"
        raise unknown_name("stage", wanted, names, cure)

    def between(self, stages: StagePair) -> list[Stage]:
        """Those whose work a diff of the pair shows."""
        return [self.all_stages[number] for number in self._plan.between(*stages)]

    def viewable(self, stages: StagePair) -> StagePair:
        """As much of a diff as comes before the stage that failed, if one did."""
        until = self.all_stages[stages.until]
        while not until.ran:
            until = self.all_stages[until.reads]
        return StagePair(min(stages.since, until.number), until.number)

    @property
    def end_to_end(self) -> StagePair:
        """From the raw bytes to the output, or as near it as there is a text."""
        return self.viewable(StagePair(RAW, self.last_transform.number))

    def __repr__(self) -> str:
        outcome = f"failed: {self.error}" if self.error else f"{len(self.problems)} findings"
        return f"<Trace {self.source.name!r}: {self.format}, {len(self.stages)} stages, {outcome}>"
