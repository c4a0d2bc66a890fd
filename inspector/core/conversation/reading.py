"""Reading a source's turns, or those of some of its lines, and finding where their words stand."""

from typing import cast

from inspector.core.accounts.jsondoc import Node
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
from inspector.core.conversation.readers import READERS
from inspector.core.conversation.turn import Excerpt, Spelling, Turn
from inspector.core.errors import NotIngested
from inspector.core.sources.source import Source


class Reading:
    """Some bytes of a source as text. Turns come from it without their places, which are slow to find."""

    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self._source, self._codec, self._start = source, source.codec, start
        data = source.data[start:end] if source.format in READERS else b""
        self._text, self._size = data.decode(*self._codec), len(data)
        self._spelled: tuple[Node, Spelling] | None = None  # the last string, since its excerpts come together

    def _tidy(self) -> str:
        """Neither change moves a character."""
        text = " " + self._text[1:] if self._text.startswith("\ufeff") else self._text
        return text if "\r" not in text or "\n" in text.strip() else text.replace("\r", "\n")

    def turns(self) -> list[Turn]:
        """There are none in what is no chat, or is too broken to parse."""
        try:
            return READERS[self._source.format](self._tidy()) if self._text else []
        except (NotIngested, RecursionError):
            return []

    def notes(self, *, but_last_line: bool = False) -> tuple[list[Note], dict[str, str]]:
        """Of a chat that is read by line, with the tool of each call."""
        reader, messages = cast(LineReader, READERS[self._source.format]), MessageReader(is_continued=self._start > 0)
        end = self._text.rfind("\n", 0, -1) + 1 if but_last_line else len(self._text)
        try:
            return [note for note in reader.notes(self._tidy(), messages) if note.at < end], messages.tools
        except (NotIngested, RecursionError):
            return [], {}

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
        """Some of its turns, with their excerpts in the source's bytes."""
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
    """`most_bytes` reads only its start."""
    reading = Reading(source, 0, most_bytes)
    return reading.placed(reading.turns())
