"""Gemini: the CLI's JSON Lines as MemPalace imagines them, and the API's JSON."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.chats.content import blocks, says_something
from inspector.core.chats.model import (
    Block,
    Conversation,
    Document,
    Format,
    Message,
    Quirks,
    joined,
    kind_of,
    lose_message,
    objects,
    pass_over,
    plain,
    string,
)

_API_ROLES = {"user": "user", "model": "assistant", "assistant": "assistant"}


def _read_cli(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []
    started = document.continuation is not None and not document.continuation.is_first
    for record in document.records:
        kind, content = record.get("type"), record["content"]
        started = started or kind == "session_metadata"
        if kind not in ("user", "gemini"):
            pass_over(out, record, kind_of(record), content, f"{kind_of(record)} record")
            continue
        texts = (item["text"] for item in content)
        message = plain(
            "user" if kind == "user" else "assistant",
            joined((string(text) for text in texts if text.holds(str) and text.value.strip()), "\n"),
        )
        if content.holds(str) and content.value.strip():
            out.leave_out(content, "a message whose content is a string rather than a list")
        elif not started:
            lose_message(out, message, "a message before the session_metadata record")
        elif message.words:
            messages.append(message)
    return [messages] if document.continuation or len(messages) >= 2 else None


def _resembles_cli(record: Any) -> bool:
    return record.get("type") in ("session_metadata", "gemini") or {"sessionId", "projectHash"} <= record.keys()


def _cli_unread_because(document: Document) -> str | None:
    if any(record.get("type") == "session_metadata" for record in document.records):
        return None
    return "it expects a session_metadata record, which Gemini CLI does not write"


def _read_api(document: Document, out: Assembly) -> list[Conversation] | None:
    root = document.root
    turns = next((root[key] for key in ("contents", "messages") if root[key].present), root)
    if not turns.holds(list) or len(turns.value) < 2:
        return None
    messages: Conversation = []
    model_spoke = False
    for turn in turns:
        if turn["parts"].holds(list):
            texts = (part if part.holds(str) else part["text"] for part in turn["parts"])
            found = [Block("text", joined([string(text) for text in texts if text.present], " "))]
        else:
            found = blocks(turn["content"], out)
        role = _API_ROLES.get(kind_of(turn, "role"))
        if role and says_something(found):
            messages.append(Message(role, found))
            model_spoke = model_spoke or turn.get("role") == "model"
        else:
            label, content = kind_of(turn, "role"), turn["parts" if turn["parts"].holds(list) else "content"]
            pass_over(out, turn, label, content, f"{label} message" + (" with no text" if role else ""))
    return [messages] if model_spoke and len(messages) >= 2 else None


def _resembles_api(value: Any) -> bool:
    turns = value.get("contents", value.get("messages")) if isinstance(value, dict) else value
    return any(
        turn.get("role") == "model" or (turn.get("role") == "user" and "parts" in turn) for turn in objects(turns)
    )


CLI_FORMAT = Format(
    "gemini-cli",
    _read_cli,
    _resembles_cli,
    by_line=True,
    opens=lambda record: bool(record.get("type") == "session_metadata"),
    unread_because=_cli_unread_because,
    quirks=Quirks(strips_messages=False),
)
API_FORMAT = Format("gemini", _read_api, _resembles_api)
