"""Text under construction that remembers where each character came from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.core.accounts.edits import Edit
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Reason


class Part(NamedTuple):
    """Text from offset `start` of a JSON string, or of the stage's input (None), or made up for a reason."""

    text: str
    origin: Node | Reason | None
    start: int = 0


class Draft:
    """Takes edits in several passes, each against the text that the last one left."""

    __slots__ = ("cuts", "parts")

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts = list(parts)
        self.cuts: list[tuple[Part, Reason]] = []

    @property
    def text(self) -> str:
        return self.parts[0].text if len(self.parts) == 1 else "".join([part.text for part in self.parts])

    def edit(self, edits: Iterable[Edit]) -> "Draft":
        pending = list(edits)
        if not pending:
            return self
        waiting = self.parts[::-1]
        used = 0  # characters already taken from waiting[-1]

        def take(count: int) -> Iterator[Part]:
            nonlocal used
            while count and waiting:
                text, origin, start = waiting[-1]
                piece = text[used : used + count]
                if piece:
                    yield Part(piece, origin, start + used)
                count -= len(piece)
                used += len(piece)
                if used == len(text):
                    waiting.pop()
                    used = 0

        length = sum(len(part.text) for part in waiting)
        self.parts, position = [], 0
        for start, end, replacement, reason in pending:
            self.parts += take(start - position)
            self.cuts += ((part, reason) for part in take(end - start))
            if replacement:
                self.parts.append(Part(replacement, reason))
            position = end
        self.parts += take(length - position)
        return self

    def removals(self) -> list[Edit]:
        """All passes as one list of edits, for a draft of the stage's input that only lost text."""
        return sorted(Edit(part.start, part.start + len(part.text), "", reason) for part, reason in self.cuts)
