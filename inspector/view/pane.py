"""The interface of the main area of the screen, which shows a diff, a conversation or a list of drawers."""

from enum import Enum
from typing import NamedTuple, Protocol

from inspector.core.trace import Place
from inspector.view.text.wording import StyledText


class View(Enum):
    """What the main area can show. The value is the label of its tab."""

    CONVERSATION = "Conversation"
    DIFF = "Diff"
    DRAWERS = "Drawers"


class TonedText(NamedTuple):
    """A piece of a row, with the tones that colour it. Where two tones disagree, the later one wins."""

    text: str
    tones: tuple[str, ...] = ()


class ScrollExtent(NamedTuple):
    """The position of a scroll bar: the number of rows above the view, and the number of rows in all."""

    above: int
    total: int


class Story(NamedTuple):
    """What the character, turn or drawer under the cursor is, and what became of it."""

    identity: str
    fate: str
    stage: int | None  # the stage that changed it, if any did
    whereabouts: StyledText | None = None  # its drawers, if a mine is followed
    unseen: StyledText | None = None  # why the embedder does not see it, if it does not


class Pane(Protocol):
    """The rows in view, with a cursor and a selection. A pane lays out only what is in view, so any size is quick."""

    height: int

    @property
    def cursor(self) -> object:
        """The cursor's position in the pane's own terms, or None if there is no cursor."""

    @property
    def story(self) -> Story | None:
        """The story of what is under the cursor."""

    @property
    def selected_text(self) -> str | None:
        """The text that the user has dragged over."""

    @property
    def fraction(self) -> float:
        """How far down the view is, from 0 to 1."""

    def title(self, room: int) -> str:
        """Say what is shown, in words that fit in `room` cells."""

    def painted(self) -> list[list[TonedText]]:
        """Give the rows in view, ready for a terminal."""

    def scrolled(self) -> ScrollExtent:
        """Give the position of the scroll bar, which is an estimate for a large source."""

    def scroll(self, rows: int) -> None:
        """Scroll down, or up if `rows` is negative."""

    def scroll_to_row(self, above: int) -> None:
        """Scroll so that `scrolled` reports about this many rows above the view."""

    def scroll_to_fraction(self, fraction: float) -> None:
        """Scroll to a point between the start (0) and the end (1)."""

    def move(self, rows: int = 0, characters: int = 0) -> None:
        """Move the cursor. If it is out of view, it comes to the first row instead."""

    def next_change(self, direction: int) -> bool:
        """Put the cursor on the next change (1) or the previous one (-1), and say whether there was one."""

    def next_unseen(self, direction: int) -> bool:
        """Put the cursor on the next text that the embedder does not see, or on the previous, and say if it moved.

        In a large source it may stop short of any, and the next call goes on from there.
        """

    def point(self, row: int, side: int, column: int) -> None:
        """Obey a click on a column of one side's text. A click on a fold opens it."""

    def press(self, row: int, x: int) -> None:
        """Obey a click on a cell of the terminal, and start a selection there."""

    def drag(self, row: int, x: int) -> None:
        """Select from the last press to a cell of the terminal. Past the pane's edge, the view scrolls."""

    def select(self, first: Place, last: Place) -> None:
        """Select the text from one place of the source to another, both included."""

    def drop_selection(self) -> None:
        """Remove the selection."""

    def drop_cursor(self) -> None:
        """Remove the cursor and the selection."""
