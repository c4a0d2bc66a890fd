"""Slack exports: one array of messages for each channel and day."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.draft import Draft
from inspector.core.accounts.edits import Edit
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Reason
from inspector.core.chats.model import (
    Block,
    Conversation,
    Document,
    Footer,
    Format,
    Message,
    Quirks,
    kind_of,
    objects,
    string,
    stripped,
)

_UNSAFE_IN_NAME = re.compile(r"[\0-\x1f\[\]]")
_FOOTER = Footer(
    "[source: slack-export | multi-party chat — speaker roles are positional, not verified]",
    Reason("footer of a Slack chat"),
)


def _name(post: Node) -> Draft:
    draft = Draft(string(post["user"] if post["user"].present else post["username"]))
    reason = Reason("bracket or control character in a speaker's name")
    draft.edit(Edit(*match.span(), "_", reason) for match in _UNSAFE_IN_NAME.finditer(draft.text))
    return stripped(draft, "a speaker's name")


def _lose_attachments(post: Node, out: Assembly) -> None:
    for attachment in post["attachments"]:
        texts = (attachment[key] for key in ("text", "pretext", "title", "fallback"))
        if text := next((text for text in texts if text.holds(str) and text.value.strip()), None):
            out.leave_out(text, "a post whose words are only in its attachments")


def _read(document: Document, out: Assembly) -> list[Conversation] | None:
    messages: Conversation = []

    for post in document.root:
        if post.get("type") != "message":
            out.leave_out(post, f"{kind_of(post)} record")
            continue
        name, words = _name(post), stripped(Draft(string(post["text"])), "a message")
        if post.get("attachments"):
            out.leave_out(post["attachments"], "attachments of a post")
        if not words.text:
            _lose_attachments(post, out)
        elif not name.text:
            out.leave_out(post["text"], "a post that names no speaker")
        else:
            messages.append(Message("speaker", [Block("name", name), Block("post", words)]))

        if post.get("blocks"):
            out.leave_out(post["blocks"], "rich-text copy of a post (blocks)")

    return [messages] if len(messages) >= 2 else None


def _resembles(value: Any) -> bool:
    keys = ("user", "username", "ts")
    return any(post.get("type") == "message" and any(key in post for key in keys) for post in objects(value))


def assign_roles(speakers: Iterable[str]) -> Iterator[str]:
    """A new speaker gets the opposite role to the previous message, and keeps it."""
    roles: dict[str, str] = {}
    role = "assistant"
    for speaker in speakers:
        role = roles.setdefault(speaker, "assistant" if role == "user" else "user")
        yield role


FORMAT = Format("slack", _read, _resembles, quirks=Quirks(footer=_FOOTER))
