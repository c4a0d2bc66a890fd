"""A chat that somebody pasted or saved as plain text, with a label such as `User:` or `## Assistant` on each turn."""

import re
from typing import NamedTuple

from inspector.core.chats.chat_format import ChatFormat, register
from inspector.core.chats.faithful import turn
from inspector.core.chats.text_lines import before_rule, lines_of, outside_code
from inspector.core.chats.turn import Speaker, Turn

_USERS = "User|USER|Human|HUMAN|You|Me"
_ASSISTANTS = "Assistant|ASSISTANT|AI|ChatGPT|Claude|Gemini|Copilot|Bot"
_NAME = rf"(?:(?P<user>{_USERS})|{_ASSISTANTS})(?: said)?(?: \([^()]{{1,40}}\))?"
_STYLES = (
    re.compile(rf"{_NAME}:(?!\S)"),
    re.compile(r"(?:(?P<user>user|human)|assistant): (?=\S)"),  # with nothing after it, it is a key of YAML
    re.compile(rf"\*\*{_NAME}(?::\*\*|\*\*:|\*\*\s*$)"),
    re.compile(rf"#{{1,6}} (?:[^\w\s]{{1,4}} )?{_NAME}:?\s*$"),
)
_ANY_NAME = re.compile(rf"(?im)^\W{{0,12}}(?:{_USERS}|{_ASSISTANTS})\b")
_SYSTEM_PROMPT = re.compile(r"(?i)\s*[#* ]*system\b[*:]*(?:(?<=[*:])|\s*\n)")
_TITLE_OR_FIELD = re.compile(r"# .*|---|[*_ -]*\w[\w ]{0,20}[*_]*:[*_]* .{1,80}")
_SECTION = re.compile(r"##? ")
_LONGEST_PREFACE = 8  # lines that are not blank
_EXCHANGES_BEYOND_DOUBT = 3
_FIRST_LABEL_WITHIN = 1 << 13


class _SpeakerLabel(NamedTuple):
    """The label that opens a turn, and its place in the text."""

    speaker: Speaker
    start: int
    end: int


def _labels(text: str) -> list[_SpeakerLabel]:
    """Find the labels that have the style of the first. Any other, and any in a code fence, is part of a turn."""
    labels, users_name = [], None
    styles: tuple[re.Pattern[str], ...] = _STYLES
    for line in outside_code(lines_of(text)):
        words = line.text.lstrip() if line.start == 0 else line.text  # a byte order mark has become a space
        if label := next(filter(None, (style.match(words) for style in styles)), None):
            styles, users_name = (label.re,), users_name or label["user"]
            if label["user"] in (None, users_name):
                end = line.end - len(words) + label.end()
                labels.append(_SpeakerLabel("user" if label["user"] else "assistant", line.start, end))
    return labels


def is_plain_chat(head: str) -> bool:
    """Tell from its start whether a text is a chat, rather than a document that shows a dialogue."""
    labels = _labels(head) if _ANY_NAME.search(head, 0, _FIRST_LABEL_WITHIN) else []
    speakers = [label.speaker for label in labels]
    exchanges = min(speakers.count("user"), speakers.count("assistant"))
    if not exchanges:
        return False
    preface = [line.strip() for line in head[: labels[0].start].splitlines() if line.strip()]
    if not preface or _SYSTEM_PROMPT.match(head):
        return True
    if len(preface) > _LONGEST_PREFACE or preface[0].startswith((">", "[")):  # so opens a rescued transcript
        return False
    goes_on = any(_SECTION.match(line.text) for line in outside_code(lines_of(head[labels[-1].end :])))
    doubts = goes_on + (not all(map(_TITLE_OR_FIELD.fullmatch, preface)))
    return doubts == 0 or (doubts == 1 and exchanges >= _EXCHANGES_BEYOND_DOUBT)


def _read_turns(text: str) -> list[Turn]:
    labels = _labels(text)
    edges = [*(label.start for label in labels), len(text)]
    preface = before_rule(text, 0, edges[0])
    is_title = all(part.text.startswith("# ") and len(part.text.splitlines()) == 1 for part in preface)
    turns = [] if is_title else turn("system", "unknown", preface, "before any message")
    for label, end in zip(labels, edges[1:], strict=True):
        turns += turn(label.speaker, "speech", before_rule(text, label.end, end))
    return turns


PLAIN_CHAT = register(
    ChatFormat(
        "plain-chat",
        _read_turns,
        text_opening=re.compile(r"\A(?!)"),  # no opening proves it: `Source.as_chat` asks `is_plain_chat`
        is_text_by_default=True,
    )
)
