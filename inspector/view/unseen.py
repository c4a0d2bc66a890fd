"""Laying the embedder's marks over rows that are wrapped already, so that no text moves when the marks arrive."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice, takewhile
from operator import attrgetter

from inspector.core.mining.embedder import Cause, Embedder, Unseen
from inspector.core.trace import Drawer


def visible_unseen(unseen: Sequence[Unseen], text: str) -> list[Unseen]:
    """Trim the whitespace from the ends of each range, and drop those that have nothing else."""
    found = []
    for start, end, cause in unseen:
        if words := text[start:end].lstrip():
            found.append(Unseen(end - len(words), end - len(words) + len(words.rstrip()), cause))
    return found


def unseen_within(unseen: Sequence[Unseen], start: int, end: int) -> list[Unseen]:
    """Clip sorted ranges to the part of their text from `start` to `end`."""
    later = islice(unseen, bisect_right(unseen, start, key=attrgetter("end")), None)
    inside = takewhile(lambda one: one.start < end, later) if start < end else ()
    return [Unseen(max(first, start), min(stop, end), cause) for first, stop, cause in inside]


def _repeated_length(drawer: Drawer, following: Drawer) -> int:
    """Measure the end of a drawer that the following one repeats. A palace does not record that."""
    from inspector.core.mining.embedding import stored_stretches  # slow to import

    if (following.source_file, following.chunk_index) != (drawer.source_file, drawer.chunk_index + 1):
        return 0
    tail = drawer.content
    if drawer.raw_end is not None and following.raw_start is not None:  # or repetitive text would mislead
        tail = tail[max(len(tail) - (drawer.raw_end - following.raw_start), 0) :]
    [[first, _]] = stored_stretches([tail, following.content], may_overlap=bool(tail))
    return len(tail) - first.own


def unseen_in_drawer(embedder: Embedder, drawers: Sequence[Drawer], index: int) -> list[Unseen]:
    """List the ranges of a drawer that its vector does not reflect, less what the next drawer's window makes up for."""
    drawer = drawers[index]
    reading, length = embedder.read(drawer.content), len(drawer.content)
    if not reading.past or index + 1 == len(drawers):
        return reading.unseen
    own = length - _repeated_length(drawer, drawers[index + 1])
    handed_on = max(own, reading.past.start)
    in_next = embedder.read(drawers[index + 1].content).unseen if own < length else []
    shifted = [Unseen(own + start, own + end, cause) for start, end, cause in in_next]
    found = [*unseen_within(reading.unseen, 0, handed_on), *unseen_within(shifted, handed_on, length)]
    return visible_unseen(found, drawer.content)


def unseen_stops(unseen: Sequence[Unseen], text: str) -> list[int]:
    """List the offsets at which `n` stops. Unknown words come in swarms, so it stops at the first of each line."""
    found, before = [], None
    for one in unseen:
        is_swarm = before is not None and before.cause is one.cause is Cause.UNKNOWN_TOKENS
        if not (before and is_swarm) or "\n" in text[before.end : one.start]:
            found.append(one.start)
        before = one
    return found
