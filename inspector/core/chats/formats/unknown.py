"""A conversation in a format that we have never seen, known by its general shape.

That is a list of messages, each with a speaker and some words. Either a user and an assistant both speak, or several
people do in a list that is named like a chat's. Data sets have the first shape too, but many times over and untitled.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from inspector.core.accounts.jsondoc import INVALID, Node
from inspector.core.chats.chat_format import ChatFormat, Document, register
from inspector.core.chats.faithful import words_in
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Excerpt, Turn

_SPEAKER_KEYS = ("role", "sender", "sender_name", "author", "from", "speaker", "user", "username", "source", "type")
_PERSON_KEYS = _SPEAKER_KEYS[1:-2]
_WORDS_KEYS = ("content", "text", "message", "body", "value", "parts", "contents", "mes", "steps")
_USERS = ("user", "human", "you", "me", "prompt")
_ASSISTANTS = ("assistant", "ai", "bot", "gpt", "model", "agent", "copilot", "chatbot", "response")
_PAIRS = (
    ("message", "response"),
    ("prompt", "response"),
    ("request", "response"),
    ("query", "answer"),
    ("user", "assistant"),
)
_LISTS_OF_A_CHAT = ("messages", "chat", "history", "turns", "requests", "conversation", "chat_history", "transcript")
_SIGNS_OF_A_REAL_CHAT = ("title", "name", "time", "date", "created", "updated", "session")
_MOST_VISITED = 3000
_DEEPEST = 5


class Utterance(NamedTuple):
    """One message of an unknown format: who spoke, and the JSON value that holds the words."""

    speaker: str  # `user`, `assistant`, or a person's name
    words: Node


def _speaker(message: Node) -> str | None:
    for key in _SPEAKER_KEYS:
        value = message[key]
        name = next(
            (node.value for node in (value, value["role"], value["name"], value["username"]) if node.holds(str)), ""
        )
        role = name.lower().replace(".", "_").removesuffix("_message")
        if role in _USERS + _ASSISTANTS:
            return "user" if role in _USERS else "assistant"
        if name and key in _PERSON_KEYS:
            return name[:80]
    return None


def _words(message: Node) -> Node | None:
    return next((message[key] for key in _WORDS_KEYS if isinstance(message.get(key), str | list | dict)), None)


def _utterance(message: Node) -> Utterance | None:
    """Find a message's speaker and words, each of which may be one level down; or return None."""
    if not message.holds(dict):
        return None
    inner = (message[key] for key, value in message.value.items() if type(value) is dict)
    layers = [message, *list(message["versions"])[-1:], *inner][:8]
    speaker = next(filter(None, map(_speaker, layers)), None)
    words = next(filter(None, map(_words, layers)), None) if speaker else None
    return Utterance(speaker, words) if speaker and words else None


def _conversation(messages: Iterable[Node], is_named_like_a_chat: bool) -> list[Utterance]:
    """Return the utterances of a list of messages, or nothing if the list is not shaped like a chat."""
    found: list[Utterance] = []
    for message in messages:
        pair = next((keys for keys in _PAIRS if all(map(message.get, keys))), None) if is_named_like_a_chat else None
        if pair and (message[pair[1]].holds(list) or message[pair[1]].holds(str)):
            found += [Utterance("user", message[pair[0]]), Utterance("assistant", message[pair[1]])]
        elif utterance := _utterance(message):
            found.append(utterance)
    speakers = {utterance.speaker for utterance in found}
    return found if speakers >= {"user", "assistant"} or (is_named_like_a_chat and len(speakers) > 1) else []


def _is_an_example(wrapper: Node, siblings: int) -> bool:
    """Tell whether an object looks like a row of a data set: one of many, with no title, name or date."""
    keys = wrapper.value if wrapper.holds(dict) else ()
    return siblings > 1 and not any(sign in key.lower() for key in keys for sign in _SIGNS_OF_A_REAL_CHAT)


def conversations_in(values: list[Node]) -> list[list[Utterance]]:
    """Search the records of JSON Lines, or a document's one value, for lists shaped like a chat."""
    if whole := _conversation(values, False):
        return [whole]
    found = []
    waiting = deque((value, 0) for value in values if not _is_an_example(value, len(values)))
    for _ in range(_MOST_VISITED):
        if not waiting:
            break
        node, depth = waiting.popleft()
        if conversation := _conversation(node, str(node.key).lower() in _LISTS_OF_A_CHAT):
            found.append(conversation)
        elif depth < _DEEPEST and node.holds(dict):
            waiting += ((node[key], depth + 1) for key, value in node.value.items() if isinstance(value, dict | list))
        elif depth < _DEEPEST:
            waiting += (
                (item, depth + 1) for item in node if item.holds(dict) and not _is_an_example(item, len(node.value))
            )
    return found


def is_a_data_set(records: list[Node]) -> bool:
    """Tell whether each record of JSON Lines is a whole untitled conversation, as in training data."""
    return len(records) > 1 and all(one["messages"].holds(list) and _is_an_example(one, 2) for one in records[:3])


def _words_of(node: Node) -> list[Excerpt]:
    """Find a message's words, either in each of its parts or one level down."""
    if any(part.holds(str) for part in node):  # one sentence, in which some stretches are styled
        return words_in(node)
    found = []
    for part in list(node) or [node]:
        holders = (part, part["value"], part["content"], part["parts"])
        words = next(filter(None, map(words_in, holders)), [])
        found += [excerpt._replace(lead="\n") for excerpt in words]
    return [found[0]._replace(lead=""), *found[1:]] if found else []


def _read_turns(document: Document) -> list[Turn]:
    turns = []
    for conversation in conversations_in(document.records if document.root.value is INVALID else [document.root]):
        for speaker, words in conversation:
            name = "" if speaker in ("user", "assistant") else speaker
            if said := _words_of(words):
                turns.append(Turn("assistant" if speaker == "assistant" else "user", "speech", tuple(said), name))
    return turns


UNKNOWN_CHAT = register(
    ChatFormat(
        "unknown-chat",
        DocumentReader(_read_turns),
        is_a_guess=True,
    )
)
