"""Pi sessions: JSON Lines with a versioned `session` header."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.chats.content import blocks, says_something
from inspector.core.chats.model import Conversation, Document, Format, Message, kind_of, pass_over


def _is_header(record: Any) -> bool:
    return bool(record.get("type") == "session" and "version" in record)


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []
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


FORMAT = Format("pi", _read, _resembles, by_line=True, unread_because=_unread_because)
