"""From a file's final text to its drawers, in either mode."""

from collections.abc import Sequence

from inspector.core.accounts.account import Account
from inspector.core.accounts.align import Explained, flatten
from inspector.core.accounts.edits import Edit, apply_edits
from inspector.core.accounts.span import Range
from inspector.core.errors import Crash, NotIngested, StageError
from inspector.core.mining.chat_chunker import chat_drawers
from inspector.core.mining.chunking import Chunking, Removal, removal_for
from inspector.core.mining.project_chunker import ProjectChunker
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.mining.standing import EMPTY, Exclusion, Standing

BETWEEN_CONVERSATIONS = "\n\n"
STOPS_THE_RUN = Exclusion("MemPalace crashes on it, which stops the whole mine", False, cure="mend it or move it away")


def exclusion_for(error: StageError) -> Exclusion:
    if isinstance(error, Crash):
        return STOPS_THE_RUN
    if isinstance(error, NotIngested):
        return Exclusion("MemPalace refuses it", by_design=False)
    return Exclusion("a stage failed", by_design=False, detail=str(error))


def digest_of(conversation: str) -> str:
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


def _without(text: str, left_out: list[Removal], sizes: Sizes) -> Chunking:
    """Chunk what is left, and put the drawers back in terms of the whole text."""
    edits = [Edit(removal.start, removal.end, "", removal.reason) for removal in left_out]
    back = Account.of(edits).reversed()
    chunking = Chunking()
    for pieces in chat_drawers(apply_edits(text, edits), sizes):
        chunking.add([whole for piece in pieces for whole in back.carry(*piece).survivors] if edits else pieces)
    chunking.skip_to(len(text))
    if left_out:  # each lies within one of the gaps, which so far all count as whitespace
        gaps = [Explained(gap.start, gap.end, gap.reason) for gap in (*chunking.removals, *left_out)]
        exclusions = {removal.reason: removal.exclusion for removal in left_out}
        chunking.removals = [Removal(*gap, exclusions.get(gap.reason)) for gap in flatten(gaps)]
    return chunking


def _cut_chat(text: str, conversations: Sequence[Range], sizes: Sizes, filed: dict[str, str]) -> Chunking:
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
    chunking = _without(text, left_out, sizes)
    chunking.digests = tuple(digest for digest in digests if digest not in filed)
    return chunking


def cut(text: str, mine: Mine, standing: Standing, conversations: Sequence[Range] = ()) -> Chunking:
    """`conversations` are those of a bundle; any other text is one."""
    if exclusion := standing.exclusion(mine.mode):
        return Chunking.of_nothing(len(text), exclusion)
    if mine.mode == "convos":
        return _cut_chat(text, conversations or [(0, len(text))], mine.sizes, dict(standing.filed))
    chunker = ProjectChunker(mine)
    chunker.feed(text)
    return chunker.finish()
