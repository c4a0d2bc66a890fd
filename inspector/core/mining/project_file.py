"""Reading a project's `mempalace.yaml`: its wing, its rooms, its exclude patterns, and whether it crashes the mine."""

import os
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mining.eligibility import Exclusion
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import read_bytes

PROJECT_FILE_NAMES = ("mempalace.yaml", "mempalace.yml", "mempal.yaml", "mempal.yml")
_ROOM_EXAMPLE = "`- name: notes`"


class Room(NamedTuple):
    """A room that the project's files can be filed in, and the words that send a file there."""

    name: str
    keywords: tuple[str, ...] = ()


class ProjectFile(NamedTuple):
    """What a `mempalace.yaml` says. With a `crash`, the other fields have whatever could still be read."""

    path: Path
    wing: str | None = None
    rooms: tuple[Room, ...] = ()
    exclude_patterns: tuple[str, ...] = ()
    crash: Exclusion | None = None  # why the project mine stops, if it does


class _CrashCause(Exception):
    """The file says something that the project mine crashes on."""

    def __init__(self, what: str, cure: str) -> None:
        super().__init__(what)
        self.what, self.cure = what, cure


def find_project_file(root: Path) -> Path | None:
    """Return the folder's mempalace.yaml under any of its names, or None."""
    return next((root / name for name in PROJECT_FILE_NAMES if os.path.isfile(root / name)), None)


def project_root(file: Path) -> Path:
    """Return the folder to mine for a file that is named alone: the nearest with a mempalace.yaml, or else its own."""
    file = Path(os.path.abspath(file))
    return next(filter(find_project_file, file.parents), file.parent)


def _content(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except InspectorError:
        raise _CrashCause("it cannot be read", "make it readable") from None


@lru_cache(maxsize=8)  # every file of a folder asks for its room
def _settings(content: bytes) -> dict[Any, Any]:
    import yaml  # slow to import, and most folders have no such file

    try:
        settings = yaml.safe_load(content.decode("utf-8"))
    except UnicodeDecodeError:
        raise _CrashCause("it is not UTF-8", "save it as UTF-8") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        what = "it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")
        raise _CrashCause(what, 'correct it, and write each pattern in quotes, as in - "*.log"') from None
    if not isinstance(settings, dict):
        what = "it is empty" if settings is None else "it has no `key: value` lines at the top"
        raise _CrashCause(what, "make it start with a line such as `wing: my_project`, or delete it")
    return settings


def _room(given: Any) -> Room:
    if not isinstance(given, dict) or given.get("name") is None:
        raise _CrashCause("a room has no name", f"start each room with a line such as {_ROOM_EXAMPLE}")
    name, keywords = given["name"], given.get("keywords", [])
    if not isinstance(name, str):
        raise _CrashCause(f"the room name {name} is not text", "put that name in quotes")
    if not isinstance(keywords, list):
        raise _CrashCause(f"the keywords of the room {name} are not a list", "write them as `keywords: [one, two]`")
    for keyword in keywords:
        if not isinstance(keyword, str):
            raise _CrashCause(f"the keyword {keyword} of the room {name} is not text", "put that keyword in quotes")
    return Room(name, tuple(keywords))


def _rooms(settings: dict[Any, Any]) -> tuple[Room, ...]:
    rooms = settings.get("rooms", [])
    if not isinstance(rooms, list | dict | str):  # the mine can go through any of these, if it is empty
        raise _CrashCause("`rooms` is not a list", f"list rooms under it, as in {_ROOM_EXAMPLE}, or remove that line")
    return tuple(map(_room, rooms))


def _wing(settings: dict[Any, Any], given: str | None) -> str | None:
    if given:
        return given
    if "wing" not in settings:
        raise _CrashCause("it names no wing", "add a line such as `wing: my_project`, or mine with --wing")
    wing = settings["wing"]
    if isinstance(wing, date | dict):  # the palace refuses these as metadata
        raise _CrashCause("its wing is not a name", 'write it as `wing: "my_project"`, or mine with --wing')
    return None if wing is None else str(wing)


def _exclude_patterns(settings: dict[Any, Any]) -> tuple[str, ...]:
    patterns = settings.get("exclude_patterns")
    if not patterns:
        return ()
    if not isinstance(patterns, list | dict | str):
        raise _CrashCause("`exclude_patterns` is not a list", 'write it as `exclude_patterns: ["*.log"]`')
    return (patterns,) if isinstance(patterns, str) else tuple(map(str, patterns))


def read_project_file(root: Path, wing: str | None = None) -> ProjectFile | None:
    """Read a folder's own mempalace.yaml, or return None if it has none. `wing` is the mine's --wing."""
    path = find_project_file(root)
    if not path:
        return None
    read = ProjectFile(path)
    try:
        settings = _settings(_content(path))
        read = read._replace(exclude_patterns=_exclude_patterns(settings))
        read = read._replace(rooms=_rooms(settings))
        return read._replace(wing=_wing(settings, wing))
    except _CrashCause as fault:
        cause, cure = f"{path.name} crashes the project mine", f"mend {path.name}: {fault.cure}"
        return read._replace(crash=Exclusion(cause, by_design=False, detail=fault.what, cure=cure))
