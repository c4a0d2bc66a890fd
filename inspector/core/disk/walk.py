"""The files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

TOOL_STORES = {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"}


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each entry in name order, with the reason to skip it if there is one. Links to folders are not followed."""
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
                    yield path, "a link to a folder" if entry.is_symlink() else "a tool's own folder"
                elif entry.is_file():
                    yield path, None
                else:
                    yield path, "a broken link" if not path.exists() else "not a regular file"
            except OSError as error:
                yield path, (error.strerror or str(error)).lower()
        pending += reversed(below)
