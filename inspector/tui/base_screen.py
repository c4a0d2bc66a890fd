"""What the inspector's and the review's screens share: one table of actions, and errors that become notices."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from inspector.core.errors import InspectorError
from inspector.tui.canvas import redraw_canvases
from inspector.tui.hints import Hint
from inspector.view.glyphs import LEGEND, printable
from inspector.view.wording import Said

_KEY_NAMES = {
    "question_mark": "?", "slash": "/", "right_square_bracket": "]", "left_square_bracket": "[", "equals_sign": "=",
    "greater_than_sign": ">", "less_than_sign": "<", "plus": "+", "minus": "-", "shift+up": "⇧↑", "shift+down": "⇧↓",
    "up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup",
}  # fmt: skip
_SIGNS = (
    "In the diff, a small number after a change names its stage. ⇅ marks a stage whose swap with the next would "
    "change the output, and * your own code. Click a row's ● to toggle it, and drag a row to move it. "
    "Ctrl+P opens the palette."
)


class Choice(NamedTuple):
    value: str
    label: str
    detail: str = ""


class Action(NamedTuple):
    """One thing the user can do. Its key, its palette entry and its line in the help all come from here."""

    name: str
    keys: str
    about: str
    run: Callable[[Any], object]

    @property
    def shown_keys(self) -> list[str]:
        return [_KEY_NAMES.get(key, key) for key in self.keys.split(",")]


def _switch_theme(screen: "BaseScreen") -> None:
    screen.app.theme = "textual-light" if screen.app.current_theme.dark else "textual-dark"


SWITCH_THEME = Action("theme", "T", "Light or dark theme", _switch_theme)

Actions = dict[str, Sequence[Action]]
"""By heading."""


def bindings_of(actions: Actions) -> list[BindingType]:
    return [
        Binding(a.keys, f"do({a.name!r})", a.about, show=False, id=a.name) for group in actions.values() for a in group
    ]


class BaseScreen(Screen[Any]):
    ACTIONS: ClassVar[Actions] = {}

    def _action(self, name: str) -> Action:
        return next(action for group in self.ACTIONS.values() for action in group if action.name == name)

    def hint(self, name: str, label: str) -> Hint:
        return Hint(self._action(name).shown_keys[0], label, name)

    def action_do(self, name: str) -> None:
        self.attempt(partial(self._action(name).run, self))

    def commands(self) -> Iterator[SystemCommand]:
        for action in (action for group in self.ACTIONS.values() for action in group):
            yield SystemCommand(
                action.about,
                "key: " + action.shown_keys[0].replace("[", "\\["),
                partial(self.action_do, action.name),
            )

    def attempt(self, change: Callable[[], object]) -> None:
        try:
            change()
        except InspectorError as error:
            self.tell(error, trouble=True)
        self.redraw()

    def redraw(self) -> None:
        redraw_canvases(self)

    def tell(self, message: object, *, trouble: bool = False) -> None:
        if not trouble:
            self.app.clear_notifications()  # a stack of them would hide the work
        self.notify(printable(message), severity="warning" if trouble else "information", markup=False)

    def _then(self, use: Callable[[str], object]) -> Callable[[str | None], None]:
        return lambda answer: None if answer is None else self.attempt(partial(use, answer))

    def pick(self, heading: str, choices: Sequence[Choice], use: Callable[[str], object]) -> None:
        from inspector.tui.dialogs import Picker

        self.app.push_screen(Picker(heading, choices), self._then(use))

    def ask(
        self,
        heading: str,
        value: str,
        use: Callable[[str], object],
        describe: Callable[[str], Sequence[Said]] | None = None,
    ) -> None:
        from inspector.tui.dialogs import Prompt

        self.app.push_screen(Prompt(heading, value, describe), self._then(use))

    def ask_path(self, heading: str, value: str, use: Callable[[Path], object], *, writes: bool = False) -> None:
        from inspector.tui.dialogs import Prompt

        def path_of(text: str) -> Path:
            return Path(os.path.expanduser(text.replace("\0", "")))

        def describe(text: str) -> list[Said]:
            replaces = writes and os.path.isfile(path_of(text))
            return [
                Said("This file exists: Enter replaces it.", "warning")
                if replaces
                else Said("→ completes a name", "dim")
            ]

        self.app.push_screen(
            Prompt(heading, value, describe, path=True), self._then(lambda text: text and use(path_of(text)))
        )

    def show_help(self) -> None:
        from inspector.tui.dialogs import Reading

        lines: list[list[Said]] = []
        for heading, group in self.ACTIONS.items():
            lines += [
                [Said(heading, "strong")],
                *([Said(f"  {' '.join(a.shown_keys):11} ", "key"), Said(a.about)] for a in group),
                [],
            ]
        self.app.push_screen(Reading("Help", [*lines, [Said("Signs", "strong")], [Said(LEGEND)], [Said(_SIGNS)]]))
