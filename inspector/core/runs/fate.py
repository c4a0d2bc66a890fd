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
    lost_speech: list[Loss]  # the losses of visible text, other than a hook's noise

    @property
    def loses_speech(self) -> bool:
        return bool(self.lost_speech)

    def visible_losses(self, text: str) -> list[Loss]:
        return [loss for loss in self.losses if not text[loss.start : loss.end].isspace()]

    @property
    def is_all_lost(self) -> bool:
        return 0 < self.visible == self.visible_lost


def whole_words(text: str, start: int, end: int) -> str:
    """A stretch of text, widened so that it splits no word."""
    while start and not (text[start - 1].isspace() or text[start].isspace()):
        start -= 1
    while end < len(text) and not (text[end].isspace() or text[end - 1].isspace()):
        end += 1
    return text[start:end]
