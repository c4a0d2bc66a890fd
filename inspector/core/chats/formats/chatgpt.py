"""ChatGPT exports: each conversation is a tree, in which every edit or retry starts a branch."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Range
from inspector.core.chats.as_mempalace import (
    joined_parts,
    kind_of,
    long_enough,
    lose_message,
    pass_over,
    string_parts,
    text_message,
)
from inspector.core.chats.chat_format import ChatFormat, Document, Message, Thread, objects, register
from inspector.core.chats.faithful import (
    abandoning,
    ancestry,
    excerpts,
    injected,
    is_text,
    strings_in,
    texts_in,
    titled,
    turn,
    whole,
    word,
    words_in,
)
from inspector.core.chats.readers import BundleReader
from inspector.core.chats.turn import Excerpt, Turn
from inspector.core.chats.unknown_prose import TOP, Bookkeeping


def _root(mapping: dict[str, Any]) -> str | None:
    """Find where MemPalace starts: the first parentless node without a message, or else the first parentless one."""
    orphans = [key for key, node in mapping.items() if isinstance(node, dict) and node.get("parent") is None]
    bare = next((key for key in orphans if mapping[key].get("message") is None), None)
    return bare or next(iter(orphans), None)


def _first_child(node: dict[str, Any]) -> Any:
    children = node.get("children")
    return children[0] if isinstance(children, list) and children else None


def _walk(mapping: dict[str, Any], key: Any, step: Callable[[dict[str, Any]], Any]) -> dict[str, None]:
    """Follow `step` from the node `key` until it ends or loops, and return the keys as an ordered set."""
    path: dict[str, None] = {}
    while key and isinstance(key, str) and key not in path and isinstance(mapping.get(key), dict):
        path[key] = None
        key = step(mapping[key])
    return path


def _message_as_mempalace(node: Node) -> Message | None:
    role = node["message"]["author"].get("role")
    parts = node["message"]["content"]["parts"]
    message = text_message(
        role, joined_parts((string_parts(part) for part in parts if part.holds(str) and part.value), " ")
    )
    return message if role in ("user", "assistant") and message.words else None


def _thread_as_mempalace(chat: Node, out: Assembly) -> Thread:
    out.set_apart(chat)
    tree = chat["mapping"]
    followed = _walk(tree.value, _root(tree.value), _first_child)
    visible = _walk(tree.value, chat.get("current_node"), lambda node: node.get("parent"))
    stored: dict[str, Message] = {}
    for key in tree.value:
        node = tree[key]
        body, message = node["message"], _message_as_mempalace(node)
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
            lose_message(
                out, message, "a visible message, because MemPalace follows each first branch, not an edit or retry"
            )
        else:
            out.leave_out(body["content"], "message on a branch that is not followed")
    return [stored[key] for key in followed if key in stored]


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    chats = list(document.root) or [document.root]
    return long_enough(
        document, out, [_thread_as_mempalace(chat, out) for chat in chats if chat["mapping"].holds(dict)]
    )


def _nodes(value: Any) -> list[dict[str, Any]]:
    trees = objects([chat.get("mapping") for chat in objects(value) or objects([value])])
    return [node for tree in trees for node in objects(list(tree.values()))]


def _unread_because(document: Document) -> str | None:
    if any("children" in node for node in _nodes(document.root.value)):
        return None
    return "its nodes have no `children`, the only links that MemPalace follows"


_SPOKEN = ("", "text", "multimodal_text", "code")
_CONTEXTS = ("user_editable_context", "model_editable_context")
_CONTENT_KEYS = ("parts", "text", "result", "user_profile", "user_instructions", "model_set_context")
_SEARCHES = ("args", "kwargs", "search_queries", "search_result_groups", "search_display_string", "image_results")
_CITATIONS = ("citations", "_cite_metadata", "content_references")
_PROGRESS = ("initial_text", "finished_text", "reasoning_title", "async_task_title", "image_gen_title")
_TOOL_DATA = ("aggregate_result", "ada_visualizations", "canvas", "invoked_plugin", "jit_plugin_data", "dalle")
_BOOKKEEPING: Bookkeeping = {
    TOP: ("title",),
    "metadata": (*_SEARCHES, *_CITATIONS, *_PROGRESS, *_TOOL_DATA, "user_context_message_data"),
    "attachments": ("name",),
    "content": ("title", "domain"),  # of a quoted page or file
    "thoughts": ("summary", "chunks"),
}
_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue202-\ue204]|【[^【】†]*†[^【】]*】")


def _without_markers(node: Node) -> list[Excerpt]:
    """Return a string's excerpts without its citation markers, where people saw a link or a picture."""
    edges = [0, *(edge for marker in _MARKER.finditer(node.value) for edge in marker.span()), len(node.value)]
    return excerpts(node, map(Range, edges[::2], edges[1::2]))


def _speech(role: str, parts: Node) -> list[Turn]:
    found: list[Excerpt] = []
    for node in (node for part in list(parts) or [parts] if is_text(part) for node in strings_in(part)):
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
    said = texts_in(*(content[key] for key in _CONTENT_KEYS))
    if role == "tool":
        return turn("tool", "result", said + whole(content["summary"]), word(message["author"]["name"]) or "tool")
    if role not in ("user", "assistant", "system") or kind not in _SPOKEN + _CONTEXTS:
        return []  # whatever it holds is left to be found as unknown
    if role == "system" or message["metadata"].get("is_visually_hidden_from_conversation"):
        return injected(said, "hidden message", is_routine=False)
    if role == "assistant" and recipient not in ("", "all"):
        return turn("assistant", "call", said, recipient)
    if kind in _CONTEXTS:
        return injected(said, "custom instructions")
    return _speech(role, content["parts" if content["parts"].present else "text"])


def _in_reading_order(children: dict[str, list[str]], visible: set[str]) -> Iterator[str]:
    """Yield the keys of the tree depth first. At each fork, abandoned branches precede the visible one."""
    waiting = [""]
    while waiting:
        key = waiting.pop()
        yield key
        waiting += sorted(children.pop(key, ()), key=visible.__contains__)[::-1]


def _turns_of_conversation(chat: Node) -> list[Turn]:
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


def _read_turns(root: Node) -> Iterator[tuple[Node, list[Turn]]]:
    for chat in list(root) or [root]:
        yield chat, _turns_of_conversation(chat) if chat["mapping"].holds(dict) else []


_LEAST_CONVERSATION = (
    b'{"mapping":{"a":{"children":["b"],"message":{"author":{"role":"user"},"content":{"parts":["qzq"]}}},'
    b'"b":{"parent":"a","message":{"author":{"role":"assistant"},"content":{"parts":["qzq"]}}}}}'
)

register(
    ChatFormat(
        "chatgpt",
        BundleReader(_read_turns, _BOOKKEEPING),
        _read_as_mempalace,
        rank=7,
        resembles=lambda value: any("message" in node for node in _nodes(value)),
        comes_in_bundles=True,
        unread_because=_unread_because,
        least_conversation=_LEAST_CONVERSATION,
        unread_without=b'"children"',
    )
)
