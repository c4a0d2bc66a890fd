"""A box to type a source into, with every stage's output beneath it."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Commanded
from inspector.view.session.session import Session
from inspector.view.text.escapes import escape, unescape
from inspector.view.text.glyphs import SPACE, printable
from inspector.view.text.wording import Said

_START = r"  caf\xe9 \r\n\r\n\r\n\r\nnext\0"
_STAGES_SHOWN = 6


class _EscapedInput(Input):
    def _on_paste(self, event: events.Paste) -> None:
        """A plain Input keeps only the first line of a paste."""
        event.prevent_default().stop()
        # Terminals send each pasted line break as a CR.
        self.insert_text_at_cursor(escape(event.text if "\n" in event.text else event.text.replace("\r", "\n")))


class Scratchpad(Vertical):
    DEFAULT_CLASSES = "panel"
    BORDER_TITLE = "Scratchpad"
    BORDER_SUBTITLE = r"escapes: \r \n \t \0 \xff \u00a0 · enter goes to the pipeline"

    def __init__(self) -> None:
        super().__init__()
        self.input = _EscapedInput(_START, compact=True)
        self._outputs = Static()

    def compose(self) -> ComposeResult:
        yield self.input
        yield self._outputs

    def on_mount(self) -> None:
        self.input.focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        self.post_message(Commanded("type_source", unescape(event.value)))

    def on_input_submitted(self) -> None:
        self.screen.query_one("StepList").focus()

    def draw(self, session: Session, palette: Palette) -> None:
        stages = session.trace.stages if session.ready else []
        up_to_selected = [stage for stage in stages if stage.number <= session.state.step.stage]
        first = max(len(up_to_selected) - _STAGES_SHOWN, 0)
        lines = []
        for stage in stages[first : first + _STAGES_SHOWN]:
            text = stage.summary if stage.output is None else stage.output[:300]
            lines.append(palette.line(Said(f"{stage.number:>2} ", "dim"), Said(printable(text).replace(" ", SPACE))))
        self._outputs.update(Content("\n").join(lines))
