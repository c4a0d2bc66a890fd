"""Continue, Cursor and Pi, whose messages are of the usual shape in a thin wrapper."""

from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, records_of, word
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.turn import Turn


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
