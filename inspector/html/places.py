"""A report's conversation or diff, with every place of every finding on the page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from inspector.core.tracing import Place, Trace
from inspector.html.conversation import StaticConversation
from inspector.html.diff import StaticDiff
from inspector.html.rows import block_html, gap_html


def anchor_of(place: Place) -> str:
    return "at-" + "-".join(map(str, place))


class MainView(NamedTuple):
    start: str
    is_whole: bool
    further: str  # the places that the start does not show


def main_view(
    trace: Trace, views: Sequence[StaticConversation | StaticDiff], places: Iterable[Place], most_rows: int
) -> MainView:
    """The start of the first of `views`. Each place is shown by the first that has it."""
    anchors: list[dict[Any, list[str]]] = [defaultdict(list) for _ in views]
    first_places: dict[tuple[int, Any], Place] = {}
    nowhere = []
    for place in sorted(set(places)):
        found = ((number, position) for number, view in enumerate(views) if (position := view.position_of(place)))
        if where := next(found, None):
            anchors[where[0]][where[1]].append(anchor_of(place))
            first_places.setdefault(where, place)
        else:  # the source is empty
            nowhere.append(f'<a id="{anchor_of(place)}"></a>')
    start, is_whole = views[0].start(most_rows, anchors[0])
    rows = []
    for (number, position), place in first_places.items():
        if number or position not in views[0].shown:
            rows.append(gap_html(f"line {trace.source.line_at(place.raw_offset):,}"))
            rows += views[number].around(position, anchors[number][position])
    return MainView("".join(nowhere) + start, is_whole, block_html(rows) if rows else "")
