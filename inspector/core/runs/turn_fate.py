"""What became of one turn of a conversation. Offsets are in the turn's text."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.core.accounts.span import CARRYING, Range, visible_length
from inspector.core.chats.as_mempalace import COMPACTED
from inspector.core.chats.turn import Turn
from inspector.core.mining.embedder import Unseen
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Run
from inspector.core.runs.unseen import EmbeddedText, clipped, joined
from inspector.core.sources.conversation import Conversation
from inspector.core.system.encodings import wide_encoding
from inspector.core.transforms.conversations.chrome import is_only_noise


class Loss(NamedTuple):
    """A range of text that a stage removed or replaced, and why."""

    start: int
    end: int
    stage: int
    reason: str


class TurnFate(NamedTuple):
    """What the stages did to one turn: the parts that they took, and the drawers that hold the rest."""

    losses: list[Loss]
    drawers: list[int]  # that hold some of it
    cuts: dict[int, int]  # the drawer that starts at each offset
    visible: int  # its characters, other than whitespace
    visible_lost: int
    lost_speech: list[Loss]  # the losses of visible text, other than a hook's noise

    @property
    def loses_speech(self) -> bool:
        return bool(self.lost_speech)

    def visible_losses(self, text: str) -> list[Loss]:
        return [loss for loss in self.losses if not text[loss.start : loss.end].isspace()]

    @property
    def is_all_lost(self) -> bool:
        return 0 < self.visible == self.visible_lost


def whole_words(text: str, start: int, end: int) -> str:
    """Return a stretch of text, widened so that it splits no word."""
    while start and not (text[start - 1].isspace() or text[start].isspace()):
        start -= 1
    while end < len(text) and not (text[end].isspace() or text[end - 1].isspace()):
        end += 1
    return text[start:end]


_LONGEST_RESPELLING = 200  # no more of a tool's input is stored
_SOUGHT_FOR_A_CUT = 64  # a drawer may open with text that a stage made up


def _lost_and_left(run: Run, raw: Range, until: int) -> tuple[list[Loss], list[Range]]:
    """Follow a range of the raw text up to `until`. Give its losses, as ranges of the raw text, and what is left."""
    losses, ranges = list[Loss](), [raw]
    failed = run.failed_stage if run.failed_stage and run.failed_stage <= until else None
    for stage, account in run.accounts_between(RAW, run.last_transform if failed else until):
        if not ranges:
            break
        if (shifted := account.shifted(ranges)) is not None:
            ranges = shifted
            continue
        survivors, gone = [], defaultdict[str, list[Range]](list)
        for start, end in ranges:
            carried = account.carry(start, end)
            survivors += carried.survivors
            for index in carried.changes_met:
                if (reason := account.reasons[index]).nature not in CARRYING:
                    part = Range(max(start, account.old_starts[index]), min(end, account.old_ends[index]))
                    gone[reason.text].append(part)
        for words, parts in gone.items():  # together, since one tool's input can lose thousands of pieces
            losses += [Loss(start, end, stage, words) for start, end in run.follow(parts, run.plan[stage].reads, RAW)]
        ranges = survivors
    if failed:
        losses += [Loss(*part, failed, str(run.error)) for part in run.follow(ranges, run.last_transform, RAW)]
    return losses, ranges


def _cuts(run: Run, raw: Range, drawers: list[int]) -> dict[int, int]:
    """Map each offset in a range of the raw text at which one of these drawers starts to that drawer."""
    assert run.placed
    chunking, base, last = run.placed.chunking, run.placed.base, run.last_transform
    found = {}
    for drawer in drawers:
        start = chunking.starts[drawer] - base
        end = min(start + _SOUGHT_FOR_A_CUT, chunking.ends[drawer] - base, run.length(last))
        origins = run.follow([Range(start, end)], last, RAW) if start >= 0 else []
        if origins and raw[0] <= (first := origins[0][0]) < raw[1]:
            found[first] = drawer
    return found


def _drawers(run: Run, stored: list[Range]) -> list[int]:
    """List the drawers that hold some of these ranges of the last stage's text."""
    if not run.placed or run.error:
        return []
    chunking, base = run.placed.chunking, run.placed.base
    cut_from = run.follow(stored, run.last, run.last_transform)
    return sorted({drawer for start, end in cut_from for drawer in chunking.touching(base + start, base + end)})


def _garbled(run: Run) -> str | None:
    """Return the reason if UTF-16 or UTF-32 is read as UTF-8, which keeps every byte but none of the words."""
    first = run.plan.transforms[0] if run.plan.transforms else None
    encoding = wide_encoding(run.data)
    return f"it is {encoding}, and is read as UTF-8" if encoding and first and first.local else None


def _without_respelling(losses: list[Loss]) -> list[Loss]:
    """Drop the losses that only turn a character of a tool's input into an escape, unless they follow a loss."""
    kept: list[Loss] = []
    for loss in sorted(losses):
        if loss.reason != COMPACTED.text or loss.end - loss.start > _LONGEST_RESPELLING:
            kept.append(loss)
        elif kept and kept[-1].end == loss.start:
            kept[-1] = kept[-1]._replace(end=loss.end)
    return kept


def _merged(losses: list[Loss]) -> list[Loss]:
    """Sort the losses, trim their overlaps, and join neighbours that have one cause."""
    merged: list[Loss] = []
    for loss in _without_respelling(losses):
        before = merged[-1] if merged else None
        if before and (before.end, before.stage, before.reason) == (loss.start, loss.stage, loss.reason):
            merged[-1] = before._replace(end=loss.end)
        elif loss.end > (start := max(loss.start, before.end if before else 0)):
            merged.append(loss._replace(start=start))
    return merged


RunsOver = Callable[[int, int], Iterable[tuple[Run, Range]]]
"""A function that gives the runs that cover some bytes, each with its share of them."""


def fate_of(runs_over: RunsOver, conversation: Conversation, turn: Turn, until: int) -> TurnFate:
    """Work out what the stages up to `until` do to a turn, and which drawers hold it."""
    losses: list[Loss] = []
    drawers: set[int] = set()
    cuts: dict[int, int] = {}

    shares = ((at, one, *share) for at, one in turn.placed_excerpts() for share in runs_over(one.start, one.end))
    for at, excerpt, run, (first, stop) in shares:
        if until != RAW and excerpt.text and excerpt.start == excerpt.end:  # it has no place in the source's bytes
            readers = (stage for stage in run.transformed if stage <= until and run.plan[stage].transform.reads_json)
            losses.append(Loss(at, at + len(excerpt.text), next(readers, until), "not in a message part"))
            continue
        if until != RAW and (reason := _garbled(run)):
            losses.append(Loss(at, at + len(excerpt.text), run.plan.between(RAW, until)[0], reason))
            continue
        raw = Range(run.character_offset(first), run.character_offset(stop))
        removed, left = _lost_and_left(run, raw, until)
        if run.placed and until != run.last:
            left = run.follow([raw], RAW, run.last)
        holding = _drawers(run, left)
        drawers.update(holding)
        opening = _cuts(run, raw, holding) if holding else {}
        if edges := sorted({*opening, *(loss.start for loss in removed), *(loss.end for loss in removed)}):
            in_text = dict(zip(edges, conversation.offsets_in(excerpt, run.byte_offsets(edges)), strict=True))
            losses += [Loss(at + in_text[start], at + in_text[end], stage, why) for start, end, stage, why in removed]
            cuts |= {at + in_text[start]: drawer for start, drawer in opening.items()}
    losses, text = _merged(losses), turn.text
    visible = sum(visible_length(excerpt.text) for excerpt in turn.excerpts)
    lost = [(loss, text[loss.start : loss.end]) for loss in losses]
    speech = [loss for loss, words in lost if words.strip() and not is_only_noise(words, loss.reason)]
    return TurnFate(losses, sorted(drawers), cuts, visible, sum(visible_length(words) for _, words in lost), speech)


def unseen_in_turn(runs_over: RunsOver, conversation: Conversation, turn: Turn, embedded: EmbeddedText) -> list[Unseen]:
    """List the ranges of a turn's text that are stored, and that no drawer's vector reflects."""
    found = []
    for at, excerpt in turn.placed_excerpts():
        for run, (first, stop) in runs_over(excerpt.start, excerpt.end):
            raw = Range(run.character_offset(first), run.character_offset(stop))
            if _garbled(run) or not (kept := run.follow([raw], RAW, run.last_transform)):
                continue
            around = Range(min(kept).start, max(kept).end)
            unseen = clipped(embedded.unseen_in(run, around, RAW), raw)
            edges = conversation.offsets_in(excerpt, [run.byte_offset(edge) for one in unseen for edge in one[:2]])
            found += [
                Unseen(at + start, at + end, one.cause)
                for one, start, end in zip(unseen, edges[::2], edges[1::2], strict=True)
            ]
    return joined(found)
