"""ChatGPT exports: each conversation is a tree, in which every edit or retry starts a branch."""

from collections.abc import Callable
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import (
    Conversation,
    Document,
    Format,
    Message,
    joined,
    kind_of,
    long_enough,
    lose_message,
    objects,
    pass_over,
    plain,
    string,
)


def _root(mapping: dict[str, Any]) -> str | None:
    """The first parentless node without a message, or else the first parentless one before it."""
    orphans = [key for key, node in mapping.items() if isinstance(node, dict) and node.get("parent") is None]
    bare = next((key for key in orphans if mapping[key].get("message") is None), None)
    return bare or next(iter(orphans), None)


def _first_child(node: dict[str, Any]) -> Any:
    children = node.get("children")
    return children[0] if isinstance(children, list) and children else None


def _walk(mapping: dict[str, Any], key: Any, step: Callable[[dict[str, Any]], Any]) -> dict[str, None]:
    path: dict[str, None] = {}
    while key and isinstance(key, str) and key not in path and isinstance(mapping.get(key), dict):
        path[key] = None
        key = step(mapping[key])
    return path


def _speech(node: Node) -> Message | None:
    role = node["message"]["author"].get("role")
    parts = node["message"]["content"]["parts"]
    message = plain(role, joined((string(part) for part in parts if part.holds(str) and part.value), " "))
    return message if role in ("user", "assistant") and message.words else None


def _conversation(chat: Node, out: Assembly) -> Conversation:
    tree = chat["mapping"]
    followed = _walk(tree.value, _root(tree.value), _first_child)
    visible = _walk(tree.value, chat.get("current_node"), lambda node: node.get("parent"))
    stored: dict[str, Message] = {}
    for key in tree.value:
        node = tree[key]
        body, message = node["message"], _speech(node)
        hidden = body["metadata"].get("is_visually_hidden_from_conversation")
        for spoken in (part["text"] for part in body["content"]["parts"]):
            if key in visible and spoken.holds(str) and spoken.value.strip():
                out.leave_out(spoken, "the transcript of a voice message")
        if message is None:
            if body["content"].present:
                role, content = kind_of(body["author"], "role"), body["content"]
                what = f"{role} message ({kind_of(content, 'content_type')})"
                seen = key in (visible or followed) and not hidden and role not in ("user", "assistant")
                pass_over(out, content, role if seen else "", content["parts"], what)
        elif key in followed:
            stored[key] = message

        elif key in visible and not hidden:
            lose_message(out, message, "a message of the visible thread, because MemPalace follows each first branch")
        else:
            out.leave_out(body["content"], "message on a branch that is not followed")
    return [stored[key] for key in followed if key in stored]


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    chats = list(document.root) or [document.root]
    return long_enough(document, out, [_conversation(chat, out) for chat in chats if chat["mapping"].holds(dict)])


def _nodes(value: Any) -> list[dict[str, Any]]:
    trees = objects([chat.get("mapping") for chat in objects(value) or objects([value])])
    return [node for tree in trees for node in objects(list(tree.values()))]


def _unread_because(document: Document) -> str | None:
    if any("children" in node for node in _nodes(document.root.value)):
        return None
    return "its nodes have no `children`, the only links that MemPalace follows"


FORMAT = Format(
    "chatgpt",
    _read,
    lambda value: any("message" in node for node in _nodes(value)),
    comes_in_bundles=True,
    unread_because=_unread_because,
)
