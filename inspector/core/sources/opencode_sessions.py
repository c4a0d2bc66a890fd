"""OpenCode's databases: a container of sessions."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.chats.dates import day_of
from inspector.core.chats.formats.opencode import (
    OPENCODE,
    Omissions,
    RoleLine,
    lines_as_bytes,
    omissions,
    role_in,
    role_line,
    typed_lines,
    without_parts,
)
from inspector.core.mining.eligibility import unopened
from inspector.core.sources.source import Container, Item, Source
from inspector.core.sources.stored_session import StoredSession
from inspector.core.system.errors import InspectorError
from inspector.core.system.sqlite import read_only, tables

_NEEDS_AN_ADAPTER = unopened("databases", "mine it with an OpenCode adapter")
_V1_PARTS = """
    SELECT message.data, part.data, message.id, part.id FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.time_created, part.id"""
_V1_MESSAGES = "SELECT data FROM message WHERE session_id = ? ORDER BY time_created, id"
_V2_MESSAGES = "SELECT type, data, id FROM session_message WHERE session_id = ? ORDER BY seq"


class _Generation(NamedTuple):
    """One version of OpenCode's schema: its tables, and how to read a session from them as role lines."""

    sessions: str
    messages: set[str]  # the tables that hold them
    lines: Callable[[sqlite3.Connection, str], Iterator[RoleLine]]
    rest: Callable[[sqlite3.Connection, str], list[Any]]  # what the lines leave out of each message


def _loads(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None


def _v2_lines(database: sqlite3.Connection, session: str) -> Iterator[RoleLine]:
    for kind, data, key in database.execute(_V2_MESSAGES, [session]):
        message = _loads(data)
        lines = typed_lines(kind, message) if isinstance(message, dict) else [role_line(kind, data)]
        yield from (RoleLine(line, key) for line in lines)


def _v2_rest(database: sqlite3.Connection, session: str) -> list[Any]:
    return [without_parts(kind, _loads(data)) for kind, data, _ in database.execute(_V2_MESSAGES, [session])]


def _v1_lines(database: sqlite3.Connection, session: str) -> Iterator[RoleLine]:
    for info, part, message_id, part_id in database.execute(_V1_PARTS, [session]):
        yield RoleLine(role_line(role_in(_loads(info)), part), message_id, part_id)


def _v1_rest(database: sqlite3.Connection, session: str) -> list[Any]:
    return [{"info": _loads(info)} for (info,) in database.execute(_V1_MESSAGES, [session])]


_GENERATIONS = (
    _Generation("session_v2", {"session_message"}, _v2_lines, _v2_rest),
    _Generation("session", {"message", "part"}, _v1_lines, _v1_rest),
    _Generation("session", {"session_message"}, _v2_lines, _v2_rest),  # between the two, before the table was renamed
)


def _omissions(database: sqlite3.Connection, generation: _Generation, session: str) -> Omissions:
    rows = database.execute(f"SELECT * FROM {generation.sessions} WHERE id = ?", [session])
    info = dict(zip((column[0] for column in rows.description), rows.fetchone() or (), strict=False))
    rest = {"info": {**info, "revert": _loads(info.get("revert"))}, "messages": generation.rest(database, session)}
    return omissions(rest, generation.lines(database, session))


def open_store(path: Path) -> Container:
    """Open an OpenCode database as a container of its sessions, newest first, without reading a message.

    A session that is in several generations of the schema is read from the first that has messages for it.
    """
    titles: dict[str, dict[str, str]] = {}
    times: dict[str, Any] = {}
    with read_only(path) as database:
        present = tables(database)
        generations = [one for one in _GENERATIONS if present >= {one.sessions, *one.messages}]
        if not generations:
            cure = "run `inspector audit` on its folder" if "embeddings" in present else "choose an opencode.db"
            raise InspectorError(f"{path} is a SQLite database, but not an OpenCode store: {cure}")
        for table in dict.fromkeys(one.sessions for one in generations):
            rows = database.execute(f"SELECT id, title, time_created FROM {table} ORDER BY time_created DESC, id")
            titles[table] = {}
            for key, title, created in rows:
                titles[table][str(key)] = str(title or "")
                times.setdefault(str(key), created)

    def list_items() -> list[Item]:
        found: dict[str, Item] = {}
        for of_table in titles.values():
            for key, title in of_table.items():
                found.setdefault(key, Item(key, title))
        return list(found.values())

    def open_session(item: Item) -> Source:
        name = f"{path.name} › {item.name}"
        data, omitted = b"", Omissions()
        with read_only(path) as database:
            for one in (one for one in generations if item.id in titles[one.sessions]):
                if data := lines_as_bytes((line.text for line in one.lines(database, item.id)), name):
                    omitted = _omissions(database, one, item.id)
                    break
        day = day_of(times.get(item.id))
        source = StoredSession(
            name, data, OPENCODE.name, path, item.id, eligibility=_NEEDS_AN_ADAPTER, omissions=omitted, day=day
        )
        return source.as_item_of(path.name, item.name)

    return Container(str(path), list_items, open_session, path=path)
