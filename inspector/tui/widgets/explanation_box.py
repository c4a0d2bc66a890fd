"""The selected transform's explanation, beside the diff."""

from collections.abc import Iterator
from functools import lru_cache

from textual.content import Content

from inspector.tui.palette import Palette
from inspector.tui.widgets.messages import Resized
from inspector.tui.widgets.text_box import TextBox
from inspector.view.diff.paint import toned
from inspector.view.learn.explanations import Explanation, explain, explain_transform
from inspector.view.session.session import Session
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said

_explained = lru_cache(maxsize=64)(explain_transform)


def _paragraphs(explanation: Explanation, palette: Palette, width: int) -> Iterator[Content]:
    yield Content(printable(explanation.description.does))
    if rows := explanation.example_rows(width):
        yield palette.line(Said("\nExample", "strong"))
    for row in rows:
        if isinstance(row, Said):
            yield palette.line(row)
        else:
            yield Content.assemble(*((text, palette.style(*tones)) for text, tones in toned(row)))
    for heading, text in explanation.sections():
        yield palette.line(Said(f"\n{heading}\n", "strong"), Said(text))


class ExplanationBox(TextBox):
    """With no `name`, it follows the selection."""

    def __init__(self, name: str | None) -> None:
        super().__init__()
        self._explained_name = name

    def allow_focus(self) -> bool:
        return True

    def on_resize(self) -> None:
        self.post_message(Resized())

    def draw(self, session: Session, palette: Palette) -> None:
        if self._explained_name:
            explanation = explain(self._explained_name, session.request.catalogue)
        else:
            explanation = _explained(session.state.step.transform)
        width = self.size.width - 2  # a sign, and the scroll bar
        self.show(
            printable(explanation.name), Content("\n").join(_paragraphs(explanation, palette, width)), "esc closes"
        )
