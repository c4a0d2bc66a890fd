"""The part of a conversation that is in view, and the cursor in it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import islice

from inspector.core.sources.conversation import Spot
from inspector.core.trace import Place
from inspector.view.conversation.rows import GUTTER, HEADING, ConversationRows, TurnPosition, TurnRow, segments
from inspector.view.conversation.story import empty_note, story_at, subtitle_of
from inspector.view.pane import ScrollExtent, Story, TonedText
from inspector.view.text.glyphs import clipped

_START = TurnPosition(0, 0)
_MOST_SKIPPED = 200  # turns, on the way to the first prompt
_MOST_SEARCHED = 1000  # turns of a large chat, for one key
_PROMPT_ROWS = 4  # of the first prompt, that the first screen must show


class ConversationPane:
    """The `Pane` that shows a chat turn by turn, with the lost text marked."""

    def __init__(self, rows: ConversationRows, height: int) -> None:
        self.rows = rows
        self.height = height
        self.top = _START
        self.cursor: Spot | None = None
        self.selection: tuple[Spot, Spot] | None = None  # both ends are part of it
        self._anchor: Spot | None = None  # None until the user has moved
        self._drag_start: Spot | None = None
        self.was_sent_to_end = False
        self.show(rows)

    def show(self, rows: ConversationRows, *, at_end: bool = False) -> None:
        """Change the rows, and keep the place or go to their end."""
        was_in_view = self.cursor and self._cursor_position() in self._positions()
        if rows.options[1:] == self.rows.options[1:]:
            rows.toggled = self.rows.toggled
        self.rows, self.selection = rows, None
        if self.cursor and self.cursor.turn >= len(rows.turns):
            self.cursor = None
        if at_end:
            self.scroll_to_fraction(1)
            return
        self._place_top()
        if self.cursor and was_in_view and rows.is_shown(self.cursor.turn):
            self._reveal(self.cursor)

    def resize(self, height: int) -> None:
        if height != self.height:
            self.height = height
            self._place_top()

    def _place_top(self) -> None:
        if self._anchor and self._anchor.turn < len(self.rows.turns):
            self._settle(self.rows.position_of(self._anchor) if self._anchor != (0, HEADING) else _START)
            return
        self._settle(_START)
        opening = range(min(len(self.rows.turns), _MOST_SKIPPED))
        first = next((n for n in opening if self.rows.conversation.label(n).speaker == "user"), None)
        if first is not None and self.rows.is_shown(first):
            heading = self.rows.position_of(Spot(first, HEADING))
            wanted = [*islice(self.rows.walk(heading, 1), _PROMPT_ROWS)]
            if wanted[-1] not in self._positions():
                self._settle(heading)

    def _positions(self) -> list[TurnPosition]:
        return list(islice(self.rows.walk(self.top, 1), self.height))

    def screen(self) -> list[TurnRow]:
        return list(map(self.rows.at, self._positions()))

    def _stepped(self, start: TurnPosition, rows: int) -> TurnPosition:
        return [start, *islice(self.rows.walk(start, 1 if rows > 0 else -1), abs(rows) + 1)][-1]

    def _settle(self, top: TurnPosition) -> None:
        """Put a row at the top of the view, or an earlier one if the view would not be full."""
        self.top = top
        in_view = self._positions()
        if in_view:
            self.top = self._stepped(in_view[0], len(in_view) - self.height)
        elif last := next(self.rows.walk(top, -1), None):
            self._settle(last)

    def _scroll_to(self, top: TurnPosition) -> None:
        self._settle(top)
        self.was_sent_to_end = False
        if self.rows.turns:
            self._anchor = Spot(self.top.turn, self.rows.at(self.top).line.start)

    def scroll(self, rows: int) -> None:
        self._scroll_to(self._stepped(self.top, rows))

    def scroll_to_spot(self, spot: Spot) -> None:
        self.cursor = None
        self._scroll_to(self.rows.position_of(spot if spot.offset else spot._replace(offset=HEADING)))

    def scrolled(self) -> ScrollExtent:
        in_view, starts = self._positions(), self.rows.estimated_starts
        more_above = bool(in_view) and self._stepped(in_view[0], -1) != in_view[0]
        more_below = bool(in_view) and self._stepped(in_view[-1], 1) != in_view[-1]
        hidden = max(starts[-1] - self.height, 2) if more_above or more_below else 0
        above = min(max(starts[self.top.turn] + self.top.row, 1), hidden - 1) if more_above else 0
        return ScrollExtent(above if more_below else hidden, hidden + self.height)

    @property
    def fraction(self) -> float:
        above, total = self.scrolled()
        return above / max(total - self.height, 1)

    def scroll_to_row(self, above: int) -> None:
        self.scroll_to_fraction(above / max(self.scrolled().total - self.height, 1))

    def scroll_to_fraction(self, fraction: float) -> None:
        if not self.rows.turns:
            return
        starts, last = self.rows.estimated_starts, len(self.rows.turns) - 1
        wanted = round(max(fraction, 0) * max(starts[-1] - self.height, 0))
        turn = last if fraction >= 1 else min(bisect_right(starts, wanted) - 1, last)
        last_row = len(self.rows.of(turn)) - 1
        self._scroll_to(TurnPosition(turn, last_row if fraction >= 1 else min(wanted - starts[turn], last_row)))
        self.was_sent_to_end = fraction >= 1

    @property
    def is_at_end(self) -> bool:
        return len(list(islice(self.rows.walk(self.top, 1), self.height + 1))) <= self.height

    def title(self, room: int) -> str:
        title = subtitle_of(self.rows)
        return title if len(title) <= room else clipped(subtitle_of(self.rows, brief=True), room)

    def painted(self) -> list[list[TonedText]]:
        rows = (segments(row, self.cursor, self.selection) for row in self.screen())
        painted = [[TonedText(one.text, (one.ink, one.unseen, one.role, one.light)) for one in row] for row in rows]
        return painted or [[TonedText(empty_note(self.rows), ("dim",))]]

    # The cursor

    @property
    def story(self) -> Story | None:
        return story_at(self.rows, self.cursor) if self.cursor else None

    def drop_cursor(self) -> None:
        self.cursor = self.selection = None

    def _cursor_position(self) -> TurnPosition | None:
        return self.rows.position_of(self.cursor) if self.cursor else None

    def _reveal(self, spot: Spot) -> None:
        position, in_view = self.rows.position_of(spot), self._positions()
        if position in in_view:
            return
        if in_view and in_view[-1] < position <= self._stepped(in_view[-1], 2):
            above = self.height - 1
        else:
            above = 0 if self._stepped(self.top, -2) <= position < self.top else self.height // 3
        self._scroll_to(self._stepped(position, -above))

    def go_to(self, spot: Spot) -> None:
        """Put the cursor on a spot, and open its turn if that is folded or hidden."""
        rows = self.rows
        if not rows.is_shown(spot.turn) or (spot.offset != HEADING and not rows.is_open(spot.turn)):
            rows.toggle(spot.turn)
        self.cursor = spot
        self._reveal(spot)

    def _spot_in(self, row: TurnRow, column: int) -> Spot:
        return Spot(row.turn, HEADING if row.line.start == HEADING else row.line.offset_at(column - GUTTER))

    def spot_near(self, row: int, column: int) -> Spot | None:
        screen = self.screen()
        return self._spot_in(screen[min(max(row, 0), len(screen) - 1)], column) if screen else None

    def point(self, row: int, side: int, column: int) -> None:
        self.cursor, self.selection = self.spot_near(row, column), None
        if row < len(self.screen()):
            self.toggle_fold()

    def toggle_fold(self) -> bool:
        """Open or close the turn whose heading the cursor is on, and say whether there was one."""
        cursor = self.cursor
        if not cursor or cursor.offset != HEADING or not self.rows.can_fold(cursor.turn):
            return False
        self.rows.toggle(cursor.turn)
        self._scroll_to(self.top._replace(row=min(self.top.row, len(self.rows.of(self.top.turn)) - 1)))
        return True

    def _landings(self, start: TurnPosition, direction: int) -> Iterator[TurnRow]:
        """Go through the rows that a cursor can be on, which leaves out blank ones and titles."""
        rows = map(self.rows.at, self.rows.walk(start, direction))
        return (row for row in rows if row.is_heading or row.line.start != HEADING)

    def move(self, rows: int = 0, characters: int = 0) -> None:
        position = self._cursor_position()
        if not self.cursor or not position or position not in self._positions():
            first = next(self._landings(self.top, 1), None)
            self.cursor = first and self._spot_in(first, 0)
            return
        turn, offset = self.cursor
        length = len(self.rows.turns[turn].text) if self.rows.is_open(turn) else 0
        if characters and HEADING <= offset + characters < length:
            self.go_to(Spot(turn, offset + characters))
        elif (direction := rows or characters) and (
            row := next(islice(self._landings(position, direction), 1, 2), None)
        ):
            column = self.rows.at(position).line.column_of(offset) + GUTTER
            self.go_to(self._spot_in(row, column if rows else 0 if characters > 0 else self.rows.options.width))

    def next_change(self, direction: int) -> bool:
        return self._go_to_stop(self.rows.stops, direction)

    def next_unseen(self, direction: int) -> bool:
        return self._go_to_stop(self.rows.unseen_stops, direction)

    def _go_to_stop(self, stops_in: Callable[[int], list[Spot]], direction: int) -> bool:
        in_view = self._positions()
        if not in_view:
            return False
        here = self.cursor if self._cursor_position() in in_view else None
        here = here or Spot(in_view[0].turn, self.rows.at(in_view[0]).line.start - 1)
        for passed, index in enumerate(self.rows.shown_turns(here.turn, direction)):
            if passed == _MOST_SEARCHED and self.rows.conversation.is_indexed:
                self.go_to(Spot(index, HEADING))  # and the next press goes on from there
                return True
            for stop in stops_in(index)[::direction]:
                if stop > here if direction > 0 else stop < here:
                    self.go_to(stop)
                    return True
        return False

    def press(self, row: int, x: int) -> None:
        self._drag_start = self.spot_near(row, x)
        self.point(row, 0, x)

    def drag(self, row: int, x: int) -> None:
        if not (start := self._drag_start):
            return
        if not 0 <= row < self.height:
            self.scroll(row if row < 0 else row - self.height + 1)
        end = self.spot_near(row, x)
        if end and (self.selection or end != start):
            self.selection = min(start, end), max(start, end)

    def select(self, first: Place, last: Place) -> None:
        start, end = (self.rows.conversation.spot_at(place.raw_offset) for place in (first, last))
        self.selection = (start, end) if start and end else None

    def drop_selection(self) -> None:
        self.selection = None

    @property
    def selected_text(self) -> str | None:
        """The selected text of the turns that are open, as it was said."""
        if not self.selection:
            return None
        first, last = self.selection
        texts = []
        for index in range(first.turn, last.turn + 1):
            start = max(first.offset, 0) if index == first.turn else 0
            end = last.offset + 1 if index == last.turn else None
            if self.rows.is_shown(index) and self.rows.is_open(index):
                texts.append(self.rows.turns[index].text[start:end])
        return "\n\n".join(filter(None, texts))
