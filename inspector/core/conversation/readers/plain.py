"""Continue, Cursor, Pi and unknown formats, whose messages are of the usual shape in a thin wrapper."""

from inspector.core.accounts.jsondoc import INVALID, Node
from inspector.core.chats.formats.unknown import conversations_in
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, records_of, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.turn import Excerpt, Turn


def read_continue(text: str) -> list[Turn]:
    reader = MessageReader()
    messages = (item["message"] if item["message"].present else item for item in Document(text).root["history"])
    return [one for message in messages for one in reader.chat_message(message)]


def read_cursor(text: str) -> list[Turn]:
    reader, records = MessageReader(), records_of(Document(text))
    return [one for record in records for one in reader.message(word(record["role"]), record["message"]["content"])]


def read_pi(text: str) -> list[Turn]:
    reader, records = MessageReader(), records_of(Document(text))
    parents = {word(record["id"]): word(record["parentId"]) for record in records if record["parentId"].present}
    gone = left_behind(parents, parents, next(reversed(parents), ""))
    turns_of = ((reader.chat_message(record["message"]), word(record["id"]) in gone) for record in records)
    return [one for turns, is_gone in turns_of for one in abandoning(turns, is_gone)]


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
