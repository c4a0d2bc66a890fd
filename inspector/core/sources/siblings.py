"""The other conversations of a bundle. They are cut into drawers together, so one's drawers depend on the rest."""

from bisect import bisect_left
from itertools import chain, pairwise, starmap
from typing import NamedTuple

from inspector.core.accounts.pieced_text import HeldText, PiecedText
from inspector.core.accounts.span import Range
from inspector.core.chats.chat_format import ChatFormat
from inspector.core.mining.chunking import Chunking, RunDrawers
from inspector.core.mining.cutting import BETWEEN_CONVERSATIONS, cut
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import Mine
from inspector.core.system.errors import NotIngested
from inspector.core.system.forking import spread_in_batches
from inspector.core.transforms.conversations.reading import STAGES, conversations_read
from inspector.core.transforms.conversations.records import OPENING
from inspector.core.transforms.conversations.turns import conversations_format_transcript
from inspector.core.transforms.whitespace import newline_normalize

_LARGE = 1 << 20


class MinedText(NamedTuple):
    """The text that MemPalace cuts into drawers for a whole bundle, and where each conversation lies in it."""

    text: PiecedText
    conversations: list[Range]
    items: dict[Range, Range]  # from each item's place in the file to its place here


def _decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def _transcript(records: str) -> str:
    for transform in (*STAGES, conversations_format_transcript):
        records = transform(records)
    return records


class Siblings:
    """All the conversations of one bundle. A large one is read only when `mined` or `failure` is asked for."""

    def __init__(self, data: bytes, places: list[Range], chat: ChatFormat) -> None:
        self._data = data
        self._places = places
        self._needed_key = chat.unread_without
        self.is_large = len(data) > _LARGE
        self._failure: NotIngested | None = None
        self.is_read = self._reads_as_chat()  # or else MemPalace stores it as raw JSON
        self._mined: MinedText | None = None
        self._chunkings: dict[tuple[Mine, Eligibility], Chunking] = {}

    def _reads_as_chat(self) -> bool:
        """Tell whether MemPalace reads the bundle as a chat. One readable conversation is enough."""
        if self.is_large:
            return any(OPENING.match(self._records(place)) for place in self._places)
        try:
            return bool(OPENING.match(conversations_read(_decoded(self._data))))
        except NotIngested as error:
            self._failure = type(error)(str(error))
            return False

    def _records(self, place: Range) -> str:
        """Run the reading stage on one conversation. If MemPalace would refuse it, note that and return ""."""
        if self.is_large and self._data.find(self._needed_key, *place) < 0:
            return ""
        try:
            return conversations_read.apply(f"[{_decoded(self._data[place.start : place.end])}]", "bundle").output
        except NotIngested as error:
            self._failure = self._failure or type(error)(str(error))
            return ""

    @property
    def failure(self) -> NotIngested | None:
        """Why MemPalace would mine none of the bundle."""
        if self.is_large and self.is_read:
            self._mined = self.mined
        return self._failure

    def _as_raw_json(self) -> MinedText:
        data, edges = self._data, [0, *chain.from_iterable(self._places), len(self._data)]
        stretches = starmap(Range, pairwise(edges))
        text = PiecedText(
            (HeldText.of(newline_normalize(_decoded(data[slice(*one)])), data, one) for one in stretches), data
        )
        # An item's own bytes have brackets around them, which stand for the characters on either side.
        in_text = (Range(start - 1, end + 1) for start, end in zip(text.bases[1:-1:2], text.bases[2::2], strict=True))
        return MinedText(text, [], dict(zip(self._places, in_text, strict=True)))

    def _as_transcripts(self) -> MinedText:
        pieces, conversations, items, at = list[HeldText](), [], {}, 0
        gap = HeldText.of(BETWEEN_CONVERSATIONS)
        transcripts = spread_in_batches(self._transcript_at, self._places)
        for place, (transcript, failure) in zip(self._places, transcripts, strict=True):
            self._failure = self._failure or failure
            items[place] = in_text = Range(at, at + transcript.length)
            if transcript.length:
                pieces += [transcript, gap]
                conversations.append(in_text)
                at += transcript.length + gap.length
        return MinedText(PiecedText(pieces[:-1]), conversations, items)

    def _transcript_at(self, place: Range) -> tuple[HeldText, NotIngested | None]:
        """Give one conversation's transcript, and any failure so far, which a forked process must hand back."""
        return HeldText.of(_transcript(self._records(place))), self._failure

    @property
    def mined(self) -> MinedText:
        if self._mined is None:
            self._mined = self._as_transcripts() if self.is_read else self._as_raw_json()
        return self._mined

    def cut(self, place: Range, own: str, mine: Mine, eligibility: Eligibility) -> RunDrawers:
        """Cut the whole bundle into drawers, with `own` as the text of the item at `place` in the file."""
        text, conversations, items = self.mined
        start, end = items[place]
        shift = len(own) - (end - start)
        if not shift and own[1:-1] == text[start + 1 : end - 1]:
            if (mine, eligibility) not in self._chunkings:
                self._chunkings[mine, eligibility] = cut(text, mine, eligibility, conversations)
            chunking = self._chunkings[mine, eligibility]
        else:

            def moved(offset: int) -> int:
                return offset + shift if offset > start else offset

            text = text.with_replaced(min(start, len(text)), min(end, len(text)), own)
            chunking = cut(text, mine, eligibility, [Range(moved(first), moved(last)) for first, last in conversations])
        # Each drawer belongs to the last item that starts before it.
        number = bisect_left(self._places, place)
        following = items[self._places[number + 1]][0] + shift if number + 1 < len(self._places) else len(text)
        first = bisect_left(chunking.starts, start) if number else 0
        share = range(first, bisect_left(chunking.starts, following))
        near = [*share, *chunking.touching(start, start + len(own))]
        reach = Range(chunking.starts[min(near)], chunking.ends[max(near)]) if near else Range(0, 0)
        return RunDrawers(chunking, start, text.part(*reach), share)

    def __getstate__(self) -> dict[str, object]:
        """Pickle the mined text in place of the file, so that a worker need not read the bundle again."""
        mined = self.mined  # which may find a failure
        return vars(self) | {"_mined": mined, "_data": b"", "_chunkings": dict(self._chunkings)}
