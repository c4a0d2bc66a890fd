"""A box to type a source into, with every stage's output beneath it."""

from rich.segment import Segment
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input

from inspector.core.sources.source import Source
from inspector.tui.session_canvas import Attempt, SessionCanvas
from inspector.view.escapes import escape, unescape
from inspector.view.glyphs import printable
from inspector.view.session import Session
from inspector.view.wording import Said

_START = r"  caf\xe9 \r\n\r\n\r\n\r\nnext\0"


class _EscapedInput(Input):
    def _on_paste(self, event: events.Paste) -> None:
        """A plain Input keeps only the first line of a paste."""
        event.prevent_default().stop()
        # Terminals send each pasted line break as a CR.
        self.insert_text_at_cursor(escape(event.text if "\n" in event.text else event.text.replace("\r", "\n")))


class _Outputs(SessionCanvas):
    def compose_lines(self) -> list[list[Segment]]:
        stages = self.session.trace.stages if self.session.ready else []
        if self.inner.height != min(len(stages), 6):
            self.styles.height = min(len(stages), 6)
        texts = (printable(stage.output[:300] if stage.output is not None else stage.summary) for stage in stages)
        lines = [
            self.segments(Said(f"{n:>2} ", "dim"), Said(text.replace(" ", "·"))) for n, text in enumerate(texts, 1)
        ]
        return lines[max(min(self.session.state.stage, len(lines)) - 6, 0) :]


class Scratchpad(Vertical):
    DEFAULT_CSS = "Scratchpad { height: auto; } Scratchpad _Outputs { height: 1; }"

    def __init__(self, session: Session, attempt: Attempt) -> None:
        super().__init__()
        self._session = session
        self._attempt = attempt
        self.border_title = "Scratchpad"
        self.border_subtitle = r"escapes: \r \n \t \0 \xff \u00a0 · enter goes to the pipeline"

    def compose(self) -> ComposeResult:
        yield _EscapedInput(_START, compact=True)
        yield _Outputs(self._session, self._attempt)

    def on_mount(self) -> None:
        self.query_one(Input).focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._attempt(
            lambda: self._session.open(Source("scratchpad", unescape(event.value)), self._session.state.pipeline)
        )

    def on_input_submitted(self) -> None:
        self.screen.query_one("PipelinePanel").focus()
