"""JSON values that can say where in the text they stand.

Parsing is the standard library's. Positions are found afterwards, and only for the nodes that are asked.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from inspector.core.accounts.span import Range
from inspector.core.system.errors import Crash, NotIngested

STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
INVALID: Any = object()
_SHORT_VALUE = r'"[^"\\]{0,100}+"|true|false|null'  # a longer one is quicker to parse than to match
_DECODE = json.JSONDecoder().raw_decode
_FIRST_KEY, _NEXT_KEY = (re.compile(rf"\s*{mark}\s*({STRING})\s*:\s*({_SHORT_VALUE}|)") for mark in ("\\{", ","))
_FIRST_ITEM, _NEXT_ITEM = re.compile(r"\s*\[\s*+(?!\])"), re.compile(r"\s*,\s*")
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_STRUCTURE = re.compile(rf'{STRING}|[\[\]{{}},"]')


class Node:
    """A JSON value and its place. A missing member is a node too: `present` is false and its value is None."""

    __slots__ = ("_members", "_span", "_start", "key", "parent", "present", "text", "value")

    def __init__(self, value: Any, text: str, parent: "Node | None", key: str | int, present: bool = True) -> None:
        self.value = value
        self.text = text
        self.parent = parent
        self.key = key
        self.present = present
        self._span: Range | None = None
        self._start: int | None = None
        self._members: _Members | None = None

    @classmethod
    def root(cls, value: Any, text: str, span: Range) -> "Node":
        """Make the node of a whole value that was parsed from `span` of `text`."""
        node = cls(value, text, None, "")
        node._span, node._start = span, span.start
        return node

    def __getitem__(self, key: str) -> "Node":
        if type(self.value) is dict and key in self.value:
            return Node(self.value[key], self.text, self, key)
        return Node(None, self.text, self, key, False)

    def __iter__(self) -> Iterator["Node"]:
        """Yield the items of an array. Any other value has none."""
        if type(self.value) is list:
            for index, value in enumerate(self.value):
                yield Node(value, self.text, self, index)

    def get(self, key: str, default: Any = None) -> Any:
        """Return a member's plain value, or `default` if it is missing or this is not an object."""
        return self.value.get(key, default) if type(self.value) is dict else default

    def holds(self, kind: type) -> bool:
        """Tell whether the value is of exactly this type."""
        return type(self.value) is kind

    @property
    def span(self) -> Range:
        """The value's range in the text. A missing member has its parent's range."""
        if self._span is None:
            assert self.parent is not None
            self._span = self._quick_span() or self._span_of_last() if self.present else self.parent.span
        return self._span

    def _first_start(self) -> int | None:
        """Find where the value starts if no key above it comes twice. Nothing that encloses it is parsed again."""
        if self._start is None:
            parent = self.parent
            assert parent is not None
            if parent._members is None and (start := parent._first_start()) is not None:
                parent._members = _Members(self.text, start, type(parent.value) is list)
            self._start = parent._members.start_of(self.key) if parent._members else None
        return self._start

    def _quick_span(self) -> Range | None:
        if (start := self._first_start()) is None:
            return None
        value, end = _DECODE(self.text, start)
        return Range(start, end) if value == self.value else None

    def _span_of_last(self) -> Range:
        """Find the value's range the slow way. Of several members with one key, the parser keeps the last."""
        if self.parent is None:
            return self.span
        walk = _items if type(self.parent.value) is list else _keys
        *_, start = (start for key, start in walk(self.text, self.parent._span_of_last().start) if key == self.key)
        return Range(start, _DECODE(self.text, start)[1])


class _Members:
    """The starts of the values in an object or an array, found no further than they are asked for."""

    __slots__ = ("_last", "_start", "_starts", "_text", "_walk")

    def __init__(self, text: str, start: int, is_array: bool) -> None:
        self._text, self._start, self._walk = text, start, _items if is_array else _keys
        self._starts: dict[str | int, int] = {}
        self._last: tuple[str | int, int] | None = None  # no generator is kept, since threads may share a node

    def start_of(self, wanted: str | int) -> int | None:
        starts = self._starts
        if wanted not in starts:
            for member in self._walk(self._text, self._start, self._last):
                starts.setdefault(*member)
                self._last = member
                if member[0] == wanted:
                    break
        return starts.get(wanted)


def _items(text: str, at: int, after: tuple[Any, int] | None = None) -> Iterator[tuple[str | int, int]]:
    """Yield the index and the start of each item of the array at `at`, or of each that follows one of them."""
    index, at = (after[0] + 1, _DECODE(text, after[1])[1]) if after else (0, at)
    while opening := (_NEXT_ITEM if index else _FIRST_ITEM).match(text, at):
        yield index, opening.end()
        index, at = index + 1, _DECODE(text, opening.end())[1]


def _keys(text: str, at: int, after: tuple[Any, int] | None = None) -> Iterator[tuple[str | int, int]]:
    """Yield each key of the object at `at` with the start of its value, or each that follows one of them."""
    found = _NEXT_KEY.match(text, _DECODE(text, after[1])[1]) if after else _FIRST_KEY.match(text, at)
    while found:
        key, start = found[1], found.start(2)
        yield json.loads(key) if "\\" in key else key[1:-1], start
        found = _NEXT_KEY.match(text, found.end() if found[2] else _DECODE(text, start)[1])


def parse(text: str, offset: int = 0) -> Any:
    """Parse JSON, or return INVALID. Too deep a nesting raises Crash, and too long a number NotIngested."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return INVALID
    except RecursionError:
        raise Crash("the JSON is nested too deeply to parse: flatten it, or use --preset text", offset) from None
    except ValueError:
        raise NotIngested("a JSON number has too many digits to parse: put it in quotes", offset) from None


def whole_items(text: str) -> Iterator[Node]:
    """Yield the items of an array that is cut short or broken, up to the first that is not whole."""
    opening = _FIRST_ITEM.match(text)
    while opening:
        try:
            value, end = _DECODE(text, opening.end())
        except (ValueError, RecursionError):
            return
        yield Node.root(value, text, Range(opening.end(), end))
        opening = _NEXT_ITEM.match(text, end)


def parse_start(text: str) -> Any:
    """Parse as much as possible of JSON that is cut short or has stray commas, or return INVALID."""
    closers: list[str] = []
    end, closing = 0, ""
    for token in _STRUCTURE.finditer(text):
        mark = token[0]
        if mark == '"' or len(closers) > 64:
            break
        if mark in "[{":
            closers.append("]" if mark == "[" else "}")
            end, closing = token.end(), "".join(closers)
        elif mark == ",":
            end, closing = token.start(), "".join(closers)
        elif mark in "]}":
            closers = closers[:-1]
            end, closing = token.end(), "".join(closers)
            if not closers:
                break
    try:
        return json.loads(_TRAILING_COMMA.sub("", text[:end] + closing[::-1]), strict=False)
    except ValueError:
        return INVALID
