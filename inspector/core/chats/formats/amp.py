"""Amp threads: one object with a list of `messages`, and an id that starts with `T-`."""

from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.chat_format import ChatFormat, Document, register
from inspector.core.chats.faithful import MessageReader, turn, word, words_in
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Manner, Occasion, Turn
from inspector.core.chats.unknown_prose import TOP, Bookkeeping

_BOOKKEEPING: Bookkeeping = {
    TOP: ("title", "env", "~debug"),
    "messages": ("fileMentions", "userState", "discoveredGuidanceFiles"),
    "tool_use": ("inputPartialJSON", "inputIncomplete"),
}


def _resembles(value: Any) -> bool:
    return isinstance(value, dict) and "v" in value and str(value.get("id")).startswith("T-")


def _turns(message: Node, reader: MessageReader) -> Iterator[Turn]:
    for block in list(message["content"]) or [message["content"]]:
        if block.get("type") == "tool_result" and block["run"].present:
            yield from reader.result(block["toolUseID"], block["run"])
        elif block.get("type") == "summary":
            summary = words_in(block["summary"]["summary"])
            yield from turn("system", "injected", summary, "summary of earlier turns", Manner(Occasion.SUMMARY))
        else:
            yield from reader.message(word(message["role"]), block)


def _read_turns(document: Document) -> list[Turn]:
    reader = MessageReader()
    return [one for message in document.root["messages"] for one in _turns(message, reader)]


register(
    ChatFormat("amp", DocumentReader(_read_turns, _BOOKKEEPING), rank=51, resembles=_resembles, read_as="claude-ai")
)
