"""Small modal screens: choose from a list, type a line, read the help."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, OptionList, Static

from inspector.tui.base_screen import Choice
from inspector.tui.options import Options
from inspector.tui.palette import palette_for
from inspector.view.glyphs import printable
from inspector.view.wording import Said

T = TypeVar("T")
_MOST_LISTED = 300


class Dialog(ModalScreen[T | None]):
    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > #frame {
        width: 100; max-width: 96%; height: auto; max-height: 92%;
        border: round $accent; background: $surface; padding: 0 1;
    }
    Dialog OptionList { height: auto; max-height: 65vh; margin-top: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [Binding("escape", "dismiss(None)", "Close")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def on_mount(self) -> None:
        frame = self.query_one("#frame")
        frame.border_title, frame.border_subtitle = Text(printable(self._heading)), "esc closes"


class Picker(Dialog[str]):
    BINDINGS = [
        Binding(key, f"move('{action}')")
        for key, action in (
            ("down", "cursor_down"),
            ("up", "cursor_up"),
            ("pagedown", "page_down"),
            ("pageup", "page_up"),
        )
    ]

    def __init__(self, heading: str, choices: Sequence[Choice]) -> None:
        super().__init__(heading)
        self._choices = choices
        self._listed: list[Choice] = []

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield Input(placeholder="type to search", compact=True)
            yield Options(markup=False, compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self._list("")

    def _list(self, query: str) -> None:
        words, palette = query.lower().split(), palette_for(self.app)
        found = [c for c in self._choices if all(word in f"{c.label} {c.detail}".lower() for word in words)]
        # A match in the name beats one in the description.
        found.sort(
            key=lambda c: (
                c.label.lower() != query.lower(),
                not all(word in c.label.lower() for word in words),
            )
        )
        self._listed = found[:_MOST_LISTED]
        options = self.query_one(OptionList).clear_options()
        options.add_options(
            palette.text(Said(printable(c.label)), Said(f"  {printable(c.detail)}", "dim")) for c in self._listed
        )
        options.highlighted = 0 if found else None
        more = f"the first {_MOST_LISTED} of {len(found):,}: type to narrow" if len(found) > _MOST_LISTED else ""
        self.query_one("#frame").border_subtitle = more or ("esc closes" if found else "nothing matches")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._list(event.value)

    async def action_move(self, action: str) -> None:
        await self.query_one(OptionList).run_action(action)

    def on_input_submitted(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._listed[event.option_index].value)


class _PathSuggester(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            names = sorted(path.name + "/" * path.is_dir() for path in Path(folder + slash).expanduser().iterdir())
        except (OSError, ValueError, RuntimeError):
            return None
        return next((folder + slash + name for name in names if name.startswith(start) and name.isprintable()), None)


class Prompt(Dialog[str]):
    """`describe` says something about the text as it is typed."""

    def __init__(
        self,
        heading: str,
        value: str = "",
        describe: Callable[[str], Sequence[Said]] | None = None,
        *,
        path: bool = False,
    ) -> None:
        super().__init__(heading)
        self._value = value if value.isprintable() else printable(value)
        self._describe = describe
        self._suggester = _PathSuggester(use_cache=False, case_sensitive=True) if path else None

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield Input(self._value, compact=True, suggester=self._suggester)
            yield Static(markup=False)

    def on_mount(self) -> None:
        self._tell(self._value)

    def _tell(self, value: str) -> None:
        lines = self._describe(value) if self._describe else ()
        self.query_one(Static).update(Text("\n").join(palette_for(self.app).text(line) for line in lines))

    def on_input_changed(self, event: Input.Changed) -> None:
        self._tell(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Reading(Dialog[None]):
    BINDINGS = [Binding("q,question_mark,f1", "dismiss(None)", "Close")]

    def __init__(self, heading: str, lines: Sequence[Sequence[Said]]) -> None:
        super().__init__(heading)
        self._lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame"):
            yield Static(Text("\n").join(palette_for(self.app).text(*line) for line in self._lines))
