"""Self-contained pages to share: one source's report, and a review's summary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path

from inspector.core.analysis.secrets import starred
from inspector.core.disk.files import as_saved, to_utf8, write_whole
from inspector.core.review.entry import Entry
from inspector.core.review.marks import Review
from inspector.core.sources.source import Source
from inspector.core.tracing import Need, StagePair, Trace
from inspector.core.verify.verification import Verification
from inspector.html import markup
from inspector.html.conversation import conversation_block
from inspector.html.display import LAYOUT, verification_block
from inspector.view.diff.diff import whole_diff
from inspector.view.text.glyphs import LEGEND
from inspector.view.text.reproduce import as_shell
from inspector.view.text.review import SUMMARY_HEADINGS, overview, summary_markdown, summary_rows
from inspector.view.text.wording import Said, source_line, stage_title, tone_of

_MOST_ROWS = 1500
_MASKED = "What looks like a secret is shown as stars, and any verification is left out. This is no full scanner."


def _diff(trace: Trace, stages: StagePair) -> str:
    cure = f"`inspector diff --from {stages.since} --to {stages.until}` prints it all."
    return markup.diff_block(whole_diff(trace, stages, LAYOUT), _MOST_ROWS, cure)


def _as_saved_in_parts(source: Source) -> Iterator[str]:
    """In a chat of one record to a line, no secret runs over two."""
    data, start = source.data, 0
    while start < len(data):
        end = (source.is_by_line and data.find(b"\n", start + (1 << 20)) + 1) or len(data)
        yield as_saved(data[start:end])
        start = end


def _without_secrets(trace: Trace) -> Trace:
    """The same trace of a source that has stars in their place, even those that no drawer would get."""
    data = starred(trace.source.data, chain(_as_saved_in_parts(trace.source), trace.output_pieces()))
    return trace if data == trace.source.data else Trace(replace(trace.source, data=data, export=None), trace.pipeline)


def report_html(trace: Trace, verification: Verification | None = None, command: str | None = None) -> str:
    trace.prepare(Need.FINDINGS | Need.COUNTS | Need.LEDGER | Need.ORDER)
    original, trace = trace, _without_secrets(trace)
    trace.prepare(Need.FINDINGS | Need.COUNTS | Need.LEDGER)
    if verification and trace is not original:
        verification = None  # it quotes the adapter's own output
    conversation = conversation_block(trace, _MOST_ROWS, "`inspector read` prints it all.")
    parts = [
        markup.paragraphs(
            [
                Said(
                    "This page contains the source's text. Share it only with people who may read the source.",
                    "warning",
                ),
                *([] if trace is original else [Said(_MASKED, "warning")]),
                Said(source_line(trace)),
                Said(f"SHA-256 {sha256(original.source.data).hexdigest()}", "dim"),
            ]
        ),
        "<h2>Verification</h2>" + verification_block(verification, _MOST_ROWS) if verification else "",
        "<h2>Findings</h2>" + markup.findings_block(original.findings),
        conversation and "<h2>Conversation</h2>" + conversation,
        "<h2>Pipeline</h2>" + markup.mine_block(trace) + markup.stage_table(trace) + markup.sanitizer_block(trace),
        "<h2>Ledger</h2>" + markup.ledger_block(trace.ledger),
        "<h2>From raw bytes to the output</h2>",
        markup.paragraphs(
            [Said(f"Hover over a change for its reason; the small number is its stage. {LEGEND}", "dim")]
        ),
        _diff(trace, trace.end_to_end),
        "<h2>Stage by stage</h2>",
    ]
    for stage in trace.working_stages:
        title = markup.said(Said(stage_title(trace, stage.number) + " ", "strong"), Said(stage.summary, tone_of(stage)))
        body = stage.changed and _diff(trace, StagePair(stage.reads, stage.number))
        parts.append(f"<details><summary>{title}</summary>{body}</details>" if body else f"<p>{title}</p>")
    command = (
        command
        or as_shell(original.source if original.source.path else trace.source, trace.pipeline, "report")
        + " -o report.html"
    )
    parts.append("<h2>To reproduce</h2>" + markup.preformatted([command]))
    return markup.document(f"Transform report: {trace.source.name}", "".join(parts))


def write_summary(target: Path, title: str, entries: Sequence[Entry], review: Review | None) -> None:
    """As HTML if the name ends in .html or .htm, and otherwise as Markdown."""
    if target.suffix.lower() in (".html", ".htm"):
        rows = (list(map(markup.text, row)) for row in summary_rows(entries, review))
        page = markup.document(
            title, markup.paragraphs(map(Said, overview(entries, review))) + markup.table(SUMMARY_HEADINGS, rows)
        )
    else:
        page = summary_markdown(title, entries, review)
    write_whole(
        target, to_utf8(page), sources=[review.path if review else None, *(Path(entry.path) for entry in entries)]
    )
