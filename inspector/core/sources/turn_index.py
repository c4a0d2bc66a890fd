"""Reading a source's turns, and indexing those of a large chat so that their words need not be held.

source   ├─ page 0 ─┼─── page 1 ───┼─ page 2 ─┤     whole lines, each page read by itself
stubs      0 1 2      0 1 2 3        0 1            its turns, with a gist in place of the words
index      0 1 2      3 4 ✗ 5        6 7            what the stubs of all pages resolve to: page, number and label
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Range
from inspector.core.chats.faithful import MessageReader, abandoning, awaits_a_tool, with_tool_named
from inspector.core.chats.program_text import Habits, habits_of
from inspector.core.chats.readers import LineReader, RecordTurns, in_order
from inspector.core.chats.turn import Excerpt, Spelling, Turn
from inspector.core.sources.source import Source
from inspector.core.sources.stored_session import omissions_of
from inspector.core.system.errors import NotIngested
from inspector.core.system.forking import spread_in_batches

_BYTES_FOR_HABITS = 1 << 19
_habits: "WeakKeyDictionary[Source, Habits]" = WeakKeyDictionary()


def _line_reader(source: Source) -> LineReader:
    assert source.chat and isinstance(source.chat.read_turns, LineReader)
    return source.chat.read_turns


class TurnReader:
    """A reader of the turns in some bytes of a source. Finding their offsets is slow, and is left to `placed`."""

    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self._source, self._codec, self._start = source, source.codec, start
        data = source.data[start:end] if source.chat else b""
        self._text, self._size = data.decode(*self._codec), len(data)
        self._is_a_part = len(data) < len(source.data)
        self._spelled: tuple[Node, Spelling] | None = None  # the last string, since its excerpts come together

    def _parsable_text(self) -> str:
        """Blank out a BOM, and turn CR into LF if lines end in CR alone. No character moves."""
        text = " " + self._text[1:] if self._text.startswith("\ufeff") else self._text
        if self._source.may_be_bundle and self._is_a_part:
            return self._as_array(text)
        return text if "\r" not in text or "\n" in text.strip() else text.replace("\r", "\n")

    def _as_array(self, conversations: str) -> str:
        """Make an array of some whole conversations of a bundle. It has an empty one too, since they are not alone."""
        opened = conversations.replace(",", "[", 1) if self._start else conversations
        return opened.rstrip().removesuffix("]") + ",{}]"

    def _habits(self, turns: list[Turn]) -> Habits:
        """Give the habits of the chat's start, so that all its pages agree. `turns` are those of this reader."""
        source = self._source
        if not self._is_a_part and len(source.data) <= _BYTES_FOR_HABITS:
            _habits[source] = habits_of(turns)  # so that a later look at its opening need not read it all again
        elif not self._is_a_part and not source.is_by_line:
            return habits_of(turns)
        elif source not in _habits:
            start = TurnReader(source, 0, _BYTES_FOR_HABITS)._parsable_text()
            _habits[source] = _line_reader(source).habits_in(start)
        return _habits[source]

    def _notes(self, messages: MessageReader) -> list[RecordTurns]:
        """Read each record's turns, and add what an OpenCode session's role lines leave out."""
        notes = _line_reader(self._source).notes(self._parsable_text(), messages, self._habits)
        first_undone, unknown = omissions_of(self._source)
        if first_undone is not None:
            lines_kept = max(first_undone - (self._source.line_at(self._start) - 1), 0)
            kept = sum(len(line) + 1 for line in self._text.split("\n", lines_kept)[:lines_kept])
            for record, turns, _ in notes:
                turns[:] = abandoning(turns, record is not None and record.span[0] >= kept)
        if notes and not self._start:
            notes[0].turns.extend(unknown)
        return notes

    def turns(self) -> list[Turn]:
        """Read the turns. There are none if the source is no chat, or is too broken to parse."""
        try:
            if not self._text or not self._source.chat:
                return []
            if isinstance(read := self._source.chat.read_turns, LineReader):
                return read.resolve(self._notes(MessageReader()))
            return read(self._parsable_text())
        except (NotIngested, RecursionError):
            return []

    def notes(self, *, but_last_line: bool = False) -> tuple[list[RecordTurns], dict[str, str]]:
        """Return the turns of each record, or of all the conversations of a bundle, and each call's tool by id."""
        if self._source.may_be_bundle:
            return [RecordTurns(None, self.turns())], {}
        messages = MessageReader(is_continued=self._start > 0)
        end = self._text.rfind("\n", 0, -1) + 1 if but_last_line else len(self._text)
        try:
            notes = self._notes(messages)
            return [note for note in notes if note.record and note.record.span[0] < end], messages.tools
        except (NotIngested, RecursionError):
            return [], {}

    def _in_text(self, excerpt: Excerpt) -> Excerpt:
        """Convert an excerpt's offsets from those in its JSON string to those in the whole text."""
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
        """Return these turns with their excerpts' offsets converted to offsets in the source's bytes."""
        placed = [tuple(map(self._in_text, turn.excerpts)) for turn in turns]
        edges = sorted({edge for excerpts in placed for excerpt in excerpts for edge in (excerpt.start, excerpt.end)})
        byte_at, passed, is_ascii = {0: self._start}, 0, len(self._text) == self._size
        for edge in edges:
            size = edge - passed if is_ascii else self._codec.size(self._text[passed:edge])
            byte_at[edge], passed = byte_at[passed] + size, edge

        def moved(excerpt: Excerpt) -> Excerpt:
            return Excerpt(excerpt.text, byte_at[excerpt.start], byte_at[excerpt.end], excerpt.lead)

        return [turn.saying(tuple(map(moved, found))) for turn, found in zip(turns, placed, strict=True)]


def read_turns(source: Source, most_bytes: int | None = None) -> list[Turn]:
    """Read a source's turns with their offsets in its bytes. `most_bytes` reads only its start."""
    reading = TurnReader(source, 0, most_bytes)
    return reading.placed(reading.turns())


PAGE_BYTES = 64 * 1024
_PAGES_KEPT = 16


class Page(NamedTuple):
    """Some whole lines or conversations of a large chat, with a stub in place of each turn.

    A stub has one excerpt. Its text is the turn's gist, its `start` is the page's start, and its `end` is the turn's
    number on the page.
    """

    start: int
    end: int
    notes: list[RecordTurns]
    tools: dict[str, str]
    awaiting: list[RecordTurns]  # those with a result whose call is on an earlier page


def page_of(start: int, end: int, notes: list[RecordTurns], tools: dict[str, str]) -> Page:
    """Make the page for the bytes from `start` to `end`, replacing each turn of the notes by a stub."""
    numbers = count()

    def stub(turn: Turn) -> Turn:
        return turn.saying((Excerpt(turn.gist, start, next(numbers)),))

    stubs = [RecordTurns(None, list(map(stub, turns)), facts) for _, turns, facts in notes]
    return Page(start, end, stubs, tools, [note for note in stubs if any(map(awaits_a_tool, note.turns))])


def _resolve(source: Source, notes: list[RecordTurns]) -> list[Turn]:
    return in_order(notes) if source.may_be_bundle else _line_reader(source).resolve(notes)


def resolved_alone(source: Source, page: Page) -> list[Turn]:
    """Return a page's stubs, ordered and labelled as if the chat had no other page."""
    return _resolve(source, page.notes)


def resolved(source: Source, pages: Iterable[Page]) -> list[Turn]:
    """Return the stubs, in the order and with the labels that these pages together give them."""
    notes: list[RecordTurns] = []
    tools: dict[str, str] = {}
    for page in pages:
        while page.awaiting:
            turns = page.awaiting.pop().turns
            turns[:] = [with_tool_named(turn, tools) for turn in turns]
        notes += page.notes
        tools |= page.tools
    return _resolve(source, notes)


class TurnIndex:
    """The page, number and label of each turn of a large chat, in columns that are small and quick to pickle."""

    def __init__(self, pages: Sequence[Page], stubs: Iterable[Turn]) -> None:
        self.page_starts = array("q", [*(page.start for page in pages), pages[-1].end if pages else 0])
        page_at = {page.start: number for number, page in enumerate(pages)}
        self.pages, self.numbers, self.label_numbers = array("i"), array("i"), array("i")
        labels: dict[Turn, int] = {}
        for stub in stubs:
            _, start, number, _, _ = stub.excerpts[0]
            self.pages.append(page_at[start])
            self.numbers.append(number)
            self.label_numbers.append(labels.setdefault(stub.saying(()), len(labels)))
        self.labels = list(labels)
        self.by_page = array("i", sorted(range(len(self.pages)), key=self.pages.__getitem__))


def _page_places(source: Source, size: int) -> Iterator[Range]:
    """Split a chat into ranges of whole lines, or of whole conversations, each of at least so many bytes."""
    data, start = source.data, 0
    ends = [element.place.end for element in source.elements[:-1]]
    while start < len(data):
        if source.may_be_bundle:
            end = next(iter(ends[(at := bisect_left(ends, start + size)) : at + 1]), len(data))
        else:
            end = data.find(b"\n", start + size) + 1 or len(data)
        yield Range(start, end)
        start = end


def _page_at(source: Source, place: Range) -> Page:
    return page_of(*place, *TurnReader(source, *place).notes())


def index_turns(source: Source, most_bytes: int | None = None) -> TurnIndex:
    """Index a chat that is by line or by conversation. With `most_bytes`, stop after that much, once it has a turn."""
    places = _page_places(source, min(PAGE_BYTES, most_bytes or PAGE_BYTES))
    if not most_bytes:
        pages = list(spread_in_batches(partial(_page_at, source), list(places)))
        return TurnIndex(pages, resolved(source, pages))
    pages = []
    for place in places:
        if place.start >= most_bytes and any(note.turns for page in pages for note in page.notes):
            break
        pages.append(_page_at(source, place))
    return TurnIndex(pages, resolved(source, pages))


def _read_page(source: Source, index: TurnIndex, page: int) -> list[Turn]:
    reader = TurnReader(source, *index.page_starts[page : page + 2])
    return reader.placed(in_order(reader.notes()[0]))


class IndexedTurns(Sequence[Turn]):
    """The turns of a large chat as a sequence that reads pages on demand, and keeps the last few."""

    def __init__(self, source: Source, index: TurnIndex) -> None:
        self._index = index
        self._turns_on = lru_cache(_PAGES_KEPT)(partial(_read_page, source, index))

    def __len__(self) -> int:
        return len(self._index.pages)

    def label(self, number: int) -> Turn:
        """Return a turn without its words, which costs no reading."""
        return self._index.labels[self._index.label_numbers[number]]

    def __getitem__(self, number: int) -> Turn:  # type: ignore[override]
        words = self._turns_on(self._index.pages[number])[self._index.numbers[number]]
        return self.label(number).saying(words.excerpts)

    def pages_from(self, raw_offset: int) -> Iterator[Sequence[int]]:
        """Yield each page's turn numbers from the page with this byte on, or the last page's if none follow."""
        index = self._index
        page_of_turn = index.pages.__getitem__
        page = bisect_right(index.page_starts, raw_offset) - 1
        if index.by_page:
            first = bisect_left(index.by_page, min(page, page_of_turn(index.by_page[-1])), key=page_of_turn)
            while first < len(index.by_page):
                stop = bisect_right(index.by_page, page_of_turn(index.by_page[first]), key=page_of_turn)
                yield index.by_page[first:stop]
                first = stop
