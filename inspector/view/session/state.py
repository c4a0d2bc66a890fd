"""What the user has chosen, as one frozen value, and the edits that give the next."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Literal, NamedTuple

from inspector.core.builtin.transform import Transform
from inspector.core.errors import InspectorError
from inspector.core.mining.settings import Sizes
from inspector.core.pipeline.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.tracing import RAW, StagePair

Contrast = Literal["pinned", "swapped", "built-in", "adapter"]
_UNDO_STEPS = 200


class StepKind(Enum):
    TRANSFORM = auto()
    CHUNKER = auto()
    STORAGE = auto()
    SANITIZER = auto()
    ADAPTER = auto()  # an adapter's output, or a palace's drawers, set against the pipeline's output


class PanelStep(NamedTuple):
    """One entry of the side panel. A transform that is off has the stage whose text passes it by."""

    kind: StepKind
    transform: Transform
    stage: int
    enabled: bool = True


class _Snapshot(NamedTuple):
    pipeline: Pipeline
    selected: int


def _last_enabled(pipeline: Pipeline) -> int:
    return max((index for index, step in enumerate(pipeline.steps) if step.enabled), default=0)


@dataclass(frozen=True)
class State:
    source: Source
    pipeline: Pipeline
    selected: int  # an index of `steps`
    against_previous: bool = False
    inline: bool | None = None  # None leaves it to the width
    hex: bool = False
    fold: bool = True
    as_conversation: bool = True  # for a chat; otherwise it is shown as a diff
    off_conversation: bool = False  # the diff is shown for now, because the place that was asked for is in no turn
    only_losses: bool = False
    asked_sizes: Sizes | None = None  # before MemPalace's limits were applied
    pinned: Pipeline | None = None
    contrast: Contrast | None = None  # show the output against another pipeline's
    has_adapter: bool = False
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
        """The side panel. The pipeline's own steps come first, so that they have the same indexes in both."""
        plan = self.pipeline.plan
        steps = [
            PanelStep(StepKind.TRANSFORM, step.transform, self.pipeline.stage_at(index), step.enabled)
            for index, step in enumerate(self.pipeline.steps)
        ]
        for stage in map(plan.__getitem__, plan.mining):
            steps.append(PanelStep(StepKind[stage.kind.name], stage.transform, stage.number))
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
        return self.step.kind is StepKind.ADAPTER

    @property
    def shows_adapter(self) -> bool:
        return self.contrast == "adapter" or (self.on_adapter and not self.contrast)

    @property
    def stages(self) -> StagePair:
        """Those that the diff should show. The sanitizer's step always shows the sanitizer's own work."""
        step = self.step
        if not self.against_previous and step.kind not in (StepKind.SANITIZER, StepKind.ADAPTER):
            return StagePair(RAW, step.stage)
        if step.kind is StepKind.STORAGE:  # the chunker may leave no text at all to set it against
            return StagePair(self.pipeline.plan.last_transform, step.stage)
        return StagePair(self.pipeline.plan[step.stage].reads if step.enabled else step.stage, step.stage)

    def select(self, index: int) -> "State":
        index = max(0, min(index, len(self.steps) - 1))
        keeps_contrast = self.contrast in ("pinned", "adapter") or index == self.selected
        return replace(self, selected=index, contrast=self.contrast if keeps_contrast else None)

    def select_kind(self, kind: StepKind) -> "State":
        return self.select(next(index for index, step in enumerate(self.steps) if step.kind is kind))

    def select_stage(self, stage: int) -> "State":
        return self.select(next((n for n, step in enumerate(self.steps) if step.enabled and step.stage == stage), 0))

    def _restore(self, snapshot: _Snapshot, past: tuple[_Snapshot, ...], future: tuple[_Snapshot, ...]) -> "State":
        contrast = self.contrast if self.contrast in ("pinned", "adapter") else None
        changed = replace(self, pipeline=snapshot.pipeline, past=past, future=future, contrast=contrast)
        if snapshot.pipeline.mine != self.pipeline.mine:
            changed = replace(changed, asked_sizes=None)
        return changed.select(snapshot.selected)

    @property
    def _snapshot(self) -> _Snapshot:
        return _Snapshot(self.pipeline, self.selected)

    def use(self, pipeline: Pipeline, selected: int | None = None) -> "State":
        """Every edit of the pipeline comes through here, so that it can be undone."""
        index = _last_enabled(pipeline) if selected is None else selected
        if pipeline == self.pipeline:
            state = self.select(index)
        else:
            state = self._restore(_Snapshot(pipeline, index), (*self.past, self._snapshot)[-_UNDO_STEPS:], ())
        return state.select_kind(StepKind.ADAPTER) if selected is None and self.on_adapter else state

    def _selected_transform(self, verb: str) -> Step:
        if self.step.kind is not StepKind.TRANSFORM:
            raise InspectorError(f"this step is no transform: select one to {verb} it")
        return self.pipeline.steps[self.selected]

    def toggle(self) -> "State":
        step, at = self._selected_transform("toggle"), self.selected
        return self.use(self.pipeline.splice(at, at + 1, step._replace(enabled=not step.enabled)), at)

    def remove(self) -> "State":
        self._selected_transform("remove")
        rest = self.pipeline.splice(self.selected, self.selected + 1)
        return self.use(rest, max(min(self.selected, len(rest.steps) - 1), 0))

    def move_to(self, index: int) -> "State":
        step, at = self._selected_transform("move"), self.selected
        index = max(0, min(index, len(self.pipeline.steps) - 1))
        return self.use(self.pipeline.splice(at, at + 1).splice(index, index, step), index)

    def add(self, transform: Transform) -> "State":
        """After the selected step, as far as decoding allows."""
        steps = self.pipeline.steps
        if transform.decodes:
            return self.use(self.pipeline.decoding_with(transform), 0)
        after_decoder = max((index + 1 for index, step in enumerate(steps) if step.transform.decodes), default=0)
        at = max(min(self.selected + 1, len(steps)), after_decoder)
        return self.use(self.pipeline.splice(at, at, Step(transform)), at)

    def with_sizes(self, size: int, overlap: int, least: int) -> "State":
        mine = self.pipeline.mine
        assert mine
        resized = self.use(replace(self.pipeline, mine=mine.resized(size, overlap, least)))
        return replace(resized, asked_sizes=Sizes(size, overlap, least)).select_kind(StepKind.CHUNKER)

    @property
    def sizes(self) -> Sizes:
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
