"""A text cut into drawers, with an exact account of what falls between them.

Drawers overlap, so they are ranges over the text and no text of their own:

    text       The first piece.↵↵The second piece.↵↵   x
    drawer 0   ├──────────────┤
    drawer 1             ├───────────────────────┤          starts 6 characters before drawer 0 ends
    removed                                       ╰─────╯   too short for a drawer
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.edits import Edit
from inspector.core.accounts.effect import Effect
from inspector.core.accounts.pieced_text import PiecedText
from inspector.core.accounts.span import Range, Reason
from inspector.core.mining.eligibility import Exclusion
from inspector.core.transforms.transform import Description, Transform

Pieces = list[Range]
"""The stretches of the text that make up one drawer."""

OPENING_LENGTH = 3000  # no mine reads further to choose a room

_AT_A_CUT = Reason("whitespace at a cut between drawers")
_IN_A_DRAWER = Reason("whitespace that the chunker trims from a prompt or a paragraph")


class Removal(NamedTuple):
    """A stretch of the text that is in no drawer, with the reason."""

    start: int
    end: int
    reason: Reason
    exclusion: Exclusion | None = None  # set if visible text is lost here


def removal_for(exclusion: Exclusion, start: int, end: int) -> Removal:
    return Removal(start, end, Reason(exclusion.reason), exclusion)


@dataclass
class Chunking:
    """The drawers of one text as ranges, and the removals between them.

    Both ends of the drawers ascend, and so do the removals. Every character is in a drawer or in a removal.
    """

    starts: "array[int]" = field(default_factory=lambda: array("q"))
    ends: "array[int]" = field(default_factory=lambda: array("q"))
    removals: list[Removal] = field(default_factory=list)
    exclusion: Exclusion | None = None  # why there is no drawer at all
    digests: tuple[str, ...] = ()  # of the conversations that are filed
    opening: str = ""  # the start of the text that was cut, which decides the room

    @classmethod
    def of_nothing(cls, length: int, exclusion: Exclusion) -> "Chunking":
        """Make the chunking of a text of this length that gets no drawer at all."""
        return cls(removals=[removal_for(exclusion, 0, length)], exclusion=exclusion)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def covered_to(self) -> int:
        """The offset up to which the drawers and removals account for the text."""
        return max(self.ends[-1] if self.ends else 0, self.removals[-1].end if self.removals else 0)

    def skip_to(self, offset: int) -> None:
        """Record any text up to `offset` that is not yet accounted for as whitespace between drawers."""
        if self.covered_to < offset:
            self.removals.append(Removal(self.covered_to, offset, _AT_A_CUT))

    def add(self, pieces: Pieces) -> None:
        """Append a drawer that is made of these ranges, and record the gaps before and between them."""
        start, end = pieces[0][0], pieces[-1][1]
        self.skip_to(start)
        for (_, gap_start), (gap_end, _) in pairwise(pieces):
            if gap_start < gap_end:
                self.removals.append(Removal(gap_start, gap_end, _IN_A_DRAWER))
        self.starts.append(start)
        self.ends.append(end)

    def touching(self, start: int, end: int) -> range:
        """Return the numbers of the drawers that hold any of text[start:end]."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def holding(self, start: int, end: int) -> range:
        """Return the numbers of the drawers that reach over all of text[start:end]."""
        return range(bisect_left(self.ends, end), bisect_right(self.starts, start))

    def removals_in(self, start: int, end: int) -> Iterator[Removal]:
        """Yield the removals that overlap text[start:end], each clipped to that range."""
        for index in range(bisect_right(self.removals, start, key=attrgetter("end")), len(self.removals)):
            removal = self.removals[index]
            if removal.start >= end:
                return
            yield removal._replace(start=max(removal.start, start), end=min(removal.end, end))

    def pieces(self, index: int) -> Pieces:
        """Return the ranges of the text that make up one drawer."""
        start, end = self.starts[index], self.ends[index]
        pieces = []
        for gap in self.removals_in(start, end):
            pieces.append(Range(start, gap.start))
            start = gap.end
        return [*pieces, Range(start, end)]

    def content(self, index: int, text: str | PiecedText) -> str:
        """Return the text of one drawer, given the whole text that was cut."""
        return "".join([text[start:end] for start, end in self.pieces(index)])


class RunDrawers(NamedTuple):
    """The drawers of a longer text, of which a run has the part from `base` on."""

    chunking: Chunking
    base: int
    text: str | PiecedText | None = None  # the longer text, at least as far as these drawers reach, if it is at hand
    share: range | None = None  # of the drawers, for one item of a bundle

    @property
    def own(self) -> range:
        """The numbers of the drawers that belong to this source, and not to another item of its bundle."""
        return range(len(self.chunking)) if self.share is None else self.share


_NUL_BECOMES = {"chroma": "\ufffd", "milvus": "", "pgvector": ""}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

CHUNKER = Transform(
    "chunker",
    Effect,  # a run works its effect out, since that depends on the text around a block and on the other files
    Description(
        "Cuts the text into drawers. ✂3→ marks where drawer 3 starts. Where two overlap, the text that both hold is "
        "underlined, and ←2✂ marks where drawer 2 ends.",
        b"The first piece of a file.\nThe second piece of that file.\nA short tail.",
        leaves="The text inside a drawer. In a project, a drawer ends at a paragraph or a line where it can. "
        "In a chat, each line that starts with `>` starts one, a long one is cut at a space, and none overlap.",
        differs="A project's file or piece under the least size is dropped without a word. So is a file that "
        "makes over 50,000 drawers, and a conversation that the palace has from another file.",
    ),
)

WING_AND_ROOM = Transform(
    "wing_and_room",
    Effect,  # it changes no text, so it is a step of the side panel but no stage of a plan
    Description(
        "Files all of a file's drawers in one wing and one room, by which a search can be narrowed. The wing is the "
        "one given with --wing, or else that of a project's mempalace.yaml, or else the name of what is mined. A "
        "project's file takes the first room of mempalace.yaml that matches a folder of its path, or else its name, "
        "or else the room whose keywords occur most in its first 2,000 characters. A chat takes the one of five "
        "fixed rooms that has the most keywords in its first 3,000. With no match, the room is `general`.",
        leaves="The text.",
        differs="Keywords count inside other words, so 'rapid' is a vote for `api`. A whole export of many chats "
        "gets one room. Chats under .claude/projects, .codex or .gemini all go to `wing_api`.",
    ),
)


def chunker_effect(text: str, placed: RunDrawers, within: Range) -> Effect:
    """Remove from a run's text whatever the chunker leaves out of every drawer, within the given range."""
    base = placed.base
    removals = placed.chunking.removals_in(base + within[0], base + within[1])
    return Effect.of(text, (Edit(gap.start - base, gap.end - base, "", gap.reason) for gap in removals))


def _stored(backend: str, text: str) -> Effect:
    """Replace the characters that this back end cannot store: NULs and lone surrogates."""
    if backend not in _NUL_BECOMES or ("\0" not in text and (text.isascii() or not _UNSTORABLE.search(text))):
        return Effect(text, added=0)
    nul, surrogate = (Reason(f"{backend} cannot store {what}") for what in ("a NUL", "a lone surrogate"))
    edits = (
        Edit(*found.span(), _NUL_BECOMES[backend], nul)
        if found[0] == "\0"
        else Edit(*found.span(), "\ufffd", surrogate)
        for found in _UNSTORABLE.finditer(text)
    )
    return Effect.of(text, edits)


@cache
def storage(backend: str) -> Transform:
    """Make the stage that shows what writing to this back end changes."""
    description = Description(
        f"Writes each drawer to the palace, whose back end is {backend}.",
        b"a\0b" if backend == "chroma" else b"",
        leaves="Everything but NUL, which chroma turns into U+FFFD, and which milvus and pgvector remove. "
        "sqlite_exact, rust_exact and qdrant keep it.",
    )
    return Transform("storage", partial(_stored, backend), description)
