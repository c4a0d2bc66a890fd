"""The turns of a source, and the way between their text and its bytes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.chats.turn import Excerpt, Spelling, Turn
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import IndexedTurns, TurnIndex, index_turns, read_turns


class Spot(NamedTuple):
    """A character of a turn's text."""

    turn: int
    offset: int


_ExcerptsByStart = list[tuple[Excerpt, Spot]]
_PAGES_SORTED = 16
_MOST_HELD_BYTES = 1 << 20


def find_turns(source: Source, most_bytes: int | None = None) -> list[Turn] | TurnIndex:
    """Of a large chat, only an index. `most_bytes` reads only its start."""
    if source.is_by_line and (most_bytes or len(source.data) > _MOST_HELD_BYTES):
        return index_turns(source, most_bytes)
    return read_turns(source, most_bytes)


def _excerpts_by_start(turns: Sequence[Turn], numbers: Sequence[int]) -> _ExcerptsByStart:
    found = ((excerpt, Spot(number, at)) for number in numbers for at, excerpt in turns[number].placed_excerpts())
    return sorted(found, key=lambda pair: pair[0].start)


class Conversation:
    def __init__(self, source: Source, turns: list[Turn] | TurnIndex | None = None) -> None:
        if turns is None:
            turns = find_turns(source)
        self.source = source
        self.turns: Sequence[Turn] = IndexedTurns(source, turns) if isinstance(turns, TurnIndex) else turns
        self._codec = source.codec
        self._by_start = lru_cache(_PAGES_SORTED)(partial(_excerpts_by_start, self.turns))

    @property
    def is_indexed(self) -> bool:
        """If so, going through all the turns means reading the whole source."""
        return isinstance(self.turns, IndexedTurns)

    def label(self, number: int) -> Turn:
        """A turn of which the words are not needed, and may be missing."""
        return self.turns.label(number) if isinstance(self.turns, IndexedTurns) else self.turns[number]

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

    def _excerpts_from(self, raw_offset: int) -> Iterator[tuple[Excerpt, Spot]]:
        """In the order of the source, from the first that ends after this byte. If none does, the last."""
        turns, last = self.turns, _ExcerptsByStart()
        pages = map(tuple, turns.pages_from(raw_offset)) if isinstance(turns, IndexedTurns) else [range(len(turns))]
        for placed in map(self._by_start, filter(None, pages)):
            first = bisect_right(placed, raw_offset, key=lambda pair: pair[0].end)
            yield from map(placed.__getitem__, range(first, len(placed)))
            last = [] if first < len(placed) else placed[-1:] or last
        yield from last

    def spot_at(self, raw_offset: int, *, nearest: bool = False) -> Spot | None:
        """None if that byte is in no turn; with `nearest`, only if no turn has any text."""
        for excerpt, first in self._excerpts_from(raw_offset):
            if not excerpt.start <= raw_offset < excerpt.end:
                return first if nearest else None
            return Spot(first.turn, first.offset + self.offsets_in(excerpt, [raw_offset])[0])
        return None

    def speech_in(self, start: int, end: int) -> list[Range]:
        """The bytes of each excerpt of speech that reaches into these."""
        near = takewhile(lambda pair: pair[0].start < end, self._excerpts_from(start))
        return [
            Range(one.start, one.end)
            for one, spot in near
            if one.end > start and self.label(spot.turn).kind == "speech"
        ]
