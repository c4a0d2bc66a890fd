"""Another program's `history` of messages, which MemPalace takes for a session of Continue."""

from typing import Any

from inspector.core.chats.chat_format import ChatFormat, Document, objects, register
from inspector.core.chats.faithful import MessageReader
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Turn
from inspector.core.chats.unknown_prose import TOP


def _resembles(value: Any) -> bool:
    """Tell whether an object with a `history` has members that Continue does not write, and none that mark it."""
    is_marked = value.keys() & {"sessionId", "workspaceDirectory"}
    is_flat = not any("message" in item for item in objects(value["history"]))
    return is_flat and not is_marked and bool(value.keys() - {"history", "title"})


def _read_turns(document: Document) -> list[Turn]:
    reader = MessageReader()
    return [one for message in document.root["history"] for one in reader.chat_message(message)]


register(
    ChatFormat(
        "message-history", DocumentReader(_read_turns, {TOP: ("title",)}), resembles=_resembles, read_as="continue"
    )
)
