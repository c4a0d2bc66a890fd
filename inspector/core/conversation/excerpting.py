"""Making turns out of JSON nodes. Anything of an unexpected shape gives no turn, and never an error."""

import re
from collections.abc import Iterable
from itertools import chain

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.accounts.span import Range
from inspector.core.chats.model import Document
from inspector.core.conversation.turn import Excerpt, Kind, Speaker, Turn

_DEEPEST = 20
_NOT_WORDS = ("type", "id", "call_id", "signature", "image_url", "source", "inlineData")


def records_of(document: Document) -> list[Node]:
    """Of JSON Lines, also when they were gathered into an array, or a single one was saved with indentation."""
    root = document.root
    return list(root) or ([root] if root.holds(dict) else document.records)


def word(node: Node) -> str:
    """A name or a type."""
    return node.value[:80] if node.holds(str) else ""


def excerpts(node: Node, ranges: Iterable[Range]) -> list[Excerpt]:
    """Of stretches of one string. Blank ones are left out."""
    found = (Excerpt(node.value[start:end], start, end, "", node) for start, end in ranges)
    return [excerpt for excerpt in found if excerpt.text.strip()]


def whole(node: Node) -> list[Excerpt]:
    is_blank = not node.holds(str) or not node.value or node.value.isspace()
    return [] if is_blank else [Excerpt(node.value, 0, len(node.value), "", node)]


def strings_in(content: Node) -> list[Node]:
    """A string, or the texts of a block or of a list of blocks."""
    parts = list(content) or [content]
    return [node for part in parts for node in (part, part["text"]) if node.holds(str)]


def words_in(*contents: Node) -> list[Excerpt]:
    return [excerpt for content in contents for node in strings_in(content) for excerpt in whole(node)]


def _leaves(node: Node, key: str = "", depth: int = 0) -> list[tuple[str, Node]]:
    """Every string inside a value, with the nearest key above it."""
    value = node.value
    if type(value) is str:
        return [(key, node)]
    found = []
    if type(value) is list and depth < _DEEPEST:
        for item in node:
            found += _leaves(item, key, depth + 1)
    elif type(value) is dict and depth < _DEEPEST:
        for own_key, member in value.items():
            if own_key not in _NOT_WORDS and type(member) in (str, list, dict):
                found += _leaves(node[own_key], own_key or key, depth + 1)
    return found


def _lines_inside(outer: Node, inner: Node) -> list[Excerpt]:
    """Of a string in the JSON that another string holds. Its own escapes stay, but for line feeds."""
    start, end = inner.span
    line_feeds = (escape.span() for escape in ESCAPE.finditer(outer.value, start, end) if escape[0] == r"\n")
    edges = [start + 1, *chain.from_iterable(line_feeds), end - 1]
    return excerpts(outer, zip(edges[::2], edges[1::2], strict=True))


def fields(node: Node) -> list[Excerpt]:
    """A tool's input or output as `key: value` lines. JSON that is written inside a string is opened too."""
    if node.holds(str) and re.match(r'\{\s*"', node.value) and type(inner := parse(node.value)) is dict:
        root = Node.root(inner, node.value, (0, len(node.value)))
        found = [(key, _lines_inside(node, leaf)) for key, leaf in _leaves(root)]
    else:
        found = [(key, whole(leaf)) for key, leaf in _leaves(node)]
    is_plain = all(key in ("", "text", "output") for key, _ in found)
    labelled: list[Excerpt] = []
    for key, lines in found:
        labelled += [lines[0]._replace(lead=f"{key[:40]}: "), *lines[1:]] if key and lines and not is_plain else lines
    return labelled


def turn(speaker: Speaker, kind: Kind, parts: Iterable[Excerpt], name: str = "", manner: str = "") -> list[Turn]:
    """One turn with each part on a line of its own, or none if there is nothing in it. A call needs only its name."""
    lines = tuple(part._replace(lead="\n" + part.lead) if index else part for index, part in enumerate(parts))
    return [Turn(speaker, kind, lines, name, manner)] if lines or (kind == "call" and name) else []


def injected(parts: Iterable[Excerpt], name: str, *, is_routine: bool = True) -> list[Turn]:
    return [one._replace(is_routine=is_routine) for one in turn("system", "injected", parts, name)]


def call(name: str, given: Node) -> list[Turn]:
    return turn("assistant", "call", fields(given), name or "tool")


def result(name: str, content: Node) -> list[Turn]:
    return turn("tool", "result", fields(content), name or "tool")


def abandoning(turns: list[Turn], is_abandoned: bool) -> list[Turn]:
    return [one._replace(abandoned=True) for one in turns] if is_abandoned else turns


def titled(turns: list[Turn], title: str) -> list[Turn]:
    return [turns[0]._replace(opens=title or "(untitled)"), *turns[1:]] if turns else []
