"""ChatGPT: a tree, whose visible thread is the way up from `current_node`."""

import re
from collections.abc import Iterator

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.branches import ancestry
from inspector.core.conversation.excerpting import (
    abandoning,
    excerpts,
    injected,
    strings_in,
    titled,
    turn,
    word,
    words_in,
)
from inspector.core.conversation.turn import Excerpt, Turn

_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue202-\ue204]|【[^【】†]*†[^【】]*】")


def _without_markers(node: Node) -> list[Excerpt]:
    """People saw a link or a picture where a marker is, and never its text."""
    edges = [0, *(edge for marker in _MARKER.finditer(node.value) for edge in marker.span()), len(node.value)]
    return excerpts(node, zip(edges[::2], edges[1::2], strict=True))


def _speech(role: str, parts: Node) -> list[Turn]:
    found: list[Excerpt] = []
    for node in strings_in(parts):
        pieces = _without_markers(node)
        found += [pieces[0]._replace(lead="\n"), *pieces[1:]] if found and pieces else pieces
    return [Turn("user" if role == "user" else "assistant", "speech", tuple(found))] if found else []


def _turns(message: Node) -> list[Turn]:
    role, content = word(message["author"]["role"]).strip().lower(), message["content"]
    kind, recipient = word(content["content_type"]), word(message["recipient"])
    if kind in ("thoughts", "reasoning_recap"):
        return turn(
            "assistant", "thinking", words_in(content["content"], *(one["content"] for one in content["thoughts"]))
        )
    said = words_in(*(content[key] for key in ("parts", "text", "result", "user_profile", "user_instructions")))
    if role == "tool":
        return turn("tool", "result", said, word(message["author"]["name"]) or "tool")
    if role not in ("user", "assistant") or message["metadata"].get("is_visually_hidden_from_conversation"):
        return injected(said, "hidden message", is_routine=False)
    if role == "assistant" and recipient not in ("", "all"):
        return turn("assistant", "call", said, recipient)
    if kind.endswith("editable_context"):
        return injected(said, "custom instructions")
    return _speech(role, content["parts" if content["parts"].present else "text"])


def _in_reading_order(children: dict[str, list[str]], visible: set[str]) -> Iterator[str]:
    """At each fork, the abandoned branches come before the one that stands."""
    waiting = [""]
    while waiting:
        key = waiting.pop()
        yield key
        waiting += sorted(children.pop(key, ()), key=visible.__contains__)[::-1]


def _conversation(chat: Node) -> list[Turn]:
    tree = chat["mapping"]
    parents = {key: word(tree[key]["parent"]) for key in tree.value}
    children: dict[str, list[str]] = {}
    for key, parent in parents.items():
        children.setdefault(parent if parent in parents else "", []).append(key)
    leaf = word(chat["current_node"])
    if leaf not in parents:
        leaf, below = "", dict(children)
        while leaf in below:
            leaf = below.pop(leaf)[-1]
    visible = ancestry(parents, leaf)
    keys = _in_reading_order(children, visible)
    turns = [one for key in keys for one in abandoning(_turns(tree[key]["message"]), key not in visible)]
    return titled(turns, word(chat["title"]))


def read(text: str) -> list[Turn]:
    root = Document(text).root
    return [one for chat in list(root) or [root] if chat["mapping"].holds(dict) for one in _conversation(chat)]
