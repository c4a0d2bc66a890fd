"""Rows of text as HTML. They stand in a `pre` and mark changes with `del` and `ins`, so they need no style sheet."""

from collections.abc import Iterable, Sequence
from html import escape

from inspector.html.markup import text
from inspector.view.diff.paint import Segment
from inspector.view.text.glyphs import printable

_TAGS = {"removed": "del", "added": "ins"}


def segment_html(segment: Segment, reason: str = "") -> str:
    classes = " ".join(f"ti-{name}" for name in (segment.role, segment.ink, segment.light) if name not in ("", "same"))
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
    cells = f'<span class="ti-gutter">{text(gutter)}</span><span class="ti-text">{content}</span>'
    return f'<span class="ti-half">{cells}</span>'


def row_html(content: str, kind: str = "", anchors: Sequence[str] = ()) -> str:
    """A link to one of the `anchors` lights the row up."""
    targets = "".join(f'<a id="{anchor}"></a>' for anchor in anchors)
    return f'<span class="ti-row{f" ti-{kind}" if kind else ""}">{targets}{content}</span>'


def title_html(*titles: str) -> str:
    return row_html("".join(f'<b class="ti-half">{text(title)}</b>' for title in titles), "titles")


def gap_html(words: str) -> str:
    return row_html(text(words), "fold")


def block_html(rows: Iterable[str]) -> str:
    return '<pre class="ti-diff">' + "\n".join(rows) + "</pre>"
