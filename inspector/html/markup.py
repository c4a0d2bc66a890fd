"""The pieces that all pages are built from. Any text passes through `text`, so that none is ever run or typeset."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path

from inspector.core.findings.finding import Finding
from inspector.core.findings.ledger import Ledger
from inspector.core.trace import Trace
from inspector.view.diff.paint import Segment
from inspector.view.pane import TonedText
from inspector.view.text.embedder import HOVER_TEXTS
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import (
    LEDGER_COLUMNS,
    NOT_COVERED,
    StyledText,
    apart_from_notes,
    finding_line,
    in_python,
    ledger_balance,
    ledger_row,
    stage_title,
    tone_of,
    verdict_lines,
)

ROOT_CLASSES = "ti tex2jax_ignore mathjax_ignore"
_PLAIN_TAGS = {"p": "div", "th": "td", "thead": "", "tbody": "", "details": "div", "summary": "div"}
_TAG = re.compile(rf"<(/?)({'|'.join(_PLAIN_TAGS)})\b([^>]*)>")


@cache
def style_sheet() -> str:
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


_CONTROLS = """NUL SOH STX ETX EOT ENQ ACK BEL BS TAB LF VT FF CR SO SI
DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US"""
_NAMED = {chr(0x2400 + code): name for code, name in enumerate(_CONTROLS.split())} | {"␡": "DEL", "⇥": "TAB"}
# Many fonts lack the pictures of controls. MathJax looks for its delimiters within one run of text.
_ELEMENTS = str.maketrans(
    {sign: f"<kbd>{name}</kbd>" for sign, name in _NAMED.items()} | {sign: f"<span>{sign}</span>" for sign in "$\\"}
)


def text(value: object) -> str:
    """Escape any value for HTML, with visible stand-ins for control characters."""
    return escape(printable(value)).translate(_ELEMENTS)


def note(words: str) -> str:
    """Write a paragraph of dim text."""
    return f'<p class="ti-dim">{text(words)}</p>'


def folded(title: str, body: str) -> str:
    """Write a section that opens on a click. Both `title` and `body` are HTML already."""
    return f"<details><summary>{title}</summary>{body}</details>"


def said(*parts: StyledText) -> str:
    """Write styled texts one after the other, each with the class of its tone."""
    return "".join(f'<span class="ti-{part.tone}">{text(part.text)}</span>' for part in parts if part.text)


def paragraphs(lines: Iterable[StyledText]) -> str:
    return "".join(f"<p>{said(line)}</p>" for line in lines)


def preformatted(lines: Iterable[str]) -> str:
    return "<pre>" + "\n".join(map(text, lines)) + "</pre>"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[int] = ()) -> str:
    """Write a table from cells that are HTML already. `numbers` lists the columns that hold numbers.

    Each cell carries its heading, for a screen that is too narrow for columns.
    """

    def cells(row: Sequence[str], tag: str) -> str:
        labels = (f' data-label="{escape(heading)}"' for heading in headings)
        classes = (' class="ti-number"' if column in numbers else "" for column in range(len(row)))
        return "".join(f"<{tag}{a}{b}>{cell}</{tag}>" for a, b, cell in zip(labels, classes, row, strict=True))

    head, body = cells(list(map(text, headings)), "th"), "".join(f"<tr>{cells(row, 'td')}</tr>" for row in rows)
    return f'<table class="ti-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _plain_tag(found: re.Match[str]) -> str:
    """Replace a tag that nbconvert's sanitizer refuses with one that it allows, and keep its name as a class."""
    closing, name, attributes = found.groups()
    if not (plain := _PLAIN_TAGS[name]):
        return ""
    if closing:
        return f"</{plain}>"
    has_class = 'class="' in attributes
    attributes = attributes.replace('class="', f'class="ti-{name} ') if has_class else f'{attributes} class="ti-{name}"'
    return f"<{plain}{attributes}>"


def fragment(body: str) -> str:
    """Wrap what a notebook's cell displays. It may reach a page through `nbconvert --sanitize-html`.

    That prints each tag that it does not allow as text, and keeps only classes. So the style sheet stands in an
    element that nbconvert's own pages hide, and plain tags are used wherever they serve.
    """
    style = f'<div class="lm-Widget lm-mod-hidden hidden"><style>{style_sheet()}</style></div>'
    return f'<div class="{ROOT_CLASSES}">{style}{_TAG.sub(_plain_tag, body)}</div>'


def document(title: str, body: str) -> str:
    """Wrap a body in a whole page, whose security policy lets it load nothing and run nothing."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">'
        f"<title>{escape(printable(title))}</title></head>"
        f'<body style="max-width:1180px;margin:1em auto;padding:0 1em">'
        f'<div class="{ROOT_CLASSES}"><style>{style_sheet()}</style><h1>{text(title)}</h1>{body}</div></body></html>\n'
    )


def stage_table(trace: Trace) -> str:
    rows = [
        (
            text(stage_title(trace, stage.number)) + ("" if stage.exact else said(StyledText(" (inferred)", "dim"))),
            said(StyledText(stage.summary, tone_of(stage))),
            said(
                StyledText(str(stage.error), "error")
                if stage.error
                else StyledText(", ".join(stage.sanitizer_flags), "warning")
            ),
        )
        for stage in trace.working_stages
    ]
    return table(("stage", "characters", "sanitizer flags"), rows)


def sanitizer_block(trace: Trace) -> str:
    verdict = trace.sanitizer_stage.verdict
    if not verdict:
        return paragraphs([StyledText(f"No output: {trace.error}", "error")])
    return (
        "<p>The write sanitizer, which MemPalace 3.11.0 does not run when it mines, would say: "
        + " · ".join(map(said, verdict_lines(verdict)))
        + "</p>"
    )


def findings_block(findings: Sequence[Finding]) -> str:
    """Write the warnings and the folded notes for a notebook, where hints name Python arguments and not flags."""
    lines = ([said(*in_python(finding_line(finding))) for finding in group] for group in apart_from_notes(findings))
    warnings, notes = ("".join(f"<p>{line}</p>" for line in group) for group in lines)
    return (warnings or note(f"No warnings. {NOT_COVERED}")) + (notes and folded("Notes", notes))


def ledger_block(ledger: Ledger) -> str:
    rows = ([text(cell).replace("_", "_<wbr>") for cell in ledger_row(entry)] for entry in ledger.entries)
    return table(LEDGER_COLUMNS, rows, range(2, len(LEDGER_COLUMNS))) + note(ledger_balance(ledger))


_TAGS = {"removed": "del", "added": "ins"}


def segment_html(segment: Segment, reason: str = "") -> str:
    """Write one segment of a row in its colours, with `reason` to show on hover."""
    tones = segment.role, segment.ink, segment.unseen, segment.light
    classes = " ".join(f"ti-{name}" for name in tones if name not in ("", "same"))
    reason = "; ".join(filter(None, [reason, HOVER_TEXTS.get(segment.unseen)]))
    if not classes:
        return text(segment.text)
    tag, hover = _TAGS.get(segment.role), f' title="{escape(printable(reason))}"' if reason else ""
    content = text(segment.text)
    if tag == "del":  # a notebook's own style for `kbd` stops the line from going through it
        content = content.replace("<kbd>", "<kbd><s>").replace("</kbd>", "</s></kbd>")
    if tag:  # bare, so that it still reads well where a sanitizer prints it as text
        content = f"<{tag}>{content}</{tag}>"
    return f'<span class="{classes}"{hover}>{content}</span>'


def half_html(gutter: str, content: str) -> str:
    """Write one side of a row: its gutter, which is plain text, and its content, which is HTML."""
    cells = f'<span class="ti-gutter">{text(gutter)}</span><span class="ti-text">{content}</span>'
    return f'<span class="ti-half">{cells}</span>'


def row_html(content: str, kind: str = "", anchors: Sequence[str] = ()) -> str:
    """Write one row of a diff or a conversation. Following a link to one of its `anchors` lights it up."""
    targets = "".join(f'<a id="{anchor}"></a>' for anchor in anchors)
    return f'<span class="ti-row{f" ti-{kind}" if kind else ""}">{targets}{content}</span>'


def title_html(*titles: str) -> str:
    return row_html("".join(f'<b class="ti-half">{text(title)}</b>' for title in titles), "titles")


def gap_html(words: str) -> str:
    """Write a row that stands for rows which are left out."""
    return row_html(text(words), "fold")


def block_html(rows: Iterable[str]) -> str:
    """Join rows into the block of a diff or a conversation."""
    return '<pre class="ti-diff">' + "\n".join(rows) + "</pre>"


def toned_html(row: Iterable[TonedText]) -> str:
    """Write a row of a pane or of an explanation, with a class for each of its tones."""
    classes = ((" ".join(f"ti-{tone}" for tone in tones if tone), piece) for piece, tones in row)
    return "".join(f'<span class="{names}">{text(piece)}</span>' for names, piece in classes)
