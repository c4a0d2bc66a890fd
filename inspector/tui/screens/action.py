"""What a key does. Its binding, its palette entry and its line in the help all come from one `Action`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from textual.binding import Binding, BindingType

_KEY_NAMES = {
    "question_mark": "?", "slash": "/", "right_square_bracket": "]", "left_square_bracket": "[", "equals_sign": "=",
    "greater_than_sign": ">", "less_than_sign": "<", "plus": "+", "minus": "-", "shift+up": "⇧↑", "shift+down": "⇧↓",
    "up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup",
    "number_sign": "#",
}  # fmt: skip


class Action(NamedTuple):
    name: str
    keys: str
    about: str
    run: Callable[[Any], object]  # given the screen
    bound_by_widget: bool = False  # its keys work only while one widget has the focus

    @property
    def shown_keys(self) -> list[str]:
        return [_KEY_NAMES.get(key, key) for key in self.keys.split(",")]

    @property
    def binding(self) -> Binding:
        return Binding(self.keys, f"screen.do({self.name!r})", self.about, show=False)


Actions = dict[str, Sequence[Action]]
"""By heading."""


def bindings_of(actions: Actions) -> list[BindingType]:
    return [action.binding for group in actions.values() for action in group if not action.bound_by_widget]
