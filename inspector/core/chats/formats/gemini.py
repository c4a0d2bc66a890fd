"""Gemini: the CLI's JSON Lines as MemPalace imagines them, and the API's JSON."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Range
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
    answer,
    excerpts,
    injected,
    is_text,
    opened,
    prompt,
    records_of,
    result,
    strings_in,
    texts_in,
    turn,
    whole,
    word,
    words_in,
)
from inspector.core.chats.readers import DocumentReader, LineReader, RecordTurns
from inspector.core.chats.turn import Turn
from inspector.core.chats.unknown_prose import TOP, Bookkeeping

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


_TAGS = ("session_context", "hook_context", "state_snapshot")
_FILES_FOLLOW = re.compile(r"(?m)^--- Content from referenced files ---")
_CANNED_REPLIES = {
    "Got it. Thanks for the additional context!": "summary",
    "Got it. Thanks for the context!": "context",
}
_PARTS: Bookkeeping = {"functionCall": ("args",), "functionResponse": ("response",)}
_CLI_BOOKKEEPING: Bookkeeping = {
    **_PARTS,
    **dict.fromkeys((TOP, "$set"), ("summary", "directories", "memoryScratchpad")),
    "thoughts": ("subject",),
    "toolCalls": ("args", "displayName", "description", "resultDisplay"),
}
_API_BOOKKEEPING: Bookkeeping = {
    **_PARTS,
    TOP: ("systemInstruction", "system_instruction", "tools", "generationConfig", "generation_config"),
    "executableCode": ("code",),
    "codeExecutionResult": ("output",),
}


def _user_turns(content: Node, shown: Node, reader: MessageReader) -> list[Turn]:
    """Tell what was typed from what the CLI added. `shown`, if the message has it, is exactly what was typed."""
    typed = {node.value.strip(): node for part in list(shown) or [shown] if is_text(part) for node in strings_in(part)}
    turns: list[Turn] = []
    is_shown, in_files = any(typed), False
    for part in list(content) or [content]:
        node = part if part.holds(str) else part["text"]
        if (response := part["functionResponse"]).present:
            turns += _result_turns(word(response["name"]), part)
        elif not node.holds(str) or not is_text(part):
            turns += reader.message("user", part)
        elif typed.pop(node.value.strip(), None):
            turns += prompt(node)
        elif in_files or is_shown:
            turns += injected(whole(node), "added to the prompt")
        elif files := _FILES_FOLLOW.search(node.value):
            in_files = True
            turns += turn("user", "speech", excerpts(node, [Range(0, files.start())]))
            turns += injected(excerpts(node, [Range(files.start(), len(node.value))]), "added to the prompt")
        else:
            turns += prompt(node)
    return [one for node in typed.values() for one in prompt(node)] + turns


def _result_turns(tool: str, part: Node) -> list[Turn]:
    response = part["functionResponse"]["response"]
    given = opened(response["output"])["answers"]
    keys = given.value if tool == "ask_user" and given.holds(dict) else ()
    answers = [one for key in keys for one in answer(response["output"], given[key])]
    return answers or result(tool, response) or turn("tool", "result", texts_in(part), tool or "tool")


def _content(message: Node) -> Node:
    return message["parts" if message["parts"].present else "content"]


def _turns(message: Node, role: str, reader: MessageReader) -> list[Turn]:
    turns = turn("assistant", "thinking", words_in(*(thought["description"] for thought in message["thoughts"])))
    content = _content(message)
    turns += (
        _user_turns(content, message["displayContent"], reader) if role == "user" else reader.message(role, content)
    )
    for made in message["toolCalls"]:
        turns += reader.call(made["id"], made["name"], made["args"])
        for part in list(made["result"]) or [made["result"]]:
            turns += _result_turns(word(made["name"]), part)
    return turns


def _turns_of_each(messages: list[Node], role_key: str, reader: MessageReader) -> list[list[Turn]]:
    """Read a list of messages. The CLI opens one with its context or its summary, and a canned reply to that."""
    found = [_turns(message, word(message[role_key]), reader) for message in messages]
    for number, turns in enumerate(found[1:4], 1):
        if len(turns) == 1 and turns[0].speaker == "assistant" and (name := _CANNED_REPLIES.get(turns[0].text)):
            found[number - 1] = injected(texts_in(_content(messages[number - 1])), name)
            found[number] = injected(turns[0].excerpts, "canned reply")
    return found


class _MessageFacts(NamedTuple):
    """What the second step must know of one of the CLI's messages, or of the end of a record."""

    message_id: str = ""
    is_restated: bool = False  # it is in a `$set`, which writes the whole list of messages again
    rewound_to: str = ""


def _record_turns(text: str, reader: MessageReader) -> Iterator[RecordTurns]:
    for record in records_of(Document(text)):
        lists = ([record] if record.get("type") else [], False), (list(record["messages"]), False)
        for messages, is_restated in (*lists, (list(record["$set"]["messages"]), True)):
            for message, turns in zip(messages, _turns_of_each(messages, "type", reader), strict=True):
                yield RecordTurns(record, turns, _MessageFacts(word(message["id"]), is_restated))
        yield RecordTurns(record, [], _MessageFacts(rewound_to=word(record["$rewindTo"])))


class _History:
    """The last version of each of the CLI's messages, in the order in which they were first written."""

    def __init__(self) -> None:
        self.messages: dict[object, list[Turn]] = {}
        self._first_ids: dict[str, object] = {}  # of the messages that were written again under a new id

    def add(self, message_id: str, turns: list[Turn]) -> None:
        self.messages[self._first_ids.get(message_id, message_id) or len(self.messages)] = turns

    def restate(self, notes: list[RecordTurns]) -> None:
        """Add what is new in a rewritten list. Copies are matched from the end, which is what compression keeps."""
        ids = {note.facts.message_id for note in notes}
        holders: dict[str, list[object]] = {}
        for key, turns in self.messages.items():
            for one in turns:
                if not one.abandoned and key not in ids:
                    holders.setdefault(one.gist or one.name, []).append(key)
        new = []
        for _, turns, facts in reversed(notes):
            if facts.message_id in self.messages:
                new.append((facts.message_id, turns))
                continue
            fresh = []
            for one in turns:
                if keys := holders.get(one.gist or one.name):
                    self._first_ids[facts.message_id] = keys.pop()
                else:
                    fresh.append(one)
            new.append((facts.message_id if len(fresh) == len(turns) else "", fresh))
        self._first_ids.pop("", None)
        for message_id, turns in reversed(new):
            self.add(message_id, turns)

    def rewind(self, message_id: str) -> None:
        keys, first = list(self.messages), self._first_ids.get(message_id, message_id)
        for key in keys[keys.index(first) :] if first in self.messages else ():
            self.messages[key] = abandoning(self.messages[key], True)


def _resolve(notes: list[RecordTurns]) -> list[Turn]:
    """Keep one version of each message, and mark those that a rewind abandoned."""
    history = _History()
    for is_restated, group in groupby(notes, lambda note: note.facts.is_restated):
        if is_restated:
            history.restate(list(group))
            continue
        for _, turns, facts in group:
            if facts.rewound_to:
                history.rewind(facts.rewound_to)
            history.add(facts.message_id, turns)
    return [one for turns in history.messages.values() for one in turns]


def _read_api_turns(document: Document) -> list[Turn]:
    root = document.root
    messages = next((root[key] for key in ("contents", "messages") if root[key].present), root)
    return [one for turns in _turns_of_each(list(messages), "role", MessageReader()) for one in turns]


register(
    ChatFormat(
        "gemini-cli",
        LineReader(_record_turns, _resolve, _CLI_BOOKKEEPING),
        _read_cli_as_mempalace,
        rank=3,
        resembles=_resembles_cli,
        by_line=True,
        injected_tags=_TAGS,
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
        DocumentReader(_read_api_turns, _API_BOOKKEEPING),
        _read_api_as_mempalace,
        rank=5,
        resembles=_resembles_api,
    )
)
