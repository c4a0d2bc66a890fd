"""The app: it opens the first screen, and leaves the terminal as it found it."""

import gc
import os
import signal
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.notifications import SeverityLevel
from textual.screen import Screen

from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.core.system.files import to_utf8
from inspector.core.system.host import STOP_SIGNALS
from inspector.tui.actions import ACTIONS
from inspector.tui.base_screen import BaseScreen
from inspector.tui.inspector_screen import InspectorScreen
from inspector.tui.typeahead import KeyHandled, Typeahead
from inspector.tui.widgets.base import FolderWanted, SaveWanted
from inspector.view.session.launch import Inspect, Learn
from inspector.view.text.glyphs import printable
from inspector.view.work.background import Background, Job

if TYPE_CHECKING:
    from inspector.view.review.launch import ReviewLaunch


_SECONDS_TO_LEAVE = 3


class InspectorApp(App[None]):
    """The terminal program. It owns the work that must outlive a screen: saving files, and keys typed ahead."""

    TITLE = "Transform inspector"
    CSS_PATH = "app.tcss"
    BINDINGS = [Binding("ctrl+c", "copy_or_quit", show=False, priority=True)]  # or a dialog or a box would swallow it

    def __init__(self, launch: "Inspect | Learn | ReviewLaunch") -> None:
        super().__init__()
        self._launch = launch
        self.typeahead = Typeahead(self)
        self._saves: dict[Background, Path] = {}
        self._quits_once_saved = False

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if is_typed and self.typeahead.holds(event):
            return
        await super().on_event(event)
        if is_typed and self.screen_stack:
            self.typeahead.delivered()

    def on_key_handled(self, marker: KeyHandled) -> None:
        self.typeahead.returned(marker)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = True,
    ) -> None:
        """Show a notice in the footer of the screen that is in view, since Textual's toasts would cover the work."""
        screen = next(screen for screen in reversed(self.screen_stack) if isinstance(screen, BaseScreen))
        screen.attempt(lambda: screen.tell(message, trouble=severity != "information"))

    def on_save_wanted(self, wanted: SaveWanted) -> None:
        def done(result: object) -> None:
            del self._saves[background]
            if isinstance(result, InspectorError):
                self._quits_once_saved = False
                self.notify(f"{wanted.path} is not written: {result}", severity="error")
            elif self._quits_once_saved and not self._saves:
                self.exit()
            else:
                wanted.done(result)

        background = Background(self.call_later)
        self._saves[background] = wanted.path
        background.start(Job.SAVE, wanted.work, done)

    def on_quit_wanted(self) -> None:
        paths = printable(", ".join(map(str, self._saves.values())))
        if self._saves and not self._quits_once_saved:
            self._quits_once_saved = True
            self.notify(f"Quitting once {paths} is written. Press q again to give that up.")
        else:
            self.exit(message=Text(f"not written: {paths}") if paths else None)

    async def action_quit(self) -> None:
        self.on_quit_wanted()

    def on_unmount(self) -> None:
        for background in self._saves:
            background.cancel()

    def get_default_screen(self) -> Screen[Any]:
        launch = self._launch
        if isinstance(launch, Inspect):
            return InspectorScreen(launch, ACTIONS)
        if isinstance(launch, Learn):
            return InspectorScreen(Inspect(Source("lesson", b"")), ACTIONS, lesson=launch.lesson)
        from inspector.tui.review_screen import ReviewScreen  # slow to import

        return ReviewScreen(launch)

    def on_folder_wanted(self, message: FolderWanted) -> None:
        # These are slow to import.
        from inspector.tui.review_screen import ReviewScreen
        from inspector.view.review.launch import ReviewFolder

        screen = ReviewScreen(ReviewFolder.as_by_default(message.folder), chosen=message.chosen)
        self.push_screen(screen)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            yield from screen.commands()
        yield SystemCommand("Choose a theme", "Any of Textual's themes", self.action_change_theme)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(to_utf8(text).decode())  # it would raise on a lone surrogate

    def action_copy_or_quit(self) -> None:
        """Copy what the user has selected. With no selection, Ctrl+C quits, as it does everywhere else."""
        in_a_box = getattr(self.focused, "selected_text", None)
        if in_a_box == getattr(self.focused, "value", None):  # a box opens with all of its text selected
            in_a_box = None
        if selected := self.screen.get_selected_text() or in_a_box:
            self.copy_to_clipboard(selected)
        else:
            self.on_quit_wanted()


def run_app(launch: "Inspect | Learn | ReviewLaunch") -> int:
    app = InspectorApp(launch)

    def leave(*_: object) -> None:
        """Quit in the usual way, so that the terminal is restored. If that gets stuck, a timer ends it."""
        timer = threading.Timer(_SECONDS_TO_LEAVE, os._exit, [1])
        timer.daemon = True
        timer.start()
        app.call_later(app.exit)

    for number in STOP_SIGNALS:
        signal.signal(number, leave)
    gc.set_threshold(20_000)
    gc.freeze()  # what has been imported will never be garbage, and walking it would stall a repaint
    app.run()
    return app.return_code or 0
