"""Aider's Markdown history: `####` is the user, `>` is Aider itself, and the rest is the model."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import NamedTuple

from inspector.core.chats.chat_format import ChatFormat, register
from inspector.core.chats.faithful import injected, turn
from inspector.core.chats.turn import Excerpt, Turn

_LINE = re.compile(r"((?:####|>)(?: |(?![^\r\n]))|# (?=aider chat started at ))?([^\r\n]*)(?:\r\n?|\n|\Z)")
_REPORT = re.compile(r"Tokens: [\d.,]+k? sent|\d+ prompt tokens, ")  # it follows each reply
_NOTICE = re.compile(
    rf"{_REPORT.pattern}|Applied edit to |Commit [0-9a-f]{{7}} |\^C |litellm\.|The LLM did not conform"
    r"|Add(?:ed)? .* to the chat|.*(?:\(Y\)es/\(N\)o|\[[yn]\]|\(y/n)"
)


class _HistoryLine(NamedTuple):
    """One line of the history, split into its opening mark (`####`, `>`, `#` or none) and its words."""

    mark: str
    words: str
    start: int  # of the line
    end: int

    @property
    def is_blank(self) -> bool:
        return not self.mark and not self.words.strip()

    @property
    def is_closed(self) -> bool:
        """Whether it ends in the two spaces that Aider puts after a prompt's line, and after a message of its own."""
        return self.words.endswith("  ") if self.words.strip() else bool(self.mark and self.words)

    @property
    def is_notice(self) -> bool:
        return self.mark == ">" and _NOTICE.match(self.words) is not None


def _is_quotation(lines: list[_HistoryLine], at: int) -> bool:
    """Tell whether a `>` line that follows a reply's text belongs to the reply, where lines keep their spaces."""
    paragraph = list(takewhile(lambda line: not line.is_blank, lines[at : at + 50]))
    if lines[at].is_notice or paragraph[-1].is_closed:
        return False
    return not lines[at].is_closed or all(line.mark == ">" for line in paragraph)


def _message_end(lines: list[_HistoryLine], at: int) -> int:
    """Find the last line of a message of Aider's. Only its first line has a `>`, and only its last is closed."""
    for number in range(at, len(lines)):
        if lines[number].is_closed:
            is_next_message = number > at and lines[number].mark
            return at if is_next_message else number
    return at


def _authors(lines: list[_HistoryLine]) -> Iterator[str]:
    """Yield the mark of each line's author in one session, which is "" for the model."""
    has_spaces = any(line.mark and line.is_closed for line in lines)  # an editor may have stripped them
    reports = (number for number, line in enumerate(lines) if line.mark == ">" and _REPORT.match(line.words))
    last_report = max(reports, default=-1)
    author, is_prompted, in_code, message_end = "#", False, False, -1
    for number, line in enumerate(lines):
        is_attached = number > 0 and not lines[number - 1].is_blank
        if number <= message_end or line.is_blank:
            yield author
            continue
        if not is_prompted and line.mark != "####":  # the model has not been asked yet
            is_own = True
        elif not line.mark:
            is_own = author == ">" and is_attached and not (in_code or line.words.startswith("```"))
        elif in_code:
            is_own = not is_attached and (line.is_notice or line.is_closed)
        elif has_spaces and line.mark == "####":
            is_own = line.is_closed
        elif has_spaces and line.mark == ">":
            follows_own = author != "" and (is_attached or line.is_closed)
            is_own = follows_own or ((line.is_closed or not is_attached) and not _is_quotation(lines, number))
        else:  # without the spaces, a reply lasts until Aider's report on it
            is_own = author != "" or number > last_report or line.is_notice
        author = (line.mark or ">") if is_own else ""
        is_prompted = is_prompted or author == "####"
        in_code = not is_own and in_code != (not line.mark and line.words.startswith("```"))
        if is_own and line.mark == ">" and has_spaces:
            message_end = _message_end(lines, number)
        yield author


def _lines(text: str) -> Iterator[tuple[str, Excerpt]]:
    """Yield each line's author and words. A reply keeps the marks of its own quotations and headings."""
    sessions: list[list[_HistoryLine]] = [[]]
    for found in _LINE.finditer(text):
        line = _HistoryLine((found[1] or "").strip(), found[2], found.start(), found.end(2))
        if line.mark == "#":
            sessions.append([])
        sessions[-1].append(line)
    for lines in sessions:
        for line, author in zip(lines, _authors(lines), strict=True):
            start = line.end - len(line.words) if author == line.mark else line.start
            words = text[start : line.end].rstrip() if author else text[start : line.end]
            yield author, Excerpt(words, start, start + len(words))


def _read_turns(text: str) -> list[Turn]:
    turns = []
    for mark, group in groupby(_lines(text), lambda line: line[0]):
        lines = [words for _, words in group]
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
