"""The text around the diff: the title bar, the sanitizer's verdict, the detail, an explanation and a lesson."""

from rich.cells import cell_len
from textual.content import Content
from textual.widgets import Static

from inspector.tui.palette import Palette
from inspector.tui.widgets.text_box import TextBox
from inspector.view.session import panel
from inspector.view.session.session import Session
from inspector.view.text.drawers import BY_AN_ADAPTER, assumes_an_adapter
from inspector.view.text.wording import Said, source_facts, source_name

_WIDE = 100
_LEAST_OF_A_NAME = 8


class TitleBar(Static):
    _content_shown = Content()

    def draw(self, session: Session, palette: Palette) -> None:
        width, status = self.app.size.width - 2, panel.status_line(session)
        name, facts = source_name(session.trace), f" · {source_facts(session.trace, brief=width <= _WIDE)}  "
        if width - len(facts) - cell_len(status.text) < _LEAST_OF_A_NAME:
            facts = "  "
        room = max(width - len(facts) - cell_len(status.text), _LEAST_OF_A_NAME)
        title = palette.line(Said(name, "strong")).truncate(room, ellipsis=True)
        content = title + palette.line(Said(facts + " " * (room - title.cell_length)), status)
        if not content.is_same(self._content_shown):
            self._content_shown = content
            self.update(content, layout=False)


class WelcomeBox(TextBox):
    def draw(self, session: Session, palette: Palette) -> None:
        lines = [
            Said("See what happens to a file on its way into MemPalace. This one is a sample."),
            Said("Red is removed, green added. ↵ line feed, ␍ CR, · space, ² done by stage 2."),
            Said("L starts the lessons · o opens your own file · ? lists the keys", "strong"),
        ]
        self.show("Welcome", palette.lines(lines), "esc closes")


class SanitizerBox(TextBox):
    def draw(self, session: Session, palette: Palette) -> None:
        title, lines = panel.sanitizer_lines(session)
        self.show(title, palette.lines(lines), "what it would do")


class DetailBox(TextBox):
    """It grows to hold an error, a traceback or a verdict."""

    def draw(self, session: Session, palette: Palette) -> None:
        trouble, cursor = panel.trouble(session), session.in_view.cursor
        if cursor or not trouble:
            lines = panel.detail_lines(session)
            if not cursor and not session.verifying and assumes_an_adapter(session.trace):
                lines.append(Said(BY_AN_ADAPTER, "dim"))
            self.show("Why" if cursor else "About", palette.lines(lines))
            return
        is_new = self.show("Verdict" if session.state.on_adapter else "Problem", palette.lines(trouble))
        if is_new and any("Traceback" in line.text for line in trouble):  # its end matters most
            self.scroll_end(animate=False)
