"""How much of one source the embedder reads, added up over its drawers, or over a sample of them if they are many."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.core.mining.embedder import Embedder, Reading
from inspector.core.mining.word_pieces import IDEOGRAPHS

_READ_IN_FULL = 100  # drawers
_FEWEST_STRETCHES, _MOST_STRETCHES = 16, 100
_IN_A_STRETCH = 3
_DRAWERS_FOR_A_STRETCH = 100
_LARGE_SHARE = 0.3  # tables in code reach a quarter, and Russian prose is at a half
_FEW_WORDS = 10
_WORD = re.compile(rf"[^\W_{IDEOGRAPHS}]+|[{IDEOGRAPHS}]")


class DrawerText(NamedTuple):
    """A drawer's number and text. Its first `own` characters are those that the next drawer does not repeat."""

    number: int
    content: str
    own: int


class Embedding(NamedTuple):
    """What the embedder makes of a source's drawers. For a sample, the counts are scaled up to all of them.

    A word counts as unseen only if no drawer's window has it. In Chinese and Japanese, each ideograph is a word.
    """

    drawers: int
    drawers_read: int
    cut_off: int = 0  # drawers that are longer than the window
    unknown_tokens: int = 0
    share_past: float = 0  # of the words
    share_unknown: float = 0
    is_large_share: bool = False  # enough of its words are unseen for a warning
    fitting_size: int | None = None  # for a large share: the largest chunk size at which no drawer is cut off
    first_unseen: tuple[int, int] | None = None  # for a large share: a drawer's number, and an offset in it

    @property
    def is_sample(self) -> bool:
        return self.drawers_read < self.drawers

    @property
    def share(self) -> float:
        """The share of the source's words that are unseen, for either cause."""
        return self.share_past + self.share_unknown

    @property
    def needs_another_model(self) -> bool:
        """Whether so many of its words are unknown that no chunk size would end the warning."""
        return self.share_unknown >= _LARGE_SHARE


def stretches_to_read(drawers: range) -> list[range]:
    """Choose the drawers to read: all of them, or else short stretches that are spread evenly."""
    if len(drawers) <= _READ_IN_FULL:
        return [drawers]
    count = min(_FEWEST_STRETCHES + len(drawers) // _DRAWERS_FOR_A_STRETCH, _MOST_STRETCHES)
    starts = ((len(drawers) - _IN_A_STRETCH) * number // (count - 1) for number in range(count))
    return [drawers[start : start + _IN_A_STRETCH] for start in starts]


def _shared_length(earlier: str, later: str) -> int:
    """Measure the longest end of one drawer with which the next one starts."""
    at = earlier.find(later[:1])
    while at >= 0 and not later.startswith(earlier[at:]):
        at = earlier.find(later[:1], at + 1)
    return len(earlier) - at if at >= 0 else 0


def stored_stretches(contents: Sequence[str], *, may_overlap: bool) -> list[list[DrawerText]]:
    """Choose the stretches to read of a palace's drawers, which do not record how far they overlap."""

    def drawer(number: int) -> DrawerText:
        content, has_next = contents[number], may_overlap and number + 1 < len(contents)
        return DrawerText(number, content, len(content) - (has_next and _shared_length(content, contents[number + 1])))

    return [list(map(drawer, stretch)) for stretch in stretches_to_read(range(len(contents)))]


def _count_words(texts: Iterable[str]) -> int:
    return _WORD.subn("", " ".join(texts))[1]


def _unknown_texts(drawer: DrawerText, reading: Reading) -> list[str]:
    return [drawer.content[start:end] for start, end in reading.unknown if start < drawer.own]


def _first_unseen(drawer: DrawerText, reading: Reading) -> int | None:
    """Find where a drawer's unseen words start, if it has any that the next drawer does not repeat."""
    ranges = (*reading.unknown, *filter(None, [reading.past]))
    found = (_WORD.search(drawer.content, start, min(end, drawer.own)) for start, end in ranges)
    return next((word.start() for word in found if word), None)


def embedding_of(embedder: Embedder, stretches: Sequence[Sequence[DrawerText]], drawers: int) -> Embedding:
    """Add up what the embedder reads of some stretches of a source, which has this many drawers in all."""
    read = [(drawer, embedder.read(drawer.content)) for stretch in stretches for drawer in stretch]
    affected = [(drawer, reading) for drawer, reading in read if reading.past or reading.unknown]
    if not affected:
        return Embedding(drawers, len(read))
    unknown_texts = [text for pair in affected for text in _unknown_texts(*pair)]
    past = _count_words(drawer.content[reading.embedded_characters : drawer.own] for drawer, reading in affected)
    unknown = _count_words(unknown_texts)
    words = max(
        _count_words(drawer.content[: drawer.own] for drawer, _ in read) if past + unknown else 1, past + unknown
    )
    scale = drawers / len(read)
    cut_off = round(scale * sum(reading.past is not None for _, reading in affected))
    found = Embedding(drawers, len(read), cut_off, round(scale * len(unknown_texts)), past / words, unknown / words)
    if found.share < _LARGE_SHARE or past + unknown < _FEW_WORDS:
        return found
    sizes = (embedder.fitting_size("".join(one.content[: one.own] for one in stretch)) for stretch in stretches)
    firsts = ((drawer.number, _first_unseen(drawer, reading)) for drawer, reading in affected)
    return found._replace(
        is_large_share=True,
        fitting_size=min(filter(None, sizes), default=None) if past else None,
        first_unseen=next(((number, offset) for number, offset in firsts if offset is not None), None),
    )
