"""The search box: the open source first, and then the other items of its container."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from inspector.core.errors import InspectorError
from inspector.core.sources.source import Container
from inspector.tui.screens.action import Action
from inspector.tui.screens.workbench import Workbench
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import Lead, Said, match_line
from inspector.view.work import questions
from inspector.view.work.background import Job

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.analysis.why import Match


def show_matches(screen: Workbench, title: str, matches: "Sequence[Match]", *, with_items: bool = False) -> None:
    count = counted(len(matches), "match")
    if len(matches) >= questions.MAX_MATCHES:
        count = f"the first {count}"
    browser = screen.session.browser
    titles = {item.id: item.title for item in browser.items} if browser and with_items else {}
    leads = []
    for match in matches:
        item = match.item if with_items else None
        where = [Said(printable(f"{titles.get(item, item)}: "), "strong")] if item else []
        leads.append(Lead([*where, *match_line(match)], [match.place], match.stage_number, item))
    screen.show_leads(f"{printable(title)}: {count}", leads)


def _search_elsewhere(screen: Workbench, container: Container, query: str, own: "list[Match]") -> None:
    from inspector.view.review.wide_search import in_container  # slow to import

    session, own_id = screen.session, screen.session.item_id

    def show(found: "list[Match] | InspectorError") -> None:
        if isinstance(found, InspectorError):
            raise found
        if others := [match for match in found if match.item != own_id]:
            matches = [replace(match, item=own_id) for match in own] + others
            show_matches(screen, f"“{query}”", matches, with_items=True)
        elif not own:
            screen.tell(f"“{query}” is in no item of {container.name}", trouble=True)

    assert container.path
    work = partial(
        in_container,
        container.path,
        container.whole.item if container.whole else None,
        session.request_as_edited,
        query,
    )
    session.background.submit(Job.SEARCH_ELSEWHERE, work, show)


def _search(screen: Workbench) -> None:
    session = screen.session

    def show(query: str, matches: "list[Match]") -> None:
        if matches:
            show_matches(screen, f"“{query}”", matches)
        container = session.container
        if container and container.path and session.browser and len(session.browser.items) > 1:
            _search_elsewhere(screen, container, query, matches)
        elif not matches:
            screen.tell(f"“{query}” is not in the source or in any stage's output", trouble=True)

    def run(query: str) -> None:
        screen.last_query = query
        session.background.cancel(Job.SEARCH_ELSEWHERE)
        if query:
            session.ask(Job.SEARCH, partial(questions.search, query), partial(show, query))

    advice = [Said(r"Searches the raw source and every stage, of every item. Escapes such as \n and \xe9 work.", "dim")]
    screen.ask("Why is this gone?", screen.last_query, run, lambda _: advice)


SEARCH = Action("search", "slash", "Search every stage, and see what became of each match", _search)
