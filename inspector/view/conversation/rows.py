"""A conversation as one long list of rows, of which only those asked for are ever made."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from inspector.core.conversation.conversation import Conversation, Spot
from inspector.core.tracing import Fate, Loss, Trace
from inspector.view.conversation.headings import label_of, preview_of, status_of
from inspector.view.conversation.wrapping import wrap
from inspector.view.diff.lines import Cell, Line
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said

HEADING = -1
"""The offset of a spot that is on a turn's heading, and not in its text."""
GUTTER = 2
_LEAST_WIDTH = 20
_ROOM_FOR_SIZES = 72
_TURNS_KEPT = 256
_USUAL_ROWS = 4  # of a turn


class Options(NamedTuple):
    width: int
    fold: bool = True  # whatever is not speech
    only_losses: bool = False


class Row(NamedTuple):
    turn: int
    sign: Said  # in the gutter
    line: Line
    is_heading: bool = False


class Position(NamedTuple):
    turn: int
    row: int


def _line_of(*parts: Said) -> Line:
    line = Line(None, HEADING)
    line.cells = [Cell(part.text, part.tone, HEADING, 0) for part in parts if part.text]
    return line


def _clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"[:width]


class Rows:
    """Marks show the work of the stages up to `until`. With no trace yet, there are none."""

    def __init__(self, conversation: Conversation, trace: Trace | None, until: int, options: Options) -> None:
        self.conversation = conversation
        self.turns = conversation.turns
        self.trace = trace
        self.until = until
        self.options = options._replace(width=max(options.width, _LEAST_WIDTH))
        self.toggled: set[int] = set()  # turns that are not folded, or not hidden, as the options say
        self._fates: dict[int, Fate] = {}
        self._rows: dict[int, list[Row]] = {}

    def fate(self, index: int) -> Fate | None:
        """On the whole way to the palace."""
        if self.trace and index not in self._fates:
            if len(self._fates) >= _TURNS_KEPT and self.conversation.is_indexed:
                del self._fates[next(iter(self._fates))]
            self._fates[index] = self.trace.fate_of(self.conversation, self.turns[index])
        return self._fates.get(index)

    def marks(self, index: int) -> list[Loss]:
        if not self.trace or not (fate := self.fate(index)):
            return []
        if self.until == self.trace.sanitizer_stage.number:  # it is off the way to the palace
            return self.trace.fate_of(self.conversation, self.turns[index], self.until).losses
        return [loss for loss in fate.losses if loss.stage <= self.until]

    @cached_property
    def may_lose_speech(self) -> Sequence[int]:
        """Finding out for each turn of a large chat would mean tracing it all again."""
        if self.conversation.is_indexed and (not self.trace or self.trace.is_provisional):
            return ()
        known = self.trace.losing_turns if self.trace and not self.trace.is_provisional else None
        return range(len(self.turns)) if known is None else known

    def loses_speech(self, index: int) -> bool:
        fate = self.fate(index) if self.conversation.label(index).is_spoken else None
        return bool(fate and fate.loses_speech)

    def is_shown(self, index: int) -> bool:
        return not self.options.only_losses or index in self.toggled or self.loses_speech(index)

    def is_open(self, index: int) -> bool:
        return self.conversation.label(index).kind == "speech" or self.options.fold == (index in self.toggled)

    def toggle(self, index: int) -> None:
        self.toggled ^= {index}
        self._rows.pop(index, None)
        vars(self).pop("estimated_starts", None)

    def _heading(self, index: int) -> Row:
        turn, fate, width = self.turns[index], self.fate(index), self.options.width
        is_mined, is_speech = bool(self.trace and self.trace.mode), turn.kind == "speech"
        brief = width < _ROOM_FOR_SIZES
        status = Said("")
        if fate and self.trace and self.trace.is_provisional:  # a later record may yet cost it its drawer
            status = status_of(turn, fate, is_mined=False, brief=brief) if fate.visible_lost else Said("…", "dim")
        elif fate:
            status = status_of(turn, fate, is_mined=is_mined, brief=brief)
        sign = "" if is_speech else "▾ " if self.is_open(index) else "▸ "
        room = max(width - len(sign) - len(status.text) - 1, 1)
        label = _clipped(label_of(turn, brief=brief), room)
        preview = "" if self.is_open(index) else _clipped(f"  {preview_of(turn)}", room - cell_len(label))
        gap = " " * (room + 1 - cell_len(label + preview))
        tone = ("key" if turn.speaker == "user" else "strong") if turn.is_spoken else "note" if sign else "dim"
        return Row(index, Said(sign, "dim"), _line_of(Said(label, tone), Said(preview + gap, "dim"), status), True)

    def _body(self, index: int) -> Iterator[Row]:
        turn, fate, marks = self.turns[index], self.fate(index), self.marks(index)
        text = turn.text
        cuts = {at: drawer for at, drawer in fate.cuts.items() if at and not text[:at].isspace()} if fate else {}
        is_all_marked = bool(fate and fate.is_all_lost and marks == fate.losses)
        margin = Said("┊ " if turn.abandoned else "  ", "dim")
        for line in wrap(text, self.options.width - GUTTER, marks, cuts, bracketed=not is_all_marked):
            yield Row(index, Said("− ", "error") if line.changed else margin, line)

    def _above(self, index: int) -> list[Row]:
        turn = self.turns[index]
        is_apart = turn.opens or (turn.kind == "speech" and (turn.speaker == "user" or self.options.only_losses))
        rows = [Row(index, Said(""), _line_of())] if index and is_apart else []
        if turn.opens:
            title = _clipped(f"── {printable(turn.opens)} ──", self.options.width)
            rows.append(Row(index, Said(""), _line_of(Said(title, "dim"))))
        return rows

    def of(self, index: int) -> list[Row]:
        if index not in self._rows:
            if len(self._rows) >= _TURNS_KEPT:
                del self._rows[next(iter(self._rows))]
            body = self._body(index) if self.is_open(index) else ()
            self._rows[index] = [*self._above(index), self._heading(index), *body]
        return self._rows[index]

    def shown_turns(self, start: int, direction: int) -> Iterator[int]:
        if not self.options.only_losses:
            count = len(self.turns)
            return iter(range(start, count) if direction > 0 else range(min(start, count - 1), -1, -1))

        def onwards(indexes: Sequence[int]) -> Iterator[int]:
            if direction > 0:
                return map(indexes.__getitem__, range(bisect_left(indexes, start), len(indexes)))
            return map(indexes.__getitem__, range(bisect_right(indexes, start) - 1, -1, -1))

        merged = heapq.merge(onwards(self.may_lose_speech), onwards(sorted(self.toggled)), reverse=direction < 0)
        return filter(self.is_shown, (index for index, _ in groupby(merged)))

    def walk(self, start: Position, direction: int) -> Iterator[Position]:
        """From `start` itself, or from the nearest row that is shown."""
        for index in self.shown_turns(start.turn, direction):
            for row in range(len(self.of(index)))[::direction]:
                if index != start.turn or (row - start.row) * direction >= 0:
                    yield Position(index, row)

    def at(self, position: Position) -> Row:
        return self.of(position.turn)[position.row]

    def __iter__(self) -> Iterator[Row]:
        return map(self.at, self.walk(Position(0, 0), 1))

    def position_of(self, spot: Spot) -> Position:
        """In a folded turn, that is its heading."""
        rows = self.of(spot.turn)
        heading = next(number for number, row in enumerate(rows) if row.is_heading)
        below = [number for number in range(heading + 1, len(rows)) if rows[number].line.start <= spot.offset]
        return Position(spot.turn, below[-1] if below else heading)

    def stops(self, index: int) -> list[Spot]:
        """Where each marked loss of visible text starts. A folded turn is one stop."""
        text, fate = self.turns[index].text, self.fate(index)
        starts = [loss.start for loss in self.marks(index) if not text[loss.start : loss.end].isspace()]
        if not self.is_open(index):
            return [Spot(index, HEADING)] if starts else []
        return [Spot(index, start) for start in (starts[:1] if fate and fate.is_all_lost else starts)]

    @cached_property
    def estimated_starts(self) -> Sequence[int]:
        """The first row of each turn, and then the total. Counting them would mean laying them all out."""
        if self.conversation.is_indexed:
            return range(0, _USUAL_ROWS * len(self.turns) + 1, _USUAL_ROWS)

        def estimate(index: int) -> int:
            if not self.is_shown(index):
                return 0
            excerpts = self.turns[index].excerpts if self.is_open(index) else ()
            return 1 + sum(1 + one.text.count("\n") + len(one.text) // self.options.width for one in excerpts)

        return [0, *accumulate(map(estimate, range(len(self.turns))))]
