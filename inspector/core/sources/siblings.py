"""The other conversations of a bundle. They are cut into drawers together, so one's drawers depend on the rest."""

from bisect import bisect_left
from typing import NamedTuple

from inspector.core.accounts.effect import Effect
from inspector.core.accounts.span import Range
from inspector.core.mining.chunking import Chunking, RunDrawers
from inspector.core.mining.cutting import BETWEEN_CONVERSATIONS, cut
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import Mine
from inspector.core.system.encodings import ESCAPED_BYTES
from inspector.core.system.errors import NotIngested
from inspector.core.transforms.conversations.reading import STAGES, conversations_read
from inspector.core.transforms.conversations.records import OPENING
from inspector.core.transforms.conversations.turns import conversations_format_transcript
from inspector.core.transforms.decoding import utf8_replace_invalid
from inspector.core.transforms.whitespace import newline_normalize

_LARGE = 1 << 20


class MinedText(NamedTuple):
    """The text that MemPalace cuts into drawers for a whole bundle, and where each conversation lies in it."""

    text: str
    conversations: list[Range]
    items: dict[Range, Range]  # from each item's place in the file to its place here


def _decoded(text: str) -> Effect:
    """Replace the stray bytes that a text holds as escapes, as MemPalace does when it reads the file."""
    if text.isascii() or not ESCAPED_BYTES.search(text):
        return Effect(text)
    return utf8_replace_invalid.apply(text.encode("utf-8", "surrogateescape"))


def _transcript(records: str) -> str:
    for transform in (*STAGES, conversations_format_transcript):
        records = transform(records)
    return records


class Siblings:
    """All the conversations of one bundle. A large one is read only when `mined` or `failure` is asked for."""

    def __init__(self, file_text: str, places: list[Range]) -> None:
        self._file_text = file_text
        self._places = places
        self.is_large = len(file_text) > _LARGE
        self._failure: NotIngested | None = None
        self.is_read = self._reads_as_chat()  # or else MemPalace stores it as raw JSON
        self._mined: MinedText | None = None
        self._chunkings: dict[tuple[Mine, Eligibility], Chunking] = {}

    def _reads_as_chat(self) -> bool:
        """Tell whether MemPalace reads the bundle as a chat. One readable conversation is enough."""
        if self.is_large:
            return any(OPENING.match(self._records(start, end)) for start, end in self._places)
        try:
            return bool(OPENING.match(conversations_read(_decoded(self._file_text).output)))
        except NotIngested as error:
            self._failure = type(error)(str(error))
            return False

    def _records(self, start: int, end: int) -> str:
        """Run the reading stage on one conversation. If MemPalace would refuse it, note that and return ""."""
        try:
            return conversations_read.apply(_decoded(f"[{self._file_text[start:end]}]").output, "bundle").output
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
        decoded = _decoded(self._file_text)
        normalized = newline_normalize.apply(decoded.output)

        def at(offset: int) -> int:
            return normalized.account.position(decoded.account.position(offset))

        # An item's own bytes have brackets around them, which stand for the characters on either side.
        items = {place: Range(at(place.start) - 1, at(place.end) + 1) for place in self._places}
        return MinedText(normalized.output, [], items)

    def _as_transcripts(self) -> MinedText:
        transcripts, conversations, items, at = [], [], {}, 0
        for start, end in self._places:
            transcript = _transcript(self._records(start, end))
            items[Range(start, end)] = in_text = Range(at, at + len(transcript))
            if transcript:
                transcripts.append(transcript)
                conversations.append(in_text)
                at += len(transcript) + len(BETWEEN_CONVERSATIONS)
        return MinedText(BETWEEN_CONVERSATIONS.join(transcripts), conversations, items)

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

            text = text[:start] + own + text[end:]
            chunking = cut(text, mine, eligibility, [Range(moved(first), moved(last)) for first, last in conversations])
        # Each drawer belongs to the last item that starts before it.
        number = bisect_left(self._places, place)
        following = items[self._places[number + 1]][0] + shift if number + 1 < len(self._places) else len(text)
        first = bisect_left(chunking.starts, start) if number else 0
        return RunDrawers(chunking, start, text, range(first, bisect_left(chunking.starts, following)))

    def __getstate__(self) -> dict[str, object]:
        """Pickle the mined text in place of the file, so that a worker need not read the bundle again."""
        mined = self.mined  # which may find a failure
        return vars(self) | {"_mined": mined, "_file_text": "", "_chunkings": dict(self._chunkings)}
