"""A canvas that draws a session and owns none of it."""

from collections.abc import Callable

from inspector.tui.canvas import Canvas
from inspector.view.session import Session

Attempt = Callable[[Callable[[], object]], None]
"""Makes a change, reports an error if there is one, and redraws the screen."""


class SessionCanvas(Canvas):
    def __init__(self, session: Session, attempt: Attempt) -> None:
        super().__init__()
        self.session = session
        self.attempt = attempt
