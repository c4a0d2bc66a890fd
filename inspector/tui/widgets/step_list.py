"""The side panel: one line for each step, and links for the mouse in its border."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Commanded
from inspector.tui.widgets.options import Options
from inspector.view.session.panel import StepLine, step_lines
from inspector.view.session.session import Session
from inspector.view.text.wording import Said, clipped

_LINKS = {"+ add": "add", "×": "remove", "↑": "move_up", "↓": "move_down", "undo": "undo", "redo": "redo"}
_PREFIX = 6  # pointer, bullet, number and their spaces
_BULLET_COLUMNS = 3
_ROOM_FOR_BOTH_COUNTS = 30
_FRAME = 3  # the borders and the scroll bar
# A family's prefix says least, so below this width it goes, from all its names alike.
_ROOM_FOR_PREFIX = {"conversations_": 53, "opencode_": 44}


def _shortened(name: str, width: int) -> str:
    for prefix, needed in _ROOM_FOR_PREFIX.items():
        if name.startswith(prefix) and width < needed:
            return "…" + name.removeprefix(prefix)
    return name


def _prompt(line: StepLine, selected: bool, width: int, palette: Palette) -> Content:
    counts = line.status.text if width >= _ROOM_FOR_BOTH_COUNTS else line.status.text.partition(" +")[0]
    status = (" ⇅ " if line.order_matters else " ") + counts
    room, star = max(width - _PREFIX - len(status), 4), "*" if line.loaded else ""
    name = clipped(_shortened(line.name, width), room - len(star)) + star
    is_quiet = line.status == Said("", "dim")
    switch = Said("●", "good") if line.enabled else Said("○", "dim")
    return palette.line(
        Said("▸" if selected else " "),  # the highlight alone cannot be seen without colour
        Said("◆", "dim") if line.fixed else switch,
        Said(f" {line.number:>2} ", "dim"),
        Said(name.ljust(room), "plain" if line.enabled and not is_quiet else "dim"),
        Said(status, line.status.tone),
    )


class StepList(Options, inherit_bindings=False):
    """Its keys are the session's commands, so that the selection is always the session's."""

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._dragged: int | None = None
        self._drawn: list[tuple[StepLine, bool, int, Palette]] = []

    def draw(self, lines: list[StepLine], selected: int, width: int, palette: Palette) -> None:
        wanted = [(line, index == selected, width, palette) for index, line in enumerate(lines)]
        if len(wanted) != len(self._drawn):
            self.set_options(_prompt(*line) for line in wanted)
        else:
            for index, line in enumerate(wanted):
                if line != self._drawn[index]:
                    self.replace_option_prompt_at_index(index, _prompt(*line))
        self._drawn, self.highlighted = wanted, selected

    def on_mouse_down(self, event: events.MouseDown) -> None:
        index, at = event.style.meta.get("option"), event.get_content_offset(self)
        if index is None or index >= len(self._drawn) or not at:
            return
        line, *_ = self._drawn[index]
        is_transform = not line.fixed
        on_bullet = at.x < _BULLET_COLUMNS
        self._dragged = index if is_transform and not on_bullet else None
        self.capture_mouse()  # a step may be dropped below the last
        self.post_message(Commanded("toggle_at" if is_transform and on_bullet else "select", index))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        dragged, self._dragged = self._dragged, None
        self.release_mouse()
        target = event.get_content_offset_capture(self).y + self.scroll_offset.y
        if dragged is not None and target != dragged:
            self.post_message(Commanded("move", dragged, target))

    async def _on_click(self, event: events.Click) -> None:
        """The press has been obeyed already, and may have left the selection where it was."""
        event.prevent_default()


class StepPanel(Vertical):
    """The border is not the list's own, because a list as high as the screen repaints all its empty lines too."""

    DEFAULT_CLASSES = "panel"
    BORDER_TITLE = "Pipeline"
    BORDER_SUBTITLE = "  ".join(f"[@click=screen.do('{name}')]{label}[/]" for label, name in _LINKS.items())

    def __init__(self) -> None:
        super().__init__()
        self.steps = StepList()
        self.side_width = 0

    def compose(self) -> ComposeResult:
        yield self.steps

    def draw(self, session: Session, palette: Palette) -> None:
        self.steps.draw(step_lines(session), session.state.selected, self.side_width - _FRAME, palette)

    def on_click(self) -> None:
        self.steps.focus()
