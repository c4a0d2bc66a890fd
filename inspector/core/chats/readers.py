"""The kinds of faithful reader of JSON. Each adds the prose that its format's own function passed over."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from inspector.core.accounts.jsondoc import INVALID, Node, whole_items
from inspector.core.chats.chat_format import Document
from inspector.core.chats.faithful import MessageReader, records_of
from inspector.core.chats.program_text import Habits, habits_of, with_guesses
from inspector.core.chats.turn import Turn
from inspector.core.chats.unknown_prose import Bookkeeping, ProseFinder


class RecordTurns(NamedTuple):
    """The turns of one record. The index of a large chat keeps no `record`."""

    record: Node | None
    turns: list[Turn]
    facts: Any = None  # whatever else its format needs in the second step


def in_order(notes: list[RecordTurns]) -> list[Turn]:
    """Join the turns of all records, for a format in which no record affects another."""
    return [turn for note in notes for turn in note.turns]


def _without_copies(turns: list[Turn]) -> list[Turn]:
    """Drop each turn of unknown kind that only repeats a known one."""
    known = {turn.gist for turn in turns if turn.kind != "unknown"}
    return [turn for turn in turns if turn.kind != "unknown" or turn.gist not in known]


class LineReader:
    """The faithful reader of a format with one record to a line. It works in two steps.

    `read_records` reads any lines alone, and yields at least one note for each record. `join` then sees the notes of
    the whole chat, and may drop, reorder or relabel turns. Of their words it may use only `Turn.gist`, which is all
    that the index of a large chat keeps.
    """

    def __init__(
        self,
        read_records: Callable[[str, MessageReader], Iterable[RecordTurns]],
        join: Callable[[list[RecordTurns]], list[Turn]] = in_order,
        bookkeeping: Bookkeeping | None = None,
    ) -> None:
        self._read_records, self._join, self._finder = read_records, join, ProseFinder(bookkeeping or {})

    def habits_in(self, text: str) -> Habits:
        return habits_of(in_order(list(self._read_records(text, MessageReader()))))

    def notes(
        self, text: str, messages: MessageReader, habits_for: Callable[[list[Turn]], Habits]
    ) -> list[RecordTurns]:
        """Read some lines alone. `habits_for` is given their turns, and returns the habits of the chat."""
        notes = list(self._read_records(text, messages))
        habits = habits_for(in_order(notes))
        for record, group in groupby(notes, lambda note: note.record):
            assert record is not None
            of_record = list(group)
            unknown = self._finder.unknown_turns([record], in_order(of_record))
            for note in of_record:
                note.turns[:] = with_guesses(note.turns, habits)
            of_record[-1].turns.extend(unknown)
        return notes

    def resolve(self, notes: list[RecordTurns]) -> list[Turn]:
        """Make the turns of a whole chat from its notes."""
        turns = self._join(notes)
        if not (unknown := [turn for note in notes for turn in note.turns if turn.kind == "unknown"]):
            return turns
        kept = {turn.gist for turn in turns if turn.kind == "unknown"}  # a later record may have replaced its own
        return _without_copies([*turns, *(turn for turn in unknown if turn.gist not in kept)])

    def __call__(self, text: str) -> list[Turn]:
        return self.resolve(self.notes(text, MessageReader(), habits_of))


def _offset(turn: Turn) -> int | None:
    string = turn.excerpts[0].string if turn.excerpts else None
    return string.span.start if string else None


def _merged(turns: list[Turn], unknown: list[Turn]) -> Iterator[Turn]:
    """Put each unknown turn after the known one that precedes it in the file."""
    placed = sorted((offset, number) for number, turn in enumerate(turns) if (offset := _offset(turn)) is not None)
    following: dict[int, list[Turn]] = {}
    for turn in unknown:
        before = bisect_right(placed, (_offset(turn) or 0, 0))
        following.setdefault(placed[before - 1][1] if before else 0, []).append(turn)
    for number, turn in enumerate(turns):
        yield from (turn, *following.get(number, ()))
    if not turns:
        yield from unknown


def _completed(turns: list[Turn], roots: Iterable[Node], finder: ProseFinder) -> list[Turn]:
    """Add to the turns of a conversation the prose that they lack, and the guesses at a program's text."""
    unknown = finder.unknown_turns(roots, turns)
    turns = with_guesses(turns, habits_of(turns))
    return list(_merged(turns, unknown)) if unknown else turns


class DocumentReader:
    """The faithful reader of a format that is read whole."""

    def __init__(self, read: Callable[[Document], list[Turn]], bookkeeping: Bookkeeping | None = None) -> None:
        self._read, self._finder = read, ProseFinder(bookkeeping or {})

    def __call__(self, text: str) -> list[Turn]:
        document = Document(text)
        return _completed(self._read(document), _roots(document), self._finder)


def _roots(document: Document) -> Iterable[Node]:
    return records_of(document) if document.root.value is INVALID else [document.root]


class BundleReader:
    """The faithful reader of a format that comes in bundles. No conversation affects how another is read.

    `read` yields each part of a value with its turns. Of a bundle that is cut short, the whole conversations are read.
    """

    def __init__(self, read: Callable[[Node], Iterable[tuple[Node, list[Turn]]]], bookkeeping: Bookkeeping) -> None:
        self._read, self._finder = read, ProseFinder(bookkeeping)

    def __call__(self, text: str) -> list[Turn]:
        document = Document(text)
        if document.root.value is not INVALID:
            return self._turns_in(document.root)
        turns = [turn for item in whole_items(text) if item.holds(dict) for turn in self._turns_in(item)]
        return turns or _completed([], _roots(document), self._finder)

    def _turns_in(self, root: Node) -> list[Turn]:
        return [turn for part, turns in self._read(root) for turn in _completed(turns, [part], self._finder)]
