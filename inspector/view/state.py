"""What the user has chosen, as one frozen value, and the commands that give the next."""

from dataclasses import dataclass, replace
from typing import Literal

from inspector.core.errors import InspectorError
from inspector.core.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.transform import Transform

Contrast = Literal["pinned", "swapped", "built-in", "adapter"]
_History = tuple[tuple[Pipeline, int], ...]


def _last_enabled(pipeline: Pipeline) -> int:
    return pipeline.index_of(len(pipeline.transforms)) if pipeline.transforms else 0


@dataclass(frozen=True)
class State:
    """`selected` indexes the panel: the pipeline's steps, then the sanitizer, then an adapter's output if any."""

    source: Source
    pipeline: Pipeline
    selected: int
    against_previous: bool = False
    inline: bool | None = None  # None leaves it to the width
    hex: bool = False
    fold: bool = True
    pinned: Pipeline | None = None
    contrast: Contrast | None = None  # show the output against another pipeline's
    has_adapter: bool = False
    past: _History = ()
    future: _History = ()

    @classmethod
    def start(cls, source: Source, pipeline: Pipeline) -> "State":
        return cls(source, pipeline, _last_enabled(pipeline))

    @property
    def step(self) -> Step | None:
        return next(iter(self.pipeline.steps[self.selected :]), None)

    @property
    def on_adapter(self) -> bool:
        return self.selected > len(self.pipeline.steps)

    @property
    def shows_adapter(self) -> bool:
        return self.contrast == "adapter" or (self.on_adapter and not self.contrast)

    @property
    def stage(self) -> int:
        """The stage on the right of the diff. A step that is off shows the text that passes it by."""
        return self.pipeline.stage_at(self.selected) + (self.step is None)

    @property
    def stages(self) -> tuple[int, int]:
        """The sanitizer's row always shows the sanitizer's own work."""
        if not self.step:
            return self.stage - 1, self.stage
        return (self.stage - self.step.enabled if self.against_previous else 0), self.stage

    def select(self, index: int) -> "State":
        index = max(0, min(index, len(self.pipeline.steps) + self.has_adapter))
        keeps = self.contrast in ("pinned", "adapter") or index == self.selected
        return replace(self, selected=index, contrast=self.contrast if keeps else None)

    def select_stage(self, stage: int) -> "State":
        beyond = stage > len(self.pipeline.transforms)
        return self.select(len(self.pipeline.steps) if beyond else self.pipeline.index_of(stage) if stage else 0)

    def use(self, pipeline: Pipeline, selected: int | None = None) -> "State":
        """Every edit of the pipeline comes through here, so that it can be undone."""
        if selected is None:
            selected = len(pipeline.steps) + 1 if self.on_adapter else _last_enabled(pipeline)
        if pipeline == self.pipeline:
            return self.select(selected)
        past = (*self.past[-199:], (self.pipeline, self.selected))
        return replace(self, pipeline=pipeline, past=past, future=(), selected=-1).select(selected)

    def _selected_step(self, verb: str) -> Step:
        if not self.step:
            raise InspectorError(f"this row is no step of the pipeline: select a transform to {verb} it")
        return self.step

    def toggle(self) -> "State":
        step, at = self._selected_step("toggle"), self.selected
        return self.use(self.pipeline.splice(at, at + 1, step._replace(enabled=not step.enabled)), at)

    def remove(self) -> "State":
        self._selected_step("remove")
        at = self.selected
        return self.use(self.pipeline.splice(at, at + 1), max(min(at, len(self.pipeline.steps) - 2), 0))

    def move_to(self, index: int) -> "State":
        step, at = self._selected_step("move"), self.selected
        index = max(0, min(index, len(self.pipeline.steps) - 1))
        return self.use(self.pipeline.splice(at, at + 1).splice(index, index, step), index)

    def add(self, transform: Transform) -> "State":
        """After the selected step, as far as decoding allows."""
        steps = self.pipeline.steps
        if transform.decodes:
            return self.use(Pipeline((Step(transform), *(s for s in steps if not s.transform.decodes))), 0)
        at = max([min(self.selected + 1, len(steps)), *(n + 1 for n, s in enumerate(steps) if s.transform.decodes)])
        return self.use(self.pipeline.splice(at, at, Step(transform)), at)

    def undo(self) -> "State":
        if not self.past:
            raise InspectorError("nothing to undo")
        (pipeline, selected), future = self.past[-1], (*self.future, (self.pipeline, self.selected))
        return replace(self, pipeline=pipeline, past=self.past[:-1], future=future, selected=-1).select(selected)

    def redo(self) -> "State":
        if not self.future:
            raise InspectorError("nothing to redo")
        (pipeline, selected), past = self.future[-1], (*self.past, (self.pipeline, self.selected))
        return replace(self, pipeline=pipeline, past=past, future=self.future[:-1], selected=-1).select(selected)
