"""Claude.ai exports: an array of conversations, or one plain list of messages."""

from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.draft import Draft
from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.content import blocks, says_something
from inspector.core.chats.model import (
    Block,
    Conversation,
    Document,
    Format,
    Message,
    crash,
    kind_of,
    long_enough,
    lose_message,
    names_a_speaker,
    objects,
    string,
)

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


def _conversation(items: Node, out: Assembly) -> Conversation:
    messages = []
    for item in items:
        found = blocks(item["content"], out)
        if item.get("text"):
            if says_something(found):
                out.leave_out(item["text"], "second copy of a message's text")
            else:
                found = [Block("text", Draft(string(item["text"])))]
        speaker = kind_of(item, "role" if item.get("role") else "sender")
        if speaker in _ROLES and says_something(found):
            messages.append(Message(_ROLES[speaker], found))
        elif speaker not in _ROLES and names_a_speaker(speaker):
            lose_message(out, Message(speaker, found), f"a message with the role `{speaker}`")
        elif speaker not in _ROLES:
            out.leave_out(item, f"{speaker} message")
        for attachment in item["attachments"]:
            pasted = attachment["extracted_content"]
            if pasted.holds(str) and pasted.value.strip():
                out.leave_out(pasted, "the text of an attachment")
    return messages


def _is_conversation(value: Any) -> bool:
    return isinstance(value, dict) and ("chat_messages" in value or "messages" in value)


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    items = document.root
    if items.holds(dict):
        items = items["messages"] if items["messages"].present else items["chat_messages"]
    if not items.holds(list) or not items.value:
        return None
    if not _is_conversation(items.value[0]):
        messages = _conversation(items, out)
        return [messages] if len(messages) >= 2 else None
    found = []
    for chat in items:
        listed = chat["chat_messages"] if chat.get("chat_messages") else chat["messages"]
        if listed.present and not isinstance(listed.value, list | dict | str):
            raise crash(listed, "an array")
        found.append(_conversation(listed, out))
    return long_enough(document, out, found)


def _resembles(value: Any) -> bool:
    chats = objects(value) or objects([value])
    if any("chat_messages" in chat for chat in chats):
        return True
    listed = objects(value) + [item for chat in chats for item in objects(chat.get("messages"))]
    listed += [inner for item in listed for inner in objects(item.get("messages") or item.get("chat_messages"))]
    return any(str(m.get("role") or m.get("sender")) in _ROLES and ("content" in m or "text" in m) for m in listed)


FORMAT = Format("claude-ai", _read, _resembles, comes_in_bundles=True)
