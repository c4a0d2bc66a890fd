"""OpenCode's databases: a container of sessions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspector.core.chats.formats.opencode import lines_as_bytes, role_in, role_line, typed_lines
from inspector.core.disk.sqlite import read_only, tables
from inspector.core.errors import InspectorError
from inspector.core.mining.standing import unopened
from inspector.core.sources.source import Container, Item, Source

_NEEDS_AN_ADAPTER = unopened("databases", "it takes an OpenCode adapter to mine one")
_V1_PARTS = """
    SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.time_created, part.id"""
_V2_MESSAGES = "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq"


def _loads(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None


def open_store(path: Path) -> Container:
    """Lists sessions, newest first, without reading a message. One that is in both generations is read as 2.x."""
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
            table, _ = sessions[item.id]
            if table == "session_v2":
                for kind, data in database.execute(_V2_MESSAGES, [item.id]):
                    found, message = True, _loads(data)
                    yield from typed_lines(kind, message) if isinstance(message, dict) else [role_line(kind, data)]
            if not found and "session" in generations:
                for info, part in database.execute(_V1_PARTS, [item.id]):
                    yield role_line(role_in(_loads(info)), part)

    def open_session(item: Item) -> Source:
        name = f"{path.name} › {item.title if item.title != '(untitled)' else item.id}"
        return Source(name, lines_as_bytes(lines(item), name), "opencode", path, item.id, standing=_NEEDS_AN_ADAPTER)

    return Container(
        str(path), lambda: [Item(key, title) for key, (_, title) in sessions.items()], open_session, path=path
    )
