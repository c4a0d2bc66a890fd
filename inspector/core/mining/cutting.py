"""From a file's final text to its drawers, in either mode."""

from collections.abc import Sequence
from hashlib import sha256

from inspector.core.accounts.account import Account
from inspector.core.accounts.assemble import Explained, flatten
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.accounts.pieced_text import PiecedText
from inspector.core.accounts.span import Range, trimmed
from inspector.core.mining.chat_chunker import LEAST_EXCHANGES, QUOTE_LINE, chat_drawers, quoted_lines
from inspector.core.mining.chunking import OPENING_LENGTH, Chunking, Removal, removal_for
from inspector.core.mining.eligibility import EMPTY, Eligibility, Exclusion
from inspector.core.mining.project_chunker import ProjectChunker
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.system.errors import Crash, NotIngested, StageError

BETWEEN_CONVERSATIONS = "\n\n"
_HASHED_AT_ONCE = 1 << 20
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
    return _digest_within(conversation, trimmed(conversation, 0, len(conversation)))


def _digest_within(text: str | PiecedText, within: Range) -> str:
    """Hash a range of a text. Raise UnicodeEncodeError at a lone surrogate, as MemPalace does."""
    digest = sha256()
    for start in range(*within, _HASHED_AT_ONCE):
        digest.update(text[start : min(start + _HASHED_AT_ONCE, within.end)].encode())
    return digest.hexdigest()


def conversations_starting(starts: Sequence[int], length: int) -> list[Range]:
    """Give the ranges of a text's conversations, from the offsets at which all but the first start."""
    ends = [max(start - len(BETWEEN_CONVERSATIONS), 0) for start in starts]
    return list(map(Range, [0, *starts], [*ends, length]))


def duplicate_of(source: str) -> Exclusion:
    return Exclusion("the palace has this conversation from another file", by_design=True, detail=source)


def _chunk_without(text: str | PiecedText, outline: str, left_out: list[Removal], sizes: Sizes) -> Chunking:
    """Chunk what is left, and put the drawers back in terms of the whole text."""
    edits = [Edit(removal.start, removal.end, "", removal.reason) for removal in left_out]
    back = Account.of(edits).reversed()
    kept = apply_edits(outline, edits) if edits else outline
    opening = back.carry(0, min(len(kept), OPENING_LENGTH)).survivors
    chunking = Chunking(opening="".join([text[start:end] for start, end in opening]))
    for pieces in chat_drawers(kept, sizes):
        chunking.add([whole for piece in pieces for whole in back.carry(*piece).survivors] if edits else pieces)
    chunking.skip_to(len(text))
    if left_out:  # each lies within one of the gaps, which so far all count as whitespace
        gaps = [Explained(gap.start, gap.end, gap.reason) for gap in (*chunking.removals, *left_out)]
        exclusions = {removal.reason: removal.exclusion for removal in left_out}
        chunking.removals = [Removal(*gap, exclusions.get(gap.reason)) for gap in flatten(gaps)]
    return chunking


def _cut_chat(text: str | PiecedText, conversations: Sequence[Range], sizes: Sizes, filed: dict[str, str]) -> Chunking:
    """Cut a transcript into drawers, leaving out the conversations whose digests are already `filed`."""
    outline = text if isinstance(text, str) else text.outline()
    if not outline or outline.isspace():
        return Chunking.of_nothing(len(text), EMPTY)
    try:
        digests = [_digest_within(text, trimmed(outline, *conversation)) for conversation in conversations]
    except UnicodeEncodeError:
        return Chunking.of_nothing(len(text), STOPS_THE_RUN)
    if all(digest in filed for digest in digests):
        return Chunking.of_nothing(len(text), duplicate_of(filed[digests[0]]))
    left_out, kept_one, gap = [], False, len(BETWEEN_CONVERSATIONS)
    for (start, end), digest in zip(conversations, digests, strict=True):
        if digest in filed:  # it goes with one of the gaps beside it
            start, end = (start - gap, end) if kept_one else (start, end + gap)
            left_out.append(removal_for(duplicate_of(filed[digest]), start, end))
        else:
            kept_one = True
    chunking = _chunk_without(text, outline, left_out, sizes)
    chunking.digests = tuple(digest for digest in digests if digest not in filed)
    return chunking


def cut(text: str | PiecedText, mine: Mine, eligibility: Eligibility, conversations: Sequence[Range] = ()) -> Chunking:
    """Cut a file's final text as this mine would. `conversations` are the ranges of a bundle's, if it is one."""
    if exclusion := eligibility.exclusion(mine.mode):
        return Chunking.of_nothing(len(text), exclusion)
    if mine.mode == "convos":
        return _cut_chat(text, conversations or [Range(0, len(text))], mine.sizes, dict(eligibility.filed))
    chunker = ProjectChunker(mine)
    chunker.feed(text[:])
    return chunker.finish()


class GrowingChunker:
    """A chat chunker for a transcript that grows, which cuts only what is new each time.

    A quoted line that is too long to join the drawer before it settles all the drawers up to there.
    The pieces must meet between visible characters.
    """

    def __init__(self, mine: Mine, eligibility: Eligibility) -> None:
        self._mine, self._eligibility = mine, eligibility
        self._settled = Chunking()
        self._quotes = 0
        self._pieces_seen = 0
        self.settled_to = 0

    def _add_drawers(self, chunking: Chunking, stretch: str) -> None:
        """Cut the stretch that follows the settled text."""
        base = self.settled_to
        for pieces in chat_drawers(stretch, self._mine.sizes, by_exchange=True):
            chunking.add([Range(base + start, base + end) for start, end in pieces])

    def _settle(self, text: PiecedText, number: int) -> None:
        """Cut the text up to the last long prompt of one piece, since no later text can change those drawers."""
        piece = text.piece(number)
        quotes = quoted_lines(piece)
        self._quotes += len(quotes)
        long = (start for start, end in reversed(quotes) if len(piece[start:end].strip()) > self._mine.sizes.least)
        if self._quotes >= LEAST_EXCHANGES and (opening := next(long, 0)):
            stretch = text[self.settled_to : text.bases[number] + opening]
            if QUOTE_LINE.search(stretch):
                self._add_drawers(self._settled, stretch)
                self.settled_to += len(stretch)

    def cut(self, text: PiecedText) -> Chunking:
        """Cut the text as it is now. All its pieces but the last must be the same the next time."""
        finished = 0 if self._eligibility.convos else len(text.bases) - 2
        for number in range(self._pieces_seen, finished):
            self._settle(text, number)
        self._pieces_seen = finished
        if not self.settled_to:
            return cut(text, self._mine, self._eligibility)
        settled, ending = self._settled, text[self.settled_to :]
        chunking = Chunking(settled.starts[:], settled.ends[:], settled.removals[:], opening=text[:OPENING_LENGTH])
        self._add_drawers(chunking, ending)
        chunking.skip_to(len(text))
        first = text.piece(0)
        visible = Range(len(first) - len(first.lstrip()), self.settled_to + len(ending.rstrip()))
        try:
            chunking.digests = (_digest_within(text, visible),)
        except UnicodeEncodeError:
            return Chunking.of_nothing(len(text), STOPS_THE_RUN)
        earlier = dict(self._eligibility.filed).get(chunking.digests[0])
        return Chunking.of_nothing(len(text), duplicate_of(earlier)) if earlier else chunking
