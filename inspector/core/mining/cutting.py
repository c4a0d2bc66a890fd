"""From a file's final text to its drawers, in either mode."""

from collections.abc import Sequence
from copy import copy
from hashlib import sha256

from inspector.core.accounts.account import Account
from inspector.core.accounts.assemble import Explained, flatten
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.accounts.span import Range
from inspector.core.mining.chat_chunker import LEAST_EXCHANGES, QUOTE_LINE, chat_drawers
from inspector.core.mining.chunking import OPENING_LENGTH, Chunking, Removal, removal_for
from inspector.core.mining.eligibility import EMPTY, Eligibility, Exclusion
from inspector.core.mining.project_chunker import ProjectChunker
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.system.errors import Crash, NotIngested, StageError

BETWEEN_CONVERSATIONS = "\n\n"
STOPS_THE_RUN = Exclusion(
    "MemPalace crashes on it, which stops the whole mine", False, cure="repair the file, or move it out of the folder"
)


def exclusion_for(error: StageError) -> Exclusion:
    """Turn a stage's error into the reason why its file gets no drawer."""
    if isinstance(error, Crash):
        return STOPS_THE_RUN
    if isinstance(error, NotIngested):
        return Exclusion("MemPalace refuses it", by_design=False)
    return Exclusion("a stage failed", by_design=False, detail=str(error))


def digest_of(conversation: str) -> str:
    """Hash a conversation's text, so that a copy of it in another file can be recognised."""
    from hashlib import sha256  # slow to import, and a project file needs none

    return sha256(conversation.strip().encode()).hexdigest()


def has_lone_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def duplicate_of(source: str) -> Exclusion:
    return Exclusion("the palace has this conversation from another file", by_design=True, detail=source)


def _chunk_without(text: str, left_out: list[Removal], sizes: Sizes) -> Chunking:
    """Chunk what is left, and put the drawers back in terms of the whole text."""
    edits = [Edit(removal.start, removal.end, "", removal.reason) for removal in left_out]
    back = Account.of(edits).reversed()
    kept = apply_edits(text, edits)
    chunking = Chunking(opening=kept[:OPENING_LENGTH])
    for pieces in chat_drawers(kept, sizes):
        chunking.add([whole for piece in pieces for whole in back.carry(*piece).survivors] if edits else pieces)
    chunking.skip_to(len(text))
    if left_out:  # each lies within one of the gaps, which so far all count as whitespace
        gaps = [Explained(gap.start, gap.end, gap.reason) for gap in (*chunking.removals, *left_out)]
        exclusions = {removal.reason: removal.exclusion for removal in left_out}
        chunking.removals = [Removal(*gap, exclusions.get(gap.reason)) for gap in flatten(gaps)]
    return chunking


def _cut_chat(text: str, conversations: Sequence[Range], sizes: Sizes, filed: dict[str, str]) -> Chunking:
    """Cut a transcript into drawers, leaving out the conversations whose digests are already `filed`."""
    if not text.strip():
        return Chunking.of_nothing(len(text), EMPTY)
    if has_lone_surrogate(text):
        return Chunking.of_nothing(len(text), STOPS_THE_RUN)
    digests = [digest_of(text[start:end]) for start, end in conversations]
    if all(digest in filed for digest in digests):
        return Chunking.of_nothing(len(text), duplicate_of(filed[digests[0]]))
    left_out, kept_one, gap = [], False, len(BETWEEN_CONVERSATIONS)
    for (start, end), digest in zip(conversations, digests, strict=True):
        if digest in filed:  # it goes with one of the gaps beside it
            start, end = (start - gap, end) if kept_one else (start, end + gap)
            left_out.append(removal_for(duplicate_of(filed[digest]), start, end))
        else:
            kept_one = True
    chunking = _chunk_without(text, left_out, sizes)
    chunking.digests = tuple(digest for digest in digests if digest not in filed)
    return chunking


def cut(text: str, mine: Mine, eligibility: Eligibility, conversations: Sequence[Range] = ()) -> Chunking:
    """Cut a file's final text as this mine would. `conversations` are the ranges of a bundle's, if it is one."""
    if exclusion := eligibility.exclusion(mine.mode):
        return Chunking.of_nothing(len(text), exclusion)
    if mine.mode == "convos":
        return _cut_chat(text, conversations or [Range(0, len(text))], mine.sizes, dict(eligibility.filed))
    chunker = ProjectChunker(mine)
    chunker.feed(text)
    return chunker.finish()


class GrowingChunker:
    """A chat chunker that takes a transcript in pieces, and holds only the text that is not yet cut.

    A quoted line that is too long to join the drawer before it settles all the drawers up to there.
    The pieces must meet between visible characters.
    """

    def __init__(self, mine: Mine, eligibility: Eligibility) -> None:
        self._mine, self._eligibility = mine, eligibility
        self._chunking = Chunking()
        self._digest = sha256()
        self._quotes = 0
        self._waiting: list[str] = []
        self.settled_to = 0

    def _settle(self, text: str) -> None:
        """Cut the next stretch of text into drawers that no later text can change."""
        base = self.settled_to
        for pieces in chat_drawers(text, self._mine.sizes, by_exchange=True):
            self._chunking.add([Range(base + start, base + end) for start, end in pieces])
        self._chunking.opening += text[: OPENING_LENGTH - len(self._chunking.opening)]
        self._digest.update((text if base else text.lstrip()).encode())
        self.settled_to += len(text)

    def feed(self, piece: str) -> None:
        quotes = list(QUOTE_LINE.finditer(piece))
        self._quotes += len(quotes)
        openings = (line.start() for line in reversed(quotes) if len(line[0].strip()) > self._mine.sizes.least)
        opening = next(openings, 0) if self._quotes >= LEAST_EXCHANGES else 0
        text = "".join([*self._waiting, piece[:opening]]) if opening and not self._eligibility.convos else ""
        if QUOTE_LINE.search(text):
            self._settle(text)
            self._waiting, piece = [], piece[opening:]
        self._waiting.append(piece)

    def finished_with(self, last_piece: str) -> Chunking:
        """Return the drawers as if the text ended with this piece. A longer piece may be tried later."""
        text = "".join([*self._waiting, last_piece])
        if not self.settled_to:
            return cut(text, self._mine, self._eligibility)
        ending, so_far, digest = copy(self), self._chunking, self._digest.copy()
        ending._chunking = Chunking(so_far.starts[:], so_far.ends[:], so_far.removals[:], opening=so_far.opening)
        ending._digest = sha256()
        ending._settle(text)
        ending._chunking.skip_to(ending.settled_to)
        digest.update(text.rstrip().encode())
        if earlier := dict(self._eligibility.filed).get(digest.hexdigest()):
            return Chunking.of_nothing(ending.settled_to, duplicate_of(earlier))
        ending._chunking.digests = (digest.hexdigest(),)
        return ending._chunking
