"""Whether drawers are a text cut into chunks, which may overlap and may lose whitespace at the cuts."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_SPACE = re.compile(r"\s*")
_MAX_PASSES = 50
_LEAST_OVERLAP = 12  # when guessing, anything shorter is more likely a coincidence


class Rules(NamedTuple):
    strict: bool = False  # overlap and trimming are violations
    trims_ends: bool = False  # the chunker may also trim the two ends of the source


class Fit(NamedTuple):
    starts: list[int]
    overlap: int
    trimmed: int


def _past_space(text: str, offset: int) -> int:
    space = _SPACE.match(text, offset)
    return space.end() if space else offset


def _place(text: str, chunks: Sequence[str], first: int, end: int) -> list[int] | None:
    """The latest start for each chunk that leaves no visible gap and keeps them in order.

    Every rule is an upper bound that depends on a neighbour, so tightening the bounds back and forth finds
    a placement if there is one, however repetitive the text.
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


def fit(text: str, chunks: Sequence[str], rules: Rules) -> Fit | None:
    if text == "".join(chunks):
        starts = [0]
        for chunk in chunks[:-1]:
            starts.append(starts[-1] + len(chunk))
        return Fit(starts[: len(chunks)], 0, 0)
    chunks = [chunk for chunk in chunks if chunk]
    if rules.strict or len(chunks) < (1 if rules.trims_ends else 2):
        return None
    first, end = (_past_space(text, 0), len(text.rstrip())) if rules.trims_ends else (0, len(text))
    placed = _place(text, chunks, first, end)
    if placed is None:
        return None
    spans = [
        (0, 0),
        *((at, at + len(chunk)) for at, chunk in zip(placed, chunks, strict=True)),
        (len(text), len(text)),
    ]
    gaps = [after[0] - before[1] for before, after in pairwise(spans)]
    return Fit(placed, -sum(gap for gap in gaps if gap < 0), sum(gap for gap in gaps if gap > 0))


def _overlap(before: str, after: str) -> int:
    at = before.find(after[:_LEAST_OVERLAP], max(len(before) - len(after), 1))
    while 0 <= at <= len(before) - _LEAST_OVERLAP:
        if after.startswith(before[at:]):
            return len(before) - at
        at = before.find(after[:_LEAST_OVERLAP], at + 1)
    return 0


def stitch(chunks: Sequence[str], placed: Fit | None, rules: Rules) -> tuple[str, list[int]]:
    """The chunks as one text without their overlaps, and the offset of each cut in it."""
    chunks = [chunk for chunk in chunks if chunk]
    parts, cuts, length = list(chunks[:1]), [], len("".join(chunks[:1]))
    for index, (before, after) in enumerate(pairwise(chunks)):
        if placed:
            shared = max(placed.starts[index] + len(before) - placed.starts[index + 1], 0) if placed.overlap else 0
        else:
            shared = 0 if rules.strict else _overlap(before[-2000:], after)
        cuts.append(length)
        parts.append(after[shared:])
        length += len(parts[-1])
    return "".join(parts), cuts
