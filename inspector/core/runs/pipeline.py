"""A pipeline, which is an ordered list of transforms that are each on or off, and the plan of stages that it gives.

    raw ──▶ transform ──▶ … ──▶ transform ──▶ chunker ──▶ storage        those two only in a mine
                                    ╰───────▶ write sanitizer            which no miner of 3.11.0 calls

Each stage is a text, made from that of the stage which it `reads`. Numbers are for naming a stage, never for
arithmetic: ask the plan for the stages between two.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.mining.chunking import CHUNKER, storage
from inspector.core.mining.settings import Mine
from inspector.core.system.errors import InspectorError, unknown_name
from inspector.core.transforms.catalogue import PRESETS, Catalogue, names_on
from inspector.core.transforms.decoding import decoder
from inspector.core.transforms.sanitizer import SANITIZER
from inspector.core.transforms.transform import Description, Transform

RAW = 0


class StageKind(Enum):
    """The part that a stage plays on the way from the source to the palace."""

    RAW = auto()  # the source's bytes as text, in which an undecodable byte is one surrogate escape
    TRANSFORM = auto()
    CHUNKER = auto()  # its text is all that the drawers hold, with each overlap once
    STORAGE = auto()
    SANITIZER = auto()


class StagePair(NamedTuple):
    """The numbers of the stages on the left and the right side of a diff."""

    since: int
    until: int


class PlannedStage(NamedTuple):
    """One stage of a plan. `reads` is the number of the stage whose text is its input."""

    number: int
    kind: StageKind
    transform: Transform
    reads: int


_RAW_BYTES = Transform("raw", Effect, Description("The source's bytes."))


class StagePlan:
    """The numbered stages of a pipeline: the raw bytes, the transforms that are on, a mine's, and the sanitizer."""

    def __init__(self, transforms: Sequence[Transform], mine: Mine | None = None) -> None:
        self.mine = mine
        self.transforms = transforms
        self.stages = [PlannedStage(RAW, StageKind.RAW, _RAW_BYTES, reads=RAW)]
        self.last_transform = RAW
        for transform in transforms:
            self.last_transform = self._add(StageKind.TRANSFORM, transform, reads=self.last_transform)
        self.last = self.last_transform  # on the way to the palace
        if mine:
            chunker = self._add(StageKind.CHUNKER, CHUNKER, reads=self.last_transform)
            self.last = self._add(StageKind.STORAGE, storage(mine.backend), reads=chunker)
        self.sanitizer = self._add(StageKind.SANITIZER, SANITIZER, reads=self.last_transform)

    def _add(self, kind: StageKind, transform: Transform, reads: int) -> int:
        number = len(self.stages)
        self.stages.append(PlannedStage(number, kind, transform, reads))
        return number

    def __getitem__(self, number: int) -> PlannedStage:
        return self.stages[number]

    def between(self, since: int, until: int) -> list[int]:
        """List, in order, the stages whose work turns the text of `since` into that of the later `until`."""
        found = []
        while until > since:
            found.append(until)
            until = self.stages[until].reads
        return found[::-1]

    @property
    def mining(self) -> list[int]:
        """The numbers of the chunker's and the storage's stages, or an empty list if no mine is followed."""
        return self.between(self.last_transform, self.last)


class Step(NamedTuple):
    """A transform's place in a pipeline. One that is on gives a stage."""

    transform: Transform
    enabled: bool = True


@dataclass(frozen=True)
class Pipeline:
    """An ordered list of steps, and the mine that follows them, if any. Each edit returns a new pipeline."""

    steps: tuple[Step, ...] = ()
    mine: Mine | None = None  # if set, its chunker and its storage follow the transforms

    def __post_init__(self) -> None:
        for transform in self.transforms[1:]:
            if transform.decodes:
                raise InspectorError(
                    f"{transform.name} decodes the bytes, so it can only be first, with no step above it"
                )

    @classmethod
    def of(cls, transforms: Iterable[Transform]) -> "Pipeline":
        return cls(tuple(map(Step, transforms)))

    @classmethod
    def from_preset(cls, name: str, catalogue: Catalogue) -> "Pipeline":
        if name not in PRESETS:
            raise unknown_name("preset", name, PRESETS, f"choose from {', '.join(PRESETS)}")
        enabled = names_on(name)
        return cls(tuple(Step(catalogue.resolve(step), step in enabled) for step in PRESETS[name]))

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """The transforms of the steps that are on, in order."""
        return tuple(step.transform for step in self.steps if step.enabled)

    @cached_property
    def plan(self) -> StagePlan:
        return StagePlan(self.transforms, self.mine)

    @property
    def names(self) -> list[str]:
        return [transform.name for transform in self.transforms]

    @property
    def preset(self) -> str | None:
        """The preset that this pipeline equals, apart from the encoding that it decodes."""
        names = [PRESETS["text"][0] if transform.decodes else transform.name for transform in self.transforms]
        return next((preset for preset in PRESETS if names == names_on(preset)), None)

    def stage_at(self, index: int) -> int:
        """Return the stage of step `index`, or if that step is off, the last stage before it."""
        return sum(step.enabled for step in self.steps[: index + 1])

    def _index_of(self, stage: int) -> int:
        """Return the index of the step that gives a stage."""
        return [index for index, step in enumerate(self.steps) if step.enabled][stage - 1]

    def splice(self, start: int, end: int, *steps: Step) -> "Pipeline":
        """Return a pipeline with `steps` in place of those from `start` up to `end`."""
        return replace(self, steps=(*self.steps[:start], *steps, *self.steps[end:]))

    def with_step_on(self, name: str) -> "Pipeline":
        return replace(self, steps=tuple(Step(one, on or one.name == name) for one, on in self.steps))

    def swapped(self, first_stage: int, second_stage: int) -> "Pipeline":
        steps, first, second = list(self.steps), self._index_of(first_stage), self._index_of(second_stage)
        steps[first], steps[second] = steps[second], steps[first]
        return replace(self, steps=tuple(steps))

    def with_only(self, transforms: Sequence[Transform]) -> "Pipeline":
        """Return a pipeline with just these transforms on, in this order.

        A step that is off, and is not among them, stays after the one before it.
        """
        steps, at = list(map(Step, transforms)), 0
        for step in self.steps:
            if step.transform in transforms:
                at = steps.index(Step(step.transform)) + 1
            elif not step.enabled:
                steps.insert(at, step)
                at += 1
        return replace(self, steps=tuple(steps))

    def refreshed(self, catalogue: Catalogue) -> "Pipeline":
        """Return a pipeline with each transform looked up again, for when the user's code has changed."""
        by_name = {transform.name: transform for transform in catalogue}
        return replace(self, steps=tuple(Step(by_name.get(t.name, t), enabled) for t, enabled in self.steps))

    def decoding_with(self, transform: Transform) -> "Pipeline":
        """Return a pipeline that starts with this decoder, in place of any other."""
        return replace(self, steps=(Step(transform), *(step for step in self.steps if not step.transform.decodes)))

    def decoding(self, encoding: str | None) -> "Pipeline":
        """Return a pipeline that decodes this encoding, or the same pipeline for None."""
        return self if encoding is None else self.decoding_with(decoder(encoding))
