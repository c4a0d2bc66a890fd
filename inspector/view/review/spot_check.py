"""Drawing drawers at random from a review, for the reviewer to step through."""

import random
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from inspector.core.review.entry import Entry
from inspector.core.system.errors import InspectorError


class DrawnDrawer(NamedTuple):
    """A drawer that was drawn: its source, and its position among that source's drawers, counted from 0."""

    entry: Entry
    position: int


def draw_drawers(entries: Sequence[Entry], count: int) -> list[DrawnDrawer]:
    """Draw `count` different drawers, or all if there are fewer. Each drawer is as likely as any other."""
    starts = list(accumulate((entry.drawers or 0 for entry in entries), initial=0))
    total = starts.pop()
    if not total:
        raise InspectorError("there is nothing to draw: none of these sources has a drawer")
    drawn = []
    for number in random.sample(range(total), min(count, total)):
        index = bisect_right(starts, number) - 1
        drawn.append(DrawnDrawer(entries[index], number - starts[index]))
    return drawn
