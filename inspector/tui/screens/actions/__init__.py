"""Every key of the inspector's screen: the session's commands, and what only a terminal does."""

from collections.abc import Sequence

from inspector.tui.screens.action import Action, Actions
from inspector.tui.screens.actions import editing, exploring, mining, moving, opening, rescuing, saving, searching
from inspector.tui.screens.base import ON_EVERY_SCREEN
from inspector.view.session import commands
from inspector.view.session.commands import Command


def _of_session(table: Sequence[Command]) -> list[Action]:
    def action(command: Command) -> Action:
        name, keys, about, run, in_diff = command
        return Action(name, keys, about, lambda screen: run(screen.session), bound_by_widget=in_diff)

    return list(map(action, table))


ACTIONS: Actions = {
    "Pipeline": (*_of_session(commands.PIPELINE), *editing.ACTIONS),
    "Diff": (moving.ENTER_DIFF, *_of_session(commands.DIFF)),
    "Chats": (*_of_session(commands.CONVERSATION), rescuing.RESCUE),
    "Drawers": (*_of_session(commands.DRAWERS), *mining.ACTIONS),
    "Why": (searching.SEARCH, *exploring.ACTIONS, moving.SAMPLE_FOLDER),
    "Compare": _of_session(commands.COMPARE),
    "Sources and files": (*opening.ACTIONS, *moving.BETWEEN_SOURCES, *saving.ACTIONS),
    "Anywhere": (moving.BACK_OUT, *ON_EVERY_SCREEN),
}
