"""Gemini: the CLI's JSON Lines as MemPalace imagines them, and the API's JSON."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.as_mempalace import (
    blocks,
    joined_parts,
    kind_of,
    lose_message,
    pass_over,
    says_something,
    string_parts,
    text_message,
)
from inspector.core.chats.chat_format import (
    Block,
    ChatFormat,
    Document,
    Message,
    Quirks,
    Thread,
    objects,
    register,
    speech_test,
)
from inspector.core.chats.faithful import (
    MessageReader,
    abandoning,
    records_of,
    result,
    turn,
    word,
    words_in,
)
from inspector.core.chats.readers import DocumentReader, LineReader, RecordTurns
from inspector.core.chats.turn import Turn

_API_ROLES = {"user": "user", "model": "assistant", "assistant": "assistant"}


def _read_cli_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []
    started = document.continuation is not None and not document.continuation.is_first
    for record in document.records:
        kind, content = record.get("type"), record["content"]
        started = started or kind == "session_metadata"
        if kind not in ("user", "gemini"):
            pass_over(out, record, kind_of(record), content, f"{kind_of(record)} record")
            continue
        texts = (item["text"] for item in content)
        message = text_message(
            "user" if kind == "user" else "assistant",
            joined_parts((string_parts(text) for text in texts if text.holds(str) and text.value.strip()), "\n"),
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


def _read_api_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    root = document.root
    turns = next((root[key] for key in ("contents", "messages") if root[key].present), root)
    if not turns.holds(list) or len(turns.value) < 2:
        return None
    messages: Thread = []
    model_spoke = False
    for entry in turns:
        if entry["parts"].holds(list):
            texts = (part if part.holds(str) else part["text"] for part in entry["parts"])
            found = [Block("text", joined_parts([string_parts(text) for text in texts if text.present], " "))]
        else:
            found = blocks(entry["content"], out)
        role = _API_ROLES.get(kind_of(entry, "role"))
        if role and says_something(found):
            messages.append(Message(role, found))
            model_spoke = model_spoke or entry.get("role") == "model"
        else:
            label, content = kind_of(entry, "role"), entry["parts" if entry["parts"].holds(list) else "content"]
            pass_over(out, entry, label, content, f"{label} message" + (" with no text" if role else ""))
    return [messages] if model_spoke and len(messages) >= 2 else None


def _resembles_api(value: Any) -> bool:
    turns = value.get("contents", value.get("messages")) if isinstance(value, dict) else value
    return any(
        turn.get("role") == "model" or (turn.get("role") == "user" and "parts" in turn) for turn in objects(turns)
    )


def _turns(message: Node, reader: MessageReader) -> list[Turn]:
    turns = turn("assistant", "thinking", words_in(*(thought["description"] for thought in message["thoughts"])))
    turns += reader.message(word(message["type"]), message["content"])
    for made in message["toolCalls"]:
        turns += reader.call(made["id"], made["name"], made["args"])
        for part in made["result"]:
            turns += result(word(made["name"]), part["functionResponse"]["response"])
    return turns


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    """Yield each record's turns. Its facts are a pair: a message's id, or else the id that it rewinds to."""
    for record in records_of(Document(text)):
        for message in (record, *record["messages"], *record["$set"]["messages"]):
            if message.get("type"):
                yield RecordTurns(record, _turns(message, reader), (word(message["id"]), None))
        yield RecordTurns(record, [], (None, word(record["$rewindTo"]) or None))


def _resolve(notes: list[RecordTurns]) -> list[Turn]:
    """Keep the last version of each message, and mark those that a rewind abandoned."""
    messages: dict[object, list[Turn]] = {}  # a message is written again whenever it grows
    for _, found, (message_id, rewound) in notes:
        if rewound is None:
            messages[message_id or len(messages)] = found
        elif rewound in messages:
            keys = list(messages)
            messages |= {key: abandoning(messages[key], True) for key in keys[keys.index(rewound) :]}
    return [one for turns in messages.values() for one in turns]


def _read_api_turns(document: Document) -> list[Turn]:
    root, reader = document.root, MessageReader()
    messages = next((root[key] for key in ("contents", "messages") if root[key].present), root)
    contents = ((word(one["role"]), one["parts" if one["parts"].present else "content"]) for one in messages)
    return [one for role, content in contents for one in reader.message(role, content)]


register(
    ChatFormat(
        "gemini-cli",
        LineReader(_record_turns, _resolve),
        _read_cli_as_mempalace,
        rank=3,
        resembles=_resembles_cli,
        by_line=True,
        is_always_stored_raw=True,
        unread_because=_cli_unread_because,
        claims_file=lambda record: bool(record.get("type") == "session_metadata"),
        quirks=Quirks(strips_messages=False),
        may_be_speech=speech_test(re.compile(rb'"(?:user|gemini)"')),
    )
)

register(
    ChatFormat(
        "gemini",
        DocumentReader(_read_api_turns),
        _read_api_as_mempalace,
        rank=5,
        resembles=_resembles_api,
    )
)
