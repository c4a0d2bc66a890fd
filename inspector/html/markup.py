"""The one HTML renderer. Every piece of text passes through `text`, so none is ever run or typeset."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path

from inspector.core.analysis.findings import Finding
from inspector.core.analysis.ledger import Ledger
from inspector.core.tracing import Trace, departure
from inspector.view.diff.diff import Diff, Fold, Shown
from inspector.view.diff.paint import Half, Painter, Segment
from inspector.view.text.drawers import mine_line
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import (
    LEDGER_COLUMNS,
    Said,
    apart_from_notes,
    finding_line,
    ledger_balance,
    ledger_row,
    stage_title,
    tone_of,
    verdict_lines,
)

_COMPARED_BYTES = 1 << 20
ROOT_CLASSES = "ti tex2jax_ignore mathjax_ignore"


@cache
def style_sheet() -> str:
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def text(value: object) -> str:
    """MathJax looks for its delimiters within one run of text, so each gets an element of its own."""
    return escape(printable(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def said(*parts: Said) -> str:
    return "".join(f'<span class="ti-{part.tone}">{text(part.text)}</span>' for part in parts)


def paragraphs(lines: Iterable[Said]) -> str:
    return "".join(f"<p>{said(line)}</p>" for line in lines)


def preformatted(lines: Iterable[str]) -> str:
    return "<pre>" + "\n".join(map(text, lines)) + "</pre>"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[int] = ()) -> str:
    """`rows` hold HTML. It is a grid, because notebooks restyle every table element."""

    def cells(row: Sequence[str], extra: str) -> str:
        classes = (f"{extra} ti-number" if column in numbers else extra for column in range(len(row)))
        return "".join(f'<div class="{name}">{cell}</div>' for name, cell in zip(classes, row, strict=True))

    body = cells(list(map(text, headings)), "ti-heading") + "".join(cells(row, "") for row in rows)
    return f'<div class="ti-table" style="grid-template-columns:repeat({len(headings)},auto)">{body}</div>'


def fragment(body: str) -> str:
    return f'<div class="{ROOT_CLASSES}"><style>{style_sheet()}</style>{body}</div>'


def document(title: str, body: str) -> str:
    """A page that can load nothing and run nothing."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f"<title>{escape(printable(title))}</title></head>"
        f'<body style="max-width:1180px;margin:1em auto;padding:0 1em">'
        f"{fragment(f'<h1>{text(title)}</h1>{body}')}</body></html>\n"
    )


def _segment(segment: Segment, item: Shown, half: Half, diff: Diff) -> str:
    classes = [f"ti-{name}" for name in (segment.role, segment.ink, segment.light) if name and name != "same"]
    if not classes:
        return text(segment.text)
    span = item.sheet.span_at(half.side, segment.start) if segment.role not in ("same", "label") else None
    reason = f"{stage_title(diff.trace, span.stage)}: {span.reason.text}" if span and span.reason else ""
    hover = f' title="{escape(printable(reason))}"' if reason else ""
    return f'<span class="{" ".join(classes)}"{hover}>{text(segment.text)}</span>'


def diff_row(item: Shown | Fold, painter: Painter, diff: Diff, digits: int) -> str:
    if isinstance(item, Fold):
        return f'<div class="ti-row ti-fold">⋯ {text(item.label)} ⋯</div>'
    halves = []
    for half in painter.halves(item):
        gutter = " ".join(number.rjust(digits) for number in half.numbers) + " " + half.sign
        content = "".join(_segment(segment, item, half, diff) for segment in half.segments)
        halves.append(
            f'<div class="ti-half"><span class="ti-gutter">{gutter}</span><span class="ti-text">{content}</span></div>'
        )
    return f'<div class="ti-row">{"".join(halves)}</div>'


def diff_titles(diff: Diff) -> str:
    titles = [stage_title(diff.trace, stage) for stage in diff.stages]
    halves = [" → ".join(titles)] if diff.layout.inline else titles
    return (
        '<div class="ti-row ti-titles">' + "".join(f'<div class="ti-half">{text(t)}</div>' for t in halves) + "</div>"
    )


def diff_block(diff: Diff, most_rows: int, cure: str) -> str:
    """At most `most_rows`, and then a word on what was left out and how to see it."""
    diff.fold = diff.has_changes()
    painter = Painter(diff)
    rows: list[str] = []
    digits = max(len(str(diff.trace.source.line_at(len(diff.trace.source.data)))), 3)
    for item in diff.items(diff.first()):
        if len(rows) == most_rows:
            size = len(diff.trace.source.data)
            rest = size - diff.trace.window_start(item.position.sheet)
            note = f"Only the first {most_rows:,} rows are shown; up to {rest:,} of {size:,} bytes are left out. {cure}"
            rows.append(f'<div class="ti-row ti-fold">{text(note)}</div>')
            break
        rows.append(diff_row(item, painter, diff, digits))
    return f'<div class="ti-diff">{diff_titles(diff)}{"".join(rows)}</div>'


def stage_table(trace: Trace) -> str:
    rows = [
        (
            text(stage_title(trace, stage.number)) + ("" if stage.exact else said(Said(" (inferred)", "dim"))),
            said(Said(stage.summary, tone_of(stage))),
            said(Said(str(stage.error), "error") if stage.error else Said(", ".join(stage.sanitizer_flags), "warning")),
        )
        for stage in trace.working_stages
    ]
    return table(("stage", "characters", "sanitizer flags"), rows)


def sanitizer_block(trace: Trace) -> str:
    verdict = trace.sanitizer_stage.verdict
    if not verdict:
        return paragraphs([Said(f"No output: {trace.error}", "error")])
    return (
        "<p>The write sanitizer, which no miner of 3.11.0 calls, would say: "
        + " · ".join(map(said, verdict_lines(verdict)))
        + "</p>"
    )


def findings_block(findings: Sequence[Finding]) -> str:
    warnings, notes = (
        "".join(f"<p>{said(*finding_line(finding))}</p>" for finding in group) for group in apart_from_notes(findings)
    )
    folded = f"<details><summary>Notes</summary>{notes}</details>" if notes else ""
    return (warnings or paragraphs([Said("No warnings.", "dim")])) + folded


def ledger_block(ledger: Ledger) -> str:
    rows = (list(map(text, ledger_row(entry))) for entry in ledger.entries)
    return table(LEDGER_COLUMNS, rows, range(2, len(LEDGER_COLUMNS))) + paragraphs(
        [Said(ledger_balance(ledger), "dim")]
    )


def mine_block(trace: Trace) -> str:
    """What the mine would make of it; or, under a preset, whether MemPalace would store something else."""
    if trace.mode:
        return paragraphs([Said(mine_line(trace))])
    differs = departure(trace, most_bytes=_COMPARED_BYTES)
    return paragraphs([Said(differs, "warning")]) if differs else ""
