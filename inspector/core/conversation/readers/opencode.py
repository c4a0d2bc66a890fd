"""OpenCode: a session's `role<TAB>part` lines, or the export that they come from."""

import re
from collections.abc import Iterator

from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.chats.formats.opencode import export_start
from inspector.core.conversation.excerpting import call, injected, result, turn, whole, word, words_in
from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.notes import LineReader, Note
from inspector.core.conversation.turn import Turn

_ROLE_LINE = re.compile(r"(?m)^ ?([\w:-]{1,40})\t\s?(\{.*)")
_ADDED_TO_A_PROMPT = re.compile(r"Called the \w+ tool with the following input|<path>.*</path>\s*<type>")


def _turns(role: str, part: Node) -> list[Turn]:
    kind, state, said = word(part["type"]), part["state"], whole(part["text"])
    if kind == "reasoning":
        return turn("assistant", "thinking", said)
    if kind == "tool":
        name = word(part["tool"]) or word(part["name"])
        output = next((state[key] for key in ("output", "content") if state[key].present), state["error"])
        return call(name, state["input"]) + result(name, output)
    if kind not in ("text", "user") or role not in ("user", "assistant"):
        return injected(said or words_in(part["summary"], part["prompt"]), kind or role)
    if part.get("synthetic") or part.get("ignored") or (said and _ADDED_TO_A_PROMPT.match(said[0].text)):
        return injected(said, "synthetic text", is_routine=False)
    return turn("user" if role == "user" else "assistant", "speech", said)


def _parts(text: str) -> Iterator[tuple[str, Node]]:
    start = export_start(text[: 1 << 15])
    if start is None:
        yield from ((line[1], Node.root(parse(line[2]), text, line.span(2))) for line in _ROLE_LINE.finditer(text))
        return
    end = text.rfind("}") + 1
    for message in Node.root(parse(text[start:end]), text, (start, end))["messages"]:
        role = word(message["info"]["role"]) or word(message["type"])
        yield from ((role, part) for part in (*message["parts"], *message["content"]) or [message])


def _notes(text: str, _: MessageReader) -> Iterator[Note]:
    return (Note(part.span[0], _turns(role, part)) for role, part in _parts(text))


read = LineReader(_notes)
