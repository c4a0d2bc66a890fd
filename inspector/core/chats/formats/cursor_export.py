"""Cursor's Markdown export: a title, the date of the export, and `**User**` or `**Cursor**` over each message."""

import re

from inspector.core.chats.chat_format import ChatFormat, register
from inspector.core.chats.faithful import turn
from inspector.core.chats.text_lines import before_rule, lines_of, outside_code
from inspector.core.chats.turn import Speaker, Turn

_HEADER = re.compile(r"\A\s*+# [^\r\n]*+\s++_Exported on [^\r\n]{1,80} from Cursor \([^\r\n)]*\)_")
_SPEAKERS: dict[str, Speaker] = {"**User**": "user", "**Cursor**": "assistant"}


def _read_turns(text: str) -> list[Turn]:
    labels = [line for line in outside_code(lines_of(text)) if line.text.rstrip() in _SPEAKERS]
    edges = [*(label.start for label in labels), len(text)]
    header = _HEADER.match(text)
    turns = turn("system", "unknown", before_rule(text, header.end() if header else 0, edges[0]), "before any message")
    for label, end in zip(labels, edges[1:], strict=True):
        turns += turn(_SPEAKERS[label.text.rstrip()], "speech", before_rule(text, label.end, end))
    return turns


register(ChatFormat("cursor-export", _read_turns, text_opening=_HEADER, is_text_by_default=True))
