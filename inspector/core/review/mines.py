"""The mines that store a folder as a scan judges it: each chat as a conversation, and the rest as a project.

No one mine does that, and two mines of the whole folder do not either: the conversation mine takes every .md, .txt
and .json file from the project mine, in either order. So the chats are mined first, by paths that hold nothing else,
and the project mine then skips the files that the palace has.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mining.settings import FileOptions, Mode
from inspector.core.review.entry import Entry
from inspector.core.runs.request import Request


class NeededMine(NamedTuple):
    """One run of `mempalace mine`, and the number of files that it is needed for."""

    mode: Mode
    command: list[str]
    files: int


class MixedFolder(NamedTuple):
    """A folder with both chats and project files, its mines in the order to run them, and the files that both want."""

    path: str
    mines: list[NeededMine]
    taken_as_chats: list[str]  # project files that a conversation mine of the whole folder would take
    stored_raw: list[str]  # chats that the conversation mines leave out, and that the project mine then takes

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"mines": [mine._asdict() for mine in self.mines]}


def _command(path: Path, mode: Mode, options: FileOptions) -> list[str]:
    command = ["mempalace", "mine", str(path.absolute()), "--mode", mode]
    if mode == "convos":
        return command + (["--include-subagents"] if options.include_subagents else [])
    command += [] if options.gitignore else ["--no-gitignore"]
    return command + [f"--include-ignored={named}" for named in options.include_ignored]


def _is_taken(entry: Entry, mode: Mode) -> bool:
    """Tell whether a mine of the whole folder would take an entry's file. It may take one that was not looked at."""
    return not (entry.eligibility and entry.eligibility.exclusion(mode))


def _mixed_folder(root: Path, entries: Sequence[Entry], options: FileOptions) -> MixedFolder | None:
    chats = {entry.path for entry in entries if entry.mode == "convos" and entry.drawers}
    project = {entry.path for entry in entries if entry.mode == "projects" and entry.drawers}
    if not chats or not project:
        return None
    others = {entry.path for entry in entries if entry.mode != "convos" and _is_taken(entry, "convos")}
    shared = {folder for path in others for folder in Path(path).parents}

    def widest_path_to(chat: Path) -> Path:
        folders = (folder for folder in reversed(chat.parents) if folder.is_relative_to(root))
        return next((folder for folder in folders if folder not in shared), chat)

    targets = Counter(widest_path_to(Path(chat)) for chat in sorted(chats))
    mines = [NeededMine("convos", _command(path, "convos", options), files) for path, files in targets.items()]
    mines.append(NeededMine("projects", _command(root, "projects", options), len(project)))
    unmined = (entry for entry in entries if entry.mode == "convos" and entry.path not in chats)
    stored_raw = {
        entry.path
        for entry in unmined
        if _is_taken(entry, "projects") and not (_is_taken(entry, "convos") and _is_within(entry, targets))
    }
    return MixedFolder(str(root), mines, sorted(project & others), sorted(stored_raw))


def _is_within(entry: Entry, paths: Iterable[Path]) -> bool:
    return any(Path(entry.path).is_relative_to(path) for path in paths)


def mixed_folders(roots: Iterable[Path], entries: Sequence[Entry], request: Request) -> list[MixedFolder]:
    """Find the scanned folders whose files were judged by more than one kind of mine."""
    if not request.mining or request.mode:
        return []
    options = request.mining.file_options
    found = (_mixed_folder(root, [one for one in entries if _is_within(one, [root])], options) for root in roots)
    return [folder for folder in found if folder]
