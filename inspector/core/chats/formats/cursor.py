"""Cursor: JSON Lines of messages with a `role` and no `type`. MemPalace has no reader for them."""

from collections.abc import Iterator
from typing import Any

from inspector.core.chats.chat_format import ChatFormat, Document, register
from inspector.core.chats.faithful import MessageReader, records_of, word
from inspector.core.chats.readers import LineReader, RecordTurns

_TAGS = (
    "system_reminder",
    "user_info",
    "attached_files",
    "open_and_recently_viewed_files",
    "git_status",
    "timestamp",
    "user_query",
)


def _resembles(record: Any) -> bool:
    message = record.get("message")
    is_spoken = record.get("role") in ("user", "assistant") and "type" not in record
    return is_spoken and isinstance(message, dict) and "content" in message


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    for record in records_of(Document(text)):
        yield RecordTurns(record, reader.message(word(record["role"]), record["message"]["content"]))


register(
    ChatFormat(
        "cursor",
        LineReader(_record_turns),
        resembles=_resembles,
        by_line=True,
        injected_tags=_TAGS,
        is_always_stored_raw=True,
        claims_file=lambda _: False,
    )
)
