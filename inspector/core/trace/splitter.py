"""Splitting a chat into blocks. `chat_seams` does it for lines, and `bundle_seams` for conversations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from inspector.core.runs.pipeline import StagePlan
from inspector.core.runs.run import Run
from inspector.core.sources.source import Source
from inspector.core.transforms.conversations.reading import conversations_read

LONGEST_HEAD = 1 << 24
_LONGEST_UNANCHORED = 1 << 18


class Anchor(NamedTuple):
    """What two neighbouring blocks share, with the seam between them inside it.

    `start`, `seam` and `end` are byte offsets. `lead` and `trail` count its characters before and after the seam, by
    stage.
    """

    start: int
    seam: int
    end: int
    lead: tuple[int, ...]
    trail: tuple[int, ...]


class Splitter(ABC):
    """Finds the anchors of a chat, and traces the blocks between them.

    It raises Unsplittable if the start of the chat does not settle how MemPalace reads it.
    """

    def __init__(self, source: Source, plan: StagePlan, block_bytes: int) -> None:
        self.source, self.plan, self.block_bytes = source, plan, block_bytes
        self.count = math.ceil(len(source.data) / block_bytes)
        self.reader = next((stage.number for stage in plan.stages if stage.transform is conversations_read), None)
        self.format: str | None = None  # None if MemPalace leaves the chat as raw JSON
        self.mark: str | None = None  # until all of the source has been searched, each run chooses its own
        none, size = (0,) * (plan.last_transform + 1), len(source.data)
        self.end = Anchor(size, size, size, none, none)
        self._anchors: dict[int, Anchor | None] = {0: Anchor(0, 0, 0, none, none), self.count: self.end}

    @abstractmethod
    def run(self, first: Anchor, last: Anchor) -> Run:
        """Trace the block from one anchor to another, both included."""

    @abstractmethod
    def _first_anchor_in(self, start: int, stop: int) -> Anchor | None:
        """Return the first anchor that starts in a range of bytes, if one is found."""

    @abstractmethod
    def affects_others(self, run: Run) -> bool:
        """Tell whether a block may change which format MemPalace takes the whole chat for."""

    def find_seams(self) -> None:  # noqa: B027
        """Make any pass over the source that must come before an anchor is asked for."""

    def adopt(self, seams: Sequence[int], format_name: str | None, mark: str | None) -> None:
        """Take over what another process found out about the same source."""
        self.mark = mark

    def anchor(self, number: int) -> Anchor | None:
        """Return the anchor at which a block starts. With None, the block's lines belong to the one before."""
        if number not in self._anchors:
            self._anchors[number] = self._first_anchor_in(number * self.block_bytes, (number + 1) * self.block_bytes)
        return self._anchors[number]

    def following(self, number: int) -> Anchor:
        """Return the anchor at which a block ends, which may be the end of the source."""
        return next(filter(None, map(self.anchor, range(number + 1, self.count))), self.end)

    def has_anchors(self) -> bool:
        """Tell whether the chat is short or has an anchor near its start. Otherwise one block could be all of it."""
        is_short = len(self.source.data) <= _LONGEST_UNANCHORED
        return is_short or any(map(self.anchor, range(1, min(self.count, LONGEST_HEAD // self.block_bytes))))

    def block_at(self, raw_offset: int) -> int:
        """Return the number of the block whose own part has this byte."""
        for number in range(min(raw_offset // self.block_bytes, self.count - 1), 0, -1):
            if (anchor := self.anchor(number)) and anchor.seam <= raw_offset:
                return number
        return 0

    def beyond(self, raw_offset: int) -> Anchor:
        """Return an anchor that starts soon after this byte."""
        number = raw_offset // self.block_bytes
        return self._first_anchor_in(raw_offset, (number + 1) * self.block_bytes) or self.following(number)
