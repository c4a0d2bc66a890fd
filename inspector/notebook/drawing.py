"""What the widget shows of a session, as the data that `widget.js` draws."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inspector.core.analysis.why import Match
from inspector.core.pipeline.catalogue import PRESETS
from inspector.html import markup
from inspector.html.conversation import rows_in_view, title_row
from inspector.html.diff import diff_row, diff_titles
from inspector.view.conversation import telling
from inspector.view.diff.diff import Pending
from inspector.view.diff.paint import Painter
from inspector.view.diff.selection import Selected
from inspector.view.session import panel
from inspector.view.session.session import Session
from inspector.view.text import glyphs
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.python_words import in_python
from inspector.view.text.wording import Said, finding_line, match_line, source_line
from inspector.view.work.questions import MAX_MATCHES

_ITEMS_LISTED = 200


@dataclass
class Extras:
    """What the widget holds beside its session."""

    query: str = ""
    matches: list[Match] | None = None  # None until they are known
    lit: Match | None = None
    item_filter: str = ""
    said: list[Said] = field(default_factory=list)  # until the user's next command


def order_of(session: Session) -> str:
    """It changes whenever a step's index does."""
    return " ".join(printable(step.transform.name) for step in session.state.steps)


def _step(line: panel.StepLine) -> dict[str, Any]:
    short_name = re.sub("^(conversations|opencode)_", "…", line.name)
    return line._asdict() | {"status": markup.said(line.status), "short_name": short_name}


def _title_and_rows(session: Session, lit: Match | None) -> tuple[str, str]:
    ends = (lit.place, lit.last) if lit and lit.last else None
    if turns := session.turns_view:
        first, last = (turns.rows.conversation.spot_at(place.raw_offset) for place in ends) if ends else (None, None)
        turns.selection = (first, last) if first and last else None
        return title_row(turns.rows), rows_in_view(turns)
    viewport, digits = session.viewport, session.geometry.digits
    painter = Painter(viewport.diff, viewport.cursor)
    with suppress(Pending):
        if ends and (start := viewport.diff.locate(ends[0])).side == (end := viewport.diff.locate(ends[1])).side:
            selected = Selected.between(start, end)
            for number in selected.sheets:
                painter.select(number, start.side, selected.range_on(viewport.diff, number))
    return diff_titles(viewport.diff), "".join(
        diff_row(item, painter, viewport.diff, digits) for item in viewport.screen()
    )


def _match_count(extras: Extras) -> str:
    if extras.matches is None:
        return "searching…" if extras.query else ""
    if len(extras.matches) >= MAX_MATCHES:
        return f"the first {MAX_MATCHES} matches; trace.why() gives all"
    return counted(len(extras.matches), "match") if extras.matches else "no match in any stage"


def _items(session: Session, wanted: str) -> dict[str, Any]:
    if not (browser := session.browser):
        return {"items": None, "item": "", "count": ""}
    chosen = browser.index_of(session.item_id, session.request.as_mined)
    found = [n for n, item in enumerate(browser.items) if wanted.lower() in f"{item.title} {item.id}".lower()]
    listed = sorted({*found[:_ITEMS_LISTED], chosen} - {-1})
    count = counted(len(found), "item")
    return {
        "items": [(number, printable(browser.items[number].title)) for number in listed],
        "item": str(chosen) if chosen >= 0 else "",
        "count": f"the first {_ITEMS_LISTED} of {count}: filter to narrow" if len(found) > _ITEMS_LISTED else count,
    }


def view_of(session: Session, extras: Extras, mine_line: str) -> dict[str, Any]:
    state, items = session.state, _items(session, extras.item_filter)
    title, rows = _title_and_rows(session, extras.lit)
    sanitizer_title, verdict = panel.sanitizer_lines(session)
    has_turns = bool(session.conversing and session.conversing.has_turns)
    return items | {
        "parts": {
            "header": markup.said(Said(source_line(session.trace) + "  ", "strong"), panel.status_line(session)),
            "mine": mine_line,
            "item-count": markup.text(items["count"]),
            "match-count": markup.text(_match_count(extras)),
            "sanitizer": markup.paragraphs([Said(sanitizer_title, "strong"), *verdict]),
            "head": title,
            "rows": rows,
            "detail": markup.paragraphs(panel.detail_lines(session)),
            "trouble": markup.paragraphs(in_python([*extras.said, *panel.trouble(session)])),
            "legend": markup.note(telling.LEGEND if session.turns_view else glyphs.LEGEND),
        },
        "steps": list(map(_step, panel.step_lines(session))),
        "typed": {".ti-search": extras.query, ".ti-filter": extras.item_filter},
        "order": order_of(session),
        "selected": state.selected,
        "fraction": session.in_view.fraction,
        "findings": [markup.said(*in_python(finding_line(finding))) for finding in session.findings],
        "warnings": sum(finding.severity != "note" for finding in session.findings),
        "matches": [markup.said(*match_line(match)) for match in extras.matches or ()],
        "transforms": [printable(transform.name) for transform in session.request.catalogue],
        "presets": list(PRESETS),
        "offered": {"view": has_turns, "losses": has_turns, "cancel": session.waits_for_user_code},
        "pressed": {
            "view": session.turns_view is not None,
            "losses": session.turns_view is not None and state.only_losses,
            "base": state.against_previous,
            "inline": not session.turns_view and session.geometry.layout.inline,
            "fold": state.fold,
            "hex": state.hex,
        },
    }
