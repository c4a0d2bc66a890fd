"""Continue sessions: one object with a `history` of messages."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.chats.as_mempalace import joined_parts, kind_of, pass_over, string_parts, stripped, text_message
from inspector.core.chats.chat_format import Block, ChatFormat, Document, Message, Thread, objects, register
from inspector.core.chats.faithful import MessageReader, texts_in, turn, whole
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Turn
from inspector.core.chats.unknown_prose import TOP, Bookkeeping

_BOOKKEEPING: Bookkeeping = {
    TOP: ("title", "workspaceDirectory", "chatModelTitle"),
    # Attached files, rules, and second copies of the messages and of the calls
    "history": (
        "contextItems",
        "appliedRules",
        "editorState",
        "promptLogs",
        "toolCallState",
        "toolCallStates",
        "conversationSummary",
    ),
}


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []
    for item in document.root["history"]:
        content, role = item["content"], kind_of(item, "role")
        texts = [
            part if part.holds(str) else part["text"]
            for part in content
            if part.holds(str) or part.get("type") == "text"
        ]
        draft = joined_parts(
            [string_parts(text) for text in ([content] if content.holds(str) else texts) if text.value], "\n"
        )
        if role not in ("user", "assistant", "tool") or not draft.text.strip():
            pass_over(out, item, role, content, f"{role} message")
        elif role == "tool":
            messages.append(Message("tool_output", [Block("tool", stripped(draft, "a tool's result"))]))
        else:
            messages.append(text_message(role, draft))
    return [messages] if sum(message.role != "tool_output" for message in messages) >= 2 else None


def _resembles(value: Any) -> bool:
    history = objects(value.get("history")) if isinstance(value, dict) else []
    return any("role" in turn and "content" in turn for turn in history + objects([h.get("message") for h in history]))


def _unread_because(document: Document) -> str | None:
    nested = any(item["message"].present for item in document.root["history"])
    return "each turn is nested under `message`, where MemPalace does not look" if nested else None


def _read_turns(document: Document) -> list[Turn]:
    reader, turns = MessageReader(), []
    for item in document.root["history"]:
        message = item["message"] if item["message"].present else item
        thoughts = texts_in(message["content"]) if message.get("role") == "thinking" else []
        turns += turn("assistant", "thinking", thoughts or whole(item["reasoning"]["text"]))
        turns += reader.chat_message(message)
    return turns


register(
    ChatFormat(
        "continue",
        DocumentReader(_read_turns, _BOOKKEEPING),
        _read_as_mempalace,
        rank=8,
        resembles=_resembles,
        unread_because=_unread_because,
    )
)
