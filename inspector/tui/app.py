"""The app: it opens the first screen, and leaves the terminal as it found it."""

import gc
import signal
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from inspector.core.disk.files import to_utf8
from inspector.core.sources.source import Source
from inspector.tui.screens.base import BaseScreen
from inspector.tui.screens.inspecting import InspectorScreen
from inspector.tui.widgets.messages import FolderWanted
from inspector.view.session.launch import Inspect, Learn

if TYPE_CHECKING:
    from inspector.view.review.launch import ReviewLaunch


class InspectorApp(App[None]):
    TITLE = "Transform inspector"
    CSS_PATH = "app.tcss"

    def __init__(self, launch: "Inspect | Learn | ReviewLaunch") -> None:
        super().__init__()
        self._launch = launch

    def get_default_screen(self) -> Screen[Any]:
        launch = self._launch
        if isinstance(launch, Inspect):
            return InspectorScreen(launch)
        if isinstance(launch, Learn):
            return InspectorScreen(Inspect(Source("lesson", b"")), lesson=launch.lesson)
        from inspector.tui.screens.reviewing import ReviewScreen  # slow to import

        return ReviewScreen(launch)

    def on_folder_wanted(self, message: FolderWanted) -> None:
        # These are slow to import.
        from inspector.tui.screens.reviewing import ReviewScreen
        from inspector.view.review.launch import ReviewFolder

        screen = ReviewScreen(ReviewFolder.as_by_default(message.folder), chosen=message.chosen)
        self.push_screen(screen)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            yield from screen.commands()
        yield SystemCommand("Choose a theme", "Any of Textual's themes", self.action_change_theme)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(to_utf8(text).decode())  # it would raise on a lone surrogate

    def action_help_quit(self) -> None:
        """With no text selected, Ctrl+C quits, as it does everywhere else."""
        self.exit()


def run_app(launch: "Inspect | Learn | ReviewLaunch") -> int:
    app = InspectorApp(launch)
    for number in (signal.SIGTERM, signal.SIGHUP):  # leave by the door, so that the terminal is restored
        signal.signal(number, lambda *_: app.call_later(app.exit))
    gc.set_threshold(20_000)
    gc.freeze()  # what has been imported will never be garbage, and walking it would stall a repaint
    app.run()
    return app.return_code or 0
