"""Edits: how a built-in transform says what it does. Its output and its account both follow from them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Reason


class Edit(NamedTuple):
    """One replacement of `text[start:end]`. The edits of one text come in order and never overlap."""

    start: int
    end: int
    replacement: str
    reason: Reason


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, replacement, _ in edits:
        parts += (text[position:start], replacement)
        position = end
    if not parts:
        return text
    parts.append(text[position:])
    return "".join(parts)


def trim_edits(text: str, at: int, before: Reason, after: Reason) -> Iterator[Edit]:
    """Yield the edits that strip the whitespace from both ends of `text`, which starts at offset `at`."""
    lead = len(text) - len(text.lstrip())
    if lead:
        yield Edit(at, at + lead, "", before)
    end = max(len(text.rstrip()), lead)
    if end < len(text):
        yield Edit(at + end, at + len(text), "", after)


class Part(NamedTuple):
    """A piece of output text with its origin.

    It is from offset `start` of a JSON string (a `Node`) or of the stage's input (None), or is made up (a `Reason`).
    If its origins are slow to find, a function gives it as smaller parts once an account needs them. Never edit that.
    """

    text: str
    origin: "Node | Reason | Callable[[], list[Part]] | None"
    start: int = 0


class Draft:
    """A text that is edited in several passes, and remembers where each part came from and why each cut was made."""

    __slots__ = ("cuts", "parts")

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts = list(parts)
        self.cuts: list[tuple[Part, Reason]] = []

    @property
    def text(self) -> str:
        return self.parts[0].text if len(self.parts) == 1 else "".join([part.text for part in self.parts])

    def edit(self, edits: Iterable[Edit]) -> "Draft":
        """Apply one pass of edits, whose offsets are in the draft's current text, and return the draft."""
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
        """Return all passes as one list of edits. The draft must be of the stage's input, and have only lost text."""
        return sorted(Edit(part.start, part.start + len(part.text), "", reason) for part, reason in self.cuts)
