"""The finding for a source of which the embedder misses a large share, with the two things that would help."""

from collections.abc import Sequence

from inspector.core.finding_kinds import FindingKind
from inspector.core.findings.finding import Finding
from inspector.core.mining.embedder import EMBEDDER_STEP, Embedder
from inspector.core.mining.embedding import Embedding
from inspector.core.runs.run import Place
from inspector.core.sources.source import Source

_WORTH_NAMING = 0.005  # a smaller share would be shown as 0%
_OTHER_MODEL = (
    "set embedding_model to embeddinggemma, which reads 2,048 word pieces in most languages; an existing palace then "
    "needs `mempalace repair rebuild-index`, which embeds every drawer again."
)


def _message(embedder: Embedder, embedding: Embedding) -> str:
    causes = {
        f"past the first {embedder.window:,} word pieces of a drawer": embedding.share_past,
        "unknown to its vocabulary": embedding.share_unknown,
    }
    named = {cause: share for cause, share in causes.items() if share >= _WORTH_NAMING}
    why = ", and ".join(
        f"{share:.0%} are {cause}" if len(named) > 1 else f"they are {cause}" for cause, share in named.items()
    )
    sample = f" (in a sample of {embedding.drawers_read:,} of {embedding.drawers:,} drawers)" * embedding.is_sample
    return (
        f"A search may miss {embedding.share:.0%} of its words{sample}, which are stored, but which the embedder "
        f"does not read: {why}"
    )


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


def not_embedded(embedder: Embedder, embedding: Embedding, source: Source | None, places: Sequence[Place]) -> Finding:
    """Make the warning. `places` are where unseen words start in the source, as far as that is known."""
    first = places[0].raw_offset if places else 0
    return Finding(
        FindingKind.NOT_EMBEDDED,
        "warning",
        _message(embedder, embedding),
        EMBEDDER_STEP,
        first,
        source.line_at(first) if source else 1,
        places=tuple(places) or (Place(0),),
        own_advice=_advice(embedder, embedding),
    )
