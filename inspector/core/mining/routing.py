"""The wing and the room that a mine files a source in, each with its reason."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from inspector.core.mining.project_file import ProjectFile, Room, read_project_file
from inspector.core.mining.settings import Mine, Mode
from inspector.core.secrets import starred
from inspector.core.system.host import relative_path

DEFAULT_ROOM = "general"
TOOLS_WING = "wing_api"
SCORED_CHARACTERS: dict[Mode, int] = {"projects": 2000, "convos": 3000}
CHAT_ROOMS = tuple(
    Room(name, tuple(keywords.split()))
    for name, keywords in {
        "technical": "code python function bug error api database server deploy git test debug refactor",
        "architecture": "architecture design pattern structure schema interface module component service layer",
        "planning": "plan roadmap milestone deadline priority sprint backlog scope requirement spec",
        "decisions": "decided chose picked switched migrated replaced trade-off alternative option approach",
        "problems": "problem issue broken failed crash stuck workaround fix solved resolved",
    }.items()
)
_TOOL_FOLDERS = (".codex", ".gemini", ".claude/projects")
_MOST_NAMED = 3  # keywords in a reason, and words for each keyword
_MOST_LETTERS = 15  # of a word, on each side of a keyword


class Routing(NamedTuple):
    """Where a mine files a source. Each reason is a clause that can follow "because".

    `room` is None if the file gets no drawer, and `wing` is None if nothing tells it.
    """

    wing: str | None
    wing_reason: str
    room: str | None
    room_reason: str
    rooms: tuple[Room, ...] = ()  # those that the mine chooses from


class _Chosen(NamedTuple):
    """A wing or a room, and the reason for it."""

    name: str | None
    reason: str


def normalised_wing(name: str) -> str:
    """Turn the name of a file or folder into that of a wing."""
    return re.sub("[ -]", "_", name.lower()).strip("_")


def _wing_of(mined: Path, mode: Mode | Literal["extract"], project: ProjectFile | None) -> _Chosen:
    """Choose the wing for a mine of this path that has no --wing."""
    if project:
        return _Chosen(project.wing, f"{project.path.name} names {'it' if project.wing else 'none that can be used'}")
    mined = Path(os.path.realpath(mined))
    if mode == "convos":
        for folder in _TOOL_FOLDERS:
            if f"/{folder}/" in f"{mined.as_posix()}/":
                return _Chosen(TOOLS_WING, f"every chat under {folder} goes there unless --wing is given")
    if os.path.isfile(mined):
        with_folder = f"its folder's mine would give `{normalised_wing(mined.parent.name)}`"
        return _Chosen(normalised_wing(mined.name), f"a file mined alone gives its own name; {with_folder}")
    return _Chosen(normalised_wing(mined.name), f"the mined folder is called '{mined.name}'")


def default_wing(path: Path, mode: Mode | Literal["extract"]) -> str | None:
    """Return the wing that `mempalace mine PATH --mode MODE` gives, or None if the folder's yaml gives it none."""
    return _wing_of(path, mode, read_project_file(path) if mode == "projects" else None).name


def _names_match(one: str, other: str) -> bool:
    """Tell whether two names are equal apart from case, or one is a whole token of the other."""
    one, other = one.lower(), other.lower()
    return one == other or any(
        part and part in re.split("[-_./]", whole) for part, whole in ((one, other), (other, one))
    )


def _room_by_path(path: PurePath, rooms: Sequence[Room]) -> _Chosen | None:
    """Choose a room by a file's path from the mined folder, or return None if the path suggests none."""
    for folder in path.as_posix().replace("\\", "/").split("/")[:-1]:
        for room in rooms:
            if _names_match(folder, room.name):
                return _Chosen(room.name, f"the file is under a folder called '{folder}'")
            for keyword in room.keywords:
                if _names_match(folder, keyword):
                    return _Chosen(room.name, f"the folder '{folder}' matches its keyword '{keyword}'")
    for room in rooms:
        if _names_match(path.stem, room.name):
            return _Chosen(room.name, f"the file is called '{path.name}'")
    return None


def _listed(parts: Sequence[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def _some(parts: Iterable[str], what: str) -> list[str]:
    """Keep the first few parts, and say how many more there are."""
    parts = list(parts)
    if len(parts) <= _MOST_NAMED + 1:
        return parts
    return [*parts[:_MOST_NAMED], f"{len(parts) - _MOST_NAMED} more {what}"]


def _words_with(keyword: str, text: str) -> list[str]:
    """List the different words of a text that hold a keyword. A run that is long or has digits may be a secret."""
    letters = rf"[^\W\d_]{{0,{_MOST_LETTERS}}}"
    return list(dict.fromkeys(re.findall(rf"(?<![^\W_]){letters}{re.escape(keyword)}{letters}(?![^\W_])", text)))


def _evidence(hits: Counter[str], text: str) -> str:
    """Say where some keywords occur. One that is only ever a part of other words is what surprises people."""
    if "" in hits:
        return "it has an empty keyword, which matches everywhere"
    whole, inside = [], []
    for keyword, _ in hits.most_common():
        words = _words_with(keyword, text)
        if keyword in words or not words:
            whole.append(f"'{keyword}'")
        else:
            inside.append(f"'{keyword}' occurs in " + _listed(_some((f"'{word}'" for word in words), "words")))
    clauses = [f"the text has {_listed(_some(whole, 'keywords'))}"] if whole else []
    return "; ".join(clauses + _some(inside, "keywords are parts of words"))


def _room_by_text(opening: str, rooms: Sequence[Room], mode: Mode) -> _Chosen:
    """Choose the room whose keywords score highest. A project counts each occurrence, and a chat each keyword once."""
    lowered = opening[: SCORED_CHARACTERS[mode]].lower()
    hits: dict[str, Counter[str]] = {room.name: Counter() for room in rooms}
    for room in rooms:
        for keyword in map(str.lower, (*room.keywords, room.name) if mode == "projects" else room.keywords):
            if count := lowered.count(keyword):
                hits[room.name][keyword] += count if mode == "projects" else 1
    most = max(found.total() for found in hits.values())
    if not most:
        where = "in its path or " if mode == "projects" else "in "
        return _Chosen(DEFAULT_ROOM, f"no room's keyword is {where}its first {SCORED_CHARACTERS[mode]:,} characters")
    best, *tied = (name for name, found in hits.items() if found.total() == most)
    tie = f"; it ties with {_listed([f'`{name}`' for name in tied])}, and is listed first" if tied else ""
    quotable = starred(opening)[: SCORED_CHARACTERS[mode]].lower()
    return _Chosen(best, _evidence(hits[best], quotable) + tie)


@lru_cache(maxsize=1)  # each conversation of a bundle asks about the same opening
def _chat_room(opening: str) -> _Chosen:
    return _room_by_text(opening, CHAT_ROOMS, "convos")


def _project_room(path: PurePath, opening: str, project: ProjectFile | None) -> _Chosen:
    if not project:
        return _Chosen(DEFAULT_ROOM, "there is no mempalace.yaml to list other rooms")
    if not project.rooms:
        return _Chosen(DEFAULT_ROOM, f"{project.path.name} lists no rooms")
    return _room_by_path(path, project.rooms) or _room_by_text(opening, project.rooms, "projects")


def route(mine: Mine, mined: Path | None, file: Path | None, opening: str | None) -> Routing:
    """Work out where a mine of the path `mined` puts a file. Both paths are None for a source that is no file.

    `opening` is the start of the text that is cut into drawers, or None if the file gets no drawer.
    """
    project = read_project_file(mined, mine.wing) if mined and mine.mode == "projects" else None
    if mine.wing:
        wing = _Chosen(mine.wing, "--wing names it")
    elif mined:
        wing = _wing_of(mined, mine.mode, project)
    else:
        wing = _Chosen(None, "it is in no folder, and no --wing is given")
    if opening is None:
        room = _Chosen(None, "the file gets no drawer")
    elif mine.mode == "convos":
        room = _chat_room(opening)
    else:
        room = _project_room(PurePath(relative_path(file, mined) if file and mined else ""), opening, project)
    return Routing(*wing, *room, CHAT_ROOMS if mine.mode == "convos" else project.rooms if project else ())
