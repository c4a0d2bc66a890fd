"""The conversation of a session's chat: read on the spot if that is quick, and otherwise in the background."""

from functools import partial

from inspector.core.chats.turn import Turn
from inspector.core.sources.conversation import Conversation, Spot, find_turns
from inspector.core.sources.source import Source
from inspector.core.sources.turn_index import TurnIndex
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Place, Trace
from inspector.view.conversation.pane import ConversationPane
from inspector.view.conversation.rows import ConversationOptions, ConversationRows
from inspector.view.session.state import State
from inspector.view.work.background import Background, Job
from inspector.view.work.tracer import Tracer

_QUICK_BYTES = 512 * 1024
_PREVIEW_BYTES = 48 * 1024


class ConversationUpdater:
    """This reads a chat's turns, and keeps the conversation's pane in step with the session."""

    conversation: Conversation

    def __init__(self, source: Source, background: Background) -> None:
        self._background = background
        self._shown: object = None
        self._wanted: Place | None = None  # a place that lies beyond what has been read
        self._found: list[Turn] | TurnIndex = []
        self._was_whole = False  # when it was last shown
        self._shows_marks = False  # provisional ones wait for the first screen
        self.pane: ConversationPane | None = None
        self.is_whole = False
        self._read(source, has_grown=False)
        background.submit(Job.SHOW_MARKS, lambda: None, self._show_marks, in_process=True)

    def _show_marks(self, _: object) -> None:
        self._shows_marks = True

    def _read(self, source: Source, *, has_grown: bool) -> None:
        """Find a source's turns: at once if it is small, and otherwise its start now and the rest later."""
        self._background.cancel(Job.READ_TURNS)
        if len(source.data) <= (2 * _PREVIEW_BYTES if source.is_by_line else _QUICK_BYTES):
            self._use(source, find_turns(source))
            return
        if has_grown:
            self.conversation = Conversation(source, self._found)
        else:
            self._use(source, find_turns(source, _PREVIEW_BYTES))
            self.is_whole = False
        self._background.submit(Job.READ_TURNS, partial(find_turns, source), partial(self._use, source))

    def _use(self, source: Source, found: list[Turn] | TurnIndex | InspectorError) -> None:
        self._found = [] if isinstance(found, InspectorError) else found
        self.conversation, self.is_whole = Conversation(source, self._found), True

    def _keep_up_with(self, tracer: Tracer) -> None:
        source, earlier = tracer.trace.source, self.conversation.source
        if tracer.ready and (index := tracer.trace.turn_index) and index is not self._found:
            self._background.cancel(Job.READ_TURNS)
            self._use(source, index)
        elif source.data is not earlier.data:
            self._read(source, has_grown=bool(self.conversation.turns) and source.data.startswith(earlier.data))

    @property
    def has_turns(self) -> bool:
        """True if there are turns, or they are still being read."""
        return bool(self.conversation.turns) or self._background.busy(Job.READ_TURNS)

    def _marking(self, tracer: Tracer) -> Trace | None:
        if tracer.ready:
            return tracer.trace if self.is_whole else None
        return tracer.visible if self._shows_marks and tracer.visible.is_provisional else None

    def update(self, tracer: Tracer, state: State, width: int, height: int) -> None:
        self._keep_up_with(tracer)
        trace = self._marking(tracer) if state.as_conversation else None
        until = (
            min(state.shown_stage, trace.last_transform.number) if trace and trace.is_provisional else state.shown_stage
        )
        options = ConversationOptions(width, state.fold, state.only_losses)
        wanted = (self.conversation, trace, until, options, tracer.knows_embedder)
        if wanted != self._shown:
            self._shown = wanted
            if pane := self.pane:
                is_other = pane.rows.conversation is not self.conversation
                follows = is_other and (self._was_whole or pane.was_sent_to_end) and pane.is_at_end
                pane.show(ConversationRows(*wanted), at_end=follows)
            self.pane, self._was_whole = (
                self.pane or ConversationPane(ConversationRows(*wanted), height),
                self.is_whole,
            )
        assert self.pane
        self.pane.resize(height)
        if self._wanted and self.is_whole:
            self.go_to(self._wanted)

    def holds(self, place: Place) -> bool:
        return not self.is_whole or self.conversation.spot_at(place.raw_offset) is not None

    def go_to(self, place: Place, *, with_cursor: bool = True) -> None:
        """Show the character at a place of the source, or else the next one that is in a turn."""
        self._wanted = None if self.is_whole else place
        spot = self.conversation.spot_at(place.raw_offset, nearest=True)
        if self.pane and spot and self.is_whole:
            go = self.pane.go_to if with_cursor else self.pane.scroll_to_spot
            go(spot)

    @property
    def place(self) -> Place | None:
        """The place in the source of the cursor, or else of the first row in view."""
        if not self.pane or not (screen := self.pane.screen()):
            return None
        raw_offset = self.conversation.raw_offset(self.pane.cursor or Spot(screen[0].turn, screen[0].line.start))
        return None if raw_offset is None else Place(raw_offset)
