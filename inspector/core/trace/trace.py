"""A trace: a source, a pipeline, and all that follows from the two. Nothing is worked out until it is asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from inspector.core.accounts.span import Range
from inspector.core.displayable import Displayable
from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding, with_not_embedded
from inspector.core.findings.order import free_stages, order_findings, worth_swapping
from inspector.core.mining.chunking import RunDrawers, storage
from inspector.core.mining.eligibility import Exclusion
from inspector.core.mining.embedder import Embedder, UnknownEmbedder, Unseen, find_embedder
from inspector.core.mining.settings import MineOptions, Mode
from inspector.core.runs.drawers import (
    Drawer,
    drawer_contents,
    list_drawers,
    locate_drawers,
    raw_ranges_of_drawers,
    with_windows,
)
from inspector.core.runs.pipeline import RAW, Pipeline, PlannedStage, StageKind, StagePair, StagePlan
from inspector.core.runs.run import Counts, Place
from inspector.core.runs.turn_fate import TurnFate
from inspector.core.runs.window import Window
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError, StageError, unknown_name
from inspector.core.trace.chat_blocks import ChatBlocks
from inspector.core.trace.chat_seams import can_split_chat
from inspector.core.trace.coverage import Coverage, Unsplittable
from inspector.core.trace.survey import Need, Survey, SurveyedEmbedding
from inspector.core.trace.text_blocks import TextBlocks, can_split
from inspector.core.trace.whole_text import WholeText
from inspector.core.transforms.catalogue import READINGS, names_on
from inspector.core.transforms.transform import BUILT_IN
from inspector.core.write_sanitizer import Result, SanitizerVerdict, sanitize

if TYPE_CHECKING:  # slow to import, and the first screen needs none of them
    from inspector.core.chats.turn import Turn
    from inspector.core.findings.ledger import Ledger
    from inspector.core.findings.why import Match
    from inspector.core.mining.embedding import Embedding
    from inspector.core.mining.routing import Routing
    from inspector.core.runs.unseen import EmbeddedText
    from inspector.core.sources.conversation import Conversation
    from inspector.core.sources.turn_index import TurnIndex


Cover = Callable[[Source, StagePlan], Coverage]

_QUICK_BYTES = 64 * 1024  # up to here, tracing on the spot is quicker than starting a worker
_PROVISIONAL_BYTES = 4 * _QUICK_BYTES
_LARGEST_WHOLE_CHAT = 1 << 20  # up to here, keeping one run is cheaper than going through the blocks twice


T = TypeVar("T")


class unlocked_property(Generic[T]):
    """A `cached_property` with no lock. Python 3.11's has one for all instances, so a slow trace blocks the rest."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out = work_out
        self.__doc__ = work_out.__doc__

    def __get__(self, instance: Any, _: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._work_out.__name__] = self._work_out(instance)
        return value


def coverage_for(source: Source, plan: StagePlan) -> Coverage:
    """Choose how to cover a source: in blocks of text or of records where that is safe, or else whole."""
    if can_split(source, plan):
        return TextBlocks(source, plan)
    if len(source.data) > _LARGEST_WHOLE_CHAT and can_split_chat(source, plan):
        return ChatBlocks(source, plan)
    return WholeText(source, plan)


def _provisional_blocks(source: Source, plan: StagePlan) -> Coverage | None:
    """Return a coverage that shows any block of a chat at once, or None if the chat cannot be split."""
    coverage = ChatBlocks(source, plan, is_provisional=True)
    with suppress(Unsplittable):
        if can_split_chat(source, plan) and coverage.splitter.has_anchors():
            return coverage
    return None


def is_quick(source: Source, plan: StagePlan) -> bool:
    """Tell whether all results can be worked out between two key presses."""
    has_many_siblings = source.in_bundle is not None and source.in_bundle.siblings.is_large
    return len(source.data) <= _QUICK_BYTES and not has_many_siblings and not any(t.slow for t in plan.transforms)


def first_look_at(source: Source, pipeline: Pipeline) -> tuple[Pipeline, Cover]:
    """Choose the pipeline and coverage that can be shown at once: a chat's provisional results, or the first stages."""
    plan = pipeline.plan
    if source.is_by_line and (blocks := _provisional_blocks(source, plan)):
        return pipeline, lambda *_: blocks
    if source.is_chat and len(source.data) <= _PROVISIONAL_BYTES and not any(t.slow for t in plan.transforms):
        return pipeline, partial(WholeText, is_provisional=True)
    start = Pipeline.of(takewhile(lambda transform: transform.local, plan.transforms))
    return start if len(source.data) <= _QUICK_BYTES or can_split(source, start.plan) else Pipeline(), coverage_for


def _as_read_by(pipeline: Pipeline, source: Source) -> Source:
    """Give a source as a chat if the pipeline asks for one. Only a conversation mine takes plain text for one."""
    is_mined_as_chat = pipeline.mine is not None and pipeline.mine.mode == "convos"
    is_in_a_chain = source.chat is not None and any(transform.family for transform in pipeline.plan.transforms)
    return source.as_chat() if is_mined_as_chat or is_in_a_chain else source


class _SharedCoverage:
    """What a trace shares with its stages. They do not hold the trace, so no cycle keeps a large source in memory.

    Its coverage gives way to a whole one if the source turns out not to split.
    """

    def __init__(self, coverage: Coverage, pipeline: Pipeline) -> None:
        self.coverage = coverage
        self.pipeline = pipeline

    def __call__(self, need: Need = Need.OUTPUT) -> Coverage:
        """Return the coverage, ready to answer for `need`."""
        try:
            self.coverage.learn(need)
        except Unsplittable:
            self.coverage = WholeText(self.coverage.source, self.coverage.plan)
        return self.coverage

    def survey(self, need: Need) -> Survey:
        return self(need).survey(need)


class Stage(Displayable):
    """One step's part in a trace. If it failed or never ran, `output` is None and its counts are 0."""

    def __init__(self, covered: _SharedCoverage, planned: PlannedStage) -> None:
        self._covered = covered
        self.number, self.kind, self.transform, self.reads = planned
        self.name = self.transform.name
        self.exact = self.transform.origin is None

    @property
    def trace(self) -> "Trace":
        """A trace that shares all the results of the one that this stage came from."""
        coverage = self._covered.coverage
        return Trace(coverage.source, self._covered.pipeline, lambda *_: coverage)

    @property
    def ran(self) -> bool:
        """Whether the stage gave an output, which it does unless it or an earlier one failed."""
        failure = self._covered(Need.OUTPUT).failure
        return failure is None or self.number < failure.stage

    @property
    def error(self) -> StageError | None:
        failure = self._covered(Need.OUTPUT).failure
        return failure.error if failure and failure.stage == self.number else None

    @property
    def output(self) -> str | None:
        return "".join(self._covered().pieces(self.number)) if self.ran else None

    @property
    def _counts(self) -> Counts:
        if self.kind is StageKind.RAW:
            return Counts(0, 0)
        need = Need.FINDINGS if self.kind is StageKind.SANITIZER else Need.COUNTS
        self._covered(need)  # first, so that a large chat is gone through only once
        if not self.ran:
            return Counts(0, 0)
        totals = self._covered.survey(need).totals
        if self.kind is StageKind.SANITIZER:  # what it cuts depends on the length of the whole
            verdict = totals[self.reads].verdict()
            return Counts(verdict.original_length - verdict.cleaned_length, 0)
        return Counts(totals[self.number].removed, totals[self.number].added)

    @property
    def removed(self) -> int:
        return self._counts.removed

    @property
    def added(self) -> int:
        return self._counts.added

    @property
    def changed(self) -> bool:
        return any(self._counts)

    @property
    def line_count(self) -> int:
        """The number of lines in its text. For a stage after the transforms, that is the last transform's."""
        stage = min(self.number, self._covered(Need.OUTPUT).plan.last_transform)
        totals = self._covered.survey(Need.COUNTS).totals
        return totals[stage].line_feeds + 1 if self.ran else 1

    @property
    def verdict(self) -> SanitizerVerdict | None:
        """What the sanitizer would say of this stage's output. None for a mine's stage, or one that never ran."""
        plan = self._covered(Need.OUTPUT).plan
        if not self.ran or self.number in plan.mining:
            return None
        stage = min(self.number, plan.last_transform)
        need = Need.FINDINGS if stage == plan.last_transform else Need.COUNTS
        return self._covered.survey(need).totals[stage].verdict()

    @property
    def sanitizer_flags(self) -> list[str]:
        verdict = self.verdict
        return list(verdict.flags) if verdict else []

    @property
    def summary(self) -> str:
        """The stage's effect in a word or two, such as "−12 +3", "no change" or "error"."""
        if not self.ran:
            return "error" if self.error else "not run"
        if self.transform.identity:
            return "identity"
        counts = (f"{sign}{count:,}" for sign, count in (("−", self.removed), ("+", self.added)) if count)
        return " ".join(counts) or "no change"

    def as_json(self) -> dict[str, Any]:
        keys = ("name", "changed", "removed", "added", "exact", "sanitizer_flags")
        extras = {"identity": self.transform.identity, "error": str(self.error) if self.error else None}
        return {key: getattr(self, key) for key in keys} | extras

    def __repr__(self) -> str:
        return f"<Stage {self.number} {self.name}: {self.summary}>"


class Trace(Displayable):
    """What a pipeline does to a source.

    `stages` has those of the transforms. `all_stages` has every kind, and a stage's number is its index there.
    """

    def __init__(self, source: Source, pipeline: Pipeline, cover: Cover = coverage_for) -> None:
        if source.export and (pipeline.mine or "conversations_read" in pipeline.names):  # a miner reads the file itself
            source = replace(source, data=source.export, export=None)
        self.source = source = _as_read_by(pipeline, source)
        self.pipeline = pipeline
        self._plan = plan = pipeline.plan
        self._covered = _SharedCoverage(cover(source, plan), pipeline)
        self.all_stages = [Stage(self._covered, planned) for planned in plan.stages]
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
        """The error of the stage that failed, or None if there is an output."""
        failure = self._covered().failure
        return failure.error if failure else None

    @unlocked_property
    def output(self) -> str | None:
        """The last transform's text, before the sanitizer. None if a stage failed."""
        return None if self.error else self.last_transform.output

    @unlocked_property
    def sanitizer(self) -> Result:
        """The write sanitizer's result for the output."""
        return sanitize(self.output)

    @property
    def problems(self) -> list[Finding]:
        """The findings without the order hints, which cost a run for each pair of stages."""
        findings = self._covered.survey(Need.FINDINGS).findings
        surveyed = self._surveyed_embedding() if self.drawer_count else None  # finding the embedder reads files
        return with_not_embedded(findings, surveyed.finding) if surveyed and surveyed.finding else findings

    @property
    def not_checked(self) -> list[str]:
        """The reasons why we cannot vouch for the source, even if it has no warning."""
        return [finding.message for finding in self.problems if finding.leaves_unchecked]

    @unlocked_property
    def findings(self) -> list[Finding]:
        """All the findings, the most severe first, with the notes on order last."""
        return self.findings_with(self.order_hints(free_stages(self._plan)))

    def order_hints(self, stages: Iterable[int] | None = None) -> dict[int, Place]:
        """Find each stage whose swap with the next changes the output, and where it first does."""
        return {} if self.error else self._covered().order_hints(worth_swapping(self._plan, stages))

    def findings_with(self, order_hints: dict[int, Place]) -> list[Finding]:
        """Return all the findings, using order hints that were worked out elsewhere."""
        return self.problems + order_findings(order_hints, self.source, self._plan)

    @property
    def failed(self) -> bool:
        """Whether a stage failed, or a finding is an error."""
        return bool(self.error) or any(finding.severity == "error" for finding in self.problems)

    @unlocked_property
    def ledger(self) -> "Ledger":
        return self._covered(Need.LEDGER).ledger()

    def output_pieces(self) -> Iterable[str]:
        """Give the output in pieces, which spares joining a large one in memory."""
        return () if self.error else self._covered().pieces(self._plan.last_transform)

    @property
    def visible_removed(self) -> int:
        """The number of visible characters that the transforms take out."""
        if all(transform.local for transform in self._plan.transforms):  # they take only invalid bytes
            return sum(finding.count for finding in self.problems if finding.kind is FindingKind.INVALID_UTF8)
        from inspector.core.findings.ledger import visible_removed  # slow to import

        return sum(self._covered().each_run(visible_removed))

    def why(self, text: str, *, ignore_case: bool = False, limit: int | None = None) -> "list[Match]":
        """Tell what became of each occurrence of `text`, in the source or in any stage's output."""
        return list(self.matches(text, ignore_case=ignore_case, limit=limit))

    def matches(self, text: str, *, ignore_case: bool = False, limit: int | None = None) -> "Iterator[Match]":
        """Yield the matches that `why` lists, each as soon as it is found."""
        from inspector.core.findings.why import LONGEST_ESCAPE, matches_in_run  # slow to import

        if not text:
            raise InspectorError("there is nothing to look for: give some text")
        search = partial(matches_in_run, self.source, text, ignore_case, limit)
        by_run = self._covered().search(search, text, ignore_case=ignore_case, overlap=LONGEST_ESCAPE * len(text))
        return map(self.completed, islice(chain.from_iterable(by_run), limit))

    def completed(self, match: "Match") -> "Match":
        """Add to a match what no single run knows: its wing and room, and whether the embedder's window has it."""
        routing, embedded = self.routing, self._embedded
        if routing and routing.room is not None:
            match = replace(match, wing=routing.wing, room=routing.room)
        return replace(match, embedded=self._is_in_a_window(match, embedded)) if embedded else match

    def _is_in_a_window(self, match: "Match", embedded: "EmbeddedText") -> bool:
        if not match.drawers:
            return False
        place, last = match.last or match.place, self._plan.last_transform
        window = self.window(self.window_at(place.raw_offset))
        assert window.run.placed
        offset = window.run.placed.base + window.bounds(last).start + window.offset_of(place, last)
        return any(embedded.is_in_window(drawer, offset) for drawer in match.drawers)

    # Drawers

    @property
    def mode(self) -> Mode | None:
        return self._plan.mine.mode if self._plan.mine else None

    @property
    def drawer_count(self) -> int | None:
        """The number of drawers that the mine would store, or None if no mine is followed."""
        placed = self._covered().placed()
        return len(placed.own) if placed else None

    @unlocked_property
    def routing(self) -> "Routing | None":
        """The wing and the room that the mine would choose, with the reasons, or None if no mine is followed."""
        placed, mine = self._covered().placed(), self._plan.mine
        if not placed or not mine:
            return None
        from inspector.core.mining.routing import route  # slow to import

        opening = placed.chunking.opening if len(placed.chunking) else None
        return route(mine, self.source.mined_path(mine.mode), self.source.path, opening)

    @unlocked_property
    def _whole(self) -> Coverage:
        """A coverage of the source with one run."""
        return self._coverage if self._coverage.is_whole else WholeText(self.source, self._plan)

    @unlocked_property
    def _for_drawers(self) -> tuple[Coverage, RunDrawers | None]:
        """The coverage that places the drawers, and the drawers with the text that they are cut from.

        Text in blocks is quicker to trace again whole than to piece together.
        """
        coverage = self._whole if self._covered().is_on_demand else self._coverage
        placed = coverage.placed()
        return coverage, placed._replace(text=self.output) if placed and placed.text is None else placed

    @property
    def drawer_contents(self) -> list[str] | None:
        """The text of each drawer, or None with no mine.

        It is quicker than `drawers`, which also finds their places.
        """
        (_, placed), mine = self._for_drawers, self._plan.mine
        return drawer_contents(placed, mine) if placed and mine else None

    @unlocked_property
    def drawers(self) -> list[Drawer] | None:
        """The drawers that the mine would store, or None if no mine is followed."""
        if not (mine := self._plan.mine):
            return None
        coverage, placed = self._for_drawers
        assert placed
        assert self.routing
        listed = list_drawers(placed, coverage.each_run(raw_ranges_of_drawers), self.source, mine, self.routing)
        return with_windows(listed, self.embedder)

    @property
    def exclusion(self) -> Exclusion | None:
        """The reason why the file gets no drawer. None if it gets some, or no mine is followed."""
        placed = self._covered().placed()
        return placed.chunking.exclusion if placed else None

    @property
    def digests(self) -> tuple[str, ...]:
        """The hashes by which the mine would recognise this file's conversations as duplicates."""
        placed = self._covered().placed()
        return placed.chunking.digests if placed else ()

    def locate(self, contents: Iterable[str]) -> Iterator[Range | None]:
        """Yield the source's bytes for each stored drawer, however it was cut, or None for one that is not in it."""
        return locate_drawers(next(self._whole.runs()), contents)

    @property
    def is_provisional(self) -> bool:
        """Whether it is a preview that has traced only the records in view, and knows no drawers."""
        return self._coverage.is_provisional

    # The embedder

    @unlocked_property
    def embedder(self) -> Embedder | UnknownEmbedder | None:
        """The model that would read the drawers, or why it is not known. None if no mine is followed.

        The first to ask in a process waits some 50 ms for its tokenizer.
        """
        return find_embedder(self._plan.mine.model) if self._plan.mine else None

    def postpone_embedder(self) -> None:
        """Answer as if there were no embedder until `resume_embedder`, so that a screen need not wait for it."""
        vars(self)["embedder"] = None

    def resume_embedder(self) -> None:
        """Use the embedder again, and forget what was worked out without it."""
        for name in ("embedder", "drawers", "findings"):
            vars(self).pop(name, None)

    @property
    def _embedded(self) -> "EmbeddedText | None":
        """The text with its drawers and their embedder, or None unless all three are known."""
        if self.is_provisional or not isinstance(self.embedder, Embedder):
            return None
        from inspector.core.runs.unseen import EmbeddedText  # slow to import

        coverage = self._covered()
        placed = coverage.placed()
        return EmbeddedText(self.embedder, placed.chunking, coverage.output_between) if placed else None

    def _surveyed_embedding(self) -> SurveyedEmbedding | None:
        """Add up what the embedder reads, unless this process or a worker has done so."""
        if not self._plan.mine or self.is_provisional:
            return None
        survey = self._covered.survey(Need.OUTPUT)
        if survey.embedding is None and (embedded := self._embedded):
            from inspector.core.trace.embedder_survey import survey_embedding  # slow to import

            survey.embedding = survey_embedding(self._coverage, embedded)
        return survey.embedding

    @property
    def embedding(self) -> "Embedding | None":
        """How much of the drawers the embedder reads. None with no mine, or if the embedder is not known."""
        surveyed = self._surveyed_embedding()
        return surveyed.totals if surveyed else None

    def unseen(self, window: Window, stage: int) -> list[Unseen]:
        """List the ranges of a window's text at any stage that are stored, and that no drawer's vector reflects.

        The list is empty while the drawers are not known. Only the drawers that touch the window are read.
        """
        if window.run.error or not window.run.placed or not (embedded := self._embedded):
            return []
        found = embedded.unseen_in(window.run, window.bounds(self._plan.last_transform), stage)
        start, end = window.bounds(stage)
        inside = (one for one in found if one.start < end and start < one.end)
        return [Unseen(max(first, start) - start, min(stop, end) - start, cause) for first, stop, cause in inside]

    def unseen_in_turn(self, conversation: "Conversation", turn: "Turn") -> list[Unseen]:
        """List the ranges of a turn's text that are stored, and that no drawer's vector reflects."""
        from inspector.core.runs.turn_fate import unseen_in_turn  # slow to import, and only a chat needs it

        embedded = None if self.error else self._embedded
        return unseen_in_turn(self._covered().runs_over, conversation, turn, embedded) if embedded else []

    # Conversations

    def fate_of(self, conversation: "Conversation", turn: "Turn", until: int | None = None) -> TurnFate:
        """Work out what the stages up to `until` do to a turn; by default, all those on the way to the palace."""
        from inspector.core.runs.turn_fate import fate_of  # slow to import, and only a chat needs it

        until = self._plan.last if until is None else until
        known = min(until, self._plan.last_transform) if self.is_provisional else until
        return fate_of(self._covered().runs_over, conversation, turn, known)

    @property
    def turn_index(self) -> "TurnIndex | None":
        """The index of a large chat's turns, if a survey has made one, or else None."""
        return self._coverage.known.turns if self._coverage.known else None

    @property
    def losing_turns(self) -> Sequence[int] | None:
        """The numbers of the only turns of a large chat that may lose speech, or None if any turn may."""
        return None if self.exclusion else self._covered.survey(Need.FINDINGS).losing_turns

    # Stages

    def stage_named(self, wanted: str) -> Stage:
        """Return the stage that `raw`, a number or a name stands for."""
        names = [stage.name for stage in self.all_stages]
        if wanted.isdecimal() and len(wanted) < 6 and int(wanted) < len(names):
            return self.all_stages[int(wanted)]
        if (flat := wanted.replace(".", "_")) in names:
            return self.all_stages[names.index(flat)]
        cure = f"give a number up to {len(names) - 1}, or one of {', '.join(names)}"
        raise unknown_name("stage", wanted, names, cure)

    def between(self, stages: StagePair) -> list[Stage]:
        """List the stages whose work a diff of the pair shows."""
        return [self.all_stages[number] for number in self._plan.between(*stages)]

    def viewable(self, stages: StagePair) -> StagePair:
        """Narrow a pair of stages to those before the stage that failed, if one did."""
        until = self.all_stages[stages.until]
        while not until.ran:
            until = self.all_stages[until.reads]
        return StagePair(min(stages.since, until.number), until.number)

    @property
    def end_to_end(self) -> StagePair:
        """The pair of stages from the raw bytes to the last transform that gave an output."""
        return self.viewable(StagePair(RAW, self.last_transform.number))

    def __repr__(self) -> str:
        outcome = f"failed: {self.error}" if self.error else f"{len(self.problems)} findings"
        return f"<Trace {self.source.name!r}: {self.format}, {len(self.stages)} stages, {outcome}>"

    # Windows: how a diff reads a trace

    def window(self, number: int) -> Window:
        return self._covered().window(number)

    def window_start(self, number: int) -> int:
        """Return the byte of the source at which a window starts."""
        return self._coverage.window_start(number)

    def window_at(self, raw_offset: int) -> int:
        return self._coverage.window_at(raw_offset)

    def can_show(self, number: int, stage: int) -> bool:
        """Tell whether a window of this stage is available without a pass over the source."""
        return self._covered().can_show(number, stage)

    def next_touched(self, number: int, direction: int, stages: StagePair) -> int | None:
        """Find the nearest window from `number`, forwards (1) or back (-1), that may differ between two stages.

        The result is out of range if there is none. It is None if even `number` itself would take long to check.
        """
        if any(stage in self._plan.mining for stage in self._plan.between(*stages)):
            return number  # nearly every window has a cut
        return self._covered().next_touched(number, direction, stages)

    def stretches_of_gaps(self, stages: StagePair) -> Iterator[Range] | None:
        """Give byte ranges that split no run of whitespace, or None unless these stages change only whitespace."""
        return self._coverage.blocks() if self.all_stages[stages.until].kind is StageKind.TRANSFORM else None

    # Slow work

    @property
    def is_quick(self) -> bool:
        """Whether all results can be worked out between two key presses."""
        return is_quick(self.source, self._plan)

    @property
    def is_in_memory(self) -> bool:
        """Whether a question can be answered from what this object holds, without tracing again."""
        return self._coverage.is_whole and self._coverage.known is not None

    def first_look(self) -> "Trace":
        """Return a trace whose windows can be shown at once, while the slow work goes on elsewhere."""
        return self if self._coverage.is_on_demand else Trace(self.source, *first_look_at(self.source, self.pipeline))

    def prepare(self, need: Need = Need.FINDINGS | Need.COUNTS) -> None:
        """Do the slow work now, in one pass. By default, that is all that a screen would have to wait for."""
        self._covered(need)

    @property
    def can_grow(self) -> bool:
        """Whether `grown` spares tracing it all again."""
        return self._coverage.can_grow

    def grown(self, source: Source) -> "Trace":
        """Return the trace of this source with more at its end. It takes over this one's results, so drop this one."""
        return Trace(
            source, self.pipeline, lambda later, plan: self._coverage.grown(later) or coverage_for(later, plan)
        )

    def export(self) -> Survey:
        """Do all the slow work. The result can cross to another process, for `adopt`."""
        survey = self._covered.survey(Need.FINDINGS | Need.COUNTS)
        self._surveyed_embedding()
        return survey.for_another_process()

    def adopt(self, survey: Survey) -> None:
        """Take over what a worker found. It may have had to trace the source whole."""
        if survey.is_of_one_run and not self._coverage.is_whole:
            self._covered.coverage = WholeText(self.source, self._plan)
        self._coverage.adopt(survey)


def departure(trace: Trace, most_bytes: int | None = None) -> str | None:
    """Say in a sentence how a real mine would differ from this trace of the default preset, or return None.

    Only the first `most_bytes` are compared, if that is given.
    """
    source, mode = trace.source, trace.source.suited_mode
    if not mode or trace.mode or trace.preset != source.default_preset:
        return None
    mine = MineOptions().completed().mine(mode)
    if exclusion := source.eligibility_in(mine).exclusion(mode):
        return f"MemPalace would store none of this with --mode {mode}: {exclusion.reason}"
    if mode == "convos":  # its reading is the preset
        return None
    if most_bytes is not None and len(source.data) > most_bytes:
        source = replace(source, data=source.data[:most_bytes])
        trace = Trace(source, trace.pipeline)
    text = source.data.decode("utf-8", "replace")
    for name in names_on(READINGS[mode])[1:]:
        text = BUILT_IN[name](text)
    if 0 < len(text) < mine.sizes.least:
        return f"MemPalace would store none of this with --mode {mode}: it is under {mine.sizes.least} characters"
    if storage(mine.backend)(text) != trace.output:
        return f"MemPalace would store other text than this preset gives: --mode {mode} shows it"
    return None
