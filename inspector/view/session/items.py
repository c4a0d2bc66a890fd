"""Going through a container's items. One that turns out to be a container is replaced in the list by its own."""

from collections.abc import Callable
from functools import cached_property, partial

from inspector.core.sources.source import Container, Item, Source, settle

Shape = Callable[[Callable[[], Source | Container]], Source | Container]


class ItemList:
    """The items of a container, as the user steps through them."""

    def __init__(self, container: Container) -> None:
        self.container = container

    @cached_property
    def items(self) -> list[Item]:
        return list(self.container.items)

    def _unfold(self, item_id: str, inner: Container, between: str = "") -> list[Item]:
        at = next((n for n, item in enumerate(self.items) if item.id == item_id), None)
        title = item_id if at is None else self.items[at].title
        prefix = "" if len(self.items) == 1 else f"{title} › "
        unfolded = [Item(f"{item_id}#{between}{item.id}", prefix + item.title) for item in inner.items]
        if at is not None:
            self.items[at : at + 1] = unfolded
        return unfolded

    def open(self, item_id: str, shape: Shape, *, at_end: bool = False) -> tuple[str | None, Source]:
        """Open an item, or the first or last source inside it. `shape` opens it as a mine would see it."""
        if not self.items and self.container.whole:  # its first items were offered, and it is broken further on
            return None, self.container.whole
        opened = shape(partial(self.container.open, item_id))
        if isinstance(opened, Container) and len(opened.items) == 1 and not opened.whole:  # as a ZIP of one bundle
            only = opened.items[0].id
            if isinstance(inner := shape(partial(opened.open, only)), Container) and len(inner.items) > 1:
                return self.open(self._unfold(item_id, inner, f"{only}#")[-1 if at_end else 0].id, shape, at_end=at_end)
        if isinstance(opened, Container) and len(opened.items) > 1:
            return self.open(self._unfold(item_id, opened)[-1 if at_end else 0].id, shape, at_end=at_end)
        return item_id, settle(opened)

    def open_first(self, shape: Shape, *, can_ask: bool) -> tuple[str | None, Source] | None:
        """Open the item to show when none is named. If the user `can_ask` and has a choice, give None instead."""
        if can_ask and len(self.container.first_items) > 1:
            return None
        if can_ask and self.container.whole:
            return None, self.container.whole
        first = self.open(self.items[0].id, shape)
        return None if can_ask and len(self.items) > 1 else first  # its one item held several

    def index_of(self, item_id: str | None, shape: Shape) -> int:
        """Give an item's index in the list, or -1 if it is not listed."""
        ids = [item.id for item in self.items]
        if item_id and item_id not in ids:
            if item_id.isdecimal() and 0 < int(item_id) <= len(self.container.items):
                return self.index_of(self.container.items[int(item_id) - 1].id, shape)
            if outer := next((one for one in ids if item_id.startswith(f"{one}#")), None):
                self.open(outer, shape)
                ids = [item.id for item in self.items]
        return ids.index(item_id) if item_id in ids else -1
