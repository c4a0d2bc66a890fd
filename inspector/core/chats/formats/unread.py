"""Chats that MemPalace has no reader for. They are recognised so that we can say so, and read them ourselves."""

import re
from typing import Any

from inspector.core.chats.model import Format

AIDER_OPENING = re.compile(r"# aider chat started at \d")


def _resembles_cursor(record: Any) -> bool:
    message = record.get("message")
    is_spoken = record.get("role") in ("user", "assistant") and "type" not in record
    return is_spoken and isinstance(message, dict) and "content" in message


def _unread(name: str, **traits: Any) -> Format:
    return Format(name, lambda *_: None, unread_because=lambda _: "it has no reader for this format", **traits)


CURSOR = _unread("cursor", resembles=_resembles_cursor, by_line=True, opens=lambda _: False)
AIDER = _unread("aider", resembles=lambda _: False, is_json=False)
