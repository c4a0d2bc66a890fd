"""Pi sessions: JSON Lines with a versioned `session` header."""

from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.chats.as_mempalace import blocks, kind_of, pass_over, says_something
from inspector.core.chats.chat_format import ChatFormat, Document, Message, Thread, register
from inspector.core.chats.faithful import (
    MessageReader,
    abandoning,
    left_behind,
    records_of,
    word,
)
from inspector.core.chats.readers import LineReader, RecordTurns
from inspector.core.chats.turn import Turn
from inspector.core.chats.unknown_prose import Bookkeeping

_BOOKKEEPING: Bookkeeping = {
    "session": ("cwd",),
    "session_info": ("name",),
    "label": ("label",),
    "message": ("errorMessage", "details", "command", "output"),  # the last two are of a shell command
    "thinking": ("thinkingSignature",),
    "toolCall": ("arguments", "partialJson"),
    "compaction": ("summary", "details"),
    "branch_summary": ("summary", "details"),
    # An extension's own state, and what it tells the model
    "custom": ("data",),
    "custom_message": ("content", "details"),
}


def _is_header(record: Any) -> bool:
    return bool(record.get("type") == "session" and "version" in record)


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []
    for record in document.records:
        if record.get("type") != "message":
            out.leave_out(record, f"{kind_of(record)} record")
            continue
        role, found = kind_of(record["message"], "role"), blocks(record["message"]["content"], out)
        if role in ("user", "assistant") and says_something(found):
            messages.append(Message(role, found))
        else:
            reason = f"{role} message" + (" with no text" if role in ("user", "assistant") else "")
            pass_over(out, record, role, record["message"]["content"], reason)
    has_header = any(_is_header(record.value) for record in document.records)
    return [messages] if document.continuation or (has_header and len(messages) >= 2) else None


def _resembles(record: Any) -> bool:
    message = record.get("message")
    is_spoken = isinstance(message, dict) and message.get("role") in ("user", "assistant") and "content" in message
    return _is_header(record) or (record.get("type") == "message" and is_spoken)


def _unread_because(document: Document) -> str | None:
    if any(_is_header(record.value) for record in document.records):
        return None
    return "it has no `session` header with a `version`"


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    for record in records_of(Document(text)):
        parent = word(record["parentId"]) if record["parentId"].present else None
        yield RecordTurns(record, reader.chat_message(record["message"]), (word(record["id"]), parent))


def _resolve(notes: list[RecordTurns]) -> list[Turn]:
    parents = {key: parent for _, _, (key, parent) in notes if parent is not None}
    gone = left_behind(parents, parents, next(reversed(parents), ""))
    return [one for _, turns, (key, _) in notes for one in abandoning(turns, key in gone)]


register(
    ChatFormat(
        "pi",
        LineReader(_record_turns, _resolve, _BOOKKEEPING),
        _read_as_mempalace,
        rank=4,
        resembles=_resembles,
        by_line=True,
        unread_because=_unread_because,
    )
)
