"""What the user has chosen, as one frozen value, and the edits that give the next."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.mining.chunking import WING_AND_ROOM
from inspector.core.mining.settings import Sizes
from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.trace import RAW, StageKind, StagePair
from inspector.core.transforms.transform import Description, Transform
from inspector.view.text.embedder import EMBEDDER

_UNDO_STEPS = 200
_DECLARED_CHUNKER = Description("The adapter declares that this cuts its text into drawers. ✂ marks each cut.")
_ON_EACH_DRAWER = Description("The adapter declares this after its chunker, so each drawer goes through it.")


class Contrast(Enum):
    """What the pipeline's output can be set against, in place of the raw bytes."""

    PINNED = auto()  # the output of a pipeline that the user pinned earlier
    SWAPPED = auto()  # the output with the selected stage and the next one swapped
    BUILT_IN = auto()  # the output of the built-in transform that the user's code replaces
    ADAPTER = auto()  # the drawers of the adapter that is being checked


class StepKind(Enum):
    """The kinds of step in the side panel. Only a transform can be toggled or moved."""

    TRANSFORM = auto()
    CHUNKER = auto()
    DECLARED_CHUNKER = auto()  # an adapter's, which is not a stage: its cuts are shown in the adapter's output
    ON_EACH_DRAWER = auto()  # a transform that is declared after such a chunker
    WING_AND_ROOM = auto()  # not a stage, since it changes no text: it shows the chunker's
    STORAGE = auto()
    EMBEDDER = auto()  # not a stage either: it shows storage's text
    SANITIZER = auto()
    ADAPTER = auto()  # an adapter's output, or a palace's drawers, set against the pipeline's output


class PanelStep(NamedTuple):
    """One entry of the side panel. A transform that is off has the stage whose text passes it by."""

    kind: StepKind
    transform: Transform
    stage: int
    enabled: bool = True


class _Snapshot(NamedTuple):
    """A pipeline and its selected step, kept for undo and redo."""

    pipeline: Pipeline
    selected: int


def _last_enabled(pipeline: Pipeline) -> int:
    return max((index for index, step in enumerate(pipeline.steps) if step.enabled), default=0)


@dataclass(frozen=True)
class State:
    """All that the user has chosen. It is frozen, so each edit gives a new one."""

    source: Source
    pipeline: Pipeline
    selected: int  # an index of `steps`
    against_previous: bool = False
    inline: bool | None = None  # None leaves it to the width
    hex: bool = False
    fold: bool = True
    as_conversation: bool = True  # for a chat; otherwise it is shown as a diff
    off_conversation: bool = False  # the diff is shown for now, because the place that was asked for is in no turn
    as_drawers: bool = False  # the drawers are shown in place of either
    only_losses: bool = False
    last_edit: str = ""  # in words, as in "Turning line_trim off", until another step is selected
    asked_sizes: Sizes | None = None  # before MemPalace's limits were applied
    pinned: Pipeline | None = None
    contrast: Contrast | None = None  # show the output against another pipeline's
    has_adapter: bool = False
    declared_cuts: tuple[str, ...] = ()  # the names of a declared chunker, and of the transforms after it
    past: tuple[_Snapshot, ...] = ()
    future: tuple[_Snapshot, ...] = ()

    @classmethod
    def start(cls, source: Source, pipeline: Pipeline) -> "State":
        # A project's file changes so little that folding would hide nearly all of it, and its cuts too.
        is_project = pipeline.mine is not None and pipeline.mine.mode == "projects"
        as_text = source.is_chat and not any(step.transform.reads_json for step in pipeline.steps)
        return cls(source, pipeline, _last_enabled(pipeline), fold=not is_project, as_conversation=not as_text)

    @cached_property
    def steps(self) -> list[PanelStep]:
        """The steps of the side panel. The pipeline's own come first, so they have the same indexes in both."""
        plan = self.pipeline.plan
        steps = [
            PanelStep(StepKind.TRANSFORM, step.transform, self.pipeline.stage_at(index), step.enabled)
            for index, step in enumerate(self.pipeline.steps)
        ]
        for stage in map(plan.__getitem__, plan.mining):
            steps.append(PanelStep(StepKind[stage.kind.name], stage.transform, stage.number))
            if stage.kind is StageKind.CHUNKER:
                steps.append(PanelStep(StepKind.WING_AND_ROOM, WING_AND_ROOM, stage.number))
        if plan.mining:
            steps.append(PanelStep(StepKind.EMBEDDER, EMBEDDER, plan.last))
        for index, name in enumerate(self.declared_cuts):
            kind, about = (
                (StepKind.ON_EACH_DRAWER, _ON_EACH_DRAWER) if index else (StepKind.DECLARED_CHUNKER, _DECLARED_CHUNKER)
            )
            steps.append(PanelStep(kind, Transform(name, Effect, about), plan.last_transform))
        sanitizer = plan[plan.sanitizer]
        steps.append(PanelStep(StepKind.SANITIZER, sanitizer.transform, sanitizer.number))
        if self.has_adapter:
            steps.append(PanelStep(StepKind.ADAPTER, sanitizer.transform, sanitizer.number))
        return steps

    @property
    def step(self) -> PanelStep:
        return self.steps[self.selected]

    @property
    def on_adapter(self) -> bool:
        """Whether the selected step is one that shows the adapter's output."""
        return self.step.kind in (StepKind.ADAPTER, StepKind.DECLARED_CHUNKER, StepKind.ON_EACH_DRAWER)

    @property
    def shows_adapter(self) -> bool:
        return self.contrast is Contrast.ADAPTER or (self.on_adapter and not self.contrast)

    @property
    def shown_stage(self) -> int:
        """The stage whose text is shown: the selected one, or the result if that is off or has just been edited."""
        step = self.step
        shows_result = not step.enabled or (bool(self.last_edit) and not self.against_previous)
        return self.pipeline.plan.last_transform if shows_result and step.kind is StepKind.TRANSFORM else step.stage

    @property
    def stages(self) -> StagePair:
        """The two stages that the diff should show. The sanitizer's step always shows the sanitizer's own work."""
        step = self.step
        if not step.enabled or not (self.against_previous or step.kind in (StepKind.SANITIZER, StepKind.ADAPTER)):
            return StagePair(RAW, self.shown_stage)
        if step.kind in (StepKind.STORAGE, StepKind.EMBEDDER):  # the chunker may leave no text to set it against
            return StagePair(self.pipeline.plan.last_transform, step.stage)
        return StagePair(self.pipeline.plan[step.stage].reads, step.stage)

    def select(self, index: int) -> "State":
        index = max(0, min(index, len(self.steps) - 1))
        keeps_contrast = self.contrast in (Contrast.PINNED, Contrast.ADAPTER) or index == self.selected
        return replace(self, selected=index, last_edit="", contrast=self.contrast if keeps_contrast else None)

    def select_kind(self, kind: StepKind) -> "State":
        return self.select(next(index for index, step in enumerate(self.steps) if step.kind is kind))

    def select_stage(self, stage: int) -> "State":
        return self.select(next((n for n, step in enumerate(self.steps) if step.enabled and step.stage == stage), 0))

    def with_declared_cuts(self, names: tuple[str, ...]) -> "State":
        """List a declared chunker among the steps. The selection stays on the adapter's output if it was there."""
        if names == self.declared_cuts:
            return self
        state = replace(self, declared_cuts=names)
        return state.select_kind(StepKind.ADAPTER) if self.on_adapter else state.select(self.selected)

    def _restore(self, snapshot: _Snapshot, past: tuple[_Snapshot, ...], future: tuple[_Snapshot, ...]) -> "State":
        contrast = self.contrast if self.contrast in (Contrast.PINNED, Contrast.ADAPTER) else None
        changed = replace(self, pipeline=snapshot.pipeline, past=past, future=future, contrast=contrast)
        if snapshot.pipeline.mine != self.pipeline.mine:
            changed = replace(changed, asked_sizes=None)
        return changed.select(snapshot.selected)

    @property
    def _snapshot(self) -> _Snapshot:
        return _Snapshot(self.pipeline, self.selected)

    def use(self, pipeline: Pipeline, selected: int | None = None) -> "State":
        """Switch to another pipeline. Every edit comes through here, so that it can be undone."""
        index = _last_enabled(pipeline) if selected is None else selected
        if pipeline == self.pipeline:
            state = self.select(index)
        else:
            state = self._restore(_Snapshot(pipeline, index), (*self.past, self._snapshot)[-_UNDO_STEPS:], ())
        return state.select_kind(StepKind.ADAPTER) if selected is None and self.on_adapter else state

    def _edited(self, pipeline: Pipeline, selected: int, how: str) -> "State":
        """Use a pipeline with one step changed, and show the result, which `how` has made."""
        return self if pipeline == self.pipeline else replace(self.use(pipeline, selected), last_edit=how)

    def _selected_transform(self, verb: str) -> Step:
        if self.step.kind is not StepKind.TRANSFORM:
            raise InspectorError(f"this step is fixed: to {verb} a transform, select a step marked ● or ○")
        return self.pipeline.steps[self.selected]

    def toggle(self) -> "State":
        step, at = self._selected_transform("toggle"), self.selected
        toggled = self.pipeline.splice(at, at + 1, step._replace(enabled=not step.enabled))
        return self._edited(toggled, at, f"Turning {step.transform.name} {'off' if step.enabled else 'on'}")

    def remove(self) -> "State":
        name = self._selected_transform("remove").transform.name
        rest = self.pipeline.splice(self.selected, self.selected + 1)
        return self._edited(rest, max(min(self.selected, len(rest.steps) - 1), 0), f"Removing {name}")

    def move_to(self, index: int) -> "State":
        step, at = self._selected_transform("move"), self.selected
        index = max(0, min(index, len(self.pipeline.steps) - 1))
        moved = self.pipeline.splice(at, at + 1).splice(index, index, step)
        return self._edited(moved, index, f"Moving {step.transform.name} {'up' if index < at else 'down'}")

    def add(self, transform: Transform) -> "State":
        """Add a transform after the selected step. A decoder always goes first, and nothing goes before one."""
        steps = self.pipeline.steps
        if transform.decodes:
            return self.use(self.pipeline.decoding_with(transform), 0)
        after_decoder = max((index + 1 for index, step in enumerate(steps) if step.transform.decodes), default=0)
        at = max(min(self.selected + 1, len(steps)), after_decoder)
        return self._edited(self.pipeline.splice(at, at, Step(transform)), at, f"Adding {transform.name}")

    def with_sizes(self, size: int, overlap: int, least: int) -> "State":
        mine = self.pipeline.mine
        assert mine
        resized = self.use(replace(self.pipeline, mine=mine.resized(size, overlap, least)))
        selected = StepKind.EMBEDDER if self.step.kind is StepKind.EMBEDDER else StepKind.CHUNKER
        return replace(resized, asked_sizes=Sizes(size, overlap, least)).select_kind(selected)

    @property
    def sizes(self) -> Sizes:
        if not self.pipeline.mine and self.has_adapter:
            raise InspectorError("these drawers came already cut: their sizes are set in the code that made them")
        if not self.pipeline.mine:
            raise InspectorError("nothing is cut into drawers here: choose a mode first, as with --mode projects")
        return self.pipeline.mine.sizes

    def undo(self) -> "State":
        if not self.past:
            raise InspectorError("nothing to undo")
        return self._restore(self.past[-1], self.past[:-1], (*self.future, self._snapshot))

    def redo(self) -> "State":
        if not self.future:
            raise InspectorError("nothing to redo")
        return self._restore(self.future[-1], (*self.past, self._snapshot), self.future[:-1])
