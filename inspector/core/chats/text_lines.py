"""Tools for reading a chat that is kept as text, in which a line's opening says who speaks."""

import re
from collections.abc import Iterator, Sequence

from inspector.core.accounts.span import trimmed
from inspector.core.chats.turn import Excerpt

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_OPENING_FENCE = re.compile(r"(?:[^`~]{1,30}:\**)?[ \t]*+(`{3,}+|~{3,}+)[^`]*")  # it may follow a speaker's label
_FENCE_WITH_LANGUAGE = re.compile(r"[`~]{3,}+(?:\w| \w+$)")


def lines_of(text: str) -> list[Excerpt]:
    """Split a text into its lines, without their line ends."""
    return [Excerpt(line[1], *line.span(1)) for line in _LINE.finditer(text)]


def stretch(text: str, start: int, end: int) -> list[Excerpt]:
    """Return one excerpt of a text without the space around it, or nothing if it is blank."""
    first, stop = trimmed(text, start, end)
    return [Excerpt(text[first:stop], first, stop)] if text[start:end].strip() else []


def before_rule(text: str, start: int, end: int) -> list[Excerpt]:
    """Return the excerpt of a turn, without the `---` line that parts it from the next."""
    words = text[start:end].rstrip()
    has_rule = words.endswith(("\n---", "\r---"))
    return stretch(text, start, start + len(words.removesuffix("---") if has_rule else words))


def end_of_code(lines: Sequence[Excerpt], number: int) -> int:
    """Return the number of the line that closes a code fence which opens on this one, or else the same number.

    A fence that is never closed, as in an answer that was cut short, must not swallow the turns after it.
    """
    if opening := _OPENING_FENCE.fullmatch(lines[number].text):
        for later in range(number + 1, len(lines)):
            line = lines[later].text.strip()
            if line.startswith(opening[1]) or line.endswith(opening[1]):  # people type words beside a closing fence
                return number if _FENCE_WITH_LANGUAGE.match(line) else later
    return number


def outside_code(lines: Sequence[Excerpt]) -> Iterator[Excerpt]:
    """Yield the lines that are not inside a code fence."""
    number = 0
    while number < len(lines):
        yield lines[number]
        number = end_of_code(lines, number) + 1
