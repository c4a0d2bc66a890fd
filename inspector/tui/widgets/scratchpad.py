"""A box to type a source into, with every stage's output beneath it."""

from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from inspector.core.sources.source import Source
from inspector.tui.palette import Palette
from inspector.tui.widgets.base import ChangeWanted, FixedText
from inspector.view.session.session import Session
from inspector.view.text.glyphs import SPACE, escape, printable, unescape
from inspector.view.text.wording import StyledText

_START = r"  caf\xe9 \r\n\r\n\r\n\r\nnext\0"


class _EscapedInput(Input):
    """A one-line box in which escapes stand for line breaks and other controls."""

    def on_mount(self) -> None:
        self.select_all()  # not on getting the focus, which may come after a key that was typed ahead

    def _on_paste(self, event: events.Paste) -> None:
        """Write a paste's line breaks as escapes, since a plain Input keeps only its first line."""
        event.prevent_default().stop()
        # Terminals send each pasted line break as a CR.
        self.insert_text_at_cursor(escape(event.text if "\n" in event.text else event.text.replace("\r", "\n")))


class Scratchpad(Vertical):
    """The dock's page for typing. Each key makes a new source for the session."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.input = _EscapedInput(_START, compact=True, select_on_focus=False)
        self._outputs = FixedText()
        super().__init__(self.input, self._outputs)

    def on_input_changed(self, event: Input.Changed) -> None:
        session, source = self._session, Source("scratchpad", unescape(event.value))
        self.post_message(ChangeWanted(lambda: session.open(source, session.state.pipeline)))

    def on_input_submitted(self) -> None:
        self.screen.focus_next()

    def draw(self, rows: int, palette: Palette) -> None:
        session, shown = self._session, rows - 1
        stages = session.trace.stages if session.ready else []
        first = max(sum(stage.number <= session.state.step.stage for stage in stages) - shown, 0)
        lines = []
        for stage in stages[first : first + shown]:
            text = printable(stage.summary if stage.output is None else stage.output[:300])
            lines.append(palette.line(StyledText(f"{stage.number:>2} ", "dim"), StyledText(text.replace(" ", SPACE))))
        self._outputs.show(Content("\n").join(lines))
