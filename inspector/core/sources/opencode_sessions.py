"""OpenCode's databases: a container of sessions."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.chats.formats.opencode import OPENCODE, lines_as_bytes, role_in, role_line, typed_lines
from inspector.core.mining.eligibility import unopened
from inspector.core.sources.source import Container, Item, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.sqlite import read_only, tables

_NEEDS_AN_ADAPTER = unopened("databases", "mine it with an OpenCode adapter")
_V1_PARTS = """
    SELECT message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.time_created, part.id"""
_V2_MESSAGES = "SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq"


class _Generation(NamedTuple):
    """One version of OpenCode's schema: its tables, and how to read a session from them as role lines."""

    sessions: str
    messages: set[str]  # the tables that hold them
    lines: Callable[[sqlite3.Connection, str], Iterator[str]]


def _loads(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None


def _v2_lines(database: sqlite3.Connection, session: str) -> Iterator[str]:
    for kind, data in database.execute(_V2_MESSAGES, [session]):
        message = _loads(data)
        yield from typed_lines(kind, message) if isinstance(message, dict) else [role_line(kind, data)]


def _v1_lines(database: sqlite3.Connection, session: str) -> Iterator[str]:
    return (role_line(role_in(_loads(info)), part) for info, part in database.execute(_V1_PARTS, [session]))


_GENERATIONS = (
    _Generation("session_v2", {"session_message"}, _v2_lines),
    _Generation("session", {"message", "part"}, _v1_lines),
    _Generation("session", {"session_message"}, _v2_lines),  # between the two, before the table was renamed
)


def open_store(path: Path) -> Container:
    """Open an OpenCode database as a container of its sessions, newest first, without reading a message.

    A session that is in several generations of the schema is read from the first that has messages for it.
    """
    titles: dict[str, dict[str, str]] = {}
    with read_only(path) as database:
        present = tables(database)
        generations = [one for one in _GENERATIONS if present >= {one.sessions, *one.messages}]
        if not generations:
            cure = "run `inspector audit` on its folder" if "embeddings" in present else "choose an opencode.db"
            raise InspectorError(f"{path} is a SQLite database, but not an OpenCode store: {cure}")
        for table in dict.fromkeys(one.sessions for one in generations):
            rows = database.execute(f"SELECT id, title FROM {table} ORDER BY time_created DESC, id")
            titles[table] = {str(key): str(title or "") for key, title in rows}

    def list_items() -> list[Item]:
        found: dict[str, Item] = {}
        for of_table in titles.values():
            for key, title in of_table.items():
                found.setdefault(key, Item(key, title))
        return list(found.values())

    def open_session(item: Item) -> Source:
        name = f"{path.name} › {item.name}"
        with read_only(path) as database:
            holding = (one for one in generations if item.id in titles[one.sessions])
            data = next(filter(None, (lines_as_bytes(one.lines(database, item.id), name) for one in holding)), b"")
        return Source(name, data, OPENCODE.name, path, item.id, eligibility=_NEEDS_AN_ADAPTER).as_item_of(
            path.name, item.name
        )

    return Container(str(path), list_items, open_session, path=path)
