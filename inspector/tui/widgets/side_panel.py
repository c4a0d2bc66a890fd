"""The side panel: the pipeline's steps, and under them the sanitizer's flags."""

import math
from collections.abc import Sequence
from functools import partial

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets.option_list import Option

from inspector.core.runs.pipeline import Pipeline
from inspector.tui.palette import Palette
from inspector.tui.widgets.base import Bar, BarLink, ChangeWanted, FixedText, SafeOptionList, TextBox
from inspector.view.drawers_pane import drawer_lines
from inspector.view.session import commands
from inspector.view.session.launch import SampledDrawer
from inspector.view.session.panel import StepLine, sanitizer_lines, step_lines
from inspector.view.session.session import Session
from inspector.view.text.glyphs import clipped
from inspector.view.text.wording import StyledText

_PREFIX = 5  # the pointer, the bullet, the number and a space
_BULLET_COLUMNS = 3
_ROOM_FOR_BOTH_COUNTS = 42
_ROOM_FOR_A_STATUS = 18
_USUAL_WIDTH = 36
_FLAG_ROWS = 2
_FIXED_ROWS = 3 + _FLAG_ROWS  # the bar, the selected step's full name and the sanitizer's title


def side_width(pipeline: Pipeline, screen_width: int) -> int:
    """Give the side panel's columns: enough for its names and counts, as long as the main area keeps half."""
    transforms = [step.transform for step in pipeline.steps]
    longest = max((cell_len(one.name) - len(one.family or "") for one in transforms), default=0)
    share = max(screen_width * 40 // 100, _USUAL_WIDTH, *(cell_len(one.name) + 1 for one in transforms))
    return min(_PREFIX + max(longest, 20) + _ROOM_FOR_A_STATUS, share, screen_width // 2 - 1)


def _name_and_status(line: StepLine, width: int) -> tuple[str, str]:
    """Fit a step's name and status into a row. The name is padded, or cut short if it must be."""
    counts = line.short_status if line.short_status and width < _ROOM_FOR_BOTH_COUNTS else line.status.text
    status = (" ⇅ " if line.order_matters else " ") + counts
    room, star = max(width - _PREFIX - cell_len(status), 4), "*" if line.loaded else ""
    name = clipped(line.short_name, room - len(star)) + star
    return name + " " * (room - cell_len(name)), status


def _step_row(line: StepLine, is_selected: bool, width: int, palette: Palette) -> Content:
    name, status = _name_and_status(line, width)
    switch = StyledText("●", "good") if line.enabled else StyledText("○", "dim")
    return palette.line(
        StyledText("▸" if is_selected else " "),  # the highlight alone cannot be seen without colour
        StyledText("◆", "dim") if line.fixed else switch,
        StyledText(f"{line.number:>2} ", "dim"),
        StyledText(name, "plain" if line.enabled and (line.status.text or line.fixed) else "dim"),
        StyledText(status, line.status.tone),
    )


def _flag_rows(flags: Sequence[StyledText], width: int) -> list[StyledText]:
    """Fit the sanitizer's flags into their rows. Any that do not fit are counted."""
    if len(flags) <= _FLAG_ROWS:
        return list(flags)
    together = "  ".join(flag.text for flag in flags[1:])
    more = f" +{len(flags) - _FLAG_ROWS} more"
    rest = together if cell_len(together) <= width else clipped(flags[1].text, width - len(more)) + more
    return [flags[0], StyledText(rest, "warning")]


class StepList(SafeOptionList, inherit_bindings=False):
    """The steps, under their families' names. The session owns the selection, so this list binds no keys."""

    def __init__(self, session: Session) -> None:
        super().__init__(markup=False)
        self._session = session
        self._dragged: int | None = None
        self._rows: list[Content] = []
        self._step_of_row: list[int] = []  # a heading stands for the step under it
        self._fixed: set[int] = set()

    def draw(self, lines: Sequence[StepLine], selected: int, width: int, palette: Palette) -> None:
        rows: list[Content] = []
        step_of_row: list[int] = []
        headings = set()
        for index, line in enumerate(lines):
            if line.heading:
                headings.add(len(rows))
                rows.append(palette.line(StyledText(f" {line.heading}", "note")))
            rows.append(_step_row(line, index == selected, width, palette))
            step_of_row += [index] * (len(rows) - len(step_of_row))
        if step_of_row != self._step_of_row:
            self.set_options(Option(row, disabled=number in headings) for number, row in enumerate(rows))
        else:
            for number, (row, drawn) in enumerate(zip(rows, self._rows, strict=True)):
                if not row.is_same(drawn):
                    self.replace_option_prompt_at_index(number, row)
        self._rows, self._step_of_row = rows, step_of_row
        self._fixed = {index for index, line in enumerate(lines) if line.fixed}
        self.highlighted = step_of_row.index(selected) + bool(lines[selected].heading)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        row = event.get_content_offset_capture(self).y + self.scroll_offset.y
        if event.x >= self.scrollable_content_region.width or not 0 <= row < len(self._rows):
            return
        if self.get_option_at_index(row).disabled:
            return
        index = self._step_of_row[row]
        is_transform, on_bullet = index not in self._fixed, event.x < _BULLET_COLUMNS
        self._dragged = index if is_transform and not on_bullet else None
        self.capture_mouse()  # a step may be dropped below the last
        command = commands.toggle_at if is_transform and on_bullet else commands.select
        self.post_message(ChangeWanted(partial(command, self._session, index)))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        dragged, self._dragged = self._dragged, None
        self.release_mouse()
        row = event.get_content_offset_capture(self).y + self.scroll_offset.y
        target = self._step_of_row[max(min(row, len(self._rows) - 1), 0)]
        if dragged is not None and target != dragged:
            self.post_message(ChangeWanted(partial(commands.move_step, self._session, dragged, target)))

    async def _on_click(self, event: events.Click) -> None:
        """Ignore the click, since the press that began it has been obeyed already."""
        event.prevent_default()


class SidePanel(Vertical):
    """The pipeline. In a spot check it has a second tab, which shows the drawer that is being checked."""

    def __init__(self, session: Session, buttons: Sequence[BarLink], sampled: SampledDrawer | None) -> None:
        super().__init__()
        self._session = session
        self._buttons = buttons
        self.sampled = sampled
        self.shows_drawer = sampled is not None
        self._laid_out = (0, 0)
        self._bar = Bar()
        self.steps = StepList(session)
        self._full_name = FixedText(id="full-name")
        self._flags = FixedText(id="flags")
        self._drawer = TextBox(id="sampled") if sampled else None

    def compose(self) -> ComposeResult:
        yield from (self._bar, self.steps, self._full_name, self._flags)
        if self._drawer is not None:
            yield self._drawer

    @property
    def focus_target(self) -> Widget:
        """The widget that takes the keys when the panel has the focus."""
        return self._drawer if self.shows_drawer and self._drawer is not None else self.steps

    def wanted_size(self, screen_width: int) -> tuple[int, int]:
        """Give the columns and rows that would show all of it. The main area always keeps half of the screen."""
        if self.shows_drawer:
            return screen_width // 2 - 1, self.app.size.height
        state = self._session.state
        families = {step.transform.family for step in state.steps} - {None}
        return side_width(state.pipeline, screen_width), len(state.steps) + len(families) + _FIXED_ROWS

    def _show_drawer(self, is_shown: bool) -> None:
        self.shows_drawer = is_shown
        self.set_class(is_shown, "sampled")
        self.focus_target.focus()

    def draw(self, width: int, height: int, palette: Palette) -> None:
        width -= 1  # the rule at its right
        self.set_class(self.shows_drawer, "sampled")
        links = [BarLink("Pipeline", partial(self._show_drawer, False), not self.shows_drawer)]
        if self.sampled and self._drawer is not None:
            links.insert(0, BarLink(self.sampled.title, partial(self._show_drawer, True), self.shows_drawer))
            self._drawer.show(Content("\n".join(drawer_lines(self.sampled.drawer, max(width - 2, 2)))))
        self._bar.draw(links if self.sampled else [*links, *self._buttons], "", width, palette)

        lines, selected = step_lines(self._session), self._session.state.selected
        self.steps.draw(lines, selected, width - 1, palette)  # less the scroll bar
        name = lines[selected].name
        is_whole = _name_and_status(lines[selected], width - 1)[0].startswith(name)
        margin = " " if cell_len(name) < width else ""
        self._full_name.show(palette.line(StyledText("" if is_whole else margin + name, "strong")))
        name_rows = max(math.ceil(cell_len(name) / max(width, 1)), 1)
        if (name_rows, height) != self._laid_out:
            self._laid_out = name_rows, height
            self._full_name.styles.height = name_rows
            self.steps.styles.max_height = max(height - _FIXED_ROWS - name_rows + 1, 1)

        title, flags = sanitizer_lines(self._session)
        rows = [flag._replace(text=f" {flag.text}") for flag in _flag_rows(flags, width - 1)]
        self._flags.show(palette.lines([StyledText(f"─ {title} ".ljust(width, "─"), "dim"), *rows]))

    def on_click(self) -> None:
        self.focus_target.focus()
