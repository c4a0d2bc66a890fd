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
_SKIP_VALUE = json.JSONDecoder().raw_decode
_NEXT_KEY = re.compile(rf"\s*[{{,]\s*({STRING})\s*:\s*({_SHORT_VALUE})?")
_NEXT_ITEM = re.compile(r"\s*[\[,]\s*")
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_STRUCTURE = re.compile(rf'{STRING}|[\[\]{{}},"]')


class Node:
    """A JSON value and its place. A missing member is a node too: `present` is false and its value is None."""

    __slots__ = ("_members", "_span", "key", "parent", "present", "text", "value")

    def __init__(self, value: Any, text: str, parent: "Node | None", key: str | int, present: bool = True) -> None:
        self.value = value
        self.text = text
        self.parent = parent
        self.key = key
        self.present = present
        self._span: Range | None = None
        self._members: dict[str | int, Range] | None = None

    @classmethod
    def root(cls, value: Any, text: str, span: Range) -> "Node":
        """Make the node of a whole value that was parsed from `span` of `text`."""
        node = cls(value, text, None, "")
        node._span = span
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
            self._span = self.parent._locate()[self.key] if self.present else self.parent.span
        return self._span

    def _locate(self) -> dict[str | int, Range]:
        """Find the range of each member or item, by its key or index."""
        if self._members is None:
            members: dict[str | int, Range] = {}
            text, at = self.text, self.span[0]
            if type(self.value) is list:
                for index in range(len(self.value)):
                    opening = _NEXT_ITEM.match(text, at)
                    assert opening
                    at = _SKIP_VALUE(text, opening.end())[1]
                    members[index] = Range(opening.end(), at)
            else:
                while found := _NEXT_KEY.match(text, at, self.span[1]):
                    key = found[1]
                    span = found.span(2) if found.lastindex == 2 else (found.end(), _SKIP_VALUE(text, found.end())[1])
                    members[json.loads(key) if "\\" in key else key[1:-1]] = Range(*span)  # the last duplicate wins
                    at = span[1]
            self._members = members
        return self._members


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
