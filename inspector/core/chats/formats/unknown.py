"""A conversation in a format that we have never seen, known by its general shape.

That is a list of messages, each with a speaker and some words. Either a user and an assistant both speak, or several
people do in a list that is named like a chat's. Data sets have the first shape too, but many times over and untitled.
A log of events is a chat too, if the names of its events and keys tell who speaks.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import INVALID, Node
from inspector.core.accounts.prose import has_phrase
from inspector.core.chats.by_shape import Piece, Voice, pieces, turns_of, words_of_name
from inspector.core.chats.chat_format import ChatFormat, Document, objects, register
from inspector.core.chats.faithful import words_in
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Excerpt, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, Bookkeeping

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
_MOST_EVENTS_TRIED = 300
_MOST_LISTS_TRIED = 30
_KEYS_OF_AN_APPLICATION_LOG = frozenset(("level", "levelname", "severity", "logger"))
_WORDS_OF_A_SESSION = frozenset(("session", "conversation", "thread"))
_BOOKKEEPING: Bookkeeping = {ANYWHERE: ("cwd", "title", "customTitle", "sessionTitle")}


class Utterance(NamedTuple):
    """One message of an unknown format: who spoke, and the JSON value that holds the words."""

    speaker: str  # `user`, `assistant`, or a person's name
    words: Node


def _speaker(message: Node) -> str | None:
    for key in filter(message.get, _SPEAKER_KEYS):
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


def _exchange(message: Node) -> list[Utterance]:
    """Return the prompt and the reply of an object that holds both, or nothing."""
    pair = next((keys for keys in _PAIRS if all(map(message.get, keys))), None)
    if pair and (message[pair[1]].holds(list) or message[pair[1]].holds(str)):
        return [Utterance("user", message[pair[0]]), Utterance("assistant", message[pair[1]])]
    return []


def _conversation(messages: Iterable[Node], is_named_like_a_chat: bool) -> list[Node]:
    """Return a list of messages, or nothing if it is not shaped like a chat."""
    speakers = set()
    for message in messages:
        if is_named_like_a_chat and _exchange(message):
            speakers |= {"user", "assistant"}
        elif utterance := _utterance(message):
            speakers.add(utterance.speaker)
        if speakers >= {"user", "assistant"} or (is_named_like_a_chat and len(speakers) > 1):
            return list(messages)
    return []


def _is_an_example(wrapper: Node, siblings: int) -> bool:
    """Tell whether an object looks like a row of a data set: one of many, with no title, name or date."""
    keys = wrapper.value if wrapper.holds(dict) else ()
    return siblings > 1 and not any(sign in key.lower() for key in keys for sign in _SIGNS_OF_A_REAL_CHAT)


def conversations_in(values: list[Node]) -> list[list[Node]]:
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


def is_a_lookalike(records: list[dict[str, Any]]) -> bool:
    """Tell whether records that resemble a known format's have a header or messages that its program never writes."""
    messages = objects([record.get("message") for record in records])
    has_parts = bool(messages) and all("parts" in message and "content" not in message for message in messages)
    kinds = {kind for record in records if isinstance(kind := record.get("type"), str)}
    if "session" in kinds:  # Pi's header, after which Pi has records of the type `message`
        return "message" not in kinds and any(words_of_name(kind) == {"user", "message"} for kind in kinds)
    return has_parts or (records[0].get("type") == "session_start" and "message" in kinds)


def _names_a_session(event: Node) -> bool:
    return any(words_of_name(key) & _WORDS_OF_A_SESSION for key in event.value)


def _is_a_log_of_a_chat(events: Iterable[Node]) -> bool:
    """Tell whether an assistant says something in these events, and either answers a user or is at work."""
    voices: set[Voice] = set()
    has_reply = has_session = False
    for event in islice(events, _MOST_EVENTS_TRIED):
        if not event.holds(dict) or event.value.keys() & _KEYS_OF_AN_APPLICATION_LOG:
            continue
        found = list(pieces(event))
        own = {piece.voice for piece in found}
        if own >= {Voice.USER, Voice.ASSISTANT} and not _names_a_session(event):  # a row of a data set
            continue
        replies = [piece for piece in found if piece.voice is Voice.ASSISTANT]
        voices |= own if any(piece.kind for piece in found) or _names_a_session(event) else own & {Voice.USER}
        has_reply |= any(piece.is_fragment or has_phrase(piece.node.value) for piece in replies)
        has_session |= _names_a_session(event) and any(piece.is_fragment for piece in replies)
        if has_reply and (has_session or Voice.USER in voices or voices >= {Voice.ASSISTANT, Voice.CALL}):
            return True
    return False


def _lists_in(node: Node, depth: int = 0) -> Iterator[Node]:
    if node.holds(list) and len(node.value) > 1 and type(node.value[0]) is dict:
        yield node
    elif node.holds(dict) and depth < 3:
        for key in islice(node.value, _MOST_LISTS_TRIED):
            yield from _lists_in(node[key], depth + 1)


def logs_in(values: list[Node]) -> list[list[Node]]:
    """Search the records of JSON Lines, or a document's one value, for lists of a chat's events."""
    lists: Iterable[Iterable[Node]] = islice(_lists_in(values[0]), _MOST_LISTS_TRIED) if len(values) == 1 else [values]
    return [list(events) for events in lists if _is_a_log_of_a_chat(events)]


def _read_message(message: Node) -> Iterator[Piece | Turn]:
    """Yield a message's pieces; or a whole turn, if a named person speaks or its shape yields no pieces."""
    found, exchange = list(pieces(message)), _exchange(message)
    utterance = _utterance(message)
    has_role = any(holder.get("role") for holder in (message, message["content"], message["message"]))
    if exchange and not has_role:
        for voice, (_, words) in zip((Voice.USER, Voice.ASSISTANT), exchange, strict=True):
            # The `parts` beside a prompt's `text` are the same words again.
            yield from pieces(words["text"] if words["text"].holds(str) else words, voice)
    elif utterance and (not found or (utterance.speaker not in ("user", "assistant") and not has_role)):
        speaker, name = utterance.speaker, "" if utterance.speaker in ("user", "assistant") else utterance.speaker
        if said := _words_of(utterance.words):
            yield Turn("assistant" if speaker == "assistant" else "user", "speech", tuple(said), name)
    else:
        yield from found


def _read_turns(document: Document) -> list[Turn]:
    values = document.records if document.root.value is INVALID else [document.root]
    turns: list[Turn] = []
    for messages in conversations_in(values) or logs_in(values) or [values]:
        found = (one for message in messages for one in _read_message(message))
        for _, group in groupby(found, type):
            same = list(group)
            turns += turns_of(one for one in same if isinstance(one, Piece))
            turns += (one for one in same if isinstance(one, Turn))
    return turns


_read_all = DocumentReader(_read_turns, _BOOKKEEPING)


def _read_without_copies(text: str) -> list[Turn]:
    """Read a chat, less the unknown turns that only repeat a reply which came in fragments."""
    turns = _read_all(text)
    known = {one.text.strip() for one in turns if one.kind != "unknown"}
    return [one for one in turns if one.kind != "unknown" or one.text.strip() not in known]


UNKNOWN_CHAT = register(ChatFormat("unknown-chat", _read_without_copies, is_a_guess=True))
CHAT_LOG = register(ChatFormat("chat-log", _read_without_copies, is_text_by_default=True, is_a_guess=True))
