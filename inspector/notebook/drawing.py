"""What the widget shows of a session, as the data that `widget.js` draws."""

from dataclasses import dataclass, field
from typing import Any

from inspector.core.findings.why import Match
from inspector.core.mining.settings import MODES
from inspector.core.transforms.catalogue import PRESETS
from inspector.html import markup
from inspector.html.conversation import rows_in_view, title_row
from inspector.html.diff import diff_row, diff_titles
from inspector.view.conversation import story
from inspector.view.learn.explanations import explanation_page
from inspector.view.pane import View
from inspector.view.session import dock_pages, panel
from inspector.view.session.dock import DockTab
from inspector.view.session.session import Session
from inspector.view.text import glyphs
from inspector.view.text.embedder import with_unseen_legend
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.matches import match_count
from inspector.view.text.wording import StyledText, in_python, source_line
from inspector.view.work.questions import MAX_MATCHES

NO_MODE = "none"
_ITEMS_LISTED = 200


@dataclass
class Extras:
    """What the widget holds beside its session: the search, the filter on the items, and passing messages."""

    query: str = ""
    matches: list[Match] | None = None  # None until they are known
    lit: Match | None = None
    item_filter: str = ""
    said: list[StyledText] = field(default_factory=list)  # until the user's next command


def order_of(session: Session) -> str:
    """Give a text that changes whenever a step's index does, so that a click on an outdated list can be ignored."""
    return " ".join(printable(step.transform.name) for step in session.state.steps)


def _title_and_rows(session: Session) -> tuple[str, str]:
    if session.view is View.DRAWERS:
        rows = (markup.row_html(markup.half_html("", markup.toned_html(row))) for row in session.pane.painted())
        return markup.title_html(session.pane.title(session.size[0]) or "Drawers"), "".join(rows)
    if turns := session.conversation_pane:
        return title_row(turns.rows), rows_in_view(turns)
    pane, painter = session.diff_pane, session.diff_pane.painter()
    return diff_titles(pane.diff), "".join(diff_row(item, painter, pane.diff, pane.geometry) for item in pane.screen())


def _match_count(extras: Extras) -> str:
    if extras.matches is None:
        return "searching…" if extras.query else ""
    if len(extras.matches) >= MAX_MATCHES:
        return f"the first {MAX_MATCHES} matches; trace.why() gives all"
    return match_count(extras.matches) if extras.matches else "no match in any stage"


def _dock_text(session: Session) -> str:
    if session.dock_tab is DockTab.EXPLAIN:
        _, rows = explanation_page(session.state.step.transform, session.request.catalogue, session.size[0])
        return "".join(f"<p>{markup.toned_html(row)}</p>" for row in rows)
    lines = dock_pages.why_page(session, with_trouble=False)  # a notebook has room for that above the panels
    return markup.paragraphs(in_python(lines)) if session.dock_tab is DockTab.WHY else ""


def _items(session: Session, wanted: str) -> dict[str, Any]:
    if not (item_list := session.item_list):
        return {"items": None, "item": "", "count": ""}
    chosen = item_list.index_of(session.item_id, session.request.as_mined)
    found = [n for n, item in enumerate(item_list.items) if wanted.lower() in f"{item.title} {item.id}".lower()]
    listed = sorted({*found[:_ITEMS_LISTED], chosen} - {-1})
    count = counted(len(found), "item")
    return {
        "items": [(number, printable(item_list.items[number].title)) for number in listed],
        "item": str(chosen) if chosen >= 0 else "",
        "count": f"the first {_ITEMS_LISTED} of {count}: filter to narrow" if len(found) > _ITEMS_LISTED else count,
    }


def view_of(session: Session, extras: Extras, mine_line: str) -> dict[str, Any]:
    """Describe the whole widget. Every piece of HTML in it is escaped already."""
    state, items, steps = session.state, _items(session, extras.item_filter), panel.step_lines(session)
    selected, links = steps[state.selected], dock_pages.open_links(session, session.size[0])
    title, rows = _title_and_rows(session)
    sanitizer_title, flags = panel.sanitizer_lines(session)
    in_diff, in_conversation = session.view is View.DIFF, session.view is View.CONVERSATION
    legends = {View.CONVERSATION: story.LEGEND, View.DIFF: glyphs.LEGEND}
    legend = legends.get(session.view, "Click a drawer to open it")
    return items | {
        "parts": {
            "header": markup.said(StyledText(source_line(session.trace) + "  ", "strong"), panel.status_line(session)),
            "mine": mine_line,
            "item-count": markup.text(items["count"]),
            "match-count": markup.text(_match_count(extras)),
            "full-name": markup.text(selected.name if selected.name != selected.short_name else ""),
            "sanitizer": markup.paragraphs([StyledText(sanitizer_title, "strong"), *flags]),
            "head": title,
            "rows": rows,
            "detail": _dock_text(session),
            "trouble": markup.paragraphs(in_python([*extras.said, *dock_pages.trouble(session)])),
            "legend": markup.note(with_unseen_legend(legend, session.trace) if session.ready else legend),
        },
        "steps": [line._asdict() | {"status": markup.said(line.status)} for line in steps],
        "views": [(view.name, view.value, view is session.view) for view in session.views],
        "tabs": [(tab.name, dock_pages.tab_label(session, tab), tab is session.dock_tab) for tab in session.dock_tabs],
        "links": [(markup.said(*in_python(link.text)), bool(link.places)) for link in links],
        "tab": session.dock_tab.name,
        "mode": session.trace.mode or NO_MODE,
        "modes": [*MODES, NO_MODE],
        "typed": {".ti-search": extras.query, ".ti-filter": extras.item_filter},
        "order": order_of(session),
        "selected": state.selected,
        "fraction": session.pane.fraction,
        "transforms": [printable(transform.name) for transform in session.request.catalogue],
        "presets": list(PRESETS),
        "offered": {
            "losses": in_conversation,
            "base": in_diff,
            "inline": in_diff,
            "hex": in_diff,
            "fold": in_diff or in_conversation,
            "cancel": session.waits_for_user_code,
        },
        "pressed": {
            "losses": state.only_losses,
            "base": state.against_previous,
            "inline": in_diff and session.diff_pane.diff.layout.inline,
            "fold": state.fold,
            "hex": state.hex,
        },
    }
