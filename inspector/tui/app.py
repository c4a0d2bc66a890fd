"""The app: it opens the first screen, and holds the styles that screens share."""

import gc
import signal
from collections.abc import Iterable
from typing import Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from inspector.core.sources.source import Source
from inspector.tui.base_screen import BaseScreen
from inspector.tui.inspector_screen import InspectorScreen
from inspector.view.launch import Inspect, Launch, Learn


class InspectorApp(App[None]):
    TITLE = "Transform inspector"
    CSS = """
    PipelinePanel, DiffView, SanitizerBox, DetailBox, PageView, LessonBox, Scratchpad, ResultList,
    ReviewList, ReviewDetail {
        border: round $foreground 25%;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 60%;
    }
    PipelinePanel:focus, DiffView:focus, PageView:focus, ResultList:focus, Scratchpad:focus-within {
        border: round $accent;
    }
    #body { height: 1fr; }
    #body > PageView { width: 50; height: 1fr; }
    #main > PageView { height: 2fr; }
    .reading DetailBox, .short SanitizerBox, .short DetailBox { display: none; }
    """

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self._launch = launch

    def get_default_screen(self) -> Screen[Any]:
        launch = self._launch
        if isinstance(launch, Inspect):
            return InspectorScreen(launch)
        if isinstance(launch, Learn):
            return InspectorScreen(Inspect(Source("lesson", b"")), lesson=launch.lesson)
        from inspector.tui.review_screen import ReviewScreen

        return ReviewScreen(launch)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            yield from screen.commands()
        yield SystemCommand("Choose a theme", "Any of Textual's themes", self.action_change_theme)

    def action_help_quit(self) -> None:
        """Ctrl+C quits, as it does everywhere else."""
        self.exit()


def run_app(launch: Launch) -> int:
    app = InspectorApp(launch)
    for number in (signal.SIGTERM, signal.SIGHUP):  # leave by the door, so that the terminal is restored
        signal.signal(number, lambda *_: app.call_later(app.exit))
    gc.set_threshold(20_000)
    gc.freeze()  # what has been imported will never be garbage, and walking it would stall a repaint
    app.run()
    return app.return_code or 0
