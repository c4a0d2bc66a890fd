"""A review's summary as a page, and the choice between that and Markdown."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from inspector.core.sources.saving import is_our_own, save
from inspector.core.system.files import to_utf8
from inspector.html import markup
from inspector.view.text.review import Summary, as_markdown
from inspector.view.text.wording import StyledText


def _block(headings: Sequence[str], row: Sequence[str]) -> str:
    cells = dict(zip(headings, row, strict=True))
    source, why = cells.pop("source"), cells.pop("why")
    facts = " · ".join(f"{heading} {value}" for heading, value in cells.items() if value)
    lines = [StyledText(source, "strong"), StyledText(facts, "dim"), *map(StyledText, why.split("\n"))]
    return f'<div class="ti-finding ti-of-{escape(cells["status"])}">{markup.paragraphs(lines)}</div>'


def _listing(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return "<p>None.</p>"
    if "status" in headings:  # beside so many columns, the reasons would get a strip too narrow to read
        return "".join(_block(headings, row) for row in rows)
    return markup.table(headings, (list(map(markup.text, row)) for row in rows))


def _as_page(summary: Summary) -> str:
    parts = [markup.paragraphs(StyledText(warning, "warning") for warning in summary.warnings)]
    parts.append(markup.paragraphs(map(StyledText, summary.overview)))
    parts += (f"<h2>{title}</h2>{_listing(headings, rows)}" for title, headings, rows in summary.tables)
    return markup.document(summary.title, "".join(parts))


def write_summary(target: Path, summary: Summary) -> None:
    """As HTML if the name ends in .html or .htm, and otherwise as Markdown."""
    page = _as_page(summary) if target.suffix.lower() in (".html", ".htm") else as_markdown(summary)
    read = () if is_our_own(target) else (Path(entry.path) for entry in summary.entries)
    save(target, to_utf8(page), [summary.review.path if summary.review else None, *read])
