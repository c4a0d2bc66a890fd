"""What became of one turn of a conversation. Offsets are in the turn's text."""

from typing import NamedTuple


class Loss(NamedTuple):
    start: int
    end: int
    stage: int
    reason: str


class Fate(NamedTuple):
    losses: list[Loss]
    drawers: list[int]  # that hold some of it
    cuts: dict[int, int]  # the drawer that starts at each offset
    visible: int  # its characters, other than whitespace
    visible_lost: int

    @property
    def is_all_lost(self) -> bool:
        return 0 < self.visible == self.visible_lost
