"""What Claude Code's `/export` writes: its screen as text, where a mark opens each entry and the rest is indented."""

import re
from enum import Enum, auto
from typing import NamedTuple

from inspector.core.chats.chat_format import ChatFormat, register
from inspector.core.chats.faithful import injected, turn
from inspector.core.chats.text_lines import lines_of
from inspector.core.chats.turn import Excerpt, Turn


class _EntryMark(Enum):
    """What the opening of a line says that an entry is."""

    BANNER = auto()
    PROMPT = auto()
    ANSWER = auto()  # or a tool call, which has the same mark
    RESULT = auto()
    THINKING = auto()
    STATUS = auto()
    FOLDED_CALLS = auto()
    NONE = auto()


_MARKS = {
    _EntryMark.PROMPT: re.compile(r"[>❯](?:\s|$)|!\s"),
    _EntryMark.ANSWER: re.compile(r"[⏺●]\ufe0f?(?:\s|$)"),
    _EntryMark.RESULT: re.compile(r" {0,4}⎿\s*"),
    _EntryMark.THINKING: re.compile(r"[∴✻] (?=Thinking|Thought for)"),
    _EntryMark.STATUS: re.compile(r"[✻※] "),
    _EntryMark.FOLDED_CALLS: re.compile(r" {2}(?=(?:Read|Searched|Listed|Ran|Called) .*\(ctrl\+o to expand\)\s*$)"),
    _EntryMark.BANNER: re.compile(r"(?=╭─+ Claude Code v| ?▐▛███▜▌ +Claude Code v)"),
}
_OPENING = re.compile(
    r"\A\s*+(?:╭─+ Claude Code v\d"
    r"|╭─++╮\s++│ ✻ Welcome to Claude Code"
    r"|[▗▖ *\s]*+▐▛███▜▌[ *]++Claude Code v\d"
    r"|▗ ▗ +▖ ▖ +Claude Code v\d)"
)
_CALL = re.compile(r"([A-Z]\w*+(?: [A-Z]\w*+)?|[\w:. -]{1,80} \(MCP\))\(|(Update Todos)$")
_BARE_COMMAND = re.compile(r"/[\w:-]+")
_USERS_DECISION = re.compile(r"User (?:answered|approved|rejected) Claude")
_INDENT = 2
_RESULT_INDENT = 4


class _ScreenEntry(NamedTuple):
    """One entry of the screen, with its lines less their mark and indentation."""

    mark: _EntryMark
    lines: list[Excerpt]


def _from_column(line: Excerpt, column: int) -> Excerpt:
    words = line.text[column:].rstrip()
    return Excerpt(words, line.start + column, line.start + column + len(words))


def _opened_by(line: Excerpt) -> _ScreenEntry | None:
    for mark, pattern in _MARKS.items():
        if found := pattern.match(line.text):
            return _ScreenEntry(mark, [_from_column(line, found.end())])
    return None


def _ends(entry: _ScreenEntry, indent: int) -> bool:
    """Tell whether a line with no mark is past the end of what the program wrote, so that it may be speech."""
    if entry.mark in (_EntryMark.STATUS, _EntryMark.FOLDED_CALLS):
        return not entry.lines[-1].text
    return entry.mark is _EntryMark.RESULT and not entry.lines[-1].text and indent < _RESULT_INDENT


def _entries(text: str) -> list[_ScreenEntry]:
    entries = [_ScreenEntry(_EntryMark.BANNER, [])]
    for line in lines_of(text):
        indent = len(line.text) - len(line.text.lstrip())
        words = _from_column(line, min(indent, _INDENT))
        if opened := _opened_by(line):
            entries.append(opened)
        elif words.text and _ends(entries[-1], indent):
            entries.append(_ScreenEntry(_EntryMark.NONE, [words]))
        else:
            entries[-1].lines.append(words)
    filled = ((entry, [n for n, line in enumerate(entry.lines) if line.text]) for entry in entries)
    return [entry._replace(lines=entry.lines[numbers[0] : numbers[-1] + 1]) for entry, numbers in filled if numbers]


def _tool_called(entry: _ScreenEntry) -> str | None:
    """Name the tool if an entry with an answer's mark is a call: a name, and its input in brackets."""
    call = _CALL.match(entry.lines[0].text) if entry.mark is _EntryMark.ANSWER else None
    if call and call[2]:
        return call[2]
    return call[1] if call and entry.lines[-1].text.endswith(")") else None


def _turns_of(entry: _ScreenEntry, before: _ScreenEntry) -> list[Turn]:
    mark, lines = entry
    if mark is _EntryMark.PROMPT:
        is_command = len(lines) == 1 and _BARE_COMMAND.fullmatch(lines[0].text)
        return injected(lines, "command") if is_command else turn("user", "speech", lines)
    if mark is _EntryMark.ANSWER and _USERS_DECISION.match(lines[0].text):
        return injected(lines, "status")
    if mark is _EntryMark.ANSWER:
        tool = _tool_called(entry)
        return turn("assistant", "call", lines, tool) if tool else turn("assistant", "speech", lines)
    if mark is _EntryMark.RESULT and _USERS_DECISION.match(before.lines[0].text):  # both speakers' words may be in it
        return turn("system", "unknown", lines, "a plan, or answers to questions")
    if mark is _EntryMark.RESULT:
        return turn("tool", "result", lines, _tool_called(before) or "Claude Code")
    if mark is _EntryMark.FOLDED_CALLS:
        return turn("assistant", "call", lines, "tools")
    if mark is _EntryMark.THINKING:
        return turn("assistant", "thinking", lines)
    if mark is _EntryMark.NONE:
        return turn("system", "unknown", lines, "lines with no mark")
    return injected(lines, "banner" if mark is _EntryMark.BANNER else "status")


def _read_turns(text: str) -> list[Turn]:
    entries = _entries(text)
    return [one for number, entry in enumerate(entries) for one in _turns_of(entry, entries[max(number - 1, 0)])]


register(ChatFormat("claude-code-export", _read_turns, text_opening=_OPENING, is_text_by_default=True))
