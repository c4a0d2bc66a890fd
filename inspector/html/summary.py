"""A review's summary as a page, and the choice between that and Markdown."""

from pathlib import Path

from inspector.core.disk.files import to_utf8
from inspector.core.saving import is_our_own, save
from inspector.html import markup
from inspector.view.text.summary import Summary, as_markdown
from inspector.view.text.wording import Said


def _as_page(summary: Summary) -> str:
    parts = [markup.paragraphs(Said(warning, "warning") for warning in summary.warnings)]
    parts.append(markup.paragraphs(map(Said, summary.overview)))
    for title, headings, rows in summary.tables:
        cells = (list(map(markup.text, row)) for row in rows)
        parts.append(f"<h2>{title}</h2>" + (markup.table(headings, cells) if rows else "<p>None.</p>"))
    return markup.document(summary.title, "".join(parts))


def write_summary(target: Path, summary: Summary) -> None:
    """As HTML if the name ends in .html or .htm, and otherwise as Markdown."""
    page = _as_page(summary) if target.suffix.lower() in (".html", ".htm") else as_markdown(summary)
    read = () if is_our_own(target) else (Path(entry.path) for entry in summary.entries)
    save(target, to_utf8(page), [summary.review.path if summary.review else None, *read])
