"""The finding for a source of which the embedder misses a large share, with the two things that would help."""

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.mining.embedder import EMBEDDER_STEP, Embedder
from inspector.core.mining.embedding import Embedding
from inspector.core.runs.run import Place

_WORTH_NAMING = 0.005  # a smaller share would be shown as 0%
_OTHER_MODEL = (
    "set embedding_model to embeddinggemma, which reads 2,048 word pieces in most languages; an existing palace then "
    "needs `mempalace repair rebuild-index`, which embeds every drawer again."
)


def _message(embedder: Embedder, embedding: Embedding) -> str:
    past = f"past the first {embedder.window:,} word pieces of a drawer"
    if embedding.share_unknown < _WORTH_NAMING:
        why = f"those {past}"
    elif embedding.share_past < _WORTH_NAMING:
        why = "those that its vocabulary lacks"
    else:
        why = f"{embedding.share_past:.0%} are {past}, and its vocabulary lacks {embedding.share_unknown:.0%}"
    sample = f", in a sample of {embedding.drawers_read:,} of {embedding.drawers:,} drawers" * embedding.is_sample
    unread = f"{embedding.share:.0%} of the stored words{sample}"
    return f"The embedder does not read {unread}, so a search may miss them: {why}"


def _advice(embedder: Embedder, embedding: Embedding) -> str:
    """Say what would let the embedder read more, and what that costs a palace that exists."""
    if embedding.fitting_size is None:
        return f"The model does not know these words at any chunk size. In MemPalace's config.json, {_OTHER_MODEL}"
    resize = (
        f"Set chunk_size to {embedding.fitting_size} in MemPalace's config.json, so that each drawer fits the window. "
        "That makes more drawers of every file, and an existing palace keeps a file's old drawers until it changes."
    )
    if embedding.needs_another_model:
        return f"{resize} For the words that the model does not know, no size helps: {_OTHER_MODEL}"
    return f"{resize} Or {_OTHER_MODEL}" if embedder.name == "minilm" else resize


def not_embedded(embedder: Embedder, embedding: Embedding, place: Place, line: int) -> Finding:
    """Make the warning, placed where the first unseen words are."""
    message, advice = _message(embedder, embedding), _advice(embedder, embedding)
    return Finding(
        FindingKind.NOT_EMBEDDED,
        "warning",
        message,
        EMBEDDER_STEP,
        place.raw_offset,
        line,
        places=(place,),
        own_advice=advice,
    )
