"""Keys that arrive together are obeyed one after the other, as if they had been typed slowly.

Textual hands each key to the widget that has the focus as it arrives, and acts on it only once it has bubbled back up.
So the letters after `/` would reach the screen beneath the search box, as commands.
"""

from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.message import Message
from textual.timer import Timer

_LAPS = 2  # a key's action can post a message in turn, as Enter does in a box
_LONGEST_WAIT = 0.5  # then another is sent, since the widget that holds the marker may have been removed


class KeyHandled(Message):
    """A marker that follows a key up from the focus. When it reaches the app, the key has been dealt with."""

    def __init__(self, turn: int, laps: int) -> None:
        super().__init__()
        self.turn, self.laps = turn, laps


class Typeahead:
    """A queue that hands the app one key at a time, each once the last has been obeyed."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._held: deque[events.Event] = deque()
        self._released: events.Event | None = None
        self._turn = 0
        self._timer: Timer | None = None  # while a key is on its way
        self._screen: object = None

    @property
    def is_idle(self) -> bool:
        return self._timer is None and self._released is None

    def holds(self, event: events.Event) -> bool:
        """Hold a key back if an earlier one is under way, and say so. If not, deliver it and call `delivered`."""
        if event is not self._released and not self.is_idle:
            self._held.append(event)
            return True
        self._released, self._screen = None, self._app.screen
        return False

    def delivered(self) -> None:
        self._turn += 1
        self._timer = self._app.set_interval(_LONGEST_WAIT, self._send_once_shown)
        self._send(self._turn, _LAPS)

    def _send(self, turn: int, laps: int) -> None:
        if not (self._app.focused or self._app.screen).post_message(KeyHandled(turn, laps)):
            self._app.post_message(KeyHandled(turn, laps))

    def _send_once_shown(self) -> None:
        """Send a marker once the screen is drawn. A new screen has no focus before that, so it would come too soon."""
        if not self._timer or not self._app.screen_stack:
            return
        if self._app.screen is not self._screen:
            self._screen, self._turn = self._app.screen, self._turn + 1
        self._app.screen.call_after_refresh(self._send, self._turn, _LAPS)

    def returned(self, marker: KeyHandled) -> None:
        if marker.turn != self._turn or not self._timer:
            return
        if self._app.screen is not self._screen:
            self._send_once_shown()
        elif marker.laps > 1:
            self._send(marker.turn, marker.laps - 1)
        else:
            self._release()

    def _release(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer, self._released = None, self._held.popleft() if self._held else None
        if self._released:
            self._app.post_message(self._released)
