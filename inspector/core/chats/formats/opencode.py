"""OpenCode's messages and exports, as the `role<TAB>part JSON` lines that an adapter starts from.

It is not among `FORMATS`, because MemPalace's chat miner cannot read it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.core.accounts.jsondoc import parse_start
from inspector.core.chats.model import objects
from inspector.core.disk.files import MAX_BYTES, too_large
from inspector.core.errors import InspectorError

_ROLE_LINE = re.compile(r"(?m)^\ufeff?[\w:-]{1,40}\t\s?\{[^\n]*\"type\"")


def role_line(role: object, part: Any) -> str:
    """`part` is JSON text or a value. A line break in JSON text is only layout."""
    if isinstance(part, bytes):
        part = part.decode("utf-8", "surrogateescape")
    text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
    label = re.sub(r"\s", "_", role) if isinstance(role, str) and role else "unknown"
    return label + "\t" + text.replace("\n", " ")


def role_in(info: Any) -> object:
    return info.get("role") if isinstance(info, dict) else None


def is_role_stream(head: str) -> bool:
    lines = [line for line in head.split("\n", 20)[:20] if line.strip()]
    spoken = any(line.startswith(("user\t", "assistant\t", "system\t")) for line in lines)
    return spoken and 2 * sum(bool(_ROLE_LINE.match(line)) for line in lines) >= len(lines)


def typed_lines(kind: object, message: dict[str, Any]) -> Iterator[str]:
    """A 2.x message. Its user text becomes a text part; a message of another type stands under that type."""
    if kind == "assistant" and isinstance(message.get("content"), list):
        yield from (role_line(kind, json.dumps(block, ensure_ascii=False)) for block in message["content"])
    else:
        rest = {key: value for key, value in message.items() if key != "type"}
        yield role_line(kind, {"type": "text" if kind == "user" else kind, **rest})


def lines_as_bytes(lines: Iterable[str], name: str) -> bytes:
    encoded, size = [], 0
    for line in lines:
        # Stray bytes stay as they are. Any other lone surrogate goes back to the JSON escape that it came from.
        escaped = line if line.isascii() else re.sub("[\ud800-\udc7f\udd00-\udfff]", lambda m: ascii(m[0])[1:-1], line)
        encoded.append(escaped.encode("utf-8", "surrogateescape"))
        if (size := size + len(encoded[-1])) > MAX_BYTES:
            raise too_large(name)
    return b"\n".join(encoded)


def export_start(head: str) -> int | None:
    """Where the JSON of `opencode export` starts, if this is one. A status line may come first."""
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
    """`text` starts at the export's JSON."""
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
