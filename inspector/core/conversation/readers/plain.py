"""Continue, Cursor, Pi and unknown formats, whose messages are of the usual shape in a thin wrapper."""

from collections.abc import Iterator

from inspector.core.accounts.jsondoc import INVALID, Node
from inspector.core.chats.formats.unknown import conversations_in
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, records_of, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
from inspector.core.conversation.turn import Excerpt, Turn


def read_continue(text: str) -> list[Turn]:
    reader = MessageReader()
    messages = (item["message"] if item["message"].present else item for item in Document(text).root["history"])
    return [one for message in messages for one in reader.chat_message(message)]


def _cursor_notes(text: str, reader: MessageReader) -> Iterator[Note]:
    for record in records_of(Document(text)):
        yield Note(record.span[0], reader.message(word(record["role"]), record["message"]["content"]))


def _pi_notes(text: str, reader: MessageReader) -> Iterator[Note]:
    for record in records_of(Document(text)):
        parent = word(record["parentId"]) if record["parentId"].present else None
        yield Note(record.span[0], reader.chat_message(record["message"]), (word(record["id"]), parent))


def _resolve_pi(notes: list[Note]) -> list[Turn]:
    parents = {key: parent for _, _, (key, parent) in notes if parent is not None}
    gone = left_behind(parents, parents, next(reversed(parents), ""))
    return [one for _, turns, (key, _) in notes for one in abandoning(turns, key in gone)]


read_cursor = LineReader(_cursor_notes)
read_pi = LineReader(_pi_notes, _resolve_pi)


def _words_of(node: Node) -> list[Excerpt]:
    """Wherever an unknown format keeps them: in each part itself, or else one level down."""
    if any(part.holds(str) for part in node):  # one sentence, in which some stretches are styled
        return words_in(node)
    found = []
    for part in list(node) or [node]:
        holders = (part, part["value"], part["content"], part["parts"])
        words = next(filter(None, map(words_in, holders)), [])
        found += [excerpt._replace(lead="\n") for excerpt in words]
    return [found[0]._replace(lead=""), *found[1:]] if found else []


def read_unknown(text: str) -> list[Turn]:
    document, turns = Document(text), []
    for conversation in conversations_in(document.records if document.root.value is INVALID else [document.root]):
        for speaker, words in conversation:
            name = "" if speaker in ("user", "assistant") else speaker
            if said := _words_of(words):
                turns.append(Turn("assistant" if speaker == "assistant" else "user", "speech", tuple(said), name))
    return turns
