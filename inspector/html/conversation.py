"""A conversation's rows as HTML."""

from collections.abc import Iterable
from html import escape
from itertools import islice

from inspector.core.conversation.conversation import Conversation, Spot
from inspector.core.tracing import Trace
from inspector.html.markup import paragraphs, text
from inspector.view.conversation.paint import segments
from inspector.view.conversation.rows import Options, Row, Rows
from inspector.view.conversation.telling import LEGEND, empty_note, reason_at, summary_of, title_of
from inspector.view.conversation.viewport import ConversationViewport
from inspector.view.diff.paint import Segment
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import Said

_WIDTH = 100


def _segment(segment: Segment, row: Row, rows: Rows) -> str:
    classes = " ".join(f"ti-{name}" for name in (segment.role, segment.ink, segment.light) if name not in ("", "same"))
    if segment.role == "removed":
        reason = escape(printable(reason_at(rows, Spot(row.turn, segment.start))))
        return f'<del class="{classes}" title="{reason}">{text(segment.text)}</del>'
    return f'<span class="{classes}">{text(segment.text)}</span>' if classes else text(segment.text)


def _rows(shown: Iterable[Row], rows: Rows, cursor: Spot | None = None) -> str:
    contents = ("".join(_segment(segment, row, rows) for segment in segments(row, cursor)) for row in shown)
    return "".join(
        f'<div class="ti-row"><div class="ti-half"><span class="ti-text">{content}</span></div></div>'
        for content in contents
    )


def _note(words: str) -> str:
    return f'<div class="ti-row ti-fold">{text(words)}</div>'


def title_row(rows: Rows) -> str:
    return f'<div class="ti-row ti-titles"><div class="ti-half">{text(title_of(rows))}</div></div>'


def rows_in_view(viewport: ConversationViewport) -> str:
    return _rows(viewport.screen(), viewport.rows, viewport.cursor) or _note(empty_note(viewport.rows))


def conversation_block(trace: Trace, most_rows: int, cure: str) -> str:
    """Empty if the source has no conversation."""
    conversation = Conversation(trace.source, trace.turn_index)
    if not conversation.turns:
        return ""
    rows = Rows(conversation, trace, trace.last.number, Options(_WIDTH))
    shown = list(islice(rows, most_rows + 1))
    body = title_row(rows) + _rows(shown[:most_rows], rows)
    if len(shown) > most_rows:
        body += _note(
            f"The last {len(rows.turns) - shown[-1].turn:,} of {len(rows.turns):,} turns are left out. {cure}"
        )
    return paragraphs([Said(f"{summary_of(rows)}. {LEGEND}", "dim")]) + f'<div class="ti-diff">{body}</div>'
