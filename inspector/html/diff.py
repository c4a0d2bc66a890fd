"""A diff's rows as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from inspector.core.trace import Place, StagePair, Trace
from inspector.html.markup import block_html, gap_html, half_html, row_html, segment_html, title_html
from inspector.view.diff.diff import Diff, DiffPosition, Fold, ShownRow, whole_diff
from inspector.view.diff.layout import Geometry, Layout
from inspector.view.diff.paint import Half, Painter, Segment
from inspector.view.text.wording import stage_title

LAYOUT = Layout(112, inline=True)
"""For a page, which may be narrow, printed or without its style sheet. Two sides would suit none of those."""


def _reason(segment: Segment, item: ShownRow, half: Half, diff: Diff) -> str:
    """Name the stage that changed a segment, and why. Return "" for one that is unchanged."""
    span = item.sheet.span_at(half.side, segment.start) if segment.role not in ("same", "label") else None
    return f"{stage_title(diff.trace, span.stage)}: {span.reason.text}" if span and span.reason else ""


def diff_row(
    item: ShownRow | Fold, painter: Painter, diff: Diff, geometry: Geometry, anchors: Sequence[str] = ()
) -> str:
    if isinstance(item, Fold):
        return gap_html(f"⋯ {item.label} ⋯")
    halves = []
    for half in painter.halves(item):
        gutter = geometry.gutter(half.side, half.numbers, half.unseen_sign) + half.sign
        halves.append(
            half_html(gutter, "".join(segment_html(one, _reason(one, item, half, diff)) for one in half.segments))
        )
    return row_html("".join(halves), anchors=anchors)


def diff_titles(diff: Diff) -> str:
    titles = [stage_title(diff.trace, stage) for stage in diff.stages]
    return title_html(" → ".join(titles)) if diff.layout.inline else title_html(*titles)


class StaticDiff:
    """A diff for a page that cannot scroll to more: its first rows, and the rows around chosen places."""

    def __init__(self, trace: Trace, stages: StagePair, cuts: Sequence[int] = ()) -> None:
        self._diff = whole_diff(trace, stages, LAYOUT, cuts)
        self._painter = Painter(self._diff)
        since, until = (len(str(trace.all_stages[stage].line_count)) for stage in stages)
        self._geometry = Geometry(LAYOUT, (since, until))
        self.shown: set[DiffPosition] = set()

    def position_of(self, place: Place) -> DiffPosition | None:
        """Find the row that shows a place. Return None only if the diff has no rows."""
        cursor = self._diff.locate(place)
        sheet = self._diff.sheet(cursor.sheet)
        return (
            DiffPosition(cursor.sheet, sheet.row_of(cursor.side, cursor.offset)) if sheet.rows else self._diff.first()
        )

    def _rows(self, items: Iterable[ShownRow | Fold], anchors: Mapping[DiffPosition, Sequence[str]]) -> list[str]:
        return [
            diff_row(one, self._painter, self._diff, self._geometry, anchors.get(one.position, ())) for one in items
        ]

    def start(self, most_rows: int, anchors: Mapping[DiffPosition, Sequence[str]] | None = None) -> tuple[str, bool]:
        """Write the first rows, with `anchors` as link targets. Return the HTML and whether it has every row."""
        diff = self._diff
        embedding = diff.trace.embedding if diff.stages == diff.trace.end_to_end else None
        diff.fold = diff.has_changes() and not (embedding and embedding.is_large_share)  # a fold would hide the marks
        items = list(islice(diff.items(diff.first()), most_rows + 1))
        rows = self._rows(items[:most_rows], anchors or {})
        self.shown = {item.position for item in items[:most_rows] if isinstance(item, ShownRow)}
        if len(items) > most_rows:
            size = len(diff.trace.source.data)
            rest = size - diff.trace.window_start(items[-1].position.sheet)
            rows.append(
                gap_html(f"Only the first {most_rows:,} rows are shown; up to {rest:,} of {size:,} bytes are left out.")
            )
        return block_html([diff_titles(diff), *rows]), len(items) <= most_rows

    def around(self, position: DiffPosition, anchors: Sequence[str]) -> list[str]:
        """Write the row at a position and its two neighbours."""
        near = filter(None, (self._diff.step(position, -1), position, self._diff.step(position, 1)))
        return self._rows((ShownRow(one, self._diff.sheet(one.sheet)) for one in near), {position: anchors})
