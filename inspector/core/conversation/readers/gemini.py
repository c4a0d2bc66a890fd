"""Gemini CLI's sessions, as JSON Lines or as one object, and the API's JSON."""

from collections.abc import Iterator

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.excerpting import abandoning, records_of, result, turn, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
from inspector.core.conversation.turn import Turn


def _turns(message: Node, reader: MessageReader) -> list[Turn]:
    turns = turn("assistant", "thinking", words_in(*(thought["description"] for thought in message["thoughts"])))
    turns += reader.message(word(message["type"]), message["content"])
    for made in message["toolCalls"]:
        turns += reader.call(made["id"], made["name"], made["args"])
        for part in made["result"]:
            turns += result(word(made["name"]), part["functionResponse"]["response"])
    return turns


def _notes(text: str, reader: MessageReader) -> Iterator[Note]:
    """The facts are a message's id, or else the id that the session is rewound to."""
    for record in records_of(Document(text)):
        for message in (record, *record["messages"], *record["$set"]["messages"]):
            if message.get("type"):
                yield Note(record.span[0], _turns(message, reader), (word(message["id"]), None))
        if rewound := word(record["$rewindTo"]):
            yield Note(record.span[0], [], (None, rewound))


def _resolve(notes: list[Note]) -> list[Turn]:
    messages: dict[object, list[Turn]] = {}  # a message is written again whenever it grows
    for _, found, (message_id, rewound) in notes:
        if rewound is None:
            messages[message_id or len(messages)] = found
        elif rewound in messages:
            keys = list(messages)
            messages |= {key: abandoning(messages[key], True) for key in keys[keys.index(rewound) :]}
    return [one for turns in messages.values() for one in turns]


read_cli = LineReader(_notes, _resolve)


def read_api(text: str) -> list[Turn]:
    root, reader = Document(text).root, MessageReader()
    messages = next((root[key] for key in ("contents", "messages") if root[key].present), root)
    contents = ((word(one["role"]), one["parts" if one["parts"].present else "content"]) for one in messages)
    return [one for role, content in contents for one in reader.message(role, content)]
