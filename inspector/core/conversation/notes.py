"""How a chat of one record to a line is read: each record by itself, and then what later records change.

The first step can be done for any lines alone. The second sees all the notes, but needs few of the words.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from inspector.core.conversation.messages import MessageReader
from inspector.core.conversation.turn import Turn


class Note(NamedTuple):
    """What one record says."""

    at: int  # the record's offset in the text
    turns: list[Turn]
    facts: Any = None  # whatever else its format needs in the second step


def in_order(notes: list[Note]) -> list[Turn]:
    return [turn for note in notes for turn in note.turns]


@dataclass(frozen=True)
class LineReader:
    """`resolve` may drop, reorder or relabel turns. Of their words it may use only `Turn.gist`."""

    notes: Callable[[str, MessageReader], Iterable[Note]]
    resolve: Callable[[list[Note]], list[Turn]] = in_order

    def __call__(self, text: str) -> list[Turn]:
        return self.resolve(list(self.notes(text, MessageReader())))
