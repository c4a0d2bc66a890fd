"""The bytes to inspect, and containers that hold several such."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from inspector.core.accounts.sequences import LineIndex
from inspector.core.accounts.span import Range
from inspector.core.chats.chat_format import ChatFormat, Provenance
from inspector.core.chats.formats import FORMAT_NAMED
from inspector.core.chats.formats.plain_chat import PLAIN_CHAT, is_plain_chat
from inspector.core.finding_kinds import Severity
from inspector.core.mining.cutting import exclusion_for
from inspector.core.mining.eligibility import Eligibility
from inspector.core.mining.settings import Mine, Mode
from inspector.core.sources.bundle_listing import Element, elements_in, is_one_kind
from inspector.core.sources.siblings import Siblings
from inspector.core.system.encodings import Codec, strict_failure, wide_encoding
from inspector.core.system.errors import InspectorError, StageError, unknown_name

_LONGEST_FIRST_RECORD = 1 << 24
_PLAIN_CHAT_HEAD = 1 << 18


class Refusal(NamedTuple):
    """The reason why MemPalace's chat miner would not read a source at all, and how serious that is."""

    severity: Severity
    message: str


class InBundle(NamedTuple):
    """The bundle that a source is one conversation of, and the source's place in it."""

    siblings: Siblings
    place: Range  # in the bundle's file


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """The bytes of one thing to inspect, with their format and where they came from."""

    name: str
    data: bytes
    format: str = "text"
    path: Path | None = None
    item: str | None = None
    provenance: Provenance = "json"
    encoding: str | None = None  # the user's choice, still to be applied by a decoding stage
    refusal: Refusal | None = None  # why MemPalace's chat miner would not even read it
    as_mined: bool = False  # read as a miner reads it, even if it is an export or an archive
    export: bytes | None = None  # the OpenCode export that `data`, its role lines, was made from
    is_bytes: bool = True  # False for a text that stands on the left of a comparison
    is_sample: bool = False
    root: Path | None = None  # the folder that it was found in
    eligibility: Eligibility | None = None  # in the mine of that folder, if that has been worked out
    in_bundle: InBundle | None = None
    item_name: str = ""  # what its container calls it
    container_name: str = ""
    is_taken_for_chat: bool = False  # the user asked for that, though its format is text by default

    def as_item_of(self, container_name: str, item_name: str) -> "Source":
        """Give the same source, named as an item of a container."""
        name = f"{container_name} › {item_name}"
        return replace(self, name=name, item_name=item_name, container_name=self.item_name or container_name)

    @classmethod
    def of_text(cls, name: str, text: str) -> "Source":
        return cls(name, text.encode("utf-8", "surrogatepass"), is_bytes=False)

    @property
    def errors(self) -> str:
        """The error handler that decodes this source's bytes as UTF-8 without loss."""
        return "surrogateescape" if self.is_bytes else "surrogatepass"

    @cached_property
    def codec(self) -> Codec:
        """How its author meant its bytes to be read, which may not be how a pipeline reads them."""
        return Codec.of(self.data, self.encoding)

    @property
    def is_chat(self) -> bool:
        """Whether it is read as a chat. One whose format is text by default is not, until `as_chat` makes it so."""
        return self.format != "text" and (self.is_taken_for_chat or not (self.chat and self.chat.is_text_by_default))

    def as_chat(self) -> "Source":
        """Give this source as a chat if it can be read as one at all, and otherwise unchanged."""
        if self.is_chat:
            return self
        if self.chat:
            return replace(self, is_taken_for_chat=True)
        head = self.data[:_PLAIN_CHAT_HEAD].decode(self.codec[0], "replace").removeprefix("\ufeff")
        return replace(self, format=PLAIN_CHAT.name, is_taken_for_chat=True) if is_plain_chat(head) else self

    @property
    def chat(self) -> ChatFormat | None:
        """Its chat format. Text has none, and nor has JSON that is nested too deeply to recognise."""
        return FORMAT_NAMED.get(self.format)

    @property
    def needs_adapter(self) -> bool:
        """Whether it is a chat that no miner of MemPalace reads, and that we show as an adapter would."""
        return self.chat is not None and self.chat.needs_adapter

    @property
    def may_be_bundle(self) -> bool:
        return self.chat is not None and self.chat.comes_in_bundles

    @cached_property
    def elements(self) -> list[Element]:
        """The values of a bundle in UTF-8. There are none if it is no bundle, or is not valid JSON."""
        with suppress(ValueError):
            return list(elements_in(self.data)) if self.may_be_bundle and not self.encoding else []
        return []

    @cached_property
    def is_by_conversation(self) -> bool:
        """Whether it is a bundle of which any conversations can be read alone. Finding that out takes a pass."""
        return self.is_bytes and len(self.elements) > 1 and is_one_kind(self.elements)

    def opening(self, most_bytes: int) -> "Source":
        """Give about so much of a chat's start as a chat of its own: whole lines, or whole conversations."""
        if len(self.data) <= most_bytes:
            return self
        if self.may_be_bundle and not self.encoding:
            with suppress(ValueError, StopIteration):
                last = next(one for one in elements_in(self.data) if one.place.end >= most_bytes)
                return replace(self, data=self.data[: last.place.end] + b"]")
        return replace(self, data=self.data[: self.data.rfind(b"\n", 0, most_bytes) + 1])

    @cached_property
    def is_by_line(self) -> bool:
        """Whether it is a chat in UTF-8 with one record to a line, of which any lines can be read alone."""
        if not self.chat or not (self.chat.by_line or self.chat.needs_adapter):
            return False
        if self.encoding or not self.is_bytes or self.data[:64].lstrip().startswith(b"["):
            return False
        return bool(self.chat.record_gap.search(self.data, 0, _LONGEST_FIRST_RECORD))

    @property
    def suited_mode(self) -> Mode | None:
        """The mode to mine it in. It is None for a pipe, a sample, or a chat that needs an adapter."""
        if not self.path or self.is_sample or self.needs_adapter:
            return None
        return "convos" if self.is_chat else "projects"

    @property
    def refused(self) -> Refusal | None:
        """Why MemPalace's chat miner would not read it, for a cause that lies outside its own bytes."""
        failure = self.in_bundle.siblings.failure if self.in_bundle else None
        return Refusal("error", f"For the whole file, {failure}") if failure else self.refusal

    def eligibility_in(self, mine: Mine) -> Eligibility:
        """Work out whether this mine would take the source, and why not if it would skip it."""
        if self.in_bundle and (failure := self.in_bundle.siblings.failure):
            earlier = self.eligibility or Eligibility()
            return earlier._replace(convos=earlier.convos or exclusion_for(failure))
        if self.eligibility is not None or not self.path:
            return self.eligibility or Eligibility()
        from inspector.core.mining.selection import eligibility_alone  # slow to import

        return eligibility_alone(self.path, mine, self.root)

    def mined_path(self, mode: Mode) -> Path | None:
        """Return the PATH of the `mempalace mine PATH` that would take it, or None if it is no file.

        A chat can be mined alone, but a project's file only with its folder.
        """
        root = self.root or (self.eligibility.root if self.eligibility else None)
        if root or not self.path or mode == "convos":
            return root or self.path
        from inspector.core.mining.project_file import project_root  # slow to import

        return project_root(self.path)

    @property
    def default_preset(self) -> str:
        return "text" if not self.is_chat else self.format if self.needs_adapter else "conversations"

    @cached_property
    def strict_failure(self) -> StageError | None:
        """The error for the first byte that is not UTF-8, or None if all are."""
        return strict_failure(self.data)

    @cached_property
    def _lines(self) -> LineIndex[bytes]:
        return LineIndex(self.data, b"\n")

    def with_more(self, added: bytes) -> "Source":
        """Return this source with more bytes at its end, as when its file has grown."""
        later = replace(self, data=self.data + added)
        vars(later)["_lines"] = self._lines.of_longer(later.data)
        return later

    def line_at(self, raw_offset: int) -> int:
        """Return the number of the line that holds a byte, counting from 1."""
        return self._lines.before(raw_offset) + 1

    def __getstate__(self) -> dict[str, object]:
        """Pickle the fields without the caches, which another thread may be filling meanwhile."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"<Source {self.name!r}: {self.format}, {len(self.data):,} bytes>"


class DamagedExport(InspectorError):
    """An export is too damaged for an adapter to read. A mine still stores its bytes, which `as_mined` has."""

    def __init__(self, message: str, as_mined: Source | None = None) -> None:
        super().__init__(message)
        self.as_mined = as_mined


class Item(NamedTuple):
    """One entry of a container: a session, a conversation or a file."""

    id: str
    own_title: str  # empty if it has none

    @property
    def title(self) -> str:
        return self.own_title or "(untitled)"

    @property
    def name(self) -> str:
        """Its title, or its id if it has no title."""
        return self.own_title or self.id


class Container:
    """A database, archive, bundle or folder. A bundle also has a `whole`, which is what MemPalace reads."""

    def __init__(
        self,
        name: str,
        list_items: Callable[[], list[Item]],
        open_item: Callable[[Item], "Source | Container"],
        whole: Source | None = None,
        path: Path | None = None,
        list_first: Callable[[], list[Item] | None] = lambda: None,
    ) -> None:
        self.name = name
        self.whole = whole
        self.path = path
        self._list_items = list_items
        self._list_first = list_first
        self._open_item = open_item
        self._nested: tuple[str, Source | Container] | None = None  # the last that was reached into

    @cached_property
    def items(self) -> list[Item]:
        return self._list_items()

    @cached_property
    def first_items(self) -> list[Item]:
        """Its items, or only enough for a screen if listing them all takes long."""
        return self._list_first() or self.items

    @property
    def is_listed(self) -> bool:
        """Whether `items` can be had without waiting."""
        return "items" in vars(self)

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    def open(self, wanted: str) -> "Source | Container":
        """Open an item by its id or its number. `outer#inner` reaches into a container inside this one."""
        with suppress(UnicodeError):  # a lone surrogate comes from a shell as three bytes
            meant = wanted.encode("utf-8", "surrogateescape").decode("utf-8", "surrogatepass")
            wanted = wanted if wanted in self._by_id else meant
        if wanted in self._by_id:
            return self._open_item(self._by_id[wanted])
        if wanted.isdecimal() and len(wanted) < 10 and 0 < int(wanted) <= len(self.items):
            return self._open_item(self.items[int(wanted) - 1])
        for outer in (wanted[:at] for at, mark in enumerate(wanted) if mark == "#"):
            is_item = outer in self._by_id or (outer.isdecimal() and len(outer) < 10)
            if is_item and isinstance(nested := self._reach_into(outer), Container):
                return nested.open(wanted[len(outer) + 1 :])
        raise unknown_name(
            "item", wanted, list(self._by_id)[:2000], f"list those of {self.name} with `inspector items`"
        )

    def _reach_into(self, outer: str) -> "Source | Container":
        if not self._nested or self._nested[0] != outer:
            self._nested = outer, self.open(outer)
        return self._nested[1]

    def forget(self) -> None:
        """Drop the cached item, because its file has changed."""
        self._nested = None

    def default(self) -> Source:
        """Return the source to take when no item is named: a bundle whole, or the only item."""
        if self.whole:
            return self.whole
        if not self.items:
            raise InspectorError(f"{self.name} has no items: choose another source")
        if len(self.items) > 1:
            raise InspectorError(
                f"{self.name} has {len(self.items):,} items: choose one with --item ID (`inspector items` lists them)"
            )
        return settle(self._open_item(self.items[0]))


def settle(opened: Source | Container) -> Source:
    """Return a source as it is, or a container's default source."""
    return opened.default() if isinstance(opened, Container) else opened


def is_binary(source: Source) -> bool:
    """Tell from its first bytes whether a source is binary data rather than text."""
    head = source.data[:8192]
    if b"\0" not in head or source.encoding or source.is_chat or wide_encoding(head):
        return False
    odd = len(re.findall("[\0-\x08\x0e-\x1a\ufffd]", head.decode("utf-8", "replace")))
    return odd > 8 and odd * 10 > len(head)
