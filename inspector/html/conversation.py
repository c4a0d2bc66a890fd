"""A conversation's rows as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from inspector.core.sources.conversation import Conversation, Spot
from inspector.core.trace import Place, Trace
from inspector.html.markup import block_html, gap_html, half_html, row_html, segment_html, title_html
from inspector.view.conversation.pane import ConversationPane
from inspector.view.conversation.rows import ConversationOptions, ConversationRows, TurnPosition, TurnRow, segments
from inspector.view.conversation.story import empty_note, reason_at, title_of
from inspector.view.diff.paint import Segment
from inspector.view.text.glyphs import clipped

_LONGEST_PREVIEW = 70  # of a folded turn
_LONGEST_ROW = 600  # the browser wraps them, to suit its own width


def _content(row: TurnRow, rows: ConversationRows, parts: Iterable[Segment]) -> str:
    """Write a row's segments, giving each removed one its reason to show on hover."""
    reasons = ((one, reason_at(rows, Spot(row.turn, one.start)) if one.role == "removed" else "") for one in parts)
    return "".join(segment_html(*pair) for pair in reasons)


def title_row(rows: ConversationRows) -> str:
    return title_html(title_of(rows))


def rows_in_view(viewport: ConversationPane) -> str:
    """Write the rows that the widget's conversation shows, or a note if there are none."""
    rows, lights = viewport.rows, (viewport.cursor, viewport.selection)
    shown = (row_html(half_html("", _content(row, rows, segments(row, *lights)))) for row in viewport.screen())
    return "".join(shown) or gap_html(empty_note(rows))


class StaticConversation:
    """A conversation for a page that cannot scroll to more: its first rows, and the rows around chosen places."""

    def __init__(self, trace: Trace, conversation: Conversation | None = None, *, fold: bool = True) -> None:
        conversation = conversation or Conversation(trace.source, trace.turn_index)
        options = ConversationOptions(_LONGEST_ROW, fold)
        self.rows = ConversationRows(conversation, trace, trace.last.number, options, marks_unseen=True)
        self.shown: set[TurnPosition] = set()
        self._trace = trace

    def unfolded(self) -> "StaticConversation":
        """Give the same conversation with every turn open, since a fold on a page cannot be opened."""
        return StaticConversation(self._trace, self.rows.conversation, fold=False)

    def position_of(self, place: Place) -> TurnPosition | None:
        """Find the row that shows a place. There is none if it is in no turn, or in a folded one."""
        spot = self.rows.conversation.spot_at(place.raw_offset)
        return self.rows.position_of(spot) if spot and self.rows.is_open(spot.turn) else None

    def _row(self, position: TurnPosition, anchors: Sequence[str] = ()) -> str:
        row = self.rows.at(position)
        parts = segments(row)[bool(row.sign.text) :]
        if not row.is_heading:
            return row_html(half_html(row.sign.text, _content(row, self.rows, parts)), anchors=anchors)
        # A heading is padded to the width, so that its status stands at the right.
        label, preview, *status = (part._replace(text=part.text.rstrip(" ")) for part in parts)
        preview = preview._replace(text=clipped(preview.text, _LONGEST_PREVIEW))
        left = half_html(row.sign.text, _content(row, self.rows, [label, preview]))
        return row_html(f"{left}  {_content(row, self.rows, status)}", "turn", anchors)

    def start(self, most_rows: int, anchors: Mapping[TurnPosition, Sequence[str]] | None = None) -> tuple[str, bool]:
        """Write the first rows, with `anchors` as link targets. Return the HTML and whether it has every row."""
        positions = list(islice(self.rows.walk(TurnPosition(0, 0), 1), most_rows + 1))
        self.shown = set(positions[:most_rows])
        rows = [self._row(position, (anchors or {}).get(position, ())) for position in positions[:most_rows]]
        if len(positions) > most_rows:
            count = len(self.rows.turns)
            rows.append(gap_html(f"The last {count - positions[-1].turn:,} of {count:,} turns are left out."))
        return block_html([title_row(self.rows), *rows]), len(positions) <= most_rows

    def around(self, position: TurnPosition, anchors: Sequence[str]) -> list[str]:
        """Write the row at a position and its two neighbours, under the heading of its turn."""
        rows = self.rows.of(position.turn)
        wanted = (n for n, row in enumerate(rows) if row.is_heading or (abs(n - position.row) <= 1 and row.line.cells))
        return [self._row(TurnPosition(position.turn, n), anchors if n == position.row else ()) for n in wanted]
