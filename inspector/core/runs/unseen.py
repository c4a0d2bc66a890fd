"""Where the embedder's windows lie in the text that is cut into drawers.

drawer 0   ├── read ─────────┼── past ──────────┤
drawer 1                                ├── read ─────────┼── past ──┤
unseen                       ╰──────────╯                 ╰──────────╯
"""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from inspector.core.accounts.span import Range
from inspector.core.mining.chunking import Chunking
from inspector.core.mining.embedder import Cause, Embedder, Reading, Unseen
from inspector.core.mining.embedding import DrawerText, Embedding, embedding_of, stretches_to_read
from inspector.core.runs.run import Run

_PAST, _UNKNOWN, _SEEN = b"p", b"u", b"s"
_UNSEEN = re.compile(b"p+|u+")


def clipped(unseen: Iterable[Unseen], within: Range) -> list[Unseen]:
    """Keep the parts of some unseen ranges that lie within a range."""
    parts = (Unseen(max(start, within.start), min(end, within.end), cause) for start, end, cause in unseen)
    return [part for part in parts if part.start < part.end]


def joined(unseen: Iterable[Unseen]) -> list[Unseen]:
    """Sort unseen ranges, drop the empty ones, and join neighbours that have one cause."""
    found: list[Unseen] = []
    for one in sorted(unseen, key=attrgetter("start")):
        if found and found[-1].cause is one.cause and found[-1].end >= one.start:
            found[-1] = found[-1]._replace(end=max(one.end, found[-1].end))
        elif one.start < one.end:
            found.append(one)
    return found


class EmbeddedText(NamedTuple):
    """A text with its drawers and their embedder. `text_between` gives a part of it, since it may be held in blocks.

    What storage changes, which is NULs and lone surrogates, makes no word piece either way.
    """

    embedder: Embedder
    chunking: Chunking
    text_between: Callable[[int, int], str]

    def _content(self, drawer: int) -> str:
        return "".join([self.text_between(*piece) for piece in self.chunking.pieces(drawer)])

    def _reading(self, drawer: int) -> Reading:
        return self.embedder.read(self._content(drawer))

    def in_text(self, drawer: int, start: int, end: int) -> Iterator[Range]:
        """Yield the ranges of the text that make up a range of a drawer's content."""
        for first, stop in self.chunking.pieces(drawer):
            if max(start, 0) < min(end, stop - first):
                yield Range(first + max(start, 0), min(first + end, stop))
            start, end = start - (stop - first), end - (stop - first)

    def is_in_window(self, drawer: int, offset: int) -> bool:
        """Tell whether a drawer's window reaches as far as a character of the text, which the drawer holds."""
        past = self._reading(drawer).past
        return past is None or offset < next(self.in_text(drawer, *past)).start

    def unseen(self, start: int, end: int) -> list[Unseen]:
        """List what no drawer's vector reflects of text[start:end]. Only the drawers that touch it are read."""
        strokes: dict[bytes, list[Range]] = {_PAST: [], _UNKNOWN: [], _SEEN: []}  # each covers those before it
        for drawer in self.chunking.touching(start, end):
            content, at = self._content(drawer), 0
            for first, stop, cause in self.embedder.read(content).unseen:
                strokes[_SEEN] += self.in_text(drawer, at, first)
                strokes[_PAST if cause is Cause.PAST_WINDOW else _UNKNOWN] += self.in_text(drawer, first, stop)
                at = stop
            strokes[_SEEN] += self.in_text(drawer, at, len(content))
        canvas = bytearray(end - start)
        for paint, ranges in strokes.items():
            for first, stop in ranges:
                if (first := max(first, start)) < (stop := min(stop, end)):
                    canvas[first - start : stop - start] = paint * (stop - first)
        return [
            Unseen(
                start + one.start(), start + one.end(), Cause.PAST_WINDOW if _PAST in one[0] else Cause.UNKNOWN_TOKENS
            )
            for one in _UNSEEN.finditer(canvas)
        ]

    def unseen_in(self, run: Run, within: Range, stage: int) -> list[Unseen]:
        """List what is unseen of a range of a run's last transform, as ranges of the run's text at any stage."""
        assert run.placed
        base, last = run.placed.base, run.last_transform
        return joined(
            Unseen(*part, cause)
            for start, end, cause in self.unseen(base + within.start, base + within.end)
            for part in run.follow([Range(start - base, end - base)], last, stage)
        )

    def _drawer_text(self, drawer: int) -> DrawerText:
        content, chunking = self._content(drawer), self.chunking
        shared = chunking.ends[drawer] - chunking.starts[drawer + 1] if drawer + 1 < len(chunking) else 0
        return DrawerText(drawer, content, len(content) - max(shared, 0))

    def embedding(self, drawers: range) -> Embedding:
        """Add up what the embedder reads of these drawers."""
        stretches = [list(map(self._drawer_text, stretch)) for stretch in stretches_to_read(drawers)]
        return embedding_of(self.embedder, stretches, len(drawers))
