"""Reading, listing and writing files: bounded reads, clear errors, and writes that appear whole or not at all."""

import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from inspector.core.system.encodings import wide_encoding
from inspector.core.system.errors import InspectorError
from inspector.core.system.host import replace_file

MAX_BYTES = 512 * 1024 * 1024
_COMPARED_BYTES = 1 << 20
SQLITE_MAGIC = b"SQLite format 3\0"


def too_large(name: object) -> InspectorError:
    return InspectorError(f"{name} is larger than the limit of 512 MiB: split it, or inspect a part of it")


def unreadable(path: object, error: OSError) -> InspectorError:
    cure = "check its permissions" if isinstance(error, PermissionError) else "check the path"
    return InspectorError(f"cannot read {path}: {(error.strerror or str(error)).lower()}; {cure}")


def read_stream(stream: IO[bytes], name: object) -> bytes:
    """Read a stream to its end, or raise an error that calls it `name` if it is over the size limit."""
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise too_large(name)
    return data


def read_bytes(path: Path) -> bytes:
    """Read a whole file or pipe, or raise an error for the user if it is unreadable or over the size limit."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MAX_BYTES:
                raise too_large(path)
            return file.read() if stat.S_ISREG(status.st_mode) else read_stream(file, path)
    except OSError as error:
        raise unreadable(path, error) from None


def read_added(path: Path, data: bytes) -> bytes | None:
    """Return the bytes appended to a file that held `data`, or None if it has not grown or has changed otherwise.

    Only the two ends of `data` are compared, so that a long file costs no more than a short one.
    """
    edge = min(len(data), _COMPARED_BYTES)
    try:
        with path.open("rb") as file:
            if file.read(edge) != data[:edge] or os.fstat(file.fileno()).st_size > MAX_BYTES:
                return None
            file.seek(len(data) - edge)
            return (file.read() or None) if file.read(edge) == data[len(data) - edge :] else None
    except OSError:
        return None


def as_saved(data: bytes) -> str:
    """Decode text as an editor or shell may have saved it: UTF-8, UTF-16 or UTF-32, with or without a BOM."""
    encoding = wide_encoding(data)
    return (data.decode(encoding, "replace") if encoding else data.decode("utf-8", "surrogateescape")).removeprefix(
        "\ufeff"
    )


def read_versioned(path: Path, kind: str, version: int, cure: str) -> dict[str, Any]:
    """Read one of our own JSON files, such as a recipe, and refuse it if it is newer than `version`."""
    try:
        document = json.loads(as_saved(read_bytes(path)))
    except (ValueError, RecursionError) as error:
        raise InspectorError(f"{kind} {path} is not valid JSON ({error}): {cure}") from None
    found = document.get("version") if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise InspectorError(f'{path} is not a {kind}: it has no "version" number; {cure}')
    if found > version:
        raise InspectorError(f"{kind} {path} has version {found}, and this inspector reads up to {version}: upgrade it")
    return dict(document)


class Stamp(NamedTuple):
    """The facts about a file that change when it is written or replaced."""

    modified: int
    size: int
    inode: int


def stamp(path: Path) -> Stamp | None:
    """Return a value that changes when the file does, or None if the file cannot be reached."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino)


def to_utf8(text: str) -> bytes:
    """Encode text as UTF-8. Each lone surrogate, which UTF-8 cannot hold, becomes U+FFFD."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.translate(dict.fromkeys(range(0xD800, 0xE000), "\ufffd")).encode()


def unwritable(path: object, error: OSError) -> InspectorError:
    return InspectorError(f"cannot write {path}: {(error.strerror or str(error)).lower()}; choose another place")


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically. Call it through `sources.saving`, which decides what may be replaced."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".inspector-{os.urandom(6).hex()}.tmp"  # the name may be as long as names can be
    try:
        file = scratch.open("xb")
        try:
            with file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            replace_file(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def is_same_file(one: Path, other: Path) -> bool:
    """Tell whether two paths lead to one file, even if they differ in case or go through a link."""
    try:
        return one.samefile(other)
    except OSError:
        return False


TOOL_STORES = {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"}


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield each file or skipped folder in name order, with any reason to skip it. Links to folders are skipped."""
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            yield current, f"cannot list it: {(error.strerror or str(error)).lower()}"
            continue
        below = []
        for entry in entries:
            path = Path(entry.path)
            try:
                if entry.is_dir(follow_symlinks=False) and entry.name not in TOOL_STORES:
                    below.append(path)
                elif entry.is_dir():
                    yield path, "a link to a folder" if entry.is_symlink() else "a folder that a tool keeps for itself"
                elif entry.is_file():
                    yield path, None
                else:
                    yield path, "a broken link" if not path.exists() else "not a regular file"
            except OSError as error:
                yield path, (error.strerror or str(error)).lower()
        pending += reversed(below)
