"""ZIP exports. Members are read into memory, one at a time, and never unpacked to disk."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from lzma import LZMAError
from pathlib import Path

from inspector.core.chats.recognition import HEAD_SIZES, recognise
from inspector.core.sources.source import Container, Item, Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import MAX_BYTES, as_saved, read_stream, too_large


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turn any failure to read the ZIP inside this block into an error for the user."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InspectorError(
            f"cannot read {name} as a ZIP ({error}): download it again, or unpack it yourself"
        ) from None


def open_archive(
    name: str, content: Path | bytes, open_member: Callable[[str, bytes], Source | Container]
) -> Container:
    """Open a ZIP as a container of the chats in it, or of every file if it has no chat."""

    @cache
    def archive() -> zipfile.ZipFile:
        return zipfile.ZipFile(content if isinstance(content, Path) else io.BytesIO(content))

    def is_chat(member: zipfile.ZipInfo) -> bool:
        if member.file_size > MAX_BYTES:
            return member.filename.lower().endswith((".json", ".jsonl"))
        try:
            with _reading(name), archive().open(member) as file:
                chat = recognise(as_saved(file.read(HEAD_SIZES[0])), "other")
            return chat is not None and not chat.is_text_by_default
        except InspectorError:
            return True  # stays in the list, so that opening it says what is wrong

    def list_items() -> list[Item]:
        with _reading(name):
            members = [m for m in archive().infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
        chosen = list(filter(is_chat, members)) or members
        return sorted(Item(member.filename, member.filename) for member in chosen)

    def open_item(item: Item) -> Source | Container:
        label = f"{item.id} in {name}"
        with _reading(name):
            if archive().getinfo(item.id).file_size > MAX_BYTES:
                raise too_large(label)
            with archive().open(item.id) as file:
                data = read_stream(file, label)
        return open_member(item.id, data)

    return Container(name, list_items, open_item, path=content if isinstance(content, Path) else None)
