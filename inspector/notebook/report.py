"""Self-contained pages to share: one source's report, and a review's summary."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.core.files import to_utf8, write_whole
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.trace import Trace
from inspector.notebook import html
from inspector.notebook.display import LAYOUT, verification_block
from inspector.view.diff import whole_diff
from inspector.view.glyphs import LEGEND
from inspector.view.reproduce import as_shell
from inspector.view.review import SUMMARY_HEADINGS, overview, summary_markdown, summary_rows
from inspector.view.wording import Said, source_line, stage_title, tone_of

if TYPE_CHECKING:
    from inspector.core.verify.verification import Verification

_MOST_ROWS = 1500


def _diff(trace: Trace, since: int, until: int) -> str:
    cure = f"`inspector diff --from {since} --to {until}` prints it all."
    return html.diff_block(whole_diff(trace, (since, until), LAYOUT), _MOST_ROWS, cure)


def report_html(trace: Trace, verification: "Verification | None" = None, command: str | None = None) -> str:
    parts = [
        html.paragraphs(
            [
                Said(
                    "This page contains the source's text. Share it only with people who may read the source.",
                    "warning",
                ),
                Said(source_line(trace)),
                Said(f"SHA-256 {sha256(trace.source.data).hexdigest()}", "dim"),
            ]
        ),
        "<h2>Verification</h2>" + verification_block(verification, _MOST_ROWS) if verification else "",
        "<h2>Findings</h2>" + html.findings_block(trace.findings),
        "<h2>Pipeline</h2>" + html.stage_table(trace) + html.sanitizer_block(trace),
        "<h2>Ledger</h2>" + html.ledger_block(trace.ledger),
        "<h2>From raw bytes to the output</h2>",
        html.paragraphs([Said(f"Hover over a change for its reason; the small number is its stage. {LEGEND}", "dim")]),
        _diff(trace, 0, min(len(trace.stages), trace.last_viewable)),
        "<h2>Stage by stage</h2>",
    ]
    for stage in (*trace.stages, trace.sanitizer_stage):
        title = html.said(Said(stage_title(trace, stage.number) + " ", "strong"), Said(stage.summary, tone_of(stage)))
        body = stage.changed and _diff(trace, stage.number - 1, stage.number)
        parts.append(f"<details><summary>{title}</summary>{body}</details>" if body else f"<p>{title}</p>")
    command = command or as_shell(trace.source, trace.pipeline, "report") + " -o report.html"
    parts.append("<h2>To reproduce</h2>" + html.preformatted([command]))
    return html.document(f"Transform report: {trace.source.name}", "".join(parts))


def write_summary(target: Path, title: str, entries: Sequence[Entry], review: Review | None) -> None:
    """As HTML if the name ends in .html or .htm, and otherwise as Markdown."""
    if target.suffix.lower() in (".html", ".htm"):
        rows = (list(map(html.text, row)) for row in summary_rows(entries, review))
        page = html.document(
            title, html.paragraphs(map(Said, overview(entries, review))) + html.table(SUMMARY_HEADINGS, rows)
        )
    else:
        page = summary_markdown(title, entries, review)
    write_whole(
        target, to_utf8(page), sources=[review.path if review else None, *(Path(entry.path) for entry in entries)]
    )
