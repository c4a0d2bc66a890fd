"""A stretch of one text paired with what it became in another, and why."""

import re
from enum import Enum
from typing import NamedTuple


class Range(NamedTuple):
    """A stretch of text or bytes, from `start` up to but not including `end`, as in a slice."""

    start: int
    end: int


class Nature(Enum):
    """The sort of text that a change affects, which decides whether the change counts as a loss of words."""

    TEXT = "text"
    JSON = "json"  # JSON whose string values are text and whose keys and punctuation are not
    SYNTAX = "syntax"  # structure and labels that nobody said
    RESPELLED = "respelled"  # the same characters in another spelling, such as a JSON escape
    MOVED = "moved"


CARRYING = (Nature.RESPELLED, Nature.MOVED)


class Reason(NamedTuple):
    """Why a change was made: `text` is for people, and `nature` is for code."""

    text: str
    nature: Nature = Nature.TEXT

    @property
    def carries(self) -> bool:
        """Whether the change passes its characters on, respelled or moved, rather than ending them."""
        return self.nature in CARRYING


MOVED = Reason("moved into reading order", Nature.MOVED)


class Span(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`. With no reason, it was kept as it was.

    An empty old side is an insertion, and an empty new side a removal. `stage` is set once the accounts of several
    stages have been composed, and says which of them made the change.
    """

    old_start: int
    old_end: int
    new_start: int
    new_end: int
    reason: Reason | None = None
    stage: int = 0

    @property
    def old_length(self) -> int:
        return self.old_end - self.old_start

    @property
    def new_length(self) -> int:
        return self.new_end - self.new_start

    def shifted(self, old_by: int, new_by: int) -> "Span":
        old_start, old_end, new_start, new_end, reason, stage = self
        return Span(old_start + old_by, old_end + old_by, new_start + new_by, new_end + new_by, reason, stage)


def share_up(part: int, whole: int, other: int) -> int:
    """Scale `part` of `whole` to a share of `other`, rounded up. It maps offsets inside respelled text."""
    return (part * other + whole - 1) // whole


_LONGEST_COPIED = 1 << 16
_VISIBLE = re.compile(r"\S")


def trimmed(text: str, start: int, end: int) -> Range:
    """Narrow the range text[start:end] to leave out the whitespace at its ends."""
    if end - start > _LONGEST_COPIED and (visible := _VISIBLE.search(text, start, end)):
        while not (tail := text[max(end - _LONGEST_COPIED, start) : end].rstrip()):
            end -= _LONGEST_COPIED
        return Range(visible.start(), max(end - _LONGEST_COPIED, start) + len(tail))
    stretch = text[start:end]
    first = end - len(stretch.lstrip())
    return Range(first, first + len(stretch.strip()))


def visible_length(text: str) -> int:
    """Count the characters that are not whitespace."""
    return sum(map(len, text.split()))
