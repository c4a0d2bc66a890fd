"""A JSON array of conversations, split into its items."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import count

from inspector.core.accounts.span import Range
from inspector.core.sources.siblings import Siblings
from inspector.core.sources.source import Container, InBundle, Item, Source

_CONVERSATION_KEYS = {"mapping", "chat_messages", "messages"}


_NEXT = re.compile(r"\s*[\[,]\s*")
_END = re.compile(r"\s*\]\s*\Z")


def _conversations_in(text: str) -> dict[Item, Range]:
    """Find each conversation's range in a JSON array, or none if the JSON is invalid.

    They are parsed one at a time, so that a large export is never all in memory.
    """
    found, used, at, decode = {}, set(), 0, json.JSONDecoder().raw_decode
    for number in count(1):
        if _END.match(text, at) or not (opening := _NEXT.match(text, at)) or ("[" in opening[0]) != (number == 1):
            break
        try:
            chat, at = decode(text, opening.end())
        except (ValueError, RecursionError):
            return {}
        if isinstance(chat, dict) and chat.keys() & _CONVERSATION_KEYS:
            key = str(chat.get("id") or chat.get("conversation_id") or chat.get("uuid") or number)
            key = f"{key}-{number}" if key in used else key
            used.add(key)
            found[Item(key, str(chat.get("title") or chat.get("name") or ""))] = Range(opening.end(), at)
    return found if _END.match(text, at) else {}


def open_bundle(whole: Source) -> Container:
    """Open an array of conversations as a container. Each item is its own slice of the file, in brackets.

    A file that cannot be split has no items.
    """
    encoding, errors = (whole.encoding, "replace") if whole.encoding else ("utf-8", "surrogateescape")

    @cache
    def text() -> str:
        return whole.data.decode(encoding, errors).removeprefix("\ufeff")

    @cache
    def slices() -> dict[Item, Range]:
        return _conversations_in(text())

    @cache
    def siblings() -> Siblings:
        return Siblings(text(), list(slices().values()))

    def open_item(item: Item) -> Source:
        start, end = slices()[item]
        return replace(
            whole.as_item_of(whole.name, item.name),
            data=f"[{text()[start:end]}]".encode(encoding, errors),
            item=f"{whole.item}#{item.id}" if whole.item else item.id,
            in_bundle=InBundle(siblings(), Range(start, end)),
            provenance="bundle" if siblings().is_read else "json",
        )

    return Container(whole.name, lambda: list(slices()), open_item, whole, whole.path)
