"""The conversation of a session's chat: read on the spot if that is quick, and otherwise in the background."""

from functools import partial

from inspector.core.conversation.conversation import Conversation, Spot, read_turns
from inspector.core.conversation.turn import Turn
from inspector.core.errors import InspectorError
from inspector.core.sources.source import Source
from inspector.core.tracing import Place, Trace
from inspector.view.conversation.rows import Options, Rows
from inspector.view.conversation.viewport import ConversationViewport
from inspector.view.session.background import Background, Job
from inspector.view.session.state import State

_QUICK_BYTES = 512 * 1024
_PREVIEW_BYTES = 64 * 1024


class Conversing:
    conversation: Conversation

    def __init__(self, source: Source, background: Background) -> None:
        self._background = background
        self._shown: object = None
        self._wanted: Place | None = None  # a place that lies beyond what has been read
        self.viewport: ConversationViewport | None = None
        self.read(source)

    def read(self, source: Source) -> None:
        """The place is kept, as it should be when a file is reloaded."""
        self._background.cancel(Job.READ_TURNS)
        self.is_whole = len(source.data) <= _QUICK_BYTES
        if self.is_whole:
            self.conversation = Conversation(source)
            return
        earlier = self.conversation.turns if self.viewport else []
        is_grown = bool(earlier) and source.data.startswith(self.conversation.source.data)
        self.conversation = Conversation(source, earlier if is_grown else read_turns(source, _PREVIEW_BYTES))
        self._background.submit(Job.READ_TURNS, partial(read_turns, source), self._adopt)

    def _adopt(self, turns: list[Turn] | InspectorError) -> None:
        self.conversation = Conversation(self.conversation.source, [] if isinstance(turns, InspectorError) else turns)
        self.is_whole = True

    @property
    def has_turns(self) -> bool:
        """Or may turn out to."""
        return bool(self.conversation.turns) or self._background.busy(Job.READ_TURNS)

    def update(self, trace: Trace | None, state: State, width: int, height: int) -> None:
        """Only the whole conversation gets marks: a later record can change what an earlier one was."""
        options = Options(width, state.fold, state.only_losses)
        wanted = (self.conversation, trace if self.is_whole else None, state.step.stage, options)
        if wanted != self._shown:
            self._shown = wanted
            if self.viewport:
                self.viewport.show(Rows(*wanted))
            self.viewport = self.viewport or ConversationViewport(Rows(*wanted), height)
        assert self.viewport
        self.viewport.resize(height)
        if self._wanted and self.is_whole:
            self.go_to(self._wanted)

    def holds(self, place: Place) -> bool:
        return not self.is_whole or self.conversation.spot_at(place.raw_offset) is not None

    def go_to(self, place: Place, *, with_cursor: bool = True) -> None:
        """To its character, or else to the next that is in a turn."""
        self._wanted = None if self.is_whole else place
        spot = self.conversation.spot_at(place.raw_offset, nearest=True)
        if self.viewport and spot and self.is_whole:
            go = self.viewport.go_to if with_cursor else self.viewport.scroll_to_spot
            go(spot)

    @property
    def place(self) -> Place | None:
        """The cursor's, or else that of the first row."""
        if not self.viewport or not (screen := self.viewport.screen()):
            return None
        raw_offset = self.conversation.raw_offset(self.viewport.cursor or Spot(screen[0].turn, screen[0].line.start))
        return None if raw_offset is None else Place(raw_offset)
