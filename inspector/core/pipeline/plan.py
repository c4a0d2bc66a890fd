"""The stages that a pipeline gives, as an explicit list.

    raw ──▶ transform ──▶ … ──▶ transform ──▶ chunker ──▶ storage        those two only in a mine
                                    ╰───────▶ write sanitizer            which no miner of 3.11.0 calls

Each stage is a text, made from that of the stage which it `reads`. Numbers are for naming a stage, never for
arithmetic: ask the plan for the stages between two.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.builtin.transform import Description, Transform
from inspector.core.mining.settings import Mine
from inspector.core.mining.stages import CHUNKER, storage
from inspector.core.write_sanitizer import SANITIZER

RAW = 0


class StageKind(Enum):
    RAW = auto()  # the source's bytes as text, in which an undecodable byte is one surrogate escape
    TRANSFORM = auto()
    CHUNKER = auto()  # its text is all that the drawers hold, with each overlap once
    STORAGE = auto()
    SANITIZER = auto()


class StagePair(NamedTuple):
    """The left and the right side of a diff."""

    since: int
    until: int


class PlannedStage(NamedTuple):
    number: int
    kind: StageKind
    transform: Transform
    reads: int


_RAW_BYTES = Transform("raw", Effect, Description("The source's bytes."))


class Plan:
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
        """The stages whose work turns the text of `since` into that of the later `until`, in order."""
        found = []
        while until > since:
            found.append(until)
            until = self.stages[until].reads
        return found[::-1]

    @property
    def mining(self) -> list[int]:
        """The stages that the mine adds, if there is one."""
        return self.between(self.last_transform, self.last)
