"""The chat formats, in the order that MemPalace tries them."""

import json
import re
from typing import Any

from inspector.core.conversations.formats import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    continue_dev,
    gemini,
    pi,
    slack,
)
from inspector.core.conversations.model import Format, objects
from inspector.core.jsondoc import parse_start
from inspector.core.transform import Provenance

_OPENING = re.compile(r"(?m)^[^\S\n]*+[{\[]")
FORMATS = (
    claude_code.FORMAT,
    codex.FORMAT,
    gemini.CLI_FORMAT,
    pi.FORMAT,
    gemini.API_FORMAT,
    claude_ai.FORMAT,
    chatgpt.FORMAT,
    continue_dev.FORMAT,
    slack.FORMAT,
)
HEAD_SIZES = (1 << 15, 1 << 20)
"""How much is looked at: the larger head only if the smaller settles nothing."""


def _line_values(head: str) -> list[Any]:
    values = []
    for line in head.split("\n", 2000)[:2000]:
        line = line.strip()
        if line.startswith("{") and len(line) > 1:
            try:
                values.append(json.loads(line))
            except (ValueError, RecursionError):
                values.append(parse_start(line))
    return objects(values)


def recognise(text: str, provenance: Provenance = "json") -> Format | None:
    """The format that a text is in, judged by its start, whether or not MemPalace can read it."""
    for size in HEAD_SIZES:
        head = text[:size].lstrip("\ufeff").lstrip().replace("\r", "\n")
        # A status line or a torn first line may come before the records, but a document about them is no chat.
        opening = _OPENING.search(head)
        if not opening or "```" in head[3 * (provenance == "json") : opening.start()]:
            return None
        if provenance == "other" and head.count("\n", 0, opening.start()) > 2:
            return None
        value = parse_start(head[opening.start() :])
        records = _line_values(head)
        # Records saved with indentation, or gathered into an array, still tell the format.
        for candidates in (records, [], objects([value]) + objects(value)):
            for chat in FORMATS:
                if any(map(chat.resembles, candidates)) if chat.by_line else not candidates and chat.resembles(value):
                    return chat
        if len(text) <= size:
            break
    return None
