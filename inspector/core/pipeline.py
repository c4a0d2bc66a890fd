"""An ordered list of transforms, each on or off."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from inspector.core.catalogue import OFF_BY_DEFAULT, PRESETS, Catalogue
from inspector.core.decoding import decoder
from inspector.core.errors import InspectorError, unknown_name
from inspector.core.transform import Transform


class Step(NamedTuple):
    transform: Transform
    enabled: bool = True


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        for transform in self.transforms[1:]:
            if transform.decodes:
                raise InspectorError(f"{transform.name} decodes the bytes, so it can only be first: put it there, once")

    @classmethod
    def of(cls, transforms: Iterable[Transform]) -> "Pipeline":
        return cls(tuple(map(Step, transforms)))

    @classmethod
    def from_preset(cls, name: str, catalogue: Catalogue) -> "Pipeline":
        if name not in PRESETS:
            raise unknown_name("preset", name, PRESETS, f"choose from {', '.join(PRESETS)}")
        return cls(tuple(Step(catalogue.resolve(step), step not in OFF_BY_DEFAULT) for step in PRESETS[name]))

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """The enabled transforms. Stage 1 is the first of them; stage 0 is the raw bytes."""
        return tuple(step.transform for step in self.steps if step.enabled)

    @property
    def names(self) -> list[str]:
        return [transform.name for transform in self.transforms]

    @property
    def preset(self) -> str | None:
        """The preset that this pipeline equals, apart from the encoding that it decodes."""
        names = [PRESETS["text"][0] if transform.decodes else transform.name for transform in self.transforms]
        for preset, steps in PRESETS.items():
            if names == [name for name in steps if name not in OFF_BY_DEFAULT]:
                return preset
        return None

    def stage_at(self, index: int) -> int:
        """The stage whose output is current after step `index`."""
        return sum(step.enabled for step in self.steps[: index + 1])

    def index_of(self, stage: int) -> int:
        return [index for index, step in enumerate(self.steps) if step.enabled][stage - 1]

    def splice(self, start: int, end: int, *steps: Step) -> "Pipeline":
        return Pipeline((*self.steps[:start], *steps, *self.steps[end:]))

    def swapped(self, stage: int) -> "Pipeline":
        """With `stage` and the stage after it exchanged."""
        first, second = self.index_of(stage), self.index_of(stage + 1)
        return self.splice(first, second + 1, self.steps[second], *self.steps[first + 1 : second], self.steps[first])

    def refreshed(self, catalogue: Catalogue) -> "Pipeline":
        """With each transform looked up again, after the user's code has changed."""
        by_name = {transform.name: transform for transform in catalogue}
        return Pipeline(tuple(Step(by_name.get(t.name, t), enabled) for t, enabled in self.steps))

    def decoding(self, encoding: str | None) -> "Pipeline":
        """With a decoder for `encoding`, if one is given, in place of any other."""
        if encoding is None:
            return self
        return Pipeline((Step(decoder(encoding)), *(step for step in self.steps if not step.transform.decodes)))
