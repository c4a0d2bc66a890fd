"""A turn: who said or did what, and where in the source its words stand."""

from bisect import bisect_right
from enum import Enum, auto
from typing import Literal, NamedTuple
from zlib import crc32

from inspector.core.accounts.assemble import ESCAPE
from inspector.core.accounts.jsondoc import Node

Speaker = Literal["user", "assistant", "tool", "system"]
Kind = Literal["speech", "thinking", "call", "result", "injected", "unknown"]


_LONGEST_GIST = 48


class Excerpt(NamedTuple):
    """Some text of the source, without its JSON escapes. `lead` is ours, and goes before it: a line feed or a label.

    A reader counts `start` and `end` in the characters of `string`, or with none, of the whole text. Finding a string's
    place is slow, so that is left until the turn is wanted in a `Conversation`, where they are the source's bytes.
    """

    text: str
    start: int
    end: int
    lead: str = ""
    string: Node | None = None


class Occasion(Enum):
    """How a turn came about. Decisions read this, and never the words of a `Manner`."""

    PLAIN = auto()
    MID_TURN = auto()  # typed while the assistant worked
    COMMAND_ARGUMENTS = auto()  # typed after a slash command
    IN_TOOL_RESULT = auto()  # a reason for refusing a tool, or an answer to the assistant's question
    ENCLOSED = auto()  # inside a plan, an artifact, an attachment or a snippet
    PASSED_ON = auto()  # an attached text, or a forwarded message
    # These are injected.
    COMMAND_NAME = auto()
    INSTRUCTIONS = auto()
    SUMMARY = auto()
    BRIEF = auto()  # to a subagent
    GUESSED = auto()  # only its shape says that a program wrote it


class Manner(NamedTuple):
    """An occasion, with the words that label it, such as "refusing Bash"."""

    occasion: Occasion
    words: str = ""


PLAIN = Manner(Occasion.PLAIN)


class Turn(NamedTuple):
    """One thing that was said or done in a chat: speech, thinking, a tool call, its result, or injected text.

    Prose in a record, block or field that the reader does not know is a turn too, of the kind "unknown".
    """

    speaker: Speaker
    kind: Kind
    excerpts: tuple[Excerpt, ...]
    name: str = ""  # of a tool, of a person in a group, of what was injected, or of an unknown place
    manner: Manner = PLAIN
    abandoned: bool = False  # it is on a branch that an edit, a retry or a rewind left behind
    is_routine: bool = False  # injected text of a kind that nearly every session has
    opens: str | None = None  # the title of a conversation, on its first turn

    @property
    def text(self) -> str:
        return "".join([excerpt.lead + excerpt.text for excerpt in self.excerpts])

    @property
    def gist(self) -> str:
        """A short key for comparing turns: the words themselves, or their start and a checksum if they are long."""
        is_typed = self.speaker in ("user", "system") and self.kind != "unknown"  # its copies may differ in spacing
        words = " ".join(self.text.split()) if is_typed else self.text.strip()
        if len(words) <= _LONGEST_GIST:
            return words
        return f"{words[: _LONGEST_GIST - 9]}#{crc32(words.encode('utf-8', 'surrogatepass')):08x}"

    @property
    def is_spoken(self) -> bool:
        """Whether it is speech of the visible thread."""
        return self.kind == "speech" and not self.abandoned

    @property
    def is_unsure(self) -> bool:
        """Whether somebody may have said it, though it is not shown as speech."""
        return self.kind == "unknown" or (self.manner.occasion is Occasion.GUESSED and not self.abandoned)

    def saying(self, excerpts: tuple[Excerpt, ...]) -> "Turn":
        """Return the same turn with other excerpts. `_replace` takes three times as long."""
        return Turn(self.speaker, self.kind, excerpts, *self[3:])

    def placed_excerpts(self) -> list[tuple[int, Excerpt]]:
        """Pair each excerpt with the offset at which its text starts in the turn's text."""
        placed, at = [], 0
        for excerpt in self.excerpts:
            placed.append((at + len(excerpt.lead), excerpt))
            at += len(excerpt.lead) + len(excerpt.text)
        return placed


class Spelling:
    r"""A map between offsets in a text and offsets in its written form, which has JSON escapes.

    >>> spelling = Spelling("a\nb", r"a\nb")
    >>> spelling.written_offset(2), spelling.offset_at(2), spelling.offset_at(3)
    (3, 1, 2)
    """

    def __init__(self, text: str, written: str) -> None:
        self.written = written
        self._starts: list[int] = []  # of each escape, as written
        self._ends = [0]
        self._offsets_after = [0]
        for escape in ESCAPE.finditer(written if len(written) != len(text) else ""):
            self._offsets_after.append(self._offsets_after[-1] + escape.start() - self._ends[-1] + 1)
            self._starts.append(escape.start())
            self._ends.append(escape.end())

    def written_offset(self, offset: int) -> int:
        """Map an offset in the text to one in its written form."""
        passed = bisect_right(self._offsets_after, offset) - 1
        return self._ends[passed] + offset - self._offsets_after[passed]

    def offset_at(self, written_offset: int) -> int:
        """Map an offset in the written form to the text. One inside an escape maps to the escaped character."""
        passed = bisect_right(self._ends, written_offset) - 1
        if passed < len(self._starts):
            written_offset = min(written_offset, self._starts[passed])
        return self._offsets_after[passed] + written_offset - self._ends[passed]
