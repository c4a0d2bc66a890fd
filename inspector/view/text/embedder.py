"""What is said about the embedder, and about the text that is stored but that it does not see."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from inspector.core.accounts.effect import Effect
from inspector.core.mining.embedder import EMBEDDER_STEP, Cause, Embedder, UnknownEmbedder, Unseen
from inspector.core.trace import Trace
from inspector.core.transforms.transform import Description, Transform
from inspector.view.text.glyphs import PAST_WINDOW, UNKNOWN_TOKEN, counted, printable
from inspector.view.text.wording import StyledText

if TYPE_CHECKING:  # slow to import
    from inspector.core.mining.embedding import Embedding

EMBEDDER = Transform(
    EMBEDDER_STEP,
    Effect,  # it changes no text, so it is a step of the side panel but no stage of a plan
    Description(
        "Turns each drawer into a vector, a list of numbers by which a search picks its candidates. The default model "
        "reads only the first 254 word pieces of a drawer: its window. A common English word is one piece, but a "
        "number or a Russian word is several. The rest is stored but unseen, so a search for it may miss the drawer. "
        f"{PAST_WINDOW} marks text that is past the window of every drawer that holds it, and {UNKNOWN_TOKEN} text "
        "that the model does not know, and reads as [UNK]. Smaller drawers help only with the first.",
        leaves="The text. A drawer that a search finds by its other words comes back whole.",
        differs="It gives no warning. A search does match exact words too, but only among the drawers that the "
        "vectors have picked. Thai, emoji, many Chinese characters and any word of over 100 characters are [UNK].",
    ),
)
LEGEND = (
    f"Stored, but unseen by the embedder, and so in italics: {PAST_WINDOW} past its window, "
    f"{UNKNOWN_TOKEN} unknown to it ([UNK])"
)
UNSEEN_TONES = {Cause.PAST_WINDOW: "unseen", Cause.UNKNOWN_TOKENS: "unknown"}
_SIGNS = {Cause.PAST_WINDOW: PAST_WINDOW, Cause.UNKNOWN_TOKENS: UNKNOWN_TOKEN}
_REASONS = {
    Cause.PAST_WINDOW: "past the embedder's window",
    Cause.UNKNOWN_TOKENS: "the embedder reads it as [UNK]",
}
HOVER_TEXTS = {UNSEEN_TONES[cause]: f"stored but unseen: {reason}" for cause, reason in _REASONS.items()}


def with_unseen_legend(legend: str, trace: Trace) -> str:
    """Add the embedder's signs to a legend, if a view of this trace may have any."""
    embedding = trace.embedding
    is_marked = embedding and (embedding.cut_off or embedding.unknown_tokens or embedding.is_sample)
    return f"{legend}. {LEGEND}" if is_marked else legend


def main_cause(unseen: Iterable[Unseen]) -> Cause | None:
    """Choose the cause that stands for some ranges, as for a row, which has room for one sign."""
    causes = {one.cause for one in unseen}
    return next((cause for cause in Cause if cause in causes), None)


def unseen_sign(unseen: Iterable[Unseen]) -> str:
    """Give the sign for the margin of a row that has these ranges, or "" if it has none."""
    cause = main_cause(unseen)
    return _SIGNS[cause] if cause else ""


def unseen_line(unseen: Iterable[Unseen], *, is_part: bool = False) -> StyledText | None:
    """Say why the embedder does not see a character, or with `is_part` some of a turn or drawer."""
    if not (cause := main_cause(unseen)):
        return None
    what = "partly unseen" if is_part else "stored but unseen"
    reason = _REASONS[cause].replace(" it ", " some ") if is_part else _REASONS[cause]
    return StyledText(f"{_SIGNS[cause]} {what}: {reason}, so a search may miss it", "warning")


def embedder_status(embedding: "Embedding") -> StyledText:
    """Put what the embedder misses in a word or two, for the side panel."""
    about = "~" if embedding.is_sample else ""
    counts = {"cut": embedding.cut_off, "[UNK]": embedding.unknown_tokens}
    if not (found := [f"{about}{count:,} {what}" for what, count in counts.items() if count]):
        return StyledText("sample fits" if embedding.is_sample else "reads all", "dim")
    return StyledText(", ".join(found), "warning" if embedding.is_large_share else "plain")


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def embedder_lines(embedder: Embedder | UnknownEmbedder, embedding: "Embedding | None") -> list[StyledText]:
    """Say how much of a source the embedder reads, or why that is not known."""
    if isinstance(embedder, UnknownEmbedder):
        return [StyledText(printable(f"What the embedder ({embedder.name}) reads is not known: {embedder.reason}."))]
    window = f"The embedder ({embedder.name}) reads {embedder.window:,} word pieces of a drawer"
    if not embedding or not embedding.drawers:
        return [StyledText(f"{window}.")]
    about, facts = "about " if embedding.is_sample else "", []
    if embedding.cut_off:
        cut = f"{about}{embedding.cut_off:,} of {counted(embedding.drawers, 'drawer')}"
        past = f"{_percent(embedding.share_past)} of the words are in no window"
        facts.append(f"{PAST_WINDOW} It cuts {cut} short: {past if embedding.share_past else 'no word is missed'}.")
    if embedding.unknown_tokens:
        places = counted(embedding.unknown_tokens, "place")
        share = f": {_percent(embedding.share_unknown)} of the words" if embedding.share_unknown else ""
        facts.append(f"{UNKNOWN_TOKEN} It reads [UNK] in {about}{places}{share}.")
    lines = [StyledText(f"{window}." if facts else f"{window}, which is all of each one here.")]
    lines += (StyledText(fact, "warning" if embedding.is_large_share else "strong") for fact in facts)
    if embedding.is_sample:
        lines.append(StyledText(f"That is from a sample of {embedding.drawers_read:,} drawers.", "dim"))
    return lines
