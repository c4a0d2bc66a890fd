"""Finding the prose of a chat that its reader did not account for, so that none of it can vanish in silence.

A string is accounted for if a turn has its text, or if its format lists its place as the program's own bookkeeping.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.prose import is_prose
from inspector.core.chats.turn import Excerpt, Turn

Bookkeeping = Mapping[str, tuple[str, ...]]
"""The keys that hold no speech, by the kind of object that has them: its `type`, or else the key that it stands under.

Whatever lies below such a key is passed over. A record with no `type` has the kind `TOP`.
"""
TOP, ANYWHERE = "", "*"

_IN_ANY_FORMAT: Bookkeeping = {
    "tool_use": ("input",),
    "server_tool_use": ("input",),
    "tool_result": ("content",),
}
_LONGEST_NAME = 40
_DEEPEST = 100

_Path = tuple[str | int, ...]


class ProseFinder:
    """Searches the JSON of one format for prose that no turn holds."""

    def __init__(self, bookkeeping: Bookkeeping) -> None:
        self._anywhere = frozenset(bookkeeping.get(ANYWHERE, ()))
        self._known = {
            kind: self._anywhere.union(bookkeeping.get(kind, ()), _IN_ANY_FORMAT.get(kind, ()))
            for kind in (*bookkeeping, *_IN_ANY_FORMAT)
        }

    def _search(self, value: Any, kind: str, path: _Path, read: set[str], found: list[tuple[_Path, str]]) -> None:
        """Add the path and the name of each string of prose below an array or an object, unless it was `read`."""
        if type(value) is dict:
            own_kind = value.get("type")
            kind = own_kind if type(own_kind) is str else kind
            known, members = self._known.get(kind, self._anywhere), value.items()
        else:
            known, members = frozenset(), enumerate(value)  # type: ignore[assignment]
        for key, member in members:
            sort = type(member)
            if sort is str:
                if key not in known and member not in read and is_prose(member):
                    found.append(((*path, key), ".".join(filter(None, [kind, key if type(key) is str else ""]))))
            elif (sort is dict or sort is list) and member and key not in known and len(path) < _DEEPEST:
                self._search(member, key if type(key) is str else kind, (*path, key), read, found)

    def unknown_turns(self, roots: Iterable[Node], turns: Iterable[Turn]) -> list[Turn]:
        """Make a turn of each piece of prose in some records, or a document, that the `turns` made of them lack."""
        read = {excerpt.string.value for turn in turns for excerpt in turn.excerpts if excerpt.string}
        unknown = []
        for root in roots:
            found: list[tuple[_Path, str]] = []
            self._search([root.value], TOP, (), read, found)
            for path, name in found:
                node = root
                for key in path[1:]:
                    node = Node(node.value[key], node.text, node, key)
                excerpt = Excerpt(node.value, 0, len(node.value), "", node)
                unknown.append(Turn("system", "unknown", (excerpt,), name[:_LONGEST_NAME] or "a bare string"))
        return unknown
