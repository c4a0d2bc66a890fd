"""Rescuing the chat that is open."""

from functools import partial
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.tui.widgets.messages import SaveWanted
from inspector.view.text.wording import joined


def _rescue(screen: Workbench) -> None:
    # These are slow to import.
    from inspector.core.rescue.rescuing import Rescued, rescue
    from inspector.view.text.rescue import rescue_lines

    source = screen.session.state.source
    if not source.is_chat:
        raise InspectorError("only a chat can be rescued: this source has no conversation")

    app = screen.app

    def report(target: Path, rescued: Rescued) -> None:
        if screen.is_attached:
            screen.show_text("Rescue", rescue_lines(rescued, target))
        else:
            app.notify(joined(rescue_lines(rescued, target)[0]), markup=False)

    def write(target: Path) -> None:
        # In a thread, since a worker that is cancelled would be killed in mid-write.
        app.post_message(SaveWanted(target, lambda _: rescue([source], target), partial(report, target)))

    screen.ask_path("Rescue this chat: write its transcript into the folder", "rescued", write)


RESCUE = Action("rescue", "W", "Rescue this chat: write a transcript that MemPalace mines whole", _rescue)
