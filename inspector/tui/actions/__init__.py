"""Everything that the user can do on the inspector's screen, as one table."""

from inspector.tui.actions import comparing, editing, exploring, looking, storing
from inspector.tui.base_screen import Actions

ACTIONS: Actions = {
    "Pipeline": editing.ACTIONS,
    "Diff": looking.ACTIONS,
    "Why": exploring.ACTIONS,
    "Compare": comparing.ACTIONS,
    "Sources and files": storing.ACTIONS,
}
