"""A JSON array of conversations, opened as a container."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from inspector.core.accounts.span import Range
from inspector.core.sources.bundle_listing import Element
from inspector.core.sources.siblings import Siblings
from inspector.core.sources.source import Container, InBundle, Item, Source

_LISTED_AT_ONCE = 1 << 20  # bytes


def _items(elements: Iterable[Element]) -> Iterator[tuple[Item, Range]]:
    """Yield each conversation as an item with an id of its own, and its place."""
    used = set()
    for number, element in enumerate(elements, 1):
        if element.is_conversation:
            key = element.id or str(number)
            while key in used:
                key = f"{key}-{number}"
            used.add(key)
            yield Item(key, element.title), element.place


def open_bundle(whole: Source) -> Container:
    """Open an array of conversations as a container. Each item is its own slice of the file, in brackets.

    A file that cannot be split has no items.
    """
    encoding = whole.encoding

    @cache
    def in_utf8() -> Source:
        if not encoding:
            return whole
        return replace(whole, data=whole.data.decode(encoding, "replace").encode("utf-8", "replace"), encoding=None)

    @cache
    def places() -> dict[Item, Range]:
        return dict(_items(in_utf8().elements))

    @cache
    def siblings() -> Siblings:
        assert whole.chat
        return Siblings(in_utf8().data, list(places().values()), whole.chat)

    def open_item(item: Item) -> Source:
        place = places()[item]
        data = b"[%b]" % in_utf8().data[place.start : place.end]
        return replace(
            whole.as_item_of(whole.name, item.name),
            data=data.decode().encode(encoding, "replace") if encoding else data,
            item=f"{whole.item}#{item.id}" if whole.item else item.id,
            in_bundle=InBundle(siblings(), place),
            provenance="bundle" if siblings().is_read else "json",
        )

    def list_first() -> list[Item] | None:
        if encoding or len(whole.data) <= _LISTED_AT_ONCE:
            return None
        first = [item for item, _ in _items(whole.opening(_LISTED_AT_ONCE).elements)]
        return first if len(first) > 1 else None

    return Container(whole.name, lambda: list(places()), open_item, whole, whole.path, list_first)
