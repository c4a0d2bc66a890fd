"""A trace, a stage or a verification as a cell's value: static HTML with no script."""

from typing import TYPE_CHECKING

from inspector.core.trace import Stage, Trace
from inspector.notebook import html
from inspector.view.diff import whole_diff
from inspector.view.page import Layout
from inspector.view.wording import Said, source_line, stage_title, tone_of

if TYPE_CHECKING:
    from inspector.core.verify.verification import Verification

LAYOUT = Layout(58)
_MOST_ROWS = 60
_CURE = "inspector.widget() shows it all."


def verification_block(result: "Verification", most_rows: int = _MOST_ROWS) -> str:
    from inspector.core.comparison import of_difference

    headline, *rest = result.explanation()
    body = html.paragraphs([Said(headline, "good" if result.conforms else "error")]) + (
        html.preformatted(rest) if rest else ""
    )
    if result.difference:
        comparison = of_difference(result.difference)
        body += html.diff_block(
            whole_diff(comparison.trace, (0, 1), LAYOUT, comparison.cuts), most_rows, "The TUI shows it all."
        )
    return body


def _stage(stage: Stage) -> str:
    trace = stage.trace
    title = Said(stage_title(trace, stage.number) + " ", "strong")
    body = f"<p>{html.said(title, Said(str(stage.error or stage.summary), tone_of(stage)))}</p>"
    if stage.ran:
        body += html.paragraphs(Said(f"⚑ {flag}", "warning") for flag in stage.sanitizer_flags)
        body += html.diff_block(whole_diff(trace, (stage.number - 1, stage.number), LAYOUT), _MOST_ROWS, _CURE)
    return body


def _trace(trace: Trace) -> str:
    diff = whole_diff(trace, (0, min(len(trace.stages), trace.last_viewable)), LAYOUT)
    blocks = (html.stage_table(trace), html.diff_block(diff, _MOST_ROWS, _CURE), html.sanitizer_block(trace))
    return html.paragraphs([Said(source_line(trace), "strong")]) + "".join(blocks) + html.findings_block(trace.findings)


def display_html(value: "Trace | Stage | Verification") -> str:
    if isinstance(value, Trace):
        return html.fragment(_trace(value))
    return html.fragment(_stage(value) if isinstance(value, Stage) else verification_block(value))
