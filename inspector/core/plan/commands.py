"""A plan, the mines that it can hold, and the reasons for leaving a command out of it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.core.advised_commands import mine_arguments, option
from inspector.core.mining.selection import Selector, is_document
from inspector.core.mining.settings import FileOptions, Mode

MineMode = Mode | Literal["extract"]


class Hazard(Enum):
    """The harm that a command would do because of one file, which keeps the command out of a plan."""

    CORRECTION = auto()
    MOVE = auto()
    INCOMPLETE = auto()
    ONLY_COPY = auto()
    OTHER_WRITER = auto()
    MAYBE_DELETED = auto()
    TWICE = auto()
    RAW_CHAT = auto()
    OTHER_MODE = auto()
    CRASH = auto()
    SECRET = auto()
    IGNORED = auto()
    UNSCANNED = auto()
    TOO_MANY = auto()
    RESCUED_BEFORE = auto()
    SYNC_TAKES_MORE = auto()
    REMAPPED = auto()
    UNKNOWN_PALACE = auto()


class PlannedMine(NamedTuple):
    """One run of `mempalace mine`, on a folder or on one chat."""

    path: Path
    mode: MineMode
    wing: str
    file_options: FileOptions = FileOptions()

    def files(self) -> Iterator[Path]:
        """Yield every file that the mine would open, whichever of them it is meant for."""
        if not self.path.is_dir():
            yield self.path
            return
        options = FileOptions(include_subagents=True) if self.mode == "extract" else self.file_options
        mode: Mode = "projects" if self.mode == "projects" else "convos"  # documents too are sought without .gitignore
        for path, eligibility, is_folder in Selector(self.path, options, mode, self.wing).walk():
            if self.mode != "extract":
                yield from [] if is_folder or eligibility.exclusion(mode) else [path]
            elif is_folder and path.name == "tool-results":
                yield from self._replace(path=path).files()
            elif not is_folder and is_document(path.name) and not path.is_symlink():
                yield path

    def arguments(self, palace: Path) -> list[str]:
        words = mine_arguments(self.path, self.mode, self.wing, palace)
        options = self.file_options
        if self.mode == "convos" and options.include_subagents:
            words.append("--include-subagents")
        if self.mode == "projects":
            words += [] if options.gitignore else ["--no-gitignore"]
            if options.include_ignored:
                words += option("--include-ignored", ",".join(options.include_ignored))
        return words


def real_path(path: str | Path) -> Path:
    """Give the path by which a palace knows a file."""
    return Path(os.path.realpath(path))


class MineStep(NamedTuple):
    """A mine that is in a plan, with its arguments and the number of files that it is needed for."""

    mine: PlannedMine
    command: list[str]
    files: int


class MixedFolder(NamedTuple):
    """A folder with both chats and project files, the plan's mines of it, and the files that both modes would take."""

    path: str
    mines: list[MineStep]
    taken_as_chats: list[str]  # project files that a conversation mine of the whole folder would take
    stored_raw: list[str]  # chats that the conversation mines leave out, and that a project mine would then take

    def as_json(self) -> dict[str, Any]:
        mines = [{"mode": step.mine.mode, "command": step.command, "files": step.files} for step in self.mines]
        return self._asdict() | {"mines": mines}


@dataclass
class MendingPlan:
    """The commands to run, in order, and the files because of which other commands were left out."""

    commands: list[list[str]] = field(default_factory=list)
    left_out: dict[Hazard, list[str]] = field(default_factory=dict)
    mines: list[MineStep] = field(default_factory=list)
    mixed: list[MixedFolder] = field(default_factory=list)

    def leave_out(self, hazard: Hazard, path: Path) -> None:
        self.left_out.setdefault(hazard, []).append(str(path))

    def left_out_paths(self) -> dict[Hazard, list[str]]:
        """Return the files of each hazard, the gravest hazard first, and each file once."""
        return {hazard: sorted(set(self.left_out[hazard])) for hazard in Hazard if hazard in self.left_out}
