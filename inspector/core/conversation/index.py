"""The turns of a large chat, without their words: those are read again from the source when they are wanted.

source   ├─ page 0 ─┼─── page 1 ───┼─ page 2 ─┤     whole lines, each page read by itself
stubs      0 1 2      0 1 2 3        0 1            its turns, with a gist in place of the words
index      0 1 2      3 4 ✗ 5        6 7            what the stubs of all pages resolve to: page, number and label
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple, cast

from inspector.core.conversation.messages import awaits_a_tool, with_tool_named
from inspector.core.conversation.notes import LineReader, Note, in_order
from inspector.core.conversation.readers import READERS
from inspector.core.conversation.reading import Reading
from inspector.core.conversation.turn import Excerpt, Turn
from inspector.core.process.progress import report_progress
from inspector.core.sources.source import Source

PAGE_BYTES = 64 * 1024
_PAGES_KEPT = 16


class Page(NamedTuple):
    """A stub's one excerpt has the page's start, and the turn's number on the page for its end."""

    start: int
    end: int
    notes: list[Note]
    tools: dict[str, str]
    awaiting: list[Note]  # those with a result whose call is on an earlier page


def page_of(start: int, end: int, notes: list[Note], tools: dict[str, str]) -> Page:
    numbers = count()

    def stub(turn: Turn) -> Turn:
        return turn.saying((Excerpt(turn.gist, start, next(numbers)),))

    stubs = [Note(0, list(map(stub, turns)), facts) for _, turns, facts in notes]
    return Page(start, end, stubs, tools, [note for note in stubs if any(map(awaits_a_tool, note.turns))])


def resolved_alone(source: Source, page: Page) -> list[Turn]:
    return cast(LineReader, READERS[source.format]).resolve(page.notes)


def resolved(source: Source, pages: Iterable[Page]) -> list[Turn]:
    """The stubs, in the order and with the labels that these pages together give them."""
    notes: list[Note] = []
    tools: dict[str, str] = {}
    for page in pages:
        while page.awaiting:
            turns = page.awaiting.pop().turns
            turns[:] = [with_tool_named(turn, tools) for turn in turns]
        notes += page.notes
        tools |= page.tools
    return cast(LineReader, READERS[source.format]).resolve(notes)


class TurnIndex:
    """Held as columns, so that it is small and crosses to another process at once."""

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


def index_turns(source: Source, most_bytes: int | None = None) -> TurnIndex:
    """Of a chat that `is_by_line`. With `most_bytes`, it stops once it has read that much and found a turn."""
    data, pages, start = source.data, list[Page](), 0
    while start < len(data):
        if most_bytes and start >= most_bytes and any(note.turns for page in pages for note in page.notes):
            break
        report_progress(start / len(data))
        end = data.find(b"\n", start + min(PAGE_BYTES, most_bytes or PAGE_BYTES)) + 1 or len(data)
        pages.append(page_of(start, end, *Reading(source, start, end).notes()))
        start = end
    return TurnIndex(pages, resolved(source, pages))


class IndexedTurns(Sequence[Turn]):
    def __init__(self, source: Source, index: TurnIndex) -> None:
        self._source = source
        self._index = index
        self._read: dict[int, list[Turn]] = {}

    def __len__(self) -> int:
        return len(self._index.pages)

    def _turns_on(self, page: int) -> list[Turn]:
        if page not in self._read:
            if len(self._read) >= _PAGES_KEPT:
                del self._read[next(iter(self._read))]
            reading = Reading(self._source, *self._index.page_starts[page : page + 2])
            self._read[page] = reading.placed(in_order(reading.notes()[0]))
        return self._read[page]

    def label(self, number: int) -> Turn:
        """The turn without its words, which costs no reading."""
        return self._index.labels[self._index.label_numbers[number]]

    def __getitem__(self, number: int) -> Turn:  # type: ignore[override]
        words = self._turns_on(self._index.pages[number])[self._index.numbers[number]]
        return self.label(number).saying(words.excerpts)

    def pages_from(self, raw_offset: int) -> Iterator[Sequence[int]]:
        """The numbers of the turns on each page that has any, from the one with this byte; or else on the last."""
        index = self._index
        page_of_turn = index.pages.__getitem__
        page = bisect_right(index.page_starts, raw_offset) - 1
        if index.by_page:
            first = bisect_left(index.by_page, min(page, page_of_turn(index.by_page[-1])), key=page_of_turn)
            while first < len(index.by_page):
                stop = bisect_right(index.by_page, page_of_turn(index.by_page[first]), key=page_of_turn)
                yield index.by_page[first:stop]
                first = stop
