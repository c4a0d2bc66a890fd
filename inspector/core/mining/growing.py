"""The chat chunker for a text that comes in pieces, and may get more of them later."""

from copy import copy
from hashlib import sha256

from inspector.core.mining.chat_chunker import LEAST_EXCHANGES, QUOTE_LINE, chat_drawers
from inspector.core.mining.chunking import Chunking
from inspector.core.mining.cutting import cut, duplicate_of
from inspector.core.mining.settings import Mine
from inspector.core.mining.standing import Standing


class GrowingChunker:
    """A quoted line that is too long to join the drawer before it settles all the drawers up to there.

    The pieces must meet between visible characters.
    """

    def __init__(self, mine: Mine, standing: Standing) -> None:
        self._mine, self._standing = mine, standing
        self._chunking = Chunking()
        self._digest = sha256()
        self._quotes = 0
        self._waiting: list[str] = []
        self.settled_to = 0

    def _settle(self, text: str) -> None:
        base = self.settled_to
        for pieces in chat_drawers(text, self._mine.sizes, by_exchange=True):
            self._chunking.add([(base + start, base + end) for start, end in pieces])
        self._digest.update((text if base else text.lstrip()).encode())
        self.settled_to += len(text)

    def feed(self, piece: str) -> None:
        quotes = list(QUOTE_LINE.finditer(piece))
        self._quotes += len(quotes)
        openings = (line.start() for line in reversed(quotes) if len(line[0].strip()) > self._mine.sizes.least)
        opening = next(openings, 0) if self._quotes >= LEAST_EXCHANGES else 0
        text = "".join([*self._waiting, piece[:opening]]) if opening and not self._standing.convos else ""
        if QUOTE_LINE.search(text):
            self._settle(text)
            self._waiting, piece = [], piece[opening:]
        self._waiting.append(piece)

    def finished_with(self, last_piece: str) -> Chunking:
        """The drawers, if the text ends in this piece. It is not kept, so a longer one can take its place."""
        text = "".join([*self._waiting, last_piece])
        if not self.settled_to:
            return cut(text, self._mine, self._standing)
        ending, so_far, digest = copy(self), self._chunking, self._digest.copy()
        ending._chunking, ending._digest = Chunking(so_far.starts[:], so_far.ends[:], so_far.removals[:]), sha256()
        ending._settle(text)
        ending._chunking.skip_to(ending.settled_to)
        digest.update(text.rstrip().encode())
        if earlier := dict(self._standing.filed).get(digest.hexdigest()):
            return Chunking.of_nothing(ending.settled_to, duplicate_of(earlier))
        ending._chunking.digests = (digest.hexdigest(),)
        return ending._chunking
