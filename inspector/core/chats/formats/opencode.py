"""OpenCode: its messages and exports, as the `role<TAB>part JSON` lines that an adapter starts from.

MemPalace's chat miner cannot read it. It is recognised as it is opened, since an export must become such lines.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.core.accounts.jsondoc import Node, parse, parse_start
from inspector.core.accounts.span import Range
from inspector.core.chats.chat_format import ChatFormat, objects, register
from inspector.core.chats.faithful import (
    MessageReader,
    call,
    injected,
    result,
    turn,
    whole,
    word,
    words_in,
)
from inspector.core.chats.readers import LineReader, RecordTurns
from inspector.core.chats.turn import Turn
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import MAX_BYTES, too_large

_ROLE_LINE = re.compile(r"(?m)^\ufeff?[\w:-]{1,40}\t\s?\{[^\n]*\"type\"")


def role_line(role: object, part: Any) -> str:
    """Make one `role<TAB>JSON` line. `part` is a value, or JSON text whose line breaks become spaces."""
    if isinstance(part, bytes):
        part = part.decode("utf-8", "surrogateescape")
    text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
    label = re.sub(r"\s", "_", role) if isinstance(role, str) and role else "unknown"
    return label + "\t" + text.replace("\n", " ")


def role_in(info: Any) -> object:
    return info.get("role") if isinstance(info, dict) else None


def is_role_stream(head: str) -> bool:
    """Tell whether a text starts with `role<TAB>part JSON` lines."""
    lines = [line for line in head.split("\n", 20)[:20] if line.strip()]
    spoken = any(line.startswith(("user\t", "assistant\t", "system\t")) for line in lines)
    return spoken and 2 * sum(bool(_ROLE_LINE.match(line)) for line in lines) >= len(lines)


def typed_lines(kind: object, message: dict[str, Any]) -> Iterator[str]:
    """Yield the role lines of an OpenCode 2.x message. A user's text becomes a text part."""
    if kind == "assistant" and isinstance(message.get("content"), list):
        yield from (role_line(kind, json.dumps(block, ensure_ascii=False)) for block in message["content"])
    else:
        rest = {key: value for key, value in message.items() if key != "type"}
        yield role_line(kind, {"type": "text" if kind == "user" else kind, **rest})


def lines_as_bytes(lines: Iterable[str], name: str) -> bytes:
    """Join and encode lines, or raise an error that calls them `name` if they pass the size limit."""
    encoded, size = [], 0
    for line in lines:
        # Stray bytes stay as they are. Any other lone surrogate goes back to the JSON escape that it came from.
        escaped = line if line.isascii() else re.sub("[\ud800-\udc7f\udd00-\udfff]", lambda m: ascii(m[0])[1:-1], line)
        encoded.append(escaped.encode("utf-8", "surrogateescape"))
        if (size := size + len(encoded[-1])) > MAX_BYTES:
            raise too_large(name)
    return b"\n".join(encoded)


def export_start(head: str) -> int | None:
    """Return the offset of the JSON that `opencode export` wrote after any status line, or None if it is no export."""
    start = head.find("{", 0, 400)
    before = head[: max(start, 0)]
    if start < 0 or before.strip().count("\n") > 2 or any(mark in before for mark in ("```", "\t", '"')):
        return None
    if before.strip() == "[" or '"info"' not in head:
        return None
    value = parse_start(head[start:])
    if not isinstance(value, dict):
        return None
    messages = objects(value.get("messages"))
    is_session = isinstance(value.get("info"), dict) and str(value["info"].get("id")).startswith("ses")
    spoken = any(m.get("type") in ("user", "assistant") or {"info", "parts"} <= m.keys() for m in messages)
    return start if is_session or spoken else None


def export_bytes(text: str, name: str) -> bytes:
    """Convert an OpenCode export to role lines. `text` must start at the export's JSON."""
    try:
        export, end = json.JSONDecoder().raw_decode(text)
        if "{" in text[end:]:
            raise ValueError("more JSON follows it")
    except RecursionError:
        raise InspectorError(f"{name} is nested too deeply to parse: export the session again") from None
    except ValueError as error:
        raise InspectorError(
            f"{name} is an OpenCode export that is cut short or damaged ({error}): "
            "export it again straight to a file, not through a pipe"
        ) from None

    def lines() -> Iterator[str]:
        for message in objects(export.get("messages")):
            if isinstance(message.get("parts"), list):
                role = role_in(message.get("info"))
                yield from (role_line(role, json.dumps(part, ensure_ascii=False)) for part in message["parts"])
            else:
                yield from typed_lines(message.get("type"), message)

    return lines_as_bytes(lines(), name)


_PART_LINE = re.compile(r"(?m)^ ?([\w:-]{1,40})\t\s?(\{.*)")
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
    """Yield each part of a message with its role, from role lines or from an export."""
    start = export_start(text[: 1 << 15])
    if start is None:
        yield from (
            (line[1], Node.root(parse(line[2]), text, Range(*line.span(2)))) for line in _PART_LINE.finditer(text)
        )
        return
    end = text.rfind("}") + 1
    for message in Node.root(parse(text[start:end]), text, Range(start, end))["messages"]:
        role = word(message["info"]["role"]) or word(message["type"])
        yield from ((role, part) for part in (*message["parts"], *message["content"]) or [message])


def _record_turns(text: str, _: MessageReader) -> Iterator[RecordTurns]:
    return (RecordTurns(part, _turns(role, part)) for role, part in _parts(text))


OPENCODE = register(
    ChatFormat(
        "opencode",
        LineReader(_record_turns),
        needs_adapter=True,
        record_gap=re.compile(rb"\}[ \r]*\n(?:user|assistant)\t"),
        may_be_speech=lambda line: line.startswith((b"user\t{", b"assistant\t{")) and b'"text"' in line,
    )
)
