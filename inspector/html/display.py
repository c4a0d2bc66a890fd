"""What a notebook shows when a cell's value is a trace, a stage or a verification. It is HTML with no script."""

from collections.abc import Sequence
from itertools import groupby

from inspector.core.secrets import masked
from inspector.core.trace import Stage, StagePair, Trace
from inspector.core.verify.comparison import of_difference
from inspector.core.verify.verification import Verification
from inspector.html import markup
from inspector.html.conversation import StaticConversation
from inspector.html.diff import StaticDiff
from inspector.view.conversation import story
from inspector.view.text import glyphs
from inspector.view.text.embedder import with_unseen_legend
from inspector.view.text.wording import StyledText, in_python, mine_lines, source_line, stage_title, tone_of

_MOST_ROWS = 60
_CURE = "inspector.widget() shows it all."


def _diff(
    trace: Trace, stages: StagePair, cuts: Sequence[int] = (), most_rows: int = _MOST_ROWS, cure: str = _CURE
) -> str:
    """Write the start of a diff with its legend. If rows are left out, add `cure`, which says how to see them."""
    block, is_whole = StaticDiff(trace, stages, cuts).start(most_rows)
    legend = with_unseen_legend(glyphs.LEGEND, trace)
    return block + markup.note(legend if is_whole else f"{cure} {legend}")


def _conversation(trace: Trace) -> str:
    """Write the start of a chat's conversation, or "" if the source has no turns."""
    conversation = StaticConversation(trace)
    if not conversation.rows.turns:
        return ""
    block, is_whole = conversation.start(_MOST_ROWS)
    legend = with_unseen_legend(story.LEGEND, trace)
    return block + markup.note(f"{story.summary_of(conversation.rows)}. {'' if is_whole else _CURE} {legend}")


def verification_block(result: Verification, most_rows: int = _MOST_ROWS) -> str:
    """Show the verdict, and the diff around each real difference. The verification has its secrets starred already."""
    headline, *rest = (line._replace(text=masked(line.text)[0]) for line in result.lines())
    body = f'<p class="ti-outcome">{markup.said(StyledText(headline.text, headline.severity or "good"))}</p>'
    for severity, lines in groupby(rest, key=lambda line: line.severity):
        texts = [line.text for line in lines]
        if severity:
            body += "".join(f'<p class="ti-finding ti-of-{severity}">{markup.text(text)}</p>' for text in texts)
        else:
            body += markup.preformatted(texts)
    if found := result.difference:
        trace, _, cuts = of_difference(found.without_chunking() if found.changes() else found)
        body += _diff(trace, trace.end_to_end, cuts, most_rows, "The TUI shows it all.")
    return body


def stage_html(trace: Trace, stage: Stage) -> str:
    title = StyledText(stage_title(trace, stage.number) + " ", "strong")
    body = f"<p>{markup.said(title, StyledText(str(stage.error or stage.summary), tone_of(stage)))}</p>"
    if stage.ran:
        body += markup.paragraphs(StyledText(f"⚑ {flag}", "warning") for flag in stage.sanitizer_flags)
        body += _diff(trace, StagePair(stage.reads, stage.number))
    return markup.fragment(body)


def trace_html(trace: Trace) -> str:
    trace.prepare()
    blocks = (
        markup.paragraphs([StyledText(source_line(trace), "strong")]),
        markup.paragraphs(in_python(mine_lines(trace))),
        markup.stage_table(trace),
        _conversation(trace) or _diff(trace, trace.end_to_end),
        markup.sanitizer_block(trace),
        markup.findings_block(trace.findings),
    )
    return markup.fragment("".join(blocks))


def value_html(value: object) -> str:
    """Draw a trace, a stage or a verification as the value of a notebook's cell."""
    if isinstance(value, Stage):
        return stage_html(value.trace, value)
    if isinstance(value, Verification):
        return markup.fragment(verification_block(value))
    assert isinstance(value, Trace)
    return trace_html(value)
