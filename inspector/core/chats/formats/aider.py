"""Aider's Markdown history: `####` is the user, `>` is Aider itself, and the rest is the model."""

import re
from itertools import groupby
from typing import NamedTuple

from inspector.core.chats.chat_format import ChatFormat, register
from inspector.core.chats.faithful import injected, turn
from inspector.core.chats.turn import Excerpt, Turn

_LINE = re.compile(r"(?:(#### ?|> ?|# (?=aider chat started at ))?)([^\r\n]*)(?:\r\n?|\n|\Z)")


class _HistoryLine(NamedTuple):
    """One line of the history, split into its opening mark (`####`, `>`, `#` or none) and its words."""

    mark: str
    words: Excerpt


def _lines(text: str) -> list[_HistoryLine]:
    lines, in_code = [], False
    for line in _LINE.finditer(text):
        mark = (line[1] or "").strip()
        is_header = mark == "#"
        if is_header or not in_code:
            words = line[2].rstrip() if mark else line[2]
            lines.append(_HistoryLine(mark, Excerpt(words, line.start(2), line.start(2) + len(words))))
        else:  # an edit's REPLACE line starts with `>`, and is the model's
            lines.append(_HistoryLine("", Excerpt(text[line.start() : line.end(2)], line.start(), line.end(2))))
        in_code = not is_header and in_code != (not line[1] and line[2].startswith("```"))
    return lines


def _read_turns(text: str) -> list[Turn]:
    turns = []
    for mark, group in groupby(_lines(text), lambda line: line.mark):
        lines = [line.words for line in group]
        filled = [index for index, line in enumerate(lines) if line.text.strip()]
        lines = lines[filled[0] : filled[-1] + 1] if filled else []
        if mark == "#":
            turns += injected(lines, "new session")
        elif mark == ">":
            turns += turn("tool", "result", lines, "Aider")
        else:
            turns += turn("user" if mark else "assistant", "speech", lines)
    return turns


register(
    ChatFormat(
        "aider",
        _read_turns,
        text_opening=re.compile(r"# aider chat started at \d"),
    )
)
