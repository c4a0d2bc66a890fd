"""What the inspector's and the review's screens share: actions, the footer, dialogs, and errors as notices."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from textual import events
from textual.app import SystemCommand
from textual.binding import ActiveBinding, Binding
from textual.content import Content
from textual.keys import format_key
from textual.screen import Screen
from textual.timer import Timer

from inspector.core.mining.settings import caveats
from inspector.core.sources.saving import check_target
from inspector.core.system.errors import InspectorError
from inspector.tui.palette import TONE_CLASSES, Palette
from inspector.tui.widgets.base import ChangeWanted, Choice, Foot, QuitWanted
from inspector.view.text.embedder import LEGEND as UNSEEN_LEGEND
from inspector.view.text.glyphs import LEGEND, printable
from inspector.view.text.wording import StyledText


def _shown_key(key: str) -> str:
    *modifiers, bare = key.split("+")
    return "".join("⇧" if modifier == "shift" else f"{modifier}+" for modifier in modifiers) + format_key(bare)


class Action(NamedTuple):
    """Something that a key does on a screen. This one record gives its binding, palette entry and line of help."""

    name: str
    keys: str
    about: str
    run: Callable[[Any], object]  # given the screen
    bound_by_widget: bool = False  # a widget binds its keys, so the screen does not

    @property
    def shown_keys(self) -> list[str]:
        return list(map(_shown_key, self.keys.split(",")))


Actions = dict[str, Sequence[Action]]
"""A screen's actions, by the heading that they have in the help."""


_NOTICE_SECONDS = 8
_MOST_NOTICE_ROWS = 4
_SIGNS = (
    "In the diff, a small number after a change names its stage. ⇅ marks a stage whose swap with the next would "
    "change the output, and * your own code. In a conversation, − marks a line with lost text, [-…-] that text, "
    f"▸ a folded turn and ┊ an abandoned branch. {UNSEEN_LEGEND}."
)
_MOUSE = (
    "Click a tab to open it, a step's ● to toggle it, or a character to learn its story. Drag a step to move it. "
    "Drag over text to select it, and press Ctrl+C to copy it."
)


class BaseScreen(Screen[Any]):
    """A screen that draws itself again after each action, and shows a refusal as a notice in its footer."""

    COMPONENT_CLASSES = TONE_CLASSES

    palette: Palette
    first_keys: Sequence[tuple[str, str]] = ()  # the few that the help opens on

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._actions = actions
        self._footer: dict[str, str] = {}
        self.foot = Foot()
        self.notice = StyledText("")
        self._notice_timer: Timer | None = None
        for group in actions.values():
            for action in group:
                if not action.bound_by_widget:
                    self._bindings.bind(action.keys, f"screen.do({action.name!r})", action.about, show=False)

    def draw(self) -> None:
        """Bring every widget up to date."""
        raise NotImplementedError

    def footer_labels(self) -> dict[str, str]:
        """Give the footer's label for each action that suits the moment, the most useful first."""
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

    def on_resize(self) -> None:
        self._show_notice(self.notice)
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
        return next(action for group in self._actions.values() for action in group if action.name == name)

    def on_change_wanted(self, wanted: ChangeWanted) -> None:
        self.attempt(wanted.change)

    def action_do(self, name: str) -> None:
        """Run the action that a key is bound to. Whatever the last notice said has been read by now."""
        self._show_notice(StyledText(""))
        self.attempt(partial(self._action(name).run, self))

    def attempt(self, change: Callable[[], object]) -> None:
        try:
            change()
        except InspectorError as error:
            self.tell(error, trouble=True)
        self.redraw()

    def post_change(self, change: Callable[[], None]) -> None:
        """Have a change run in the screen's own thread. Background threads call this."""
        self.post_message(events.Callback(partial(self.attempt, change)))

    def commands(self) -> Iterator[SystemCommand]:
        for group in self._actions.values():
            for action in group:
                key = Content(f"key: {action.shown_keys[0]}").markup
                yield SystemCommand(action.about, key, partial(self.action_do, action.name))

    def _labels_that_fit(self) -> dict[str, str]:
        labels = list(self.footer_labels().items())
        widths = [len(self._action(name).shown_keys[0]) + len(label) + 3 for name, label in labels]
        while len(labels) > 1 and sum(widths) > self.app.size.width:
            dropped = max(len(labels) - 4, 0)  # the last three say how to get around, out and help
            del labels[dropped], widths[dropped]
        return dict(labels)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The bindings that the footer shows. Most keys work everywhere, so these are the few that suit the moment."""
        offered = {}
        for name, label in self._footer.items():
            action = self._action(name)
            key = action.keys.split(",")[0]
            binding = Binding(key, f"screen.do({name!r})", label, key_display=action.shown_keys[0])
            offered[key] = ActiveBinding(self, binding, enabled=True, tooltip=action.about)
        return offered

    # Talking to the user

    @property
    def notice_rows(self) -> int:
        """The rows at the foot of the screen: one for the keys, or as many as a notice needs."""
        rows = Content(self.notice.text).get_height({}, max(self.app.size.width - 2, 1))
        return max(min(rows, _MOST_NOTICE_ROWS), 1)

    def _show_notice(self, notice: StyledText) -> None:
        if not notice.text and not self.notice.text:
            return
        self.notice = notice
        self.foot.notice.update(Content(notice.text))
        self.foot.set_class(bool(notice.text), "telling").set_class(notice.tone == "warning", "trouble")
        self.foot.styles.height = self.notice_rows

    def tell(self, message: object, *, trouble: bool = False) -> None:
        """Show a notice in place of the footer's keys, where it covers nothing, until the next key or for a while."""
        self._show_notice(StyledText(printable(message), "warning" if trouble else "plain"))
        if self._notice_timer:
            self._notice_timer.stop()
        clear = partial(self.attempt, partial(self._show_notice, StyledText("")))
        self._notice_timer = self.set_timer(_NOTICE_SECONDS * self.notice_rows, clear)

    def tell_caveats(self, modes: Collection[str | None]) -> None:
        """Tell how the MemPalace on this machine differs from the one that is imitated, if a mine is followed."""
        if any(modes) and (found := caveats(of_chats="convos" in modes)):
            self.tell(" · ".join(filter(None, [self.notice.text, *found])))

    def _then(self, use: Callable[[str], object]) -> Callable[[str | None], None]:
        return lambda answer: None if answer is None else self.attempt(partial(use, answer))

    def pick(
        self,
        heading: str,
        choices: Sequence[Choice],
        use: Callable[[str], object],
        complete: Callable[[], Sequence[Choice]] | None = None,
    ) -> None:
        from inspector.tui.dialogs import Picker  # slow to import

        self.app.push_screen(Picker(heading, self.palette, choices, complete), self._then(use))

    def ask(
        self,
        heading: str,
        value: str,
        use: Callable[[str], object],
        describe: Callable[[str], Sequence[StyledText]] | None = None,
        *,
        path: bool = False,
    ) -> None:
        from inspector.tui.dialogs import Prompt  # slow to import

        self.app.push_screen(Prompt(heading, self.palette, value, describe, path=path), self._then(use))

    def ask_path(self, heading: str, value: str, use: Callable[[Path], object], *, writes: bool = False) -> None:
        def path_of(text: str) -> Path:
            return Path(os.path.expanduser(text.replace("\0", "")))

        def describe(text: str) -> list[StyledText]:
            if writes and os.path.isfile(path_of(text)):
                try:
                    check_target(path_of(text))
                except InspectorError as error:
                    return [StyledText(printable(error), "error")]
                return [StyledText("This file exists: Enter replaces it.", "warning")]
            return [StyledText("→ completes a name", "dim")]

        self.ask(heading, value, lambda text: text and use(path_of(text)), describe, path=True)

    def show_text(self, heading: str, lines: Sequence[Sequence[StyledText]]) -> None:
        from inspector.tui.dialogs import TextDialog  # slow to import

        self.app.push_screen(TextDialog(heading, self.palette, lines))

    def show_help(self) -> None:
        """Show the keys that matter most, and below them the signs and all the other keys."""

        def key_line(keys: str, about: str) -> list[StyledText]:
            return [StyledText(f"  {keys:11} ", "key"), StyledText(about)]

        lines = [key_line(*row) for row in self.first_keys]
        if lines:
            lines += [[], [StyledText(_MOUSE)], [], [StyledText("Scroll down for the signs and every key.", "dim")], []]
            lines += [[StyledText("Signs", "strong")], [StyledText(LEGEND)], [StyledText(_SIGNS)], []]
        for heading, group in self._actions.items():
            lines.append([StyledText(heading, "strong")])
            lines += (key_line(" ".join(action.shown_keys), action.about) for action in group)
            lines.append([])
        self.show_text("Help", lines[:-1])


def _switch_theme(screen: BaseScreen) -> None:
    screen.app.theme = "textual-light" if screen.app.current_theme.dark else "textual-dark"


ON_EVERY_SCREEN = (
    Action("theme", "T", "Light or dark theme", _switch_theme),
    Action("help", "question_mark,f1", "Help", BaseScreen.show_help),
    Action("quit", "q", "Quit", lambda screen: screen.app.post_message(QuitWanted())),
)
