"""One pass of a pipeline over one stretch of bytes, with ways to follow a character through it."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from inspector.core.account import Account, Range
from inspector.core.decoding import strict_failure
from inspector.core.errors import StageError
from inspector.core.progress import report_progress
from inspector.core.sources.source import Source
from inspector.core.transform import Effect, Transform
from inspector.core.write_sanitizer import sanitizer_effect


class Place(NamedTuple):
    """A raw byte offset. Inserted text has none, and lies `delta` characters after it in `stage`'s output."""

    raw_offset: int
    stage: int = 0
    delta: int = 0


def character_start(data: bytes, offset: int) -> int:
    """The first offset from here that is not inside a UTF-8 sequence."""
    stop = min(offset + 3, len(data))
    while offset < stop and data[offset] & 0xC0 == 0x80:
        offset += 1
    return offset


class Run:
    """Stage 0 is the raw text, and the stage after the last transform is the write sanitizer.

    A run over a block that is not the last ends in one extra `x`, which stands for the visible character
    that follows in the source. `padding` is 1 then.
    """

    def __init__(self, source: Source, transforms: Sequence[Transform], block: Range | None = None) -> None:
        self.start, end = block or (0, len(source.data))
        self.padding = int(end < len(source.data))
        self.data = source.data[self.start : end] + b"x" * self.padding if block else source.data
        self.transforms = transforms
        self.is_bytes = source.is_bytes
        self.error: StageError | None = None
        self.sanitizer_room: int | None = None
        self.effects: list[Effect] = []
        # Under another encoding the bytes do not group as UTF-8, so each stands alone.
        foreign = any(t.decodes and not t.local and not t.origin for t in transforms[:1])
        self._codec = ("ascii", "surrogateescape") if foreign else ("utf-8", source.errors)
        try:
            if (
                not (transforms and transforms[0].decodes)
                and source.is_bytes
                and (failure := strict_failure(self.data))
            ):
                raise failure
            for number, transform in enumerate(transforms):
                if not block:
                    report_progress(number / len(transforms), transform.name, urgent=transform.slow)
                given = self.data if transform.decodes else self.text(number)
                self.effects.append(transform.effect(given, source.provenance))
        except StageError as error:
            self.error = error

    @cached_property
    def _raw(self) -> str:
        valid = self.effects and self.transforms[0].decodes and self.transforms[0].local and not self.effects[0].added
        return self.effects[0].output if valid else self.data.decode(*self._codec)

    @cached_property
    def _sanitized(self) -> Effect:
        return sanitizer_effect(self.text(len(self.transforms)), self.sanitizer_room)

    def effect(self, stage: int) -> Effect:
        return self._sanitized if stage > len(self.transforms) else self.effects[stage - 1]

    def text(self, stage: int) -> str:
        return self.effect(stage).output if stage else self._raw

    def account(self, stage: int) -> Account:
        return self.effect(stage).account

    def changed(self, stage: int) -> bool:
        return self.text(stage) is not self.text(stage - 1) and any(self.counts(stage))

    def counts(self, stage: int) -> tuple[int, int]:
        """Characters removed and added."""
        added = self.effect(stage).added
        return len(self.text(stage - 1)) + added - len(self.text(stage)), added

    def raw_bytes(self, text: str) -> bytes:
        return text.encode(*self._codec)

    @cached_property
    def _ruler(self) -> list[tuple[int, int]]:
        """Matching byte and character offsets, at intervals."""
        marks = [(0, 0)]
        for nominal in range(1 << 14, len(self.data), 1 << 14):
            byte = character_start(self.data, nominal)
            marks.append((byte, marks[-1][1] + len(self.data[marks[-1][0] : byte].decode(*self._codec))))
        return marks

    def byte_offset(self, offset: int) -> int:
        """From an offset in the raw text to one in the whole source."""
        if len(self._raw) == len(self.data):
            return self.start + offset
        byte, character = self._ruler[bisect_right(self._ruler, offset, key=itemgetter(1)) - 1]
        return self.start + byte + len(self.raw_bytes(self._raw[character:offset]))

    def character_offset(self, byte_offset: int) -> int:
        """From an offset in the whole source to one in the raw text."""
        offset = min(max(byte_offset - self.start, 0), len(self.data))
        if len(self._raw) == len(self.data):
            return offset
        if self._codec[0] == "utf-8" and offset < len(self.data) and self._codec[1] == "surrogatepass":
            offset = character_start(self.data, offset)
        byte, character = self._ruler[bisect_right(self._ruler, offset, key=itemgetter(0)) - 1]
        return character + len(self.data[byte:offset].decode(*self._codec))

    def position(self, offset: int, since: int, until: int) -> int:
        """Where a gap between two characters of one stage lies in another, earlier or later."""
        for stage in range(since + 1, until + 1):
            offset = self.account(stage).position(offset)
        for stage in range(since, until, -1):
            offset = self.account(stage).reversed().position(offset)
        return offset

    def follow(self, ranges: list[Range], since: int, until: int) -> list[Range]:
        """What is left of some text in another stage, earlier or later."""
        for stage in (*range(since + 1, until + 1), *range(since, until, -1)):
            account = self.account(stage) if since < until else self.account(stage).reversed()
            ranges = [survivor for start, end in ranges for survivor in account.carry(start, end)[0]]
        return ranges

    def origin(self, stage: int, offset: int) -> tuple[int, int]:
        """The stage at which a character first exists, and its offset there."""
        while stage and (earlier := self.account(stage).reversed().carry(offset, offset + 1)[0]):
            stage, offset = stage - 1, earlier[0][0]
        return stage, offset

    def place(self, stage: int, offset: int) -> Place:
        stage, offset = self.origin(stage, offset)
        anchor = self.position(offset, stage, 0)
        return Place(self.byte_offset(anchor), stage, offset - self.position(anchor, 0, stage))
