"""Slack: people are users, and bots are assistants."""

from inspector.core.accounts.jsondoc import Node
from inspector.core.chats.model import Document
from inspector.core.conversation.excerpting import fields, injected, turn, whole, word, words_in
from inspector.core.conversation.turn import Speaker, Turn

_NOTICES = ("channel_", "group_", "pinned_item", "bot_add", "bot_remove")


def _turns(post: Node) -> list[Turn]:
    if word(post["subtype"]).startswith(_NOTICES):
        return injected(whole(post["text"]), "notice")
    speaker: Speaker = "assistant" if post.get("bot_id") or post.get("subtype") == "bot_message" else "user"
    name = word(post["user_profile"]["real_name"]) or word(post["username"]) or word(post["user"])
    # Blocks are a second copy of the text, where there is one.
    in_blocks = [one._replace(lead="") for one in fields(post["blocks"]) if one.lead in ("", "text: ")]
    turns = turn(speaker, "speech", whole(post["text"]) or in_blocks, name)
    for attached in post["attachments"]:
        said = words_in(attached["pretext"], attached["title"], attached["text"]) or whole(attached["fallback"])
        if attached.get("is_share"):
            turns += turn(speaker, "speech", said, name, f"forwarding {word(attached['author_name']) or 'a message'}")
        elif attached.get("from_url") or attached.get("service_name"):
            turns += injected(said, "link preview")
        else:
            turns += turn(speaker, "speech", said, name, "in an attachment")
    for file in post["files"]:
        turns += turn(speaker, "speech", whole(file["preview"]), name, "in a snippet")
    return turns


def read(text: str) -> list[Turn]:
    return [one for post in Document(text).root if post.get("type") == "message" for one in _turns(post)]
