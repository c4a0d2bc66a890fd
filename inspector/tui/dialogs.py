"""Small modal screens: choose from a list, type a line, read some text."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, OptionList, Static

from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Choice, SafeOptionList, label_border
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import StyledText

T = TypeVar("T")
_SECONDS_TO_PAINT = 0.1  # a busy thread would slow the first screen
_MOST_LISTED = 300


class Dialog(ModalScreen[T | None]):
    """A framed box over the screen. It closes with an answer, or with None on Esc."""

    BINDINGS = [Binding("escape", "close", "Close")]

    def __init__(self, heading: str, palette: Palette) -> None:
        super().__init__()
        self._heading = heading
        self._palette = palette
        self._answered = False

    def on_mount(self) -> None:
        label_border(self.query_one("#frame"), printable(self._heading), "esc closes")

    def answer(self, result: T | None) -> None:
        """Close with a result, but only once: a second answer from a fast key would close the screen beneath."""
        if not self._answered and self.is_active:
            self._answered = True
            self.dismiss(result)

    def action_close(self) -> None:
        self.answer(None)


class Picker(Dialog[str]):
    """A dialog that narrows a list of choices as the user types.

    If the choices are only the first of many, `complete` gives them all, and runs in a thread once they are shown.
    """

    BINDINGS = [
        Binding("down", "move('cursor_down')"),
        Binding("up", "move('cursor_up')"),
        Binding("pagedown", "move('page_down')"),
        Binding("pageup", "move('page_up')"),
    ]

    def __init__(
        self,
        heading: str,
        palette: Palette,
        choices: Sequence[Choice],
        complete: Callable[[], Sequence[Choice]] | None = None,
    ) -> None:
        super().__init__(heading, palette)
        self._choices = choices
        self._complete = complete
        self._listed: list[Choice] = []
        self._query: str | None = None

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield Input(placeholder="type to search", compact=True)
            yield SafeOptionList(markup=False, compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self.call_next(self._list, "")
        if complete := self._complete:
            loader = Thread(target=lambda: self.call_later(self._take_all, complete()), daemon=True)
            self.set_timer(_SECONDS_TO_PAINT, loader.start)

    def _take_all(self, choices: Sequence[Choice]) -> None:
        """List all the choices in place of the first few, and stay on the one that is highlighted."""
        if not self._complete or not self.is_attached:
            return
        options, query = self.query_one(OptionList), self._query or ""
        chosen = None if options.highlighted is None else self._listed[options.highlighted]
        self._choices, self._complete, self._query = choices, None, None
        self._list(query)
        if chosen in self._listed:
            options.highlighted = self._listed.index(chosen)

    def _list(self, query: str) -> None:
        if query == self._query:
            return
        self._query, words = query, query.lower().split()

        def has_words(text: str) -> bool:
            return all(word in text.lower() for word in words)

        found = [choice for choice in self._choices if has_words(f"{choice.label} {choice.detail}")]
        # A match in the name beats one in the description.
        found.sort(key=lambda choice: (choice.label.lower() != query.lower(), not has_words(choice.label)))
        self._listed = found[:_MOST_LISTED]
        options = self.query_one(OptionList).clear_options()
        options.add_options(
            self._palette.line(StyledText(printable(choice.label)), StyledText(f"  {printable(choice.detail)}", "dim"))
            for choice in self._listed
        )
        options.highlighted = 0 if found else None
        more = f"the first {_MOST_LISTED} of {len(found):,}: type to narrow" if len(found) > _MOST_LISTED else ""
        more = "reading the rest…" if self._complete else more
        self.query_one("#frame").border_subtitle = more or ("esc closes" if found else "nothing matches")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._list(event.value)

    async def action_move(self, action: str) -> None:
        await self.query_one(OptionList).run_action(action)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._list(event.value)
        if self._complete and not self._listed:
            self._take_all(self._complete())
        if (index := self.query_one(OptionList).highlighted) is not None:
            self.answer(self._listed[index].value)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_index < len(self._listed):
            self.answer(self._listed[event.option_index].value)


class _PathSuggester(Suggester):
    """This completes a typed path with the first name in its folder that fits."""

    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.basename(value)
        folder = value.removesuffix(start)
        slash = "/" if folder.endswith("/") else os.sep
        try:
            paths = Path(folder).expanduser().iterdir()
            names = sorted(path.name + slash if path.is_dir() else path.name for path in paths)
        except (OSError, ValueError, RuntimeError):
            return None
        return next((folder + name for name in names if name.startswith(start) and name.isprintable()), None)


class Prompt(Dialog[str]):
    """A dialog that asks for a line of text. `describe` says something about the text as it is typed."""

    def __init__(
        self,
        heading: str,
        palette: Palette,
        value: str,
        describe: Callable[[str], Sequence[StyledText]] | None,
        *,
        path: bool,
    ) -> None:
        super().__init__(heading, palette)
        self._value = printable(value)
        self._describe = describe
        self._suggester = _PathSuggester(use_cache=False, case_sensitive=True) if path else None

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield Input(self._value, compact=True, suggester=self._suggester)
            yield Static(self._described(self._value))

    def _described(self, value: str) -> Content:
        return self._palette.lines(self._describe(value) if self._describe else ())

    def on_input_changed(self, event: Input.Changed) -> None:
        self.query_one(Static).update(self._described(event.value))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)


class TextDialog(Dialog[None]):
    """A dialog that only shows some text."""

    BINDINGS = [Binding("q,question_mark,f1", "close", "Close")]

    def __init__(self, heading: str, palette: Palette, lines: Sequence[Sequence[StyledText]]) -> None:
        super().__init__(heading, palette)
        self._lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame"):
            yield Static(Content("\n").join(self._palette.line(*line) for line in self._lines))
