"""Edits: how a built-in transform says what it does. Its output and its account both follow from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.core.accounts.span import Reason


class Edit(NamedTuple):
    """Replace `text[start:end]`. The edits of one text come in order and never overlap."""

    start: int
    end: int
    replacement: str
    reason: Reason


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts: list[str] = []
    position = 0
    for start, end, replacement, _ in edits:
        parts += (text[position:start], replacement)
        position = end
    if not parts:
        return text
    parts.append(text[position:])
    return "".join(parts)


def trim_edits(text: str, at: int, before: Reason, after: Reason) -> Iterator[Edit]:
    """The edits that strip `text`, which starts at offset `at`."""
    lead = len(text) - len(text.lstrip())
    if lead:
        yield Edit(at, at + lead, "", before)
    end = max(len(text.rstrip()), lead)
    if end < len(text):
        yield Edit(at + end, at + len(text), "", after)
