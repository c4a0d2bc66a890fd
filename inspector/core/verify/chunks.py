"""Checking whether drawers are a text cut into chunks, which may overlap and may lose whitespace at the cuts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple, Protocol

from inspector.core.accounts.infer import infer
from inspector.core.transforms.transform import Transform

_SPACE = re.compile(r"\s*")
_UNIT_BREAK = re.compile(r"(?m)(\n\n|^>.*)")
# A text without paragraphs is cut into groups of lines, and a last group of up to 30 characters joins the one before.
_LAST_UNIT_BREAK = re.compile(r"(?m)(\n\n|^>.*|\n(?=[\s\S]{1,30}\Z))")
_MAX_PASSES = 50
_SURE_OVERLAP = 12  # anything shorter may be a coincidence
_PROBE = 16


class Chunker(Protocol):
    """A chunker that an adapter declares. `then` are the transforms that each of its chunks goes through."""

    @property
    def name(self) -> str: ...

    @property
    def then(self) -> Sequence[Transform]: ...

    def cut(self, text: str) -> list[str]: ...

    def gives(self, text: str, chunks: Sequence[str]) -> bool: ...


class Rules(NamedTuple):
    """What chunking may do to a text without that counting as a violation."""

    strict: bool = False  # overlap and trimming are violations
    trims_ends: bool = False  # the chunker may also trim the two ends of the source
    rejoins: bool = False  # it trims each paragraph and quoted line, and may put several in one drawer
    chunker: Chunker | None = None  # if set, the cuts must be its own, and the other rules do not count


class Fit(NamedTuple):
    """How chunks lie in a text: where each starts, and how many characters overlap or were trimmed in all."""

    starts: list[int]
    overlap: int
    trimmed: int


def _past_space(text: str, offset: int) -> int:
    space = _SPACE.match(text, offset)
    return space.end() if space else offset


def _chunk_starts(text: str, chunks: Sequence[str], first: int, end: int) -> list[int] | None:
    """Find the latest start for each chunk that leaves no visible gap and keeps them in order, or return None.

    Every rule is an upper bound that depends on a neighbour, so tightening the bounds back and forth finds a placement
    if there is one, however repetitive the text.
    """
    starts = [len(text)] * len(chunks)
    for _ in range(_MAX_PASSES):
        limit = first
        for index, chunk in enumerate(chunks):
            starts[index] = text.rfind(chunk, 0, min(limit, starts[index]) + len(chunk))
            if starts[index] < 0:
                return None
            limit = _past_space(text, starts[index] + len(chunk))
        if starts[-1] + len(chunks[-1]) < end:
            return None
        settled = True
        for index in range(len(chunks) - 2, -1, -1):
            longer_by = len(chunks[index]) - len(chunks[index + 1])
            bound = starts[index + 1] - (longer_by if longer_by > 0 else int(longer_by == 0))
            if starts[index] > bound:
                starts[index], settled = bound, False
        if settled:
            return starts
        if starts[0] < 0:
            return None
    return None


def _fit_rejoined(text: str, chunks: Sequence[str]) -> Fit | None:
    """Fit chunks that were put together from trimmed paragraphs and quoted lines, as a chat's chunker does."""
    starts, at = [], 0
    for number, chunk in enumerate(chunks, 1):
        starts.append(_past_space(text, at))
        for unit in map(str.strip, (_LAST_UNIT_BREAK if number == len(chunks) else _UNIT_BREAK).split(chunk)):
            at = _past_space(text, at)
            if not text.startswith(unit, at):
                return None
            at += len(unit)
    return Fit(starts, 0, max(len(text) - sum(map(len, chunks)), 0)) if _past_space(text, at) == len(text) else None


def fit_somehow(text: str, chunks: Sequence[str]) -> Fit | None:
    """Fit the chunks to the text as any chunker that loses nothing visible may have cut it, or return None."""
    return fit(text, chunks, Rules(trims_ends=True)) or fit(text, chunks, Rules(trims_ends=True, rejoins=True))


def fit(text: str, chunks: Sequence[str], rules: Rules) -> Fit | None:
    """Tell how the chunks lie in the text, or return None if the rules allow no way to get them from it."""
    if rules.chunker:
        return (fit_somehow(text, chunks) or Fit([], 0, 0)) if rules.chunker.gives(text, chunks) else None
    if text == "".join(chunks):
        starts = [0]
        for chunk in chunks[:-1]:
            starts.append(starts[-1] + len(chunk))
        return Fit(starts[: len(chunks)], 0, 0)
    chunks = [chunk for chunk in chunks if chunk]
    if rules.strict or len(chunks) < (1 if rules.trims_ends else 2):
        return None
    if rules.rejoins:
        return _fit_rejoined(text, chunks)
    first, end = (_past_space(text, 0), len(text.rstrip())) if rules.trims_ends else (0, len(text))
    placed = _chunk_starts(text, chunks, first, end)
    if placed is None:
        return None
    spans = [
        (0, 0),
        *((at, at + len(chunk)) for at, chunk in zip(placed, chunks, strict=True)),
        (len(text), len(text)),
    ]
    gaps = [next_start - end for (_, end), (next_start, _) in pairwise(spans)]
    return Fit(placed, -sum(gap for gap in gaps if gap < 0), sum(gap for gap in gaps if gap > 0))


def _shared_edge(before: str, after: str, least: int) -> int:
    """Measure the longest end of one chunk that starts the next, or return 0 if it is under `least` characters."""
    at = before.find(after[:least], max(len(before) - len(after), 1))
    while 0 <= at <= len(before) - least:
        if after.startswith(before[at:]):
            return len(before) - at
        at = before.find(after[:least], at + 1)
    return 0


def _find_chunk(text: str, chunk: str, offsets: range, near: int) -> int | None:
    """Find where a chunk starts in the text, by all of it or else by the first of its stretches that is there."""
    for offset, length in [(0, len(chunk)), *((offset, _PROBE) for offset in offsets[:12])]:
        at = text.find(chunk[offset : offset + length], max(near - len(chunk), 0), near + 3 * len(chunk) + 2000)
        if at >= 0:
            return at - offset
    return None


def _guess_overlaps(text: str, chunks: Sequence[str]) -> Iterator[int]:
    """Guess how many characters each chunk shares with the next, for chunks that do not fit the text."""
    near = 0
    for before, after in pairwise(chunks):
        if text.startswith(before + after, near):
            near += len(before)
            yield 0
            continue
        shared = _shared_edge(before[-2000:], after, _SURE_OVERLAP)
        start = _find_chunk(text, before, range(max(len(before) - _PROBE, 0), -1, -_PROBE // 2), near)
        near = near if start is None else start
        following = _find_chunk(text, after, range(0, len(after), _PROBE // 2), near + len(before))
        if not shared and start is not None and following is not None and start < following < start + len(before):
            shared = _shared_edge(before[-2000:], after, 2) or min(start + len(before) - following, len(after))
        near += len(before) - shared
        yield shared


def _without_overlaps(chunks: Sequence[str], overlaps: Iterable[int]) -> tuple[str, list[int]]:
    parts = [*chunks[:1], *(chunk[shared:] for chunk, shared in zip(chunks[1:], overlaps, strict=False))]
    return "".join(parts), list(accumulate(map(len, parts[:-1])))


def _distance(text: str, other: str) -> int:
    """Count the visible characters that one text has and the other lacks, both ways."""
    changes = infer("".join(text.split()), "".join(other.split()))
    return sum(change.old_length + change.new_length for change in changes)


def stitch(text: str, chunks: Sequence[str], placed: Fit | None, rules: Rules) -> tuple[str, list[int]]:
    """Join the chunks into one text without their overlaps, and give the offset of each cut in it."""
    chunks = [chunk for chunk in chunks if chunk]
    if placed and placed.overlap:
        neighbours = zip(chunks, pairwise(placed.starts), strict=False)
        return _without_overlaps(chunks, (max(at + len(chunk) - later, 0) for chunk, (at, later) in neighbours))
    end_to_end = _without_overlaps(chunks, repeat(0))
    if placed or rules.strict or rules.rejoins:
        return end_to_end
    guessed = _without_overlaps(chunks, _guess_overlaps(text, chunks))
    # In repetitive text, a chunk can start as the one before it ends by chance.
    if guessed == end_to_end or _distance(text, guessed[0]) < _distance(text, end_to_end[0]):
        return guessed
    return end_to_end
