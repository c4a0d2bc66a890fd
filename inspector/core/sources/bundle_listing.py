"""Finding the conversations in the bytes of a JSON array, one at a time, so that an export is never parsed whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from inspector.core.accounts.span import Range

_WINDOW_BYTES = 1 << 18
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[[ \t\r\n]*")
_NEXT = re.compile(rb"[ \t\r\n]*,[ \t\r\n]*")
_END = re.compile(rb"[ \t\r\n]*\][ \t\r\n]*\Z")
_DECODE = json.JSONDecoder().raw_decode
_CONVERSATION_KEYS = frozenset(["mapping", "chat_messages", "messages"])
_TELLING_KEYS = _CONVERSATION_KEYS | {"role", "type"}


class Element(NamedTuple):
    """One value of the array. `shape` has those of its keys by which MemPalace chooses a reader."""

    place: Range
    shape: frozenset[str]
    id: str = ""
    title: str = ""

    @property
    def is_conversation(self) -> bool:
        return not self.shape.isdisjoint(_CONVERSATION_KEYS)


def _element(value: Any, place: Range, shapes: dict[frozenset[str], frozenset[str]]) -> Element:
    if not isinstance(value, dict):
        return Element(place, frozenset())
    shape = _TELLING_KEYS.intersection(value)
    key = value.get("id") or value.get("conversation_id") or value.get("uuid") or ""
    return Element(place, shapes.setdefault(shape, shape), str(key), str(value.get("title") or value.get("name") or ""))


def elements_in(data: bytes) -> Iterator[Element]:
    """Yield the values of a JSON array in UTF-8. Raise ValueError on reaching a place where it is not valid."""
    shapes: dict[frozenset[str], frozenset[str]] = {}  # shared, since there are few
    window, window_end, size = "", 0, _WINDOW_BYTES
    gap, at, in_window = _FIRST.match(data), 0, 0
    while gap:
        in_window, at = in_window + gap.end() - at, gap.end()
        while True:
            try:
                value, end = _DECODE(window, in_window)
                if end < len(window) or window_end >= len(data):  # a number may go on past the window
                    break
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
            except ValueError:
                if window_end >= len(data):
                    raise
            size = max(size, 4 * (window_end - at))
            window, window_end, in_window = data[at : at + size].decode("utf-8", "surrogateescape"), at + size, 0
        length = end - in_window if window.isascii() else len(window[in_window:end].encode("utf-8", "surrogateescape"))
        yield _element(value, Range(at, at + length), shapes)
        at, in_window = at + length, end
        gap = _NEXT.match(data, at)
    if not _END.match(data, at):
        raise ValueError("it is not one array")


def is_one_kind(elements: list[Element]) -> bool:
    """Tell whether there are only conversations, and all of one shape, so that any of them tells how all are read."""
    return len({element.shape for element in elements}) == 1 and elements[0].is_conversation
