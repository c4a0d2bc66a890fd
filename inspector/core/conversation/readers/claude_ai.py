"""Claude.ai's exports, and any plain list of messages with a role and content."""

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import left_behind
from inspector.core.conversation.excerpting import abandoning, titled, turn, whole, word
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.turn import Turn


def _turns(message: Node, reader: MessageReader) -> list[Turn]:
    role = word(message["role"]) or word(message["sender"])
    turns = reader.chat_message(message) if message.get("role") else reader.message(role, message["content"])
    if not any(one.kind in ("speech", "call") for one in turns):  # otherwise `text` is a second copy
        turns += reader.message(role, message["text"])
    for attached in message["attachments"]:
        manner = f"attaching {word(attached['file_name']) or 'a text'}"
        turns += turn("user", "speech", whole(attached["extracted_content"]), manner=manner)
    return turns


def _conversation(messages: Node, leaf: str = "") -> list[Turn]:
    reader = MessageReader()
    parents = {word(one["uuid"]): word(one["parent_message_uuid"]) for one in messages if one.get("uuid")}
    gone = left_behind(parents, parents, leaf)
    return [one for message in messages for one in abandoning(_turns(message, reader), word(message["uuid"]) in gone)]


def read(text: str) -> list[Turn]:
    root = Document(text).root
    chats = [chat for chat in list(root) or [root] if chat["chat_messages"].present or chat["messages"].present]
    turns = [] if chats else _conversation(root)
    for chat in chats:
        messages = chat["chat_messages" if chat.get("chat_messages") else "messages"]
        found = _conversation(messages, word(chat["current_leaf_message_uuid"]))
        title = word(chat["name"]) or word(chat["title"])
        turns += titled(found, title) if title or len(chats) > 1 else found
    return turns
