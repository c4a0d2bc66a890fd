"""A review's summary as a page, and the choice between that and Markdown."""

from pathlib import Path

from inspector.core.sources.saving import is_our_own, save
from inspector.core.system.files import to_utf8
from inspector.html import markup
from inspector.view.review.plan import PLAN_TITLE, plan_commands, plan_notes
from inspector.view.review.summary import (
    SOURCE_HEADINGS,
    Summary,
    Table,
    as_markdown,
    cells_of,
    safe_to_show,
)
from inspector.view.review.triage import Row, SourceGroup, condition_of
from inspector.view.text.wording import StyledText


def _block(row: Row) -> str:
    """Write a source as a block, since a table would leave its reasons too narrow a strip. A group's block unfolds."""
    name, _, *numbers, why = cells_of(row)
    condition = condition_of(row)
    heading = markup.said(condition.badge, StyledText(f" {name}", "strong"))
    facts = zip(SOURCE_HEADINGS[2:-1], numbers, strict=True)
    body = markup.note(" · ".join(f"{what}: {value}" for what, value in facts if value))
    if isinstance(row, SourceGroup):
        content = markup.folded(heading, body + "".join(map(_block, row.entries)))
    else:
        content = f"<p>{heading}</p>{body}{markup.paragraphs(map(StyledText, why.splitlines()))}"
    return f'<div class="ti-finding ti-of-{condition.tone}">{content}</div>'


def _table(table: Table) -> str:
    return f"<h2>{table.title}</h2>" + markup.table(table.headings, (list(map(markup.text, row)) for row in table.rows))


def _as_page(summary: Summary) -> str:
    parts = [f'<p class="ti-outcome">{markup.said(summary.conclusion)}</p>']
    parts.append(markup.paragraphs(StyledText(warning, "warning") for warning in summary.warnings))
    if (marks := summary.marks).rows:
        parts.append(_table(marks))
    if to_do := summary.triage.to_do():
        items = (markup.text(safe_to_show(f"{problem} {advice}")) for problem, advice in to_do)
        parts += ["<h2>What to do</h2><ul>", *(f"<li>{item}</li>" for item in items), "</ul>"]
    for title, rows in summary.sections.items():
        parts += [f"<h2>{title}</h2>", *map(_block, rows)]
    parts += map(_table, summary.left_out)
    if good := summary.good_rows:
        parts += ["<h2>Good sources</h2>", *map(_block, good)]
    parts += ["<h2>Totals</h2>", markup.paragraphs(map(StyledText, summary.totals))]
    if notes := plan_notes(summary.plan):
        parts += [f"<h2>{PLAN_TITLE}</h2>", markup.paragraphs(map(StyledText, notes))]
        parts += [markup.preformatted(plan_commands(summary.plan))] if summary.plan.commands else []
    return markup.document(summary.title, "".join(parts))


def write_summary(target: Path, summary: Summary) -> None:
    """Write a summary as HTML if the name ends in .html or .htm, and otherwise as Markdown."""
    page = _as_page(summary) if target.suffix.lower() in (".html", ".htm") else as_markdown(summary)
    read = () if is_our_own(target) else (Path(entry.path) for entry in summary.triage.entries)
    save(target, to_utf8(page), [summary.review.path if summary.review else None, *read])
