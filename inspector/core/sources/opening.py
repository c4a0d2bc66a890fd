"""Opening whatever the user names. Kinds and formats are told by content, never by the name."""

import re
from dataclasses import replace
from pathlib import Path

from inspector.core.chats.formats.opencode import OPENCODE, export_bytes, export_start, is_role_stream
from inspector.core.chats.recognition import HEAD_SIZES, may_be_a_chat, recognise
from inspector.core.mining.eligibility import Eligibility, unopened
from inspector.core.sources.bundles import open_bundle
from inspector.core.sources.source import Container, DamagedExport, Item, Refusal, Source, settle
from inspector.core.system.encodings import encoding_name, wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import SQLITE_MAGIC, as_saved, read_bytes, unreadable, walk

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_MEMPALACE_LIMIT = 500 * 1024 * 1024
_DEEPLY_NESTED = re.compile(r'\s*(?:\[\s*|\{\s*"[^"]*"\s*:\s*){500}')  # 500 arrays or objects opened in a row


def _decoded(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding, "replace").removeprefix("\ufeff") if encoding else as_saved(data)
    except UnicodeError:
        return as_saved(data)


def open_bytes(source: Source) -> Source | Container:
    """Give a source its format, or open it as the container that it is."""
    data, name, encoding = source.data, source.name, source.encoding
    if data.startswith(SQLITE_MAGIC):
        raise InspectorError(f"{name} is a SQLite database, which must be a file on disk: save it, and name its path")
    if data.startswith(_ZIP):
        return _open_archive(source, data)
    head = _decoded(data[: HEAD_SIZES[0]], encoding)
    if not may_be_a_chat(head):
        return source
    if is_role_stream(head):
        return replace(source, format=OPENCODE.name)
    if (start := export_start(head)) is not None:
        try:
            lines = export_bytes(_decoded(data, encoding)[start:], name)
        except InspectorError as error:
            raise DamagedExport(str(error), replace(source, as_mined=True)) from None
        return replace(source, data=lines, format=OPENCODE.name, encoding=None, export=data)
    chat = recognise(_decoded(data[: HEAD_SIZES[-1]], encoding), source.provenance)
    if not chat:
        # MemPalace's parser would crash on this, which is worth showing.
        return replace(source, format="json") if _DEEPLY_NESTED.match(head) else source
    source = replace(source, format=chat.name)
    splittable = chat.comes_in_bundles and head.lstrip().startswith("[")
    return open_bundle(source) if splittable and (encoding or not wide_encoding(data)) else source


def _named(name: str, data: bytes, path: Path | None, encoding: str | None, item: str | None = None) -> Source:
    """Make a source whose provenance follows from its name, since MemPalace treats .json and .jsonl differently."""
    is_json = name.lower().endswith((".json", ".jsonl"))
    return Source(name, data, path=path, item=item, encoding=encoding, provenance="json" if is_json else "other")


def _open_archive(outer: Source, content: Path | bytes) -> Container:
    from inspector.core.mining.selection import is_document  # slow to import
    from inspector.core.sources.archives import open_archive  # zipfile is slow to import

    eligibility = unopened("ZIP files", "unpack it, and mine the folder")
    if is_document(outer.name):  # unpacked, it is markup
        eligibility = unopened("documents in this mode", "only `mempalace mine --mode extract` reads them")

    def open_member(member: str, data: bytes) -> Source | Container:
        item = f"{outer.item}#{member}" if outer.item else member
        source = _named(member, data, outer.path, outer.encoding, item).as_item_of(outer.name, member)
        return open_bytes(replace(source, eligibility=eligibility))

    return open_archive(outer.name, content, open_member)


def _open_folder(folder: Path, encoding: str | None) -> Container:
    def list_items() -> list[Item]:
        names = (path.relative_to(folder).as_posix() for path, skip in walk(folder) if not skip)
        return [Item(name, name) for name in names]

    def open_item(item: Item) -> Source | Container:
        return open_path(folder / item.id, encoding, root=folder)

    return Container(str(folder), list_items, open_item, path=folder)


def open_path(
    path: Path,
    encoding: str | None = None,
    *,
    root: Path | None = None,
    eligibility: Eligibility | None = None,
    is_sample: bool = False,
) -> Source | Container:
    """Open a file as a source, or a folder, database, ZIP or bundle as a container."""
    encoding = encoding and encoding_name(encoding)
    magic = b""
    try:
        if path.is_dir():
            return _open_folder(path, encoding)
        if regular := path.is_file():
            with path.open("rb") as file:
                magic = file.read(len(SQLITE_MAGIC))
    except OSError as error:
        raise unreadable(path, error) from None
    if magic == SQLITE_MAGIC:
        from inspector.core.sources.opencode_sessions import open_store  # sqlite3 is slow to import

        return open_store(path)
    if magic.startswith(_ZIP):
        return _open_archive(_named(path.name, b"", path, encoding), path)
    source = _named(path.name, read_bytes(path), path if regular else None, encoding)
    source = replace(source, root=root, eligibility=eligibility, is_sample=is_sample)
    if len(source.data) > _MEMPALACE_LIMIT:
        source = replace(source, refusal=Refusal("error", "MemPalace refuses a chat over 500 MiB: split the file"))
    elif regular and path.is_symlink():
        source = replace(
            source, refusal=Refusal("note", "MemPalace skips symbolic links: mine the file that this points to")
        )
    return open_bytes(source)


def open_as_mined(path: Path) -> Source:
    """Open a file's own bytes as MemPalace's miners do: never as a container, nor with an export converted."""
    source = replace(_named(path.name, read_bytes(path), path, None), as_mined=True)
    chat = recognise(as_saved(source.data[: HEAD_SIZES[-1]]), source.provenance)
    return replace(source, format=chat.name) if chat else source


def is_packed(head: bytes) -> bool:
    """Tell from its first bytes whether a file is a database or a ZIP, whose text cannot be searched directly."""
    return head.startswith((SQLITE_MAGIC, *_ZIP))


def choose(opened: Source | Container, item: str | None) -> Source:
    """Return the source that `--item` names, or the default one if `item` is None."""
    if item is None:
        return settle(opened)
    if isinstance(opened, Container):
        return settle(opened.open(item))
    if item not in ("1", opened.name):
        raise InspectorError(f"{opened.name} is a single source and has no item {item!r}: leave out --item")
    return opened
