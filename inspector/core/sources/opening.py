"""Opening whatever the user names. Kinds and formats are told by content, never by the name."""

import re
from dataclasses import replace
from pathlib import Path

from inspector.core.conversations.formats import HEAD_SIZES, recognise
from inspector.core.decoding import encoding_name, wide_encoding
from inspector.core.errors import InspectorError
from inspector.core.files import as_saved, read_bytes, unreadable
from inspector.core.sources import opencode_sessions
from inspector.core.sources.bundles import open_bundle
from inspector.core.sources.source import Container, Item, Source, settle
from inspector.core.sources.walk import walk

_SQLITE = b"SQLite format 3\0"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_MEMPALACE_LIMIT = 500 * 1024 * 1024
_JSON_NEAR_START = re.compile(r"[{\[]")


def _decoded(data: bytes, encoding: str | None) -> str:
    try:
        return data.decode(encoding, "replace").removeprefix("\ufeff") if encoding else as_saved(data)
    except UnicodeError:
        return as_saved(data)


def _is_role_stream(head: str) -> bool:
    lines = [line for line in head.split("\n", 20)[:20] if line.strip()]
    spoken = any(line.startswith(("user\t", "assistant\t", "system\t")) for line in lines)
    return spoken and 2 * sum(bool(opencode_sessions.ROLE_LINE.match(line)) for line in lines) >= max(len(lines), 1)


def open_bytes(source: Source) -> Source | Container:
    """Give a source its format, or open it as the container that it is."""
    data, name, encoding = source.data, source.name, source.encoding
    if data.startswith(_SQLITE):
        raise InspectorError(f"{name} is a SQLite database, which must be a file on disk: save it, and name its path")
    if data.startswith(_ZIP):
        return _open_archive(source, data)
    head = _decoded(data[: HEAD_SIZES[0]], encoding)
    if not _JSON_NEAR_START.search(head):
        return source
    if _is_role_stream(head):
        return replace(source, format="opencode")
    if (start := opencode_sessions.export_start(head)) is not None:
        lines = opencode_sessions.export_bytes(_decoded(data, encoding)[start:], name)
        return replace(source, data=lines, format="opencode", encoding=None, export=data)
    chat = recognise(_decoded(data[: HEAD_SIZES[-1]], encoding), source.provenance)
    if not chat:
        # MemPalace's parser would crash on this, which is worth showing.
        return replace(source, format="json") if re.match(r'\s*(?:\[\s*|\{\s*"[^"]*"\s*:\s*){500}', head) else source
    source = replace(source, format=chat.name)
    splittable = chat.name in ("chatgpt", "claude-ai") and head.lstrip().startswith("[")
    return open_bundle(source) if splittable and (encoding or not wide_encoding(data)) else source


def _named(name: str, data: bytes, path: Path | None, encoding: str | None, item: str | None = None) -> Source:
    is_json = name.lower().endswith((".json", ".jsonl"))
    return Source(name, data, path=path, item=item, encoding=encoding, provenance="json" if is_json else "other")


def _open_archive(outer: Source, content: Path | bytes) -> Container:
    from inspector.core.sources.archives import open_archive

    def open_member(member: str, data: bytes) -> Source | Container:
        item = f"{outer.item}#{member}" if outer.item else member
        return open_bytes(_named(f"{outer.name} › {member}", data, outer.path, outer.encoding, item))

    return open_archive(outer.name, content, open_member)


def _open_folder(folder: Path, encoding: str | None) -> Container:
    def list_items() -> list[Item]:
        names = (path.relative_to(folder).as_posix() for path, skip in walk(folder) if not skip)
        return [Item(name, name) for name in names]

    return Container(str(folder), list_items, lambda item: open_path(folder / item.id, encoding))


def open_path(path: Path, encoding: str | None = None) -> Source | Container:
    encoding = encoding and encoding_name(encoding)
    magic = b""
    try:
        if path.is_dir():
            return _open_folder(path, encoding)
        if regular := path.is_file():
            with path.open("rb") as file:
                magic = file.read(len(_SQLITE))
    except OSError as error:
        raise unreadable(path, error) from None
    if magic == _SQLITE:
        return opencode_sessions.open_store(path)
    if magic.startswith(_ZIP):
        return _open_archive(_named(path.name, b"", path, encoding), path)
    source = _named(path.name, read_bytes(path), path if regular else None, encoding)
    if len(source.data) > _MEMPALACE_LIMIT:
        source = replace(source, refusal=("error", "MemPalace refuses a chat over 500 MiB: split the file"))
    elif regular and path.is_symlink():
        source = replace(source, refusal=("note", "MemPalace skips symbolic links: mine the file that this points to"))
    return open_bytes(source)


def open_as_mined(path: Path) -> Source:
    """The file's own bytes, as MemPalace's miners read them: never a container, nor an export turned into lines."""
    source = replace(_named(path.name, read_bytes(path), path, None), as_mined=True)
    chat = recognise(as_saved(source.data[: HEAD_SIZES[-1]]), source.provenance)
    return replace(source, format=chat.name) if chat else source


def choose(opened: Source | Container, item: str | None) -> Source:
    if item is None:
        return settle(opened)
    if isinstance(opened, Container):
        return settle(opened.open(item))
    if item not in ("1", opened.name):
        raise InspectorError(f"{opened.name} is a single source and has no item {item!r}: leave out --item")
    return opened
