"""A plan in words: its commands for a shell, and why others were left out. Every front end shows these lines."""

from inspector.core.plan.commands import Hazard, MendingPlan
from inspector.core.system.host import shell_line
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.review import some_names
from inspector.view.text.wording import StyledText

PLAN_TITLE = "The plan"
# Each follows "Left out: ", and {files} names the files at stake.
_LEFT_OUT = {
    Hazard.CORRECTION: "a mine that would erase corrections to the drawers of {files}. Correct the file as well, "
    "and then mine it yourself.",
    Hazard.MOVE: "a mine that would put the drawers of {files} in another wing or room than they are in now.",
    Hazard.INCOMPLETE: "a mine that would bring back the absent drawers of {files}, which may have been deleted on "
    "purpose. If they were not, mine it yourself.",
    Hazard.ONLY_COPY: "a mine that would replace the drawers of {files}, which may be the only copy of older text.",
    Hazard.OTHER_WRITER: "a mine of {files}, which would delete or double the drawers that got there in another way, "
    "such as by hand or by a sweep.",
    Hazard.MAYBE_DELETED: "a mine that would store {files}, which an earlier mine could have stored. The drawers may "
    "have been deleted on purpose. If they were not, mine it yourself.",
    Hazard.TWICE: "a mine that would store {files}, whose text is stored from another file.",
    Hazard.RAW_CHAT: "a mine that would store {files} as raw JSON. Move that out of the folder, or for a project list "
    "it under exclude_patterns in mempalace.yaml, and check again.",
    Hazard.OTHER_MODE: "a mine that would take {files} in the wrong mode.",
    Hazard.CRASH: "a mine that would crash on {files}.",
    Hazard.SECRET: "a mine that would store something like a secret from {files}. Take it out, and check again.",
    Hazard.IGNORED: "a mine with --mode extract, which would also store {files} though a .gitignore matches it.",
    Hazard.UNSCANNED: "a mine that can only take a whole folder, and so also {files} that this scan did not check. "
    "Scan the whole folder.",
    Hazard.TOO_MANY: "{files}, since a mine takes such a file only by name, and one command cannot name them all. "
    "Name those that you need with --include-ignored.",
    Hazard.RESCUED_BEFORE: "a second rescue of {files}, which changed after the first. It would replace a transcript "
    "that may be the only copy of older text.",
    Hazard.SYNC_TAKES_MORE: "`mempalace sync`, which could also delete the drawers of {files}. They may be the only "
    "copy of that text, or were meant to be kept.",
    Hazard.REMAPPED: "every command, since MemPalace knows a file by its old path, and would store a moved one twice.",
    Hazard.UNKNOWN_PALACE: "every command, since the inspector has not read the collection that a mine would write to, "
    "and so cannot tell what it would replace.",
}
_NEEDS_EXTRA = "--mode extract needs `pip install 'mempalace[extract]'`."


def plan_commands(plan: MendingPlan) -> list[str]:
    return [shell_line(command) for command in plan.commands]


def plan_notes(plan: MendingPlan) -> list[str]:
    """Say what was left out and why, and what the reader must know before running the commands."""
    notes = [
        "Left out: " + _LEFT_OUT[hazard].format(files=_named(paths)) for hazard, paths in plan.left_out_paths().items()
    ]
    if any(step.mine.mode == "extract" for step in plan.mines):
        notes.append(_NEEDS_EXTRA)
    if plan.commands:
        notes.append("Run this:" if len(plan.commands) == 1 else "Run these in order, and stop if one fails:")
    return [printable(note) for note in notes]


def _named(paths: list[str]) -> str:
    return some_names(paths) if len(paths) == 1 else f"{counted(len(paths), 'file')} ({some_names(paths)})"


def plan_lines(plan: MendingPlan) -> list[StyledText]:
    """Give the whole plan, with the commands last. There are no lines if there is nothing to say."""
    return [*map(StyledText, plan_notes(plan)), *(StyledText(line, "strong") for line in plan_commands(plan))]
