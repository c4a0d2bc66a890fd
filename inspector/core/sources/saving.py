"""The one rule for everything that the inspector writes: what it may replace, and what never."""

import json
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path

from inspector.core.chats.chat_format import Provenance
from inspector.core.chats.formats.opencode import export_start, is_role_stream
from inspector.core.chats.recognition import HEAD_SIZES, recognise
from inspector.core.mempalace.config import palace_marks
from inspector.core.sources.opening import is_packed
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import as_saved, is_same_file, unwritable, write_whole
from inspector.core.system.host import as_file_name

Inputs = Iterable[Path | None]

_OUR_OWN = re.compile(
    rb"""
    \#\ (?:Scan\ of|Audit\ of|From)\ .*\n\n(?:.*\n)*?\|\ source\ \|\ status\ \|     # a summary
    | <!doctype\ html>.*?<title>(?:Scan\ of|Audit\ of|From|Transform\ report:)\     # or as a page; or a report
    | \{"source_file":\                                                             # drawers
    """,
    re.VERBOSE,
)


_MARKS = re.compile(rb'\s*\{\s*(?:"version":\s*\d+,\s*)?"marks":\s*\[')
RESCUE_RECORD = ".rescued"  # with no suffix, no mine reads it


class Protected(Enum):
    """A kind of file that the inspector does not replace. The value is what an error calls it."""

    SPECIAL = "not a regular file"
    INPUT = "an input"
    PACKED = "a database or an archive"
    READ_ONLY = "read-only"
    PROGRAM = "a program"
    REVIEW = "a review file"
    TRANSCRIPT = "a rescued chat"
    IN_INPUT_FOLDER = "a file of a folder that is being read"
    CHAT = "a chat"


def refuse_palace(path: Path) -> None:
    """Raise an error if the path is a palace or lies inside one."""
    real = Path(os.path.realpath(path))
    if palace := next((folder for folder in (real, *real.parents) if folder.is_dir() and palace_marks(folder)), None):
        raise InspectorError(f"{palace} is a palace, which the inspector never changes: choose a place outside it")


def is_our_own(path: Path) -> bool:
    """Tell by its content whether a file is a report, summary or list of drawers that the inspector wrote."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _OUR_OWN.match(file.read(HEAD_SIZES[-1])) is not None
    return False


def _is_a_chat(name: str, head: bytes) -> bool:
    text = as_saved(head)
    provenance: Provenance = "json" if name.lower().endswith((".json", ".jsonl")) else "other"
    return is_role_stream(text) or export_start(text[: HEAD_SIZES[0]]) is not None or bool(recognise(text, provenance))


def _was_rescued(target: Path) -> bool:
    """Tell whether the rescue record in a file's folder lists that file."""
    record = target.parent / RESCUE_RECORD
    return record.is_file() and f"{json.dumps(target.name)}:".encode().lower() in record.read_bytes().lower()


def _what_must_stay(target: Path, inputs: list[Path], updates: Protected | None) -> Protected | None:
    """Return the kind of protected file that an existing target is, or None if it may be replaced."""
    status = target.stat()
    if not stat.S_ISREG(status.st_mode):
        return Protected.SPECIAL
    if any(os.path.samestat(status, one.stat()) for one in inputs):
        return Protected.INPUT
    with target.open("rb") as file:
        head = file.read(HEAD_SIZES[-1])
    if is_packed(head) or target.name.lower().endswith(("-wal", "-shm", "-journal")):
        return Protected.PACKED
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        return Protected.READ_ONLY
    if target.suffix.lower() == ".py":  # what the user's code imports is an input too
        return Protected.PROGRAM
    if _MARKS.match(head):
        return Protected.REVIEW
    if _OUR_OWN.match(head):
        return None
    # Its chat may be gone by now. A rescue has read the record already, and need not again for each file.
    if updates == Protected.TRANSCRIPT or _was_rescued(target):
        return Protected.TRANSCRIPT
    if any(is_same_file(folder, one) for one in inputs if one.is_dir() for folder in target.parents):
        return Protected.IN_INPUT_FOLDER
    return Protected.CHAT if _is_a_chat(target.name, head) else None


def check_target(path: Path, inputs: Inputs = (), *, updates: Protected | None = None) -> None:
    """Raise an error if `path` may not be written. Call it before the work, so that none is wasted.

    `inputs` are the files and folders that are being read.
    """
    if path.name != ".." and as_file_name(path.name) != path.name:
        raise InspectorError(f"cannot write {path}: on this system no file can have that name; choose another")
    target = Path(os.path.realpath(path))
    try:
        refuse_palace(path)
        what = target.exists() and _what_must_stay(target, [one for one in inputs if one and one.exists()], updates)
        if what and what != updates:
            raise InspectorError(f"{path} is {what.value}, which the inspector never replaces: choose another name")
    except OSError as error:
        raise unwritable(path, error) from None
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        cause = "its folder is read-only" if target.parent.is_dir() else "no such file or directory"
        raise InspectorError(f"cannot write {path}: {cause}; choose another place")


def save(path: Path, data: bytes, inputs: Inputs = (), *, updates: Protected | None = None) -> None:
    """Write a file atomically, unless it is protected.

    `updates` is the kind of file, otherwise protected, that this writer has read and is keeping up to date.
    """
    check_target(path, inputs, updates=updates)
    write_whole(path, data)


def check_named_target(path: Path, inputs: Inputs) -> None:
    """Check a target from the command line, where `-o *.md` makes the first match the target and the rest inputs."""
    named = [one for one in inputs if one]
    check_target(path, named)
    is_like_an_input = any(one.suffix.lower() == path.suffix.lower() and one.is_file() for one in named)
    if is_like_an_input and path.is_file() and path.stat().st_size and not is_our_own(path):
        raise InspectorError(
            f"{path} looks like one of the inputs, and the inspector did not write it: choose another name"
        )
