"""The turns of a source, and the way between their text and its bytes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise, takewhile
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.chats.turn import Excerpt, Spelling, Turn
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import IndexedTurns, TurnIndex, index_turns, read_turns


class Spot(NamedTuple):
    """A place in a conversation: the number of a turn, and an offset in that turn's text."""

    turn: int
    offset: int


_ExcerptsByStart = list[tuple[Excerpt, Spot]]
_PAGES_SORTED = 16
_MOST_HELD_BYTES = 1 << 20


def find_turns(source: Source, most_bytes: int | None = None) -> list[Turn] | TurnIndex:
    """Read a source's turns, or only an index of them if it is large. `most_bytes` reads only its start."""
    if not source.is_chat:  # though it may have a chat's format, nobody has asked to read it as one
        return []
    if source.is_by_line and (most_bytes or len(source.data) > _MOST_HELD_BYTES):
        return index_turns(source, most_bytes)
    if source.may_be_bundle and most_bytes:
        opening = source.opening(most_bytes)
        return read_turns(opening) if len(opening.data) <= _MOST_HELD_BYTES else []
    if len(source.data) > _MOST_HELD_BYTES and source.is_by_conversation:
        return index_turns(source)
    return read_turns(source, most_bytes)


def _excerpts_by_start(turns: Sequence[Turn], numbers: Sequence[int]) -> _ExcerptsByStart:
    found = ((excerpt, Spot(number, at)) for number in numbers for at, excerpt in turns[number].placed_excerpts())
    return sorted(found, key=lambda pair: pair[0].start)


class Conversation:
    """The turns of a source, with lookups between places in their text and offsets in the source's bytes."""

    def __init__(self, source: Source, turns: list[Turn] | TurnIndex | None = None) -> None:
        if turns is None:
            turns = find_turns(source)
        self.source = source
        self.turns: Sequence[Turn] = IndexedTurns(source, turns) if isinstance(turns, TurnIndex) else turns
        self._codec = source.codec
        self._by_start = lru_cache(_PAGES_SORTED)(partial(_excerpts_by_start, self.turns))

    @property
    def is_indexed(self) -> bool:
        """Whether turns are read on demand, so that going through them all means reading the whole source."""
        return isinstance(self.turns, IndexedTurns)

    def label(self, number: int) -> Turn:
        """Return a turn for its speaker, kind and labels alone. Its words may be missing."""
        return self.turns.label(number) if isinstance(self.turns, IndexedTurns) else self.turns[number]

    def _spelling(self, excerpt: Excerpt) -> Spelling:
        return Spelling(excerpt.text, self.source.data[excerpt.start : excerpt.end].decode(*self._codec))

    def raw_offset(self, spot: Spot) -> int | None:
        """Return the offset in the source's bytes of a spot, or None if its turn has no text.

        A character that we added, such as a label's, gets the offset of the next one from the source.
        """
        placed = self.turns[spot.turn].placed_excerpts()
        for at, excerpt in placed:
            if spot.offset < at + len(excerpt.text) or excerpt is placed[-1][1]:
                spelling = self._spelling(excerpt)
                written = spelling.written_offset(max(spot.offset - at, 0))
                return excerpt.start + self._codec.size(spelling.written[:written])
        return None

    def offsets_in(self, excerpt: Excerpt, raw_offsets: list[int]) -> list[int]:
        """Map offsets in the source's bytes to offsets in the text of the excerpt that holds them."""
        spelling, data = self._spelling(excerpt), self.source.data
        if len(spelling.written) == excerpt.end - excerpt.start:
            return [spelling.offset_at(raw - excerpt.start) for raw in raw_offsets]
        written_at = {excerpt.start: 0}
        for start, end in pairwise([excerpt.start, *sorted(raw_offsets)]):  # stretch by stretch, to stay linear
            start = max(start, excerpt.start)
            written_at[end] = written_at[start] + len(data[start:end].decode(*self._codec))
        return [spelling.offset_at(written_at[raw]) for raw in raw_offsets]

    def _excerpts_from(self, raw_offset: int) -> Iterator[tuple[Excerpt, Spot]]:
        """Yield the excerpts that end after this byte, in source order; or the last one if none does."""
        turns, last = self.turns, _ExcerptsByStart()
        pages = map(tuple, turns.pages_from(raw_offset)) if isinstance(turns, IndexedTurns) else [range(len(turns))]
        for placed in map(self._by_start, filter(None, pages)):
            first = bisect_right(placed, raw_offset, key=lambda pair: pair[0].end)
            yield from map(placed.__getitem__, range(first, len(placed)))
            last = [] if first < len(placed) else placed[-1:] or last
        yield from last

    def spot_at(self, raw_offset: int, *, nearest: bool = False) -> Spot | None:
        """Return the spot of a byte, or None if it is in no turn. `nearest` then takes a neighbouring excerpt."""
        for excerpt, first in self._excerpts_from(raw_offset):
            if not excerpt.start <= raw_offset < excerpt.end:
                return first if nearest else None
            return Spot(first.turn, first.offset + self.offsets_in(excerpt, [raw_offset])[0])
        return None

    def speech_in(self, start: int, end: int) -> list[Range]:
        """Return the byte range of each excerpt of speech that overlaps the bytes from `start` to `end`."""
        near = takewhile(lambda pair: pair[0].start < end, self._excerpts_from(start))
        return [
            Range(one.start, one.end)
            for one, spot in near
            if one.end > start and self.label(spot.turn).kind == "speech"
        ]
