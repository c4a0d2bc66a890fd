"""OpenCode: its messages and exports, as the `role<TAB>part JSON` lines that an adapter starts from.

MemPalace's chat miner cannot read it. It is recognised as it is opened, since an export must become such lines.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import Node, parse, parse_start
from inspector.core.accounts.span import Range
from inspector.core.chats.chat_format import ChatFormat, objects, register
from inspector.core.chats.faithful import (
    MessageReader,
    abandoning,
    call,
    injected,
    result,
    turn,
    whole,
    with_answers,
    word,
    words_in,
)
from inspector.core.chats.readers import LineReader, RecordTurns
from inspector.core.chats.turn import Excerpt, Turn
from inspector.core.chats.unknown_prose import ANYWHERE, Bookkeeping, ProseFinder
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


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def role_in(info: Any) -> object:
    return _member(info, "role")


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

    return lines_as_bytes((line.text for line in _export_lines(export)), name)


class RoleLine(NamedTuple):
    """One role line, with the ids by which an undo names its place."""

    text: str
    message_id: object
    part_id: object = None


def _export_lines(export: dict[str, Any]) -> Iterator[RoleLine]:
    for message in objects(export.get("messages")):
        if isinstance(message.get("parts"), list):
            role, key = role_in(message.get("info")), _member(message.get("info"), "id")
            for part in message["parts"]:
                yield RoleLine(role_line(role, json.dumps(part, ensure_ascii=False)), key, _member(part, "id"))
        else:
            yield from (RoleLine(line, message.get("id")) for line in typed_lines(message.get("type"), message))


_ADDED = ("synthetic", "system", "skill", "compaction", "subtask")
_BOOKKEEPING: Bookkeeping = {
    ANYWHERE: ("metadata", "providerState", "providerResultState"),  # free-form, for plug-ins and providers
    # A session, and a message without its parts
    "info": (
        "title",
        "directory",
        "path",
        "summary",
        "summary_diffs",
        "revert",
        "permission",
        "system",
        "error",
        "format",
        "structured",
    ),
    "assistant": ("error", "retry", "snapshot"),
    # Parts
    "text": ("files", "agents", "skills", "state"),
    "reasoning": ("state",),
    "state": ("input", "title", "raw", "error", "attachments"),
    "file": ("filename", "url", "source"),
    "patch": ("files",),
    "retry": ("error",),
    "subtask": ("description", "command"),
    "synthetic": ("description",),
    "system": ("description",),
    "shell": ("command", "output"),
    "compaction": ("recent", "error", "providerContext"),
}


class Omissions(NamedTuple):
    """What a session's role lines do not tell."""

    first_undone: int | None = None  # the number of a line, from 0
    unknown: tuple[Turn, ...] = ()  # prose outside the parts, which has no place in the lines


def without_parts(kind: object, message: Any) -> Any:
    """Return what the role lines leave out of a message. `kind` is its type, if it is one of OpenCode 2.x."""
    if not isinstance(message, dict):
        return message
    if isinstance(message.get("parts"), list):
        return {**message, "parts": None}
    has_blocks = kind == "assistant" and isinstance(message.get("content"), list)
    return {**message, "type": kind, "content": None} if has_blocks else None


def _first_undone(revert: Any, lines: Iterable[RoleLine]) -> int | None:
    message_id, part_id = _member(revert, "messageID"), _member(revert, "partID")
    for number, line in enumerate(lines if message_id else ()):
        if line.message_id == message_id and (not part_id or line.part_id == part_id):
            return number
    return None


def omissions(rest: dict[str, Any], lines: Iterable[RoleLine]) -> Omissions:
    """Find what these lines leave out. `rest` is the session in the shape of an export, `without_parts`."""
    found = ProseFinder(_BOOKKEEPING).unknown_turns([Node.root(rest, "", Range(0, 0))], [])
    unknown = tuple(one.saying((Excerpt(one.text, 0, 0),)) for one in found)
    return Omissions(_first_undone(_member(rest.get("info"), "revert"), lines), unknown)


def omissions_of_export(text: str) -> Omissions:
    """Find what the role lines leave out of an export."""
    export = parse(text[text.find("{") : text.rfind("}") + 1])
    if not isinstance(export, dict) or not isinstance(export.get("messages"), list):
        return Omissions()
    messages = [without_parts(_member(message, "type"), message) for message in export["messages"]]
    return omissions({**export, "messages": messages}, _export_lines(export))


_PART_LINE = re.compile(r'(?m)^ ?([\w:-]{1,40})\t\s?([{\["].*)')
_ADDED_TO_A_PROMPT = re.compile(r"Called the \w+ tool with the following input|<path>.*</path>\s*<type>")


def _turns(role: str, part: Node) -> list[Turn]:
    kind, state, said = word(part["type"]), part["state"], whole(part["text"])
    if kind == "reasoning":
        return turn("assistant", "thinking", said)
    if kind == "tool":
        name = word(part["tool"]) or word(part["name"])
        output = next((state[key] for key in ("output", "content") if state[key].present), state["error"])
        return call(name, state["input"]) + (with_answers(name, output) if name == "question" else result(name, output))
    if kind in _ADDED or (kind == "text" and role in _ADDED):
        return injected(said or words_in(part["summary"], part["prompt"]), kind)
    if kind not in ("text", "user") or role not in ("user", "assistant"):
        return []  # whatever it holds is left to be found as unknown
    if part.get("synthetic") or part.get("ignored") or (said and _ADDED_TO_A_PROMPT.match(said[0].text)):
        return injected(said, "synthetic text", is_routine=False)
    return turn("user" if role == "user" else "assistant", "speech", said)


def _record_turns(text: str, _: MessageReader) -> Iterator[RecordTurns]:
    """Yield the turns of each part, from role lines or from an export."""
    start = export_start(text[: 1 << 15])
    if start is None:
        for line in _PART_LINE.finditer(text):
            part = Node.root(parse(line[2]), text, Range(*line.span(2)))
            yield RecordTurns(part, _turns(line[1], part))
        return
    end = text.rfind("}") + 1
    export = Node.root(parse(text[start:end]), text, Range(start, end))
    revert, is_undone = export["info"]["revert"], False
    for message in export["messages"]:
        role = word(message["info"]["role"]) or word(message["type"])
        key = message["info"].get("id") or message.get("id")
        for part in (*message["parts"], *message["content"]) or [message]:
            is_undone = is_undone or _first_undone(revert.value, [RoleLine("", key, part.get("id"))]) is not None
            yield RecordTurns(part, abandoning(_turns(role, part), is_undone))


OPENCODE = register(
    ChatFormat(
        "opencode",
        LineReader(_record_turns, bookkeeping=_BOOKKEEPING),
        needs_adapter=True,
        record_gap=re.compile(rb"\}[ \r]*\n(?:user|assistant)\t"),
        may_be_speech=lambda line: line.startswith((b"user\t{", b"assistant\t{")) and b'"text"' in line,
    )
)
