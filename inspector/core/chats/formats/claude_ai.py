"""Claude.ai exports, and the plain lists of messages of other programs, which MemPalace reads in the same way."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.edits import Draft
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.prose import is_prose
from inspector.core.chats.as_mempalace import (
    blocks,
    crash,
    kind_of,
    long_enough,
    lose_message,
    names_a_speaker,
    says_something,
    string_parts,
)
from inspector.core.chats.chat_format import Block, ChatFormat, Document, Message, Thread, objects, register
from inspector.core.chats.faithful import MessageReader, abandoning, left_behind, titled, turn, whole, word, words_in
from inspector.core.chats.readers import BundleReader
from inspector.core.chats.turn import Manner, Occasion, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, TOP, Bookkeeping

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_BOOKKEEPING: Bookkeeping = {
    TOP: ("name", "title", "summary", "account", "project", "settings", "system", "system_prompt", "tools"),
    ANYWHERE: ("file_name",),
    "chat_messages": ("files", "files_v2", "sync_sources"),
    "text": ("citations",),
    "thinking": ("summaries",),
    **dict.fromkeys(
        ("tool_use", "tool_result"),
        ("message", "display_content", "structured_content", "integration_name", "context", "meta"),
    ),
}


def _thread_as_mempalace(items: Node, out: Assembly) -> Thread:
    messages = []
    for item in items:
        found = blocks(item["content"], out)
        if item.get("text"):
            if says_something(found):
                out.leave_out(item["text"], "second copy of a message's text")
            else:
                found = [Block("text", Draft(string_parts(item["text"])))]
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


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    items = document.root
    if items.holds(dict):
        items = items["messages"] if items["messages"].present else items["chat_messages"]
    if not items.holds(list) or not items.value:
        return None
    if not _is_conversation(items.value[0]):
        messages = _thread_as_mempalace(items, out)
        return [messages] if len(messages) >= 2 else None
    found = []
    for chat in items:
        out.set_apart(chat)
        listed = chat["chat_messages"] if chat.get("chat_messages") else chat["messages"]
        if listed.present and not isinstance(listed.value, list | dict | str):
            raise crash(listed, "an array")
        found.append(_thread_as_mempalace(listed, out))
    return long_enough(document, out, found)


def _is_an_export(value: Any) -> bool:
    return any("chat_messages" in chat for chat in objects(value) or objects([value]))


def _resembles(value: Any) -> bool:
    if _is_an_export(value):
        return True
    chats = objects(value) or objects([value])
    listed = objects(value) + [item for chat in chats for item in objects(chat.get("messages"))]
    listed += [inner for item in listed for inner in objects(item.get("messages") or item.get("chat_messages"))]
    return any(str(m.get("role") or m.get("sender")) in _ROLES and ("content" in m or "text" in m) for m in listed)


def _turns(message: Node, reader: MessageReader) -> list[Turn]:
    role = word(message["role"]) or word(message["sender"])
    turns = reader.chat_message(message) if message.get("role") else reader.message(role, message["content"])
    if not any(one.kind in ("speech", "call") for one in turns):  # otherwise `text` is a second copy
        turns += reader.message(role, message["text"])
    for attached in message["attachments"]:
        manner = Manner(Occasion.PASSED_ON, f"attaching {word(attached['file_name']) or 'a text'}")
        turns += turn("user", "speech", whole(attached["extracted_content"]), manner=manner)
    return turns


def _turns_of_conversation(messages: Node, leaf: str = "") -> list[Turn]:
    reader = MessageReader()
    parents = {word(one["uuid"]): word(one["parent_message_uuid"]) for one in messages if one.get("uuid")}
    gone = left_behind(parents, parents, leaf)
    return [one for message in messages for one in abandoning(_turns(message, reader), word(message["uuid"]) in gone)]


def _read_turns(root: Node) -> Iterator[tuple[Node, list[Turn]]]:
    parts = list(root) or [root]
    if not any(_is_conversation(part.value) for part in parts):
        yield root, _turns_of_conversation(root)
        return
    for chat in parts:
        messages = chat["chat_messages" if chat.get("chat_messages") else "messages"]
        turns = _turns_of_conversation(messages, word(chat["current_leaf_message_uuid"]))
        title = word(chat["name"]) or word(chat["title"])
        yield chat, titled(turns, title) if title or len(parts) > 1 else turns


_read_all = BundleReader(_read_turns, _BOOKKEEPING)
_IN_PLACE_OF_A_BLOCK = re.compile(r"```\s*This block is not supported on your current device yet\.\s*```")


def _is_second_copy(one: Turn) -> bool:
    """Tell whether an unknown turn is a message's `text`, and has only what its blocks have."""
    string = one.excerpts[0].string if one.kind == "unknown" else None
    if not string or string.key != "text" or not string.parent:
        return False
    rest = _IN_PLACE_OF_A_BLOCK.sub("", string.value)
    for block in string.parent["content"]:
        for excerpt in words_in(block, block["thinking"]):
            rest = rest.replace(excerpt.text.strip(), "", 1)
    return not is_prose(rest)


def _read_without_copies(text: str) -> list[Turn]:
    return [one for one in _read_all(text) if not _is_second_copy(one)]


register(
    ChatFormat(
        "claude-ai",
        _read_without_copies,
        _read_as_mempalace,
        rank=6,
        resembles=_resembles,
        comes_in_bundles=True,
        least_conversation=b'{"messages":[{"role":"user","content":"qzq"},{"role":"assistant","content":"qzq"}]}',
    )
)
register(
    ChatFormat(
        "message-list",
        _read_without_copies,
        rank=60,
        resembles=lambda value: not _is_an_export(value),
        comes_in_bundles=True,
        read_as="claude-ai",
    )
)
