"""Recognition of a text's chat format from its first characters."""

import json
import re
from typing import Any

from inspector.core.accounts.jsondoc import Node, parse_start
from inspector.core.accounts.span import Range
from inspector.core.chats.chat_format import ChatFormat, Provenance, objects
from inspector.core.chats.formats import FORMATS, unknown

_OPENING = re.compile(r"(?m)^[^\S\n]*+[{\[]")
HEAD_SIZES = (1 << 15, 1 << 20)
"""How much is looked at: the larger head only if the smaller settles nothing."""


def _line_values(head: str) -> list[Any]:
    """Parse the lines that hold a JSON object, including those that are cut short."""
    values = []
    for line in head.split("\n", 2000)[:2000]:
        line = line.strip()
        if line.startswith("{") and len(line) > 1:
            try:
                values.append(json.loads(line))
            except (ValueError, RecursionError):
                values.append(parse_start(line))
    return objects(values)


def _named_exactly(chat: ChatFormat, value: Any) -> ChatFormat:
    """Tell a format from the others that MemPalace reads in the same way."""
    return next((other for other in FORMATS if other.read_as == chat.name and other.resembles(value)), chat)


def _format_of(value: Any, records: list[dict[str, Any]]) -> ChatFormat | None:
    """Find the format of a text, given its value as one JSON document and its records as JSON Lines."""
    for chat in FORMATS:
        if chat.by_line and any(map(chat.resembles, records)):
            return unknown.UNKNOWN_CHAT if unknown.is_a_lookalike(records) else chat
    lines = [Node.root(record, "", Range(0, 0)) for record in records]
    if unknown.is_a_data_set(lines):
        return None
    for chat in FORMATS:
        if not chat.by_line and not chat.read_as and chat.resembles(value):
            return _named_exactly(chat, value)
    # Records saved with indentation, or gathered into an array, still tell the format.
    regrouped = objects([value]) + objects(value)
    if gathered := next((chat for chat in FORMATS if chat.by_line and any(map(chat.resembles, regrouped))), None):
        return gathered
    is_json_lines = len(records) > 1 and records[0] == value
    values = lines if is_json_lines else [Node.root(value, "", Range(0, 0))]
    if unknown.conversations_in(values):
        return unknown.UNKNOWN_CHAT
    return unknown.CHAT_LOG if unknown.logs_in(values) else None


def may_be_a_chat(head: str) -> bool:
    """Tell quickly whether the start of a text is worth trying to recognise."""
    return "{" in head or "[" in head or any(one.text_opening and one.text_opening.search(head) for one in FORMATS)


def recognise(text: str, provenance: Provenance = "json") -> ChatFormat | None:
    """Return a text's chat format, judged by its start, whether or not MemPalace can read it; or None."""
    for size in HEAD_SIZES:
        head = text[:size].lstrip("\ufeff").lstrip().replace("\r", "\n")
        if chat := next((one for one in FORMATS if one.text_opening and one.text_opening.match(head)), None):
            return chat
        opening = _OPENING.search(head)
        if not opening:
            return None
        # A status line or a torn first line may come before the records, but a document about them is no chat.
        preamble = head[: opening.start()]
        if "```" in (preamble.removeprefix("```") if provenance == "json" else preamble):
            return None
        if provenance == "other" and preamble.count("\n") > 2:
            return None
        if chat := _format_of(parse_start(head[opening.start() :]), _line_values(head)):
            return chat
        if len(text) <= size:
            break
    return None
