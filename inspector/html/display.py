"""A trace, a stage or a verification as a cell's value: static HTML with no script."""

from inspector.core.tracing import Stage, StagePair, Trace
from inspector.core.verify.comparison import of_difference
from inspector.core.verify.verification import Verification
from inspector.html import markup
from inspector.html.conversation import conversation_block
from inspector.view.diff.diff import whole_diff
from inspector.view.diff.layout import Layout
from inspector.view.text.wording import Said, source_line, stage_title, tone_of

LAYOUT = Layout(58)
_MOST_ROWS = 60
_CURE = "inspector.widget() shows it all."


def verification_block(result: Verification, most_rows: int = _MOST_ROWS) -> str:
    headline, *rest = result.explanation()
    body = markup.paragraphs([Said(headline, "good" if result.conforms else "error")]) + (
        markup.preformatted(rest) if rest else ""
    )
    if result.difference:
        comparison = of_difference(result.difference)
        body += markup.diff_block(
            whole_diff(comparison.trace, comparison.trace.end_to_end, LAYOUT, comparison.cuts),
            most_rows,
            "The TUI shows it all.",
        )
    return body


def stage_html(trace: Trace, stage: Stage) -> str:
    title = Said(stage_title(trace, stage.number) + " ", "strong")
    body = f"<p>{markup.said(title, Said(str(stage.error or stage.summary), tone_of(stage)))}</p>"
    if stage.ran:
        body += markup.paragraphs(Said(f"⚑ {flag}", "warning") for flag in stage.sanitizer_flags)
        body += markup.diff_block(whole_diff(trace, StagePair(stage.reads, stage.number), LAYOUT), _MOST_ROWS, _CURE)
    return markup.fragment(body)


def trace_html(trace: Trace) -> str:
    blocks = (
        markup.paragraphs([Said(source_line(trace), "strong")]),
        markup.mine_block(trace),
        markup.stage_table(trace),
        conversation_block(trace, _MOST_ROWS, _CURE)
        or markup.diff_block(whole_diff(trace, trace.end_to_end, LAYOUT), _MOST_ROWS, _CURE),
        markup.sanitizer_block(trace),
        markup.findings_block(trace.findings),
    )
    return markup.fragment("".join(blocks))


def verification_html(result: Verification) -> str:
    return markup.fragment(verification_block(result))
