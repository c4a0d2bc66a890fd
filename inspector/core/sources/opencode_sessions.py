"""OpenCode's databases and exports, as the `role<TAB>part JSON` lines that an adapter starts from."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from inspector.core.conversations.model import objects
from inspector.core.errors import InspectorError
from inspector.core.files import MAX_BYTES, too_large
from inspector.core.jsondoc import parse_start
from inspector.core.sources.source import Container, Item, Source

ROLE_LINE = re.compile(r"(?m)^\ufeff?[\w:-]{1,40}\t\s?\{[^\n]*\"type\"")
_V1_PARTS = """
    SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.time_created, part.id"""
_V2_MESSAGES = "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq"


def _line(role: object, part: Any) -> str:
    """`part` is JSON text or a value. A line break in JSON text is only layout."""
    if isinstance(part, bytes):
        part = part.decode("utf-8", "surrogateescape")
    text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
    label = re.sub(r"\s", "_", role) if isinstance(role, str) and role else "unknown"
    return label + "\t" + text.replace("\n", " ")


def _loads(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None


def _typed_lines(kind: object, message: dict[str, Any]) -> Iterator[str]:
    """A 2.x message. Its user text becomes a text part; a message of another type stands under that type."""
    if kind == "assistant" and isinstance(message.get("content"), list):
        yield from (_line(kind, json.dumps(block, ensure_ascii=False)) for block in message["content"])
    else:
        rest = {key: value for key, value in message.items() if key != "type"}
        yield _line(kind, {"type": "text" if kind == "user" else kind, **rest})


def _to_bytes(lines: Iterable[str], name: str) -> bytes:
    encoded, size = [], 0
    for line in lines:
        # Stray bytes stay as they are. Any other lone surrogate goes back to the JSON escape that it came from.
        escaped = line if line.isascii() else re.sub("[\ud800-\udc7f\udd00-\udfff]", lambda m: ascii(m[0])[1:-1], line)
        encoded.append(escaped.encode("utf-8", "surrogateescape"))
        if (size := size + len(encoded[-1])) > MAX_BYTES:
            raise too_large(name)
    return b"\n".join(encoded)


def open_store(path: Path) -> Container:
    """Lists sessions, newest first, without reading a message. One that is in both generations is read as 2.x."""
    from inspector.core.sources.sqlite import read_only, tables

    sessions: dict[str, tuple[str, str]] = {}
    with read_only(path) as database:
        present = tables(database)
        generations = [
            needed[0]
            for needed in (("session_v2", "session_message"), ("session", "message", "part"))
            if present >= set(needed)
        ]
        if not generations:
            cure = "run `inspector audit` on its folder" if "embeddings" in present else "choose an opencode.db"
            raise InspectorError(f"{path} is a SQLite database, but not an OpenCode store: {cure}")
        for table in generations:
            for key, title in database.execute(f"SELECT id, title FROM {table} ORDER BY time_created DESC, id"):
                sessions.setdefault(str(key), (table, str(title or "(untitled)")))

    def lines(item: Item) -> Iterator[str]:
        with read_only(path) as database:
            found = False
            for kind, data in database.execute(_V2_MESSAGES, [item.id]) if sessions[item.id][0] == "session_v2" else ():
                found, message = True, _loads(data)
                yield from _typed_lines(kind, message) if isinstance(message, dict) else [_line(kind, data)]
            for info, part in database.execute(_V1_PARTS, [item.id]) if not found and "session" in generations else ():
                yield _line(next(iter(objects([_loads(info)])), {}).get("role"), part)

    def open_session(item: Item) -> Source:
        name = f"{path.name} › {item.title if item.title != '(untitled)' else item.id}"
        return Source(name, _to_bytes(lines(item), name), "opencode", path, item.id)

    return Container(str(path), lambda: [Item(key, title) for key, (_, title) in sessions.items()], open_session)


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
                role = next(iter(objects([message.get("info")])), {}).get("role")
                yield from (_line(role, json.dumps(part, ensure_ascii=False)) for part in message["parts"])
            else:
                yield from _typed_lines(message.get("type"), message)

    return _to_bytes(lines(), name)
