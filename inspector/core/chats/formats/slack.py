"""Slack exports: one array of messages for each channel and day."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from inspector.core.accounts.assemble import Assembly
from inspector.core.accounts.edits import Draft, Edit
from inspector.core.accounts.jsondoc import Node
from inspector.core.accounts.span import Reason
from inspector.core.chats.as_mempalace import kind_of, string_parts, stripped
from inspector.core.chats.chat_format import (
    Block,
    ChatFormat,
    Document,
    Footer,
    Message,
    Quirks,
    Thread,
    objects,
    register,
)
from inspector.core.chats.faithful import fields, injected, is_text, turn, whole, word, words_in
from inspector.core.chats.readers import DocumentReader
from inspector.core.chats.turn import Excerpt, Manner, Occasion, Speaker, Turn
from inspector.core.chats.unknown_prose import Bookkeeping

_UNSAFE_IN_NAME = re.compile(r"[\0-\x1f\[\]]")
_FOOTER = Footer(
    "[source: slack-export | multi-party chat — speaker roles are positional, not verified]",
    Reason("footer of a Slack chat"),
)


def _speaker_name(post: Node) -> Draft:
    draft = Draft(string_parts(post["user"] if post["user"].present else post["username"]))
    reason = Reason("bracket or control character in a speaker's name")
    draft.edit(Edit(*match.span(), "_", reason) for match in _UNSAFE_IN_NAME.finditer(draft.text))
    return stripped(draft, "a speaker's name")


def _lose_attachments(post: Node, out: Assembly) -> None:
    """Record the loss of a post that has no text of its own, and words only in its attachments."""
    for attachment in post["attachments"]:
        texts = (attachment[key] for key in ("text", "pretext", "title", "fallback"))
        if text := next((text for text in texts if text.holds(str) and text.value.strip()), None):
            out.leave_out(text, "a post whose words are only in its attachments")


def _read_as_mempalace(document: Document, out: Assembly) -> list[Thread] | None:
    messages: Thread = []

    for post in document.root:
        if post.get("type") != "message":
            out.leave_out(post, f"{kind_of(post)} record")
            continue
        name, words = _speaker_name(post), stripped(Draft(string_parts(post["text"])), "a message")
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
    """Yield each post's role as MemPalace invents it. A new speaker keeps the opposite of the previous post's."""
    roles: dict[str, str] = {}
    role = "assistant"
    for speaker in speakers:
        role = roles.setdefault(speaker, "assistant" if role == "user" else "user")
        yield role


_NOTICES = ("channel_", "group_", "pinned_item", "bot_add", "bot_remove")
_WORDED_BLOCKS = ("rich_text", "section", "header", "context", "markdown")
_NAMES = ("real_name", "display_name", "first_name", "name")
_BOOKKEEPING: Bookkeeping = {
    "message": ("username", "topic", "purpose", "root"),  # a notice's text repeats these, and `root` is another post
    "user_profile": _NAMES,
    "bot_profile": _NAMES,
    "files": ("name", "title", "pretty_type", "preview_highlight", "preview_plain_text"),
    "attachments": ("fallback", "footer", "author_name", "author_subname", "service_name", "message_blocks", "actions"),
    # Blocks are read where the post's text does not repeat them.
    **dict.fromkeys(("rich_text", "context", "actions"), ("elements",)),
    **dict.fromkeys(("section", "header", "markdown"), ("text", "fields", "accessory")),
    "image": ("alt_text", "title"),
}


def _in_blocks(holder: Node) -> list[Excerpt]:
    """Return the words in the blocks of a post or an attachment, less those that its text repeats."""
    text = "".join(one.text for one in whole(holder["text"]))
    kinds = _WORDED_BLOCKS[1:] if text else _WORDED_BLOCKS  # rich text is always a second copy of the text
    blocks = (block for block in holder["blocks"] if word(block["type"]) in kinds)
    found = (one for block in blocks for key in ("text", "fields", "elements") for one in fields(block[key]))
    return [one._replace(lead="") for one in found if one.lead in ("", "text: ") and one.text not in text]


def _turns(post: Node) -> list[Turn]:
    if word(post["subtype"]).startswith(_NOTICES):
        return injected(whole(post["text"]), "notice")
    speaker: Speaker = "assistant" if post.get("bot_id") or post.get("subtype") == "bot_message" else "user"
    name = word(post["user_profile"]["real_name"]) or word(post["username"]) or word(post["user"])
    turns = turn(speaker, "speech", whole(post["text"]) + _in_blocks(post), name)
    for attached in filter(is_text, post["attachments"]):
        in_fields = (field[key] for field in attached["fields"] for key in ("title", "value"))
        said = words_in(attached["pretext"], attached["title"], attached["text"], *in_fields) + _in_blocks(attached)
        said = said or whole(attached["fallback"])
        if attached.get("is_share"):
            turns += turn(
                speaker,
                "speech",
                said,
                name,
                Manner(Occasion.PASSED_ON, f"forwarding {word(attached['author_name']) or 'a message'}"),
            )
        elif attached.get("from_url") or attached.get("service_name"):
            turns += injected(said, "link preview")
        else:
            turns += turn(speaker, "speech", said, name, Manner(Occasion.ENCLOSED, "in an attachment"))
    for file in post["files"]:
        turns += turn(speaker, "speech", whole(file["preview"]), name, Manner(Occasion.ENCLOSED, "in a snippet"))
    return turns


def _read_turns(document: Document) -> list[Turn]:
    return [one for post in document.root if post.get("type") == "message" for one in _turns(post)]


register(
    ChatFormat(
        "slack",
        DocumentReader(_read_turns, _BOOKKEEPING),
        _read_as_mempalace,
        rank=9,
        resembles=_resembles,
        quirks=Quirks(footer=_FOOTER),
    )
)
