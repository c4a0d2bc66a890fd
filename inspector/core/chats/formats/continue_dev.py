"""Continue sessions: one object with a `history` of messages."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.chats.model import (
    Block,
    Conversation,
    Document,
    Format,
    Message,
    joined,
    kind_of,
    objects,
    pass_over,
    plain,
    string,
    stripped,
)


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []
    for item in document.root["history"]:
        content, role = item["content"], kind_of(item, "role")
        texts = [
            part if part.holds(str) else part["text"]
            for part in content
            if part.holds(str) or part.get("type") == "text"
        ]
        draft = joined([string(text) for text in ([content] if content.holds(str) else texts) if text.value], "\n")
        if role not in ("user", "assistant", "tool") or not draft.text.strip():
            pass_over(out, item, role, content, f"{role} message")
        elif role == "tool":
            messages.append(Message("tool_output", [Block("tool", stripped(draft, "a tool's result"))]))
        else:
            messages.append(plain(role, draft))
    return [messages] if sum(message.role != "tool_output" for message in messages) >= 2 else None


def _resembles(value: Any) -> bool:
    history = objects(value.get("history")) if isinstance(value, dict) else []
    return any("role" in turn and "content" in turn for turn in history + objects([h.get("message") for h in history]))


def _unread_because(document: Document) -> str | None:
    nested = any(item["message"].present for item in document.root["history"])
    return "each turn is nested under `message`, where MemPalace does not look" if nested else None


FORMAT = Format("continue", _read, _resembles, unread_because=_unread_because)
