"""The text that passes between the conversation stages.

    ▸conversation<TAB>claude-code
    ▸user<TAB>Run it
    ▸assistant<TAB>
    ▸call<TAB>Bash
    ▸input<TAB>make

A record is a mark, a label, a tab and a body that may span lines. Like a MIME boundary, the mark is chosen
so that no body holds it, which spares all escaping. Text that does not open with a `conversation` record
is no conversation, and every stage leaves it alone.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from inspector.core.chats.chat_format import Quirks
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.system.errors import StageError

ROLES = ("user", "assistant", "tool_output", "speaker")
"""The labels that open a message. Other records are blocks of the message before them."""

OPENING = re.compile("([▸-◿\U000f0000-\U0010fffd])(conversation|verbatim)\t")

EXAMPLE = (
    b'{"type": "user", "message": {"content": "<system-reminder>Be brief.</system-reminder>\\nplease chekc it"}}\n'
    b'{"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "1", "name": "Read", '
    b'"input": {"file_path": "a.py"}}]}}\n'
    b'{"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "1", "content": "x = 1"}]}}\n'
    b'{"type": "assistant", "message": {"content": "It binds x."}}\n'
)


_LONGEST_CACHED = 1 << 21  # characters


def example_chat(*turns: tuple[str, object]) -> bytes:
    """Write pairs of a role and its content as a Claude Code session, for the example of a transform."""
    return "\n".join(json.dumps({"type": role, "message": {"content": said}}) for role, said in turns).encode()


def example_tool_use(tool: str, given: dict[str, str], result: str) -> list[tuple[str, object]]:
    """Return the two turns, for `example_chat`, in which the assistant calls a tool and gets its result."""
    call = {"type": "tool_use", "id": tool, "name": tool, "input": given}
    answer = {"type": "tool_result", "tool_use_id": tool, "content": result}
    return [("assistant", [call]), ("user", [answer])]


class Record(NamedTuple):
    """One labelled part of the text: the start of a conversation, a message, or a block of a message."""

    kind: str
    detail: str  # the rest of the label, such as a tool's name
    start: int  # at the line break before the mark, if there is one
    head: int  # at the mark
    body: int
    end: int
    quirks: Quirks  # of its conversation's format


def holds_mark(source: str | bytes, mark: str) -> bool:
    """Tell whether some JSON contains a character, either as it is or as a `\\u` escape."""
    escape = r"\\u(?i:" + json.dumps(mark)[3:-1].replace("\\", r"\\") + ")"
    if isinstance(source, str):
        return mark in source or re.search(escape, source) is not None
    return mark.encode() in source or re.search(escape.encode(), source) is not None


def choose_mark(source: str | bytes) -> str:
    """Choose a character to start records with, which the source does not contain."""
    for code in chain(range(ord("▸"), ord("◿") + 1), range(0xF0000, 0x10FFFE)):
        if not holds_mark(source, chr(code)):
            return chr(code)
    raise StageError("the text uses every private-use character, so none is free to mark records: use --preset text")


@lru_cache(maxsize=512)
def _read_label(label: str) -> tuple[str, str]:
    kind, _, detail = label.partition(" ")
    return kind, detail


def records(text: str) -> list[Record]:
    """Split a text into its records. A text that is not a conversation has none."""
    return _remembered_records(text) if len(text) <= _LONGEST_CACHED else _records(text)


def _records(text: str) -> list[Record]:
    opening = OPENING.match(text)
    if not opening or opening[2] != "conversation":
        return []
    found = []
    quirks = Quirks()
    start, length = 0, len(text)
    # A whitespace transform between two stages may have taken the tab of an empty record.
    labels = list(re.finditer(f"{opening[1]}([^\t\n{opening[1]}]{{0,80}})", text))
    heads = [label.start() for label in labels]
    for label, head, after in zip(labels, heads, [*heads[1:], length], strict=True):
        end = after - 1 if after < length and text[after - 1] == "\n" else after
        body = min(label.end() + 1, end)
        kind, detail = _read_label(label[1])
        if kind == "conversation":
            chat = FORMAT_NAMED.get(text[body:end].strip())
            quirks = chat.quirks if chat else Quirks()
        found.append(Record(kind, detail, start, head, body, end, quirks))
        start = end
    return found


_remembered_records = lru_cache(maxsize=1)(_records)  # most stages pass most texts on unchanged


def messages(text: str) -> Iterator[list[Record]]:
    """Yield the records of each message. A conversation's opening and its footer are groups of their own."""
    group: list[Record] = []
    for record in records(text):
        if group and (record.kind in (*ROLES, "conversation", "footer") or group[0].kind == "conversation"):
            yield group
            group = []
        group.append(record)
    if group:
        yield group
