"""A conversation as one long list of wrapped rows, of which only those asked for are ever made."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from inspector.core.mining.embedder import Unseen
from inspector.core.sources.conversation import Conversation, Spot
from inspector.core.trace import Loss, Trace, TurnFate
from inspector.view.conversation.turn_labels import first_words, label_of, status_of
from inspector.view.diff.lines import Cell, Line
from inspector.view.diff.paint import Light, Segment
from inspector.view.diff.unseen_cells import split_at_unseen
from inspector.view.text.embedder import unseen_sign
from inspector.view.text.glyphs import CUT, INVISIBLE, LINE_FEED, SPACE, clipped, printable, stand_in, superscript
from inspector.view.text.wording import StyledText
from inspector.view.unseen import unseen_stops, unseen_within, visible_unseen

_WORD = re.compile(r"[^ \n]+ *| +|\n")
_LINE_OR_BREAK = re.compile(r"[^\n]+|\n")
_WHOLE_WORDS = re.compile(r".* (?=[^ ])")


def _words_and_plain_lines(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    for line in _LINE_OR_BREAK.finditer(text, start, end):
        if line[0].isascii() and line[0].isprintable():
            yield line
        else:
            yield from _WORD.finditer(text, *line.span())


def _cells(text: str, start: int, end: int, role: str) -> Iterator[Cell]:
    """Yield a cell for each word or plain line of `text[start:end]`, with stand-ins for what cannot be seen."""
    shows_spaces = role == "removed" and text[start:end].isspace()
    for found in _words_and_plain_lines(text, start, end):
        word, at = found[0], found.start()
        if word == "\n":
            yield Cell(LINE_FEED if shows_spaces else " ", role if shows_spaces else "same", at, 1, shows_spaces)
        elif word.isprintable() and (word.isascii() or not INVISIBLE.search(word)):
            yield Cell(SPACE * len(word) if shows_spaces else word, role, at, len(word), shows_spaces)
        else:
            for offset, character in enumerate(word, at):
                glyph = stand_in(character, True)
                yield Cell(glyph or character, role, offset, 1, bool(glyph))


def _brackets(text: str, losses: Sequence[Loss]) -> tuple[set[int], dict[int, int]]:
    """Return where the brackets around losses open, and where each closes with the stage that caused it.

    Whitespace at the ends of a loss is left outside them.
    """
    opens, closes = set(), {}
    for start, end, stage, _ in losses:
        if visible := text[start:end].lstrip():
            opens.add(end - len(visible))
            closes[end - len(visible) + len(visible.rstrip())] = stage
    return opens, closes


def _marked(text: str, losses: Sequence[Loss], cuts: Mapping[int, int], bracketed: bool) -> Iterator[Cell]:
    """Yield the cells of a turn's text, with its losses and the starts of its drawers marked."""
    opens, closes = _brackets(text, losses if bracketed else ())
    loss_ends = {loss.start: loss.end for loss in losses}
    lost_to = 0
    for start, end in pairwise(sorted({0, len(text), *cuts, *loss_ends, *loss_ends.values(), *opens, *closes})):
        if start in cuts:
            yield Cell(f"{CUT}{cuts[start]}→", "cut", start, 0)
        if start in opens:
            yield Cell("[-", "error", start, 0)
        lost_to = loss_ends.get(start, lost_to)
        yield from _cells(text, start, end, "removed" if start < lost_to else "same")
        if end in closes:
            yield Cell(f"-]{superscript(closes[end])}", "error", end, 0)


def _split_to_fit(cell: Cell, width: int) -> Iterator[Cell]:
    if len(cell.text) * 2 <= width or cell_len(cell.text) <= width or cell.size != len(cell.text):
        yield cell
        return
    at = cell.start
    for part in chop_cells(cell.text, width):
        yield cell._replace(text=part, start=at, size=len(part))
        at += len(part)


def _first_words(cell: Cell, room: int) -> tuple[Cell, Cell | None]:
    """Split off as many words of a cell as fit into the room, or its first word if none does."""
    text = cell.text
    if len(text) <= room or cell.size != len(text) or not text.isascii():
        return cell, None
    first = _WHOLE_WORDS.match(text, 0, max(room, 0) + 1) or _WORD.match(text)
    if not first or (length := first.end()) == len(text):
        return cell, None
    rest = Cell(text[length:], cell.role, cell.start + length, len(text) - length, cell.glyph)
    return Cell(text[:length], cell.role, cell.start, length, cell.glyph), rest


def _append(line: Line, cell: Cell) -> None:
    """Add a cell to a line, merging it into the last one if they have the same style."""
    last = line.cells[-1] if line.cells else None
    one_for_one = last and last.size == len(last.text) and cell.size == len(cell.text)
    if last and one_for_one and (last.role, last.glyph) == (cell.role, cell.glyph):
        line.cells[-1] = Cell(last.text + cell.text, last.role, last.start, last.size + cell.size, last.glyph)
    else:
        line.cells.append(cell)
    line.end = cell.start + cell.size
    line.changed |= cell.role == "removed" and not cell.glyph


def wrap(text: str, width: int, losses: Sequence[Loss], cuts: Mapping[int, int], *, bracketed: bool) -> list[Line]:
    """Wrap a turn's text into lines. `bracketed` puts `[-` and `-]` around each loss, to show it without colour."""
    lines: list[Line] = []
    room = -1
    for marked in _marked(text, losses, cuts, bracketed):
        rest: Cell | None = marked
        while rest:
            words, rest = _first_words(rest, room if room > 0 else width - 1)
            ends_line = words.size == 1 and text[words.start] == "\n"
            for cell in _split_to_fit(words, width - 1):  # the last column is for a line feed
                needed = len(cell.text) if cell.text.isascii() else cell_len(cell.text)
                if room < (0 if ends_line else max(needed, 1)):
                    lines.append(Line(None, cell.start))
                    room = width - 1
                _append(lines[-1], cell)
                room = -1 if ends_line else room - needed
    return lines


HEADING = -1
"""The offset of a spot that is on a turn's heading, and not in its text."""
GUTTER = 2
_LEAST_WIDTH = 20
_ROOM_FOR_SIZES = 72
_TURNS_KEPT = 256
_USUAL_ROWS = 4  # of a turn


class ConversationOptions(NamedTuple):
    """The choices that decide how a conversation is laid out."""

    width: int
    fold: bool = True  # whatever is not speech
    only_losses: bool = False


class TurnRow(NamedTuple):
    """One row of a conversation: a turn's heading, a line of its text, or a gap above it."""

    turn: int
    sign: StyledText  # in the gutter
    line: Line
    is_heading: bool = False
    unseen: Sequence[Unseen] = ()  # the parts of its line that the embedder does not see


class TurnPosition(NamedTuple):
    """A row of a conversation, given as the index of its turn and its number within that turn."""

    turn: int
    row: int


def _line_of(*parts: StyledText) -> Line:
    line = Line(None, HEADING)
    line.cells = [Cell(part.text, part.tone, HEADING, 0) for part in parts if part.text]
    return line


class ConversationRows:
    """The rows of a conversation, laid out one turn at a time.

    Text is marked as lost if a stage up to `until` removes it. Without a trace, nothing is marked. With
    `marks_unseen`, so is stored text that the embedder does not see, from the last transform on.
    """

    def __init__(
        self,
        conversation: Conversation,
        trace: Trace | None,
        until: int,
        options: ConversationOptions,
        marks_unseen: bool = False,
    ) -> None:
        self.conversation = conversation
        self.turns = conversation.turns
        self.trace = trace
        self.until = until
        self.options = options._replace(width=max(options.width, _LEAST_WIDTH))
        self.toggled: set[int] = set()  # turns that are not folded, or not hidden, as the options say
        self._marks_unseen = marks_unseen
        self._fates: dict[int, TurnFate] = {}
        self._rows: dict[int, list[TurnRow]] = {}

    def fate(self, index: int) -> TurnFate | None:
        """Return what becomes of a turn on the whole way to the palace, or None without a trace."""
        if self.trace and index not in self._fates:
            if len(self._fates) >= _TURNS_KEPT and self.conversation.is_indexed:
                del self._fates[next(iter(self._fates))]
            self._fates[index] = self.trace.fate_of(self.conversation, self.turns[index])
        return self._fates.get(index)

    def marks(self, index: int) -> list[Loss]:
        """Return the losses to mark in a turn, which are those of the stages up to `until`."""
        if not self.trace or not (fate := self.fate(index)):
            return []
        if self.until == self.trace.sanitizer_stage.number:  # it is off the way to the palace
            return self.trace.fate_of(self.conversation, self.turns[index], self.until).losses
        return [loss for loss in fate.losses if loss.stage <= self.until]

    def unseen(self, index: int) -> list[Unseen]:
        """Return the ranges of a turn that are stored, but that the embedder does not see."""
        if not self._marks_unseen or not self.trace:
            return []
        plan, fate = self.trace.pipeline.plan, self.fate(index)
        if self.until not in (plan.last_transform, *plan.mining) or not (fate and fate.drawers):
            return []
        turn = self.turns[index]
        return visible_unseen(self.trace.unseen_in_turn(self.conversation, turn), turn.text)

    @cached_property
    def may_lose_speech(self) -> Sequence[int]:
        """The indexes of the turns that may lose speech, so that a large chat need not be traced again to find them."""
        if self.conversation.is_indexed and (not self.trace or self.trace.is_provisional):
            return ()
        known = self.trace.losing_turns if self.trace and not self.trace.is_provisional else None
        return range(len(self.turns)) if known is None else known

    def loses_speech(self, index: int) -> bool:
        fate = self.fate(index) if self.conversation.label(index).is_spoken else None
        return bool(fate and fate.loses_speech)

    @cached_property
    def _unsure(self) -> Sequence[int]:
        """The indexes of the turns that somebody may have said, if any of them is lost."""
        if not self.trace or self.trace.is_provisional or not (self.trace.not_checked or self.trace.exclusion):
            return ()
        return [index for index in range(len(self.turns)) if self.conversation.label(index).is_unsure]

    def is_a_loss(self, index: int) -> bool:
        """Tell whether a turn loses words that somebody said, or may have said."""
        label = self.conversation.label(index)
        fate = self.fate(index) if label.is_spoken or label.is_unsure else None
        return bool(fate and fate.loses_speech)

    def is_shown(self, index: int) -> bool:
        return not self.options.only_losses or index in self.toggled or self.is_a_loss(index)

    def can_fold(self, index: int) -> bool:
        """Tell whether a turn can be folded. Speech cannot, and nor can text of an unknown kind."""
        return self.conversation.label(index).kind not in ("speech", "unknown")

    def is_open(self, index: int) -> bool:
        """Tell whether a turn's text is shown, and not only its heading."""
        return not self.can_fold(index) or self.options.fold == (index in self.toggled)

    def toggle(self, index: int) -> None:
        """Fold or unfold a turn, or show one that the options hide."""
        self.toggled ^= {index}
        self._rows.pop(index, None)
        vars(self).pop("estimated_starts", None)

    def _heading(self, index: int) -> TurnRow:
        turn, fate, width = self.turns[index], self.fate(index), self.options.width
        is_mined = bool(self.trace and self.trace.mode)
        brief = width < _ROOM_FOR_SIZES
        status = StyledText("")
        if fate and self.trace and self.trace.is_provisional:  # a later record may yet cost it its drawer
            status = status_of(turn, fate, is_mined=False, brief=brief) if fate.visible_lost else StyledText("…", "dim")
        elif fate:
            status = status_of(turn, fate, is_mined=is_mined, brief=brief)
        if not self.is_open(index) and (hidden := unseen_sign(self.unseen(index))):
            status = status._replace(text=f"{hidden} {status.text}")
        sign = "? " if turn.kind == "unknown" else ""
        if self.can_fold(index):
            sign = "▾ " if self.is_open(index) else "▸ "
        room = max(width - len(sign) - len(status.text) - 1, 1)
        label = clipped(label_of(turn, brief=brief), room)
        preview = "" if self.is_open(index) else clipped(f"  {first_words(turn)}", room - cell_len(label))
        gap = " " * (room + 1 - cell_len(label + preview))
        tone = ("key" if turn.speaker == "user" else "strong") if turn.is_spoken else "note" if sign else "dim"
        return TurnRow(
            index,
            StyledText(sign, "dim"),
            _line_of(StyledText(label, tone), StyledText(preview + gap, "dim"), status),
            True,
        )

    def _body(self, index: int) -> Iterator[TurnRow]:
        turn, fate, marks = self.turns[index], self.fate(index), self.marks(index)
        text = turn.text
        cuts = {at: drawer for at, drawer in fate.cuts.items() if at and not text[:at].isspace()} if fate else {}
        is_all_marked = bool(fate and fate.is_all_lost and marks == fate.losses)
        margin = StyledText("┊ " if turn.abandoned else "  ", "dim")
        unseen = self.unseen(index)
        for line in wrap(text, self.options.width - GUTTER, marks, cuts, bracketed=not is_all_marked):
            sign = StyledText("− ", "error") if line.changed else margin
            if in_line := unseen_within(unseen, line.start, line.end):
                sign = sign._replace(text=(sign.text.rstrip() + unseen_sign(in_line)).ljust(GUTTER))
            yield TurnRow(index, sign, line, unseen=in_line)

    def _title_above(self, index: int) -> str | None:
        """Return the title of a turn's conversation, if the turn is the first of it that is shown."""
        if not self.options.only_losses or not self.conversation.source.may_be_bundle:
            return self.conversation.label(index).opens
        shown_before = next(self.shown_turns(index - 1, -1), -1)
        return next(filter(None, (self.conversation.label(one).opens for one in range(index, shown_before, -1))), None)

    def _separator_rows(self, index: int) -> list[TurnRow]:
        """Return the blank row and the conversation's title that go above a turn, if it needs them."""
        turn, title = self.turns[index], self._title_above(index)
        is_apart = title or (turn.kind == "speech" and (turn.speaker == "user" or self.options.only_losses))
        rows = [TurnRow(index, StyledText(""), _line_of())] if index and is_apart else []
        if title:
            heading = clipped(f"── {printable(title)} ──", self.options.width)
            rows.append(TurnRow(index, StyledText(""), _line_of(StyledText(heading, "dim"))))
        return rows

    def of(self, index: int) -> list[TurnRow]:
        """Return the rows of one turn."""
        if index not in self._rows:
            if len(self._rows) >= _TURNS_KEPT:
                del self._rows[next(iter(self._rows))]
            body = self._body(index) if self.is_open(index) else ()
            self._rows[index] = [*self._separator_rows(index), self._heading(index), *body]
        return self._rows[index]

    def shown_turns(self, start: int, direction: int) -> Iterator[int]:
        """Yield the indexes of the turns that are not hidden, from `start` on in `direction` (1 or -1)."""
        if not self.options.only_losses:
            count = len(self.turns)
            return iter(range(start, count) if direction > 0 else range(min(start, count - 1), -1, -1))

        def onwards(indexes: Sequence[int]) -> Iterator[int]:
            if direction > 0:
                return map(indexes.__getitem__, range(bisect_left(indexes, start), len(indexes)))
            return map(indexes.__getitem__, range(bisect_right(indexes, start) - 1, -1, -1))

        merged = heapq.merge(
            *map(onwards, (self.may_lose_speech, self._unsure, sorted(self.toggled))), reverse=direction < 0
        )
        return filter(self.is_shown, (index for index, _ in groupby(merged)))

    def walk(self, start: TurnPosition, direction: int) -> Iterator[TurnPosition]:
        """Yield the position of each shown row in `direction`, from `start` or the nearest shown row past it."""
        for index in self.shown_turns(start.turn, direction):
            for row in range(len(self.of(index)))[::direction]:
                if index != start.turn or (row - start.row) * direction >= 0:
                    yield TurnPosition(index, row)

    def at(self, position: TurnPosition) -> TurnRow:
        return self.of(position.turn)[position.row]

    def __iter__(self) -> Iterator[TurnRow]:
        return map(self.at, self.walk(TurnPosition(0, 0), 1))

    def position_of(self, spot: Spot) -> TurnPosition:
        """Return the row that holds a spot, which in a folded turn is the heading."""
        rows = self.of(spot.turn)
        heading = next(number for number, row in enumerate(rows) if row.is_heading)
        below = [number for number in range(heading + 1, len(rows)) if rows[number].line.start <= spot.offset]
        return TurnPosition(spot.turn, below[-1] if below else heading)

    def stops(self, index: int) -> list[Spot]:
        """Return where each marked loss of visible text starts in a turn. A folded turn has at most one stop."""
        text, fate = self.turns[index].text, self.fate(index)
        starts = [loss.start for loss in self.marks(index) if not text[loss.start : loss.end].isspace()]
        if not self.is_open(index):
            return [Spot(index, HEADING)] if starts else []
        return [Spot(index, start) for start in (starts[:1] if fate and fate.is_all_lost else starts)]

    def unseen_stops(self, index: int) -> list[Spot]:
        """Return where unseen text starts in a turn, whether or not that is folded."""
        return [Spot(index, start) for start in unseen_stops(self.unseen(index), self.turns[index].text)]

    @cached_property
    def estimated_starts(self) -> Sequence[int]:
        """An estimate of each turn's first row, and then of the total. Exact numbers would need every turn laid out."""
        if self.conversation.is_indexed:
            return range(0, _USUAL_ROWS * len(self.turns) + 1, _USUAL_ROWS)

        def estimate(index: int) -> int:
            if not self.is_shown(index):
                return 0
            excerpts = self.turns[index].excerpts if self.is_open(index) else ()
            return 1 + sum(1 + one.text.count("\n") + len(one.text) // self.options.width for one in excerpts)

        return [0, *accumulate(map(estimate, range(len(self.turns))))]


def _light(row: TurnRow, cursor: Spot | None, selection: tuple[Spot, Spot] | None) -> Light | None:
    """Return the highlight that the selection or the cursor puts on a row's turn, if any."""
    if selection and selection[0].turn <= row.turn <= selection[1].turn:
        first, last = selection
        start = first.offset if row.turn == first.turn else 0
        return Light(start, last.offset + 1 if row.turn == last.turn else row.line.end, "selected")
    return Light(cursor.offset, cursor.offset + 1, "cursor") if cursor and cursor.turn == row.turn else None


def _parts(cell: Cell, light: Light | None) -> Iterator[Segment]:
    """Split a cell into segments at the edges of a highlight."""
    start, end, ink = cell.start, cell.start + cell.size, "glyph" if cell.glyph else ""
    if not light or not (cell.size and light.start < end and start < light.end):
        yield Segment(cell.text, cell.role, ink, "", start)
    elif cell.size != len(cell.text):
        yield Segment(cell.text, cell.role, ink, light.name, start)
    else:
        for first, stop in pairwise(sorted({start, max(light.start, start), min(light.end, end), end})):
            lit = light.name if light.start <= first < light.end else ""
            yield Segment(cell.text[first - start : stop - start], cell.role, ink, lit, first)


def segments(row: TurnRow, cursor: Spot | None = None, selection: tuple[Spot, Spot] | None = None) -> list[Segment]:
    """Paint a row as styled segments, with the cursor or the selection highlighted."""
    light = _light(row, cursor, selection)
    if not light and not row.unseen:  # as nearly all rows are
        plain = [Segment(one.text, one.role, "glyph" if one.glyph else "", "", one.start) for one in row.line.cells]
        return [Segment(row.sign.text, row.sign.tone), *plain] if row.sign.text else plain
    found = [
        segment._replace(unseen=tone) if tone else segment
        for cell in row.line.cells
        for part, tone in split_at_unseen(cell, row.unseen)
        for segment in _parts(part, light)
    ]
    if row.is_heading and cursor == (row.turn, HEADING):
        found[0] = found[0]._replace(light="cursor")
    return [Segment(row.sign.text, row.sign.tone), *found] if row.sign.text else found
