"""What the inspector's and the review's screens share: actions, the footer, dialogs, and errors as notices."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import SystemCommand
from textual.binding import ActiveBinding
from textual.content import Content
from textual.screen import Screen

from inspector.core.errors import InspectorError
from inspector.core.mining.installed import caveats
from inspector.core.saving import check_target
from inspector.tui.palette import TONE_CLASSES, Palette
from inspector.tui.screens.action import Action, Actions
from inspector.tui.screens.choice import Choice
from inspector.tui.widgets.messages import QuitWanted
from inspector.view.text.glyphs import LEGEND, printable
from inspector.view.text.wording import Said

_SIGNS = (
    "In the diff, a small number after a change names its stage. ⇅ marks a stage whose swap with the next would "
    "change the output, and * your own code. In a conversation, − marks a line with lost text, [-…-] that text, "
    "▸ a folded turn and ┊ an abandoned branch. Click a step's ● to toggle it, and drag a step to move it. "
    "Drag over text to select it, and press Ctrl+C to copy it. Ctrl+P opens the palette."
)


class BaseScreen(Screen[Any]):
    ACTIONS: ClassVar[Actions] = {}
    COMPONENT_CLASSES = TONE_CLASSES

    palette: Palette
    _footer: dict[str, str] = {}
    _last_told = ""

    def draw(self) -> None:
        """Bring every widget up to date."""
        raise NotImplementedError

    def footer_labels(self) -> dict[str, str]:
        """By action, the most useful first. The last is always shown."""
        raise NotImplementedError

    def begin(self) -> None:
        """Start whatever the screen was opened for."""

    def on_mount(self) -> None:
        self.palette = Palette(self)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self._follow_theme))
        self.attempt(self.begin)

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self._follow_theme)

    def on_resized(self) -> None:
        self.redraw()

    def _follow_theme(self) -> None:
        if (palette := Palette(self)) != self.palette:
            self.palette = palette
        self.redraw()

    def redraw(self) -> None:
        self.draw()
        if (labels := self._labels_that_fit()) != self._footer:
            self._footer = labels
            self.refresh_bindings()

    # Actions

    def _action(self, name: str) -> Action:
        return next(action for group in self.ACTIONS.values() for action in group if action.name == name)

    def action_do(self, name: str) -> None:
        self.attempt(partial(self._action(name).run, self))

    def attempt(self, change: Callable[[], object]) -> None:
        try:
            change()
        except InspectorError as error:
            self.tell(error, trouble=True)
        self.redraw()

    def post_change(self, change: Callable[[], None]) -> None:
        """Called from background threads."""
        self.post_message(events.Callback(partial(self.attempt, change)))

    def commands(self) -> Iterator[SystemCommand]:
        for group in self.ACTIONS.values():
            for action in group:
                key = Content(f"key: {action.shown_keys[0]}").markup
                yield SystemCommand(action.about, key, partial(self.action_do, action.name))

    def _labels_that_fit(self) -> dict[str, str]:
        labels = list(self.footer_labels().items())
        widths = [len(self._action(name).shown_keys[0]) + len(label) + 3 for name, label in labels]
        while len(labels) > 1 and sum(widths) > self.app.size.width:
            del labels[-2], widths[-2]
        return dict(labels)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """What the footer shows. Most keys work everywhere, so it offers those that suit the moment."""
        offered = {}
        for name, label in self._footer.items():
            action = self._action(name)
            key = action.keys.split(",")[0]
            binding = replace(action.binding, key=key, description=label, show=True, key_display=action.shown_keys[0])
            offered[key] = ActiveBinding(self, binding, enabled=True, tooltip=action.about)
        return offered

    # Talking to the user

    def tell(self, message: object, *, trouble: bool = False) -> None:
        if not trouble or str(message) == self._last_told:
            self.app.clear_notifications()  # a stack of them would hide the work
        self._last_told = str(message)
        self.notify(printable(message), severity="warning" if trouble else "information", markup=False)

    def tell_caveats(self, modes: Collection[str | None]) -> None:
        if any(modes):
            for caveat in caveats(of_chats="convos" in modes):
                self.notify(caveat, markup=False, timeout=8)

    def _then(self, use: Callable[[str], object]) -> Callable[[str | None], None]:
        return lambda answer: None if answer is None else self.attempt(partial(use, answer))

    def pick(self, heading: str, choices: Sequence[Choice], use: Callable[[str], object]) -> None:
        from inspector.tui.screens.dialogs import Picker  # slow to import

        self.app.push_screen(Picker(heading, self.palette, choices), self._then(use))

    def ask(
        self,
        heading: str,
        value: str,
        use: Callable[[str], object],
        describe: Callable[[str], Sequence[Said]] | None = None,
        *,
        path: bool = False,
    ) -> None:
        from inspector.tui.screens.dialogs import Prompt  # slow to import

        self.app.push_screen(Prompt(heading, self.palette, value, describe, path=path), self._then(use))

    def ask_path(self, heading: str, value: str, use: Callable[[Path], object], *, writes: bool = False) -> None:
        def path_of(text: str) -> Path:
            return Path(os.path.expanduser(text.replace("\0", "")))

        def describe(text: str) -> list[Said]:
            if writes and os.path.isfile(path_of(text)):
                try:
                    check_target(path_of(text))
                except InspectorError as error:
                    return [Said(printable(error), "error")]
                return [Said("This file exists: Enter replaces it.", "warning")]
            return [Said("→ completes a name", "dim")]

        self.ask(heading, value, lambda text: text and use(path_of(text)), describe, path=True)

    def show_text(self, heading: str, lines: Sequence[Sequence[Said]]) -> None:
        from inspector.tui.screens.dialogs import Reading  # slow to import

        self.app.push_screen(Reading(heading, self.palette, lines))

    def show_help(self) -> None:
        lines: list[list[Said]] = []
        for heading, group in self.ACTIONS.items():
            lines.append([Said(heading, "strong")])
            lines += ([Said(f"  {' '.join(action.shown_keys):11} ", "key"), Said(action.about)] for action in group)
            lines.append([])
        self.show_text("Help", [*lines, [Said("Signs", "strong")], [Said(LEGEND)], [Said(_SIGNS)]])


def _switch_theme(screen: BaseScreen) -> None:
    screen.app.theme = "textual-light" if screen.app.current_theme.dark else "textual-dark"


ON_EVERY_SCREEN = (
    Action("theme", "T", "Light or dark theme", _switch_theme),
    Action("help", "question_mark,f1", "Help", BaseScreen.show_help),
    Action("quit", "q", "Quit", lambda screen: screen.app.post_message(QuitWanted())),
)
