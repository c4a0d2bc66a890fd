"""A bordered box of text that scrolls and can be selected."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

_LEAST_LINES = 3  # as in app.tcss


def label_border(widget: Widget, title: str, subtitle: str | None = None) -> None:
    """Never parsed as markup. Setting a label repaints the whole widget, so an unchanged one is left alone."""
    wanted = Content(title)
    if widget.border_title != wanted.markup:
        widget.border_title = wanted
    if subtitle is not None and (widget.border_subtitle or "") != Content(subtitle).markup:
        widget.border_subtitle = Content(subtitle) if subtitle else None


class TextBox(VerticalScroll):
    DEFAULT_CLASSES = "panel"

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._text = Static()
        self._content = Content()

    def compose(self) -> ComposeResult:
        yield self._text

    def allow_focus(self) -> bool:
        """Tab passes over a box that has nothing to scroll."""
        return self.max_scroll_y > 0

    def _lines_for(self, content: Content) -> int:
        return max(content.get_height({}, max(self._text.size.width, 1)), _LEAST_LINES)

    def show(self, title: str, content: Content, subtitle: str = "") -> bool:
        """Whether the text is new."""
        label_border(self, title, subtitle)
        if content.is_same(self._content):
            return False
        # Laying out the screen costs as much as the rest of a key's repaint, so it is done only if the height changes.
        resized = not self._text.size.width or self._lines_for(content) != self._lines_for(self._content)
        self._content = content
        self._text.update(content, layout=resized)
        self.scroll_y = self.scroll_target_y = 0
        return True
