"""The day of each turn of a source, for its transcript."""

from datetime import date

from inspector.core.chats.dates import day_of_json, day_of_text
from inspector.core.chats.turn import Turn
from inspector.core.sources.source import Source
from inspector.core.sources.stored_session import StoredSession
from inspector.core.system.files import as_saved

_FIRST_RECORDS_WITHIN = 1 << 20


def _first_day(source: Source) -> date | None:
    if isinstance(source, StoredSession):
        return source.day
    if source.export:
        return day_of_json("".join(as_saved(source.export).partition("{")[1:]))  # a status line may come first
    data = source.data[:_FIRST_RECORDS_WITHIN] if source.is_by_line else source.data
    text = data.decode(source.codec[0], "replace").removeprefix("\ufeff")
    return day_of_json(text) if source.chat and source.chat.is_json else day_of_text(text)


class ChatDays:
    """The days of a chat. A turn has that of its own line where there is one, and else the day the chat began."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._first = _first_day(source)

    def of(self, turn: Turn) -> date | None:
        if not self._source.is_by_line or not turn.excerpts:
            return self._first
        data, at = self._source.data, turn.excerpts[0].start
        end = data.find(b"\n", at)
        line = data[data.rfind(b"\n", 0, at) + 1 : end if end >= 0 else None]
        return day_of_json(line.decode("utf-8-sig", "replace")) or self._first
