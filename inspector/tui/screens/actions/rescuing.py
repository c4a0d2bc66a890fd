"""Rescuing the chat that is open."""

from functools import partial
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.view.work.background import Job


def _rescue(screen: Workbench) -> None:
    # These are slow to import.
    from inspector.core.rescue.rescuing import Rescued, rescue
    from inspector.view.text.rescue import rescue_lines

    source = screen.session.state.source
    if not source.is_chat:
        raise InspectorError("only a chat can be rescued: this source has no conversation")

    def report(target: Path, rescued: Rescued | InspectorError) -> None:
        if isinstance(rescued, InspectorError):
            raise rescued
        screen.show_text("Rescue", rescue_lines(rescued, target))

    def write(target: Path) -> None:
        # In a thread, since a worker that is cancelled would be killed in mid-write.
        work = partial(rescue, [source], target)
        screen.session.background.submit(Job.RESCUE, work, partial(report, target), in_process=True)

    screen.ask_path("Rescue this chat: write its transcript into the folder", "rescued", write)


RESCUE = Action("rescue", "W", "Rescue this chat: write a transcript that MemPalace mines whole", _rescue)
