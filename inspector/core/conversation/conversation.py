"""The turns of a source, and the way between their text and its bytes."""

import codecs
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Range
from inspector.core.conversation.readers import READERS
from inspector.core.conversation.turn import Excerpt, Spelling, Turn
from inspector.core.disk.encodings import BYTE_ORDER_MARKS, wide_encoding
from inspector.core.errors import NotIngested
from inspector.core.sources.source import Source


class Spot(NamedTuple):
    """A character of a turn's text."""

    turn: int
    offset: int


class _Codec(NamedTuple):
    name: str
    errors: str

    @classmethod
    def of(cls, source: Source) -> "_Codec":
        """One that writes no byte order mark of its own, so that parts of a text can be measured."""
        name = codecs.lookup(source.encoding or wide_encoding(source.data) or "utf-8").name
        marked = [(mark, exact) for mark, general, exact in BYTE_ORDER_MARKS if general == name]
        name = next((exact for mark, exact in marked if source.data.startswith(mark)), marked[0][1] if marked else name)
        return cls(name, "surrogateescape" if name == "utf-8" else "replace")

    def size(self, text: str) -> int:
        return len(text.encode(*self))


class Reading:
    """A source's turns, before their places are known. One that is no chat, or is too broken to parse, has none."""

    def __init__(self, source: Source, most_bytes: int | None = None) -> None:
        self._codec, self._data = _Codec.of(source), source.data[:most_bytes]
        self._text = text = self._data.decode(*self._codec) if source.format in READERS else ""
        self._spelled: tuple[Node, Spelling] | None = None  # the last string, since its excerpts come together
        # Neither change moves a character.
        tidy = " " + text[1:] if text.startswith("\ufeff") else text
        try:
            self.turns = (
                READERS[source.format](tidy if "\n" in tidy.strip() else tidy.replace("\r", "\n")) if text else []
            )
        except (NotIngested, RecursionError):
            self.turns = []

    def _in_text(self, excerpt: Excerpt) -> Excerpt:
        if not (string := excerpt.string):
            return excerpt
        start, end = string.span
        if len(excerpt.text) == len(string.value):
            return Excerpt(excerpt.text, start + 1, end - 1, excerpt.lead)
        if not self._spelled or self._spelled[0] is not string:
            self._spelled = string, Spelling(string.value, string.text[start + 1 : end - 1])
        first, stop = (start + 1 + self._spelled[1].written_offset(at) for at in (excerpt.start, excerpt.end))
        return Excerpt(excerpt.text, first, stop, excerpt.lead)

    def placed(self, turns: list[Turn]) -> list[Turn]:
        """Some of its turns, with their excerpts in bytes."""
        turns = [turn._replace(excerpts=tuple(map(self._in_text, turn.excerpts))) for turn in turns]
        if len(self._text) == len(self._data):
            return turns
        edges = sorted({edge for turn in turns for excerpt in turn.excerpts for edge in (excerpt.start, excerpt.end)})
        byte_at, passed = {0: 0}, 0
        for edge in edges:
            byte_at[edge], passed = byte_at[passed] + self._codec.size(self._text[passed:edge]), edge

        def moved(excerpt: Excerpt) -> Excerpt:
            return Excerpt(excerpt.text, byte_at[excerpt.start], byte_at[excerpt.end], excerpt.lead)

        return [turn._replace(excerpts=tuple(map(moved, turn.excerpts))) for turn in turns]


def read_turns(source: Source, most_bytes: int | None = None) -> list[Turn]:
    """`most_bytes` reads only its start."""
    reading = Reading(source, most_bytes)
    return reading.placed(reading.turns)


class Conversation:
    def __init__(self, source: Source, turns: list[Turn] | None = None) -> None:
        self.source = source
        self.turns = read_turns(source) if turns is None else turns
        self._codec = _Codec.of(source)

    def _spelling(self, excerpt: Excerpt) -> Spelling:
        return Spelling(excerpt.text, self.source.data[excerpt.start : excerpt.end].decode(*self._codec))

    def raw_offset(self, spot: Spot) -> int | None:
        """Of a character that is ours, such as a label, it is the next one's. None if the turn has no text."""
        placed = self.turns[spot.turn].placed_excerpts()
        for at, excerpt in placed:
            if spot.offset < at + len(excerpt.text) or excerpt is placed[-1][1]:
                spelling = self._spelling(excerpt)
                written = spelling.written_offset(max(spot.offset - at, 0))
                return excerpt.start + self._codec.size(spelling.written[:written])
        return None

    def offsets_in(self, excerpt: Excerpt, raw_offsets: list[int]) -> list[int]:
        """Where some bytes of an excerpt are in its text."""
        spelling, data = self._spelling(excerpt), self.source.data
        if len(spelling.written) == excerpt.end - excerpt.start:
            return [spelling.offset_at(raw - excerpt.start) for raw in raw_offsets]
        return [spelling.offset_at(len(data[excerpt.start : raw].decode(*self._codec))) for raw in raw_offsets]

    @cached_property
    def _by_start(self) -> list[tuple[Excerpt, Spot]]:
        found = (
            (excerpt, Spot(index, at))
            for index, turn in enumerate(self.turns)
            for at, excerpt in turn.placed_excerpts()
        )
        return sorted(found, key=lambda pair: pair[0].start)

    def _index_at(self, raw_offset: int) -> int:
        """Of the first excerpt that ends after it."""
        return bisect_right(self._by_start, raw_offset, key=lambda pair: pair[0].end)

    def spot_at(self, raw_offset: int, *, nearest: bool = False) -> Spot | None:
        """None if that byte is in no turn; with `nearest`, only if no turn has any text."""
        if not self._by_start:
            return None
        excerpt, first = self._by_start[min(self._index_at(raw_offset), len(self._by_start) - 1)]
        if not excerpt.start <= raw_offset < excerpt.end:
            return first if nearest else None
        return Spot(first.turn, first.offset + self.offsets_in(excerpt, [raw_offset])[0])

    def speech_in(self, start: int, end: int) -> list[Range]:
        """The bytes of each excerpt of speech that reaches into these."""
        found = []
        for index in range(self._index_at(start), len(self._by_start)):
            excerpt, spot = self._by_start[index]
            if excerpt.start >= end:
                break
            if self.turns[spot.turn].kind == "speech":
                found.append((excerpt.start, excerpt.end))
        return found
