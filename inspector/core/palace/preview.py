"""Running a `mempalace` command on a copy of a palace, to see what it would do to the real one."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from inspector.core.mempalace.command_line import MemPalaceCommand, read_command
from inspector.core.mempalace.config import BACKEND_MARKS, configured_model, palace_marks
from inspector.core.mempalace.recorded import drawers_collection
from inspector.core.mempalace.runner import Runner
from inspector.core.mempalace.sandbox import CommandResult, sandbox
from inspector.core.palace.changes import SourceChange, WrittenDrawer, changes_between
from inspector.core.palace.location import find_palace
from inspector.core.palace.other_copies import OtherCopies
from inspector.core.palace.store import Palace
from inspector.core.system.errors import InspectorError
from inspector.core.system.progress import report_progress
from inspector.core.system.sqlite import read_only, roll_back, tables


class PreviewedSource(NamedTuple):
    """What a command would do to one source, and what of that could not be undone."""

    change: SourceChange
    lost_lines: dict[str, list[str]]  # by the id of each removed drawer that is the only copy of them

    @property
    def erased_corrections(self) -> list[WrittenDrawer]:
        """The removed drawers that somebody has updated. One that was moved counts if its text is nowhere else."""
        modified = (drawer for drawer in self.change.removed if drawer.is_modified)
        return [drawer for drawer in modified if drawer.is_where_filed or drawer.id in self.lost_lines]

    @property
    def undone_moves(self) -> int:
        """How many drawers would leave a wing or room that somebody moved them to."""
        return sum(old.is_modified and not old.is_where_filed for old, _ in self.change.moved)


class Preview(NamedTuple):
    """What a command did to a copy of a palace."""

    palace: Path
    command: MemPalaceCommand
    version: str  # of the MemPalace that ran it
    result: CommandResult
    sources: list[PreviewedSource]
    is_new: bool  # there is no palace at that path yet
    other_model: tuple[str, str] | None  # the palace's embedder and that of the settings, if they differ

    @property
    def is_safe(self) -> bool:
        """True if the command succeeds, and removes no text of which no other copy is known."""
        return self.result.exit_status == 0 and not any(source.lost_lines for source in self.sources)

    def added_as_json(self) -> Iterator[dict[str, Any]]:
        return (drawer.as_json() for source in self.sources for drawer in source.change.added)

    def removed_as_json(self) -> Iterator[dict[str, Any]]:
        for source in self.sources:
            corrected = {drawer.id for drawer in source.erased_corrections}
            for drawer in source.change.removed:
                yield drawer.as_json() | {
                    "only_copy": drawer.id in source.lost_lines,
                    "corrected": drawer.id in corrected,
                }

    def moved_as_json(self) -> Iterator[dict[str, Any]]:
        for old, new in (pair for source in self.sources for pair in source.change.moved):
            yield new.as_json() | dict(zip(("from_wing", "from_room"), old.place, strict=True))


def _drawers_in(folder: Path) -> Palace | None:
    """Open a scratch palace's drawers, if it has come as far as to have tables."""
    for database in palace_marks(folder):
        roll_back(database)  # the command may have died in the middle of a write
        with read_only(database) as connection:
            if "collections" in tables(connection):
                return Palace(folder, database, BACKEND_MARKS[database.name], drawers_collection())
    return None


def preview(palace: Path, words: Sequence[str], runner: Runner) -> Preview:
    """Run `mempalace WORDS` on a copy of a palace, which need not exist yet, and tell what changed."""
    palace = Path(os.path.expanduser(palace))
    palace = find_palace(palace) or palace
    if marks := palace_marks(palace):
        palace = marks[0].parent
    elif os.path.exists(palace) and not os.path.isdir(palace):
        raise InspectorError(f"{palace} is a file: name the palace's folder, or one that does not exist yet")
    command = read_command(words, palace)
    with sandbox(runner, palace) as box:
        if before := _drawers_in(box.palace):
            before = before._replace(file=shutil.copyfile(before.file, box.palace.with_name("before.sqlite3")))
        result = box.run(command.arguments)
        after = _drawers_in(box.palace)
        changes, copies, sources = changes_between(before, after), OtherCopies(after), []
        for done, change in enumerate(changes):
            report_progress(done / len(changes), "looking for other copies of removed text")
            sources.append(PreviewedSource(change, copies.lost_lines(change)))
    recorded, configured = box.model.family, configured_model()
    other_model = (recorded, configured) if recorded and recorded != configured else None
    return Preview(palace, command, box.version, result, sources, not marks, other_model)
