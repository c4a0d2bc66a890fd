"""The day on which a chat took place, read from its own timestamps."""

import re
from collections import deque
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from inspector.core.chats.chat_format import Document

_TIME_KEYS = (
    *("create_time", "created_at", "createdAt", "created", "dateCreated", "time_created", "startTime"),
    *("timestamp", "ts", "time", "date"),
)
_DEEPEST = 4  # as in a list of chats, each with a mapping of nodes that hold messages. Deeper lies a tool's own data.
_NOT_ABOUT_THE_CHAT = ("content", "parts", "input", "arguments", "args", "toolUseResult", "account")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
_SECONDS_SINCE_1970 = range(10**9, 4 * 10**9)  # from 2001 on; a smaller number is a count or a duration
_HEADING = re.compile(
    r"(?m)^(?:# aider chat started at |# .*\(|_\*\*User \(|(?i:date|created): *)(\d{4}-\d\d-\d\d)(?!\d)"
)
_HEADINGS_WITHIN = 1000


def day_of(value: Any) -> date | None:
    """Read a time in ISO 8601, or in seconds or milliseconds since 1970, which gives the day in UTC."""
    if not isinstance(value, str | int | float):
        return None
    with suppress(ValueError, OverflowError):
        if isinstance(value, str) and (written := _ISO_DAY.match(value)):
            return date.fromisoformat(written[0])
        for seconds in (int(float(value)), int(float(value)) // 1000):
            if seconds in _SECONDS_SINCE_1970:
                return datetime.fromtimestamp(seconds, UTC).date()
    return None


def _day_in(value: Any) -> date | None:
    """Find the first of the outermost timestamps in a JSON value."""
    waiting = deque([(value, 0)])
    while waiting:
        value, depth = waiting.popleft()
        inner = value if isinstance(value, list) else []
        if isinstance(value, dict):
            if day := next(filter(None, (day_of(value.get(key)) for key in _TIME_KEYS)), None):
                return day
            inner = [one for key, one in value.items() if key not in _NOT_ABOUT_THE_CHAT]
        if depth < _DEEPEST:
            waiting += ((one, depth + 1) for one in inner)
    return None


def day_of_json(text: str) -> date | None:
    """Give the day on which a chat in JSON or JSON Lines began, or the day of one of its records."""
    document = Document(text)
    root = document.root.value
    return _day_in(root if isinstance(root, list | dict) else [record.value for record in document.records])


def day_of_text(text: str) -> date | None:
    """Give the day in the heading of a chat that is saved as text."""
    heading = _HEADING.search(text, 0, _HEADINGS_WITHIN)
    return day_of(heading[1]) if heading else None
