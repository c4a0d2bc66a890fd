"""Rows of clickable key hints: the footer, and the panel's buttons."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.segment import Segment
from textual import events

from inspector.tui.canvas import Canvas
from inspector.tui.palette import Palette


class Hint(NamedTuple):
    key: str
    label: str
    action: str

    @property
    def parts(self) -> tuple[str, str]:
        return f" {self.key} " if self.key else " ", f"{self.label} " if self.label else ""


def _fitting(hints: Sequence[Hint], width: int) -> list[Hint]:
    """If they do not all fit, the last is kept and those before it go."""
    shown = list(hints)
    while len(shown) > 1 and sum(len("".join(hint.parts)) for hint in shown) > width:
        del shown[-2]
    return shown


def hint_segments(hints: Sequence[Hint], palette: Palette, width: int) -> list[Segment]:
    pairs = (zip(hint.parts, ("key", ""), strict=True) for hint in _fitting(hints, width))
    return [Segment(text, palette(tone)) for pair in pairs for text, tone in pair]


async def click_hint(widget: Canvas, hints: Sequence[Hint], x: int) -> None:
    for hint in _fitting(hints, widget.inner.width):
        x -= len("".join(hint.parts))
        if x < 0:
            await widget.run_action(f"screen.do({hint.action!r})")
            return


class HintBar(Canvas):
    DEFAULT_CSS = "HintBar { height: 1; background: $panel; }"

    def __init__(self, hints: Callable[[], Sequence[Hint]]) -> None:
        super().__init__()
        self._hints = hints

    def compose_lines(self) -> Iterator[list[Segment]]:
        yield hint_segments(self._hints(), self.palette, self.inner.width)

    async def on_click(self, event: events.Click) -> None:
        await click_hint(self, self._hints(), event.x)
