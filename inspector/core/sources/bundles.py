"""A JSON array of conversations, split into its items."""

from dataclasses import replace
from functools import cache
from typing import cast

from inspector.core.accounts.jsondoc import Node, parse
from inspector.core.builtin.conversations.reading import conversations_read
from inspector.core.builtin.conversations.records import OPENING
from inspector.core.errors import NotIngested
from inspector.core.mining.cutting import exclusion_for
from inspector.core.mining.standing import Standing
from inspector.core.sources.siblings import Siblings
from inspector.core.sources.source import Container, InBundle, Item, Refusal, Source

_CONVERSATION_KEYS = {"mapping", "chat_messages", "messages"}


def open_bundle(whole: Source) -> Container:
    """Each item is its own slice of the file, in brackets. A file that cannot be split has no items."""
    encoding, errors = (whole.encoding, "replace") if whole.encoding else ("utf-8", "surrogateescape")

    @cache
    def text() -> str:
        return whole.data.decode(encoding, errors).removeprefix("\ufeff")

    @cache
    def slices() -> dict[Item, tuple[int, int]]:
        try:
            root = Node.root(parse(text()), text(), (text().index("["), len(text())))
        except (NotIngested, ValueError):
            return {}
        found, used = {}, set()
        for number, chat in enumerate(root, 1):
            if chat.holds(dict) and chat.value.keys() & _CONVERSATION_KEYS:
                key = str(chat.get("id") or chat.get("conversation_id") or chat.get("uuid") or number)
                key = f"{key}-{number}" if key in used else key
                used.add(key)
                found[Item(key, str(chat.get("title") or chat.get("name") or "(untitled)"))] = chat.span
        return found

    @cache
    def reading() -> bool | NotIngested:
        """Whether MemPalace reads the bundle. If so, it drops a conversation that alone it would store raw."""
        try:
            return bool(OPENING.match(conversations_read(text())))
        except NotIngested as error:
            return type(error)(str(error))

    @cache
    def siblings() -> Siblings:
        return Siblings(text(), list(slices().values()), is_read=reading() is True)

    def standing() -> Standing | None:
        if isinstance(reading(), bool):
            return whole.standing
        earlier = whole.standing or Standing()
        return earlier._replace(convos=earlier.convos or exclusion_for(cast(NotIngested, reading())))

    def open_item(item: Item) -> Source:
        start, end = slices()[item]
        return replace(
            whole,
            name=f"{whole.name} › {item.title if item.title != '(untitled)' else item.id}",
            data=f"[{text()[start:end]}]".encode(encoding, errors),
            item=f"{whole.item}#{item.id}" if whole.item else item.id,
            standing=standing(),
            in_bundle=InBundle(siblings(), (start, end)),
            provenance="bundle" if reading() is True else "json",
            refusal=whole.refusal
            if isinstance(reading(), bool)
            else Refusal("error", f"For the whole file, {reading()}"),
        )

    return Container(whole.name, lambda: list(slices()), open_item, whole, whole.path)
