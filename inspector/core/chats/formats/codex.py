"""Codex rollouts. Of their three generations, MemPalace reads the middle one."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.draft import Draft
from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.chats.model import Conversation, Document, Format, kind_of, plain, string
from inspector.core.errors import NotIngested

_ROLES = {"user_message": "user", "agent_message": "assistant"}


def _completed_speech(payload: Node) -> list[Node]:
    item = payload["item"]
    if payload.get("type") != "item_completed" or item.get("type") not in ("UserMessage", "AgentMessage"):
        return []
    texts = (block["text"] for block in item["content"])
    return [text for text in texts if text.holds(str) and text.value.strip()]


def _has_header(text: str) -> bool:
    """MemPalace's last look for a rollout, which splits lines at more than LF."""
    for line in text.splitlines():
        if line.lstrip(" \t").startswith("{") and ("session_meta" in line or "\\u00" in line):
            value = parse(line)
            if isinstance(value, dict) and value.get("type") == "session_meta":
                return True
    return False


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []
    completed: list[Node] = []
    for record in document.records:
        payload = record["payload"]
        role, text = _ROLES.get(kind_of(payload)), payload["message"]
        if record.get("type") == "event_msg" and role and text.holds(str) and text.value.strip():
            messages.append(plain(role, Draft(string(text))))
        else:
            out.leave_out(
                record,
                f"{kind_of(record)} record" + (f" ({kind_of(payload)})" if payload.get("type") else ""),
            )
            completed += _completed_speech(payload)
            if payload.get("type") == "message":
                out.leave_out(payload["content"], "a message in a response_item, which MemPalace does not read")
    has_header = any(record.get("type") == "session_meta" for record in document.records)
    if document.continuation or (has_header and len(messages) >= 2):
        for text in completed:
            out.leave_out(text, "a message in Codex's newer item_completed form")
        return [messages]
    if not _has_header(document.text):
        return None
    if completed:
        raise NotIngested(
            "MemPalace would refuse this Codex rollout: it cannot read item_completed messages, which Codex "
            "writes from about 0.147; save the chat as text to mine it",
            completed[0].span[0],
        )
    raise NotIngested(
        "MemPalace would refuse this Codex rollout: it has fewer than two messages; mine it once it has an answer"
    )


def _resembles(record: Any) -> bool:
    if record.get("type") == "message":
        return "role" in record and any(f"'{way}_text'" in str(record.get("content")) for way in ("input", "output"))
    return record.get("type") in ("session_meta", "event_msg", "response_item")


FORMAT = Format(
    "codex",
    _read,
    _resembles,
    by_line=True,
    unread_because=lambda _: "it has no session_meta record on a line of its own, like the oldest Codex rollouts",
)
