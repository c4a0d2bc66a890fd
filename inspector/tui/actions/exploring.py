"""Asking why, and learning."""

from functools import partial
from typing import TYPE_CHECKING

from inspector.core.errors import InspectorError
from inspector.core.ledger import Ledger
from inspector.core.why import Match
from inspector.core.write_sanitizer import MAX_NAME_LENGTH, SanitizerVerdict, sanitize
from inspector.tui.base_screen import Action, Choice
from inspector.view import jobs
from inspector.view.escapes import unescape
from inspector.view.glyphs import counted, printable
from inspector.view.wording import (
    Lead,
    Said,
    finding_line,
    ledger_balance,
    ledger_table,
    match_line,
    verdict_lines,
)

if TYPE_CHECKING:
    from inspector.tui.inspector_screen import InspectorScreen


def _search(screen: "InspectorScreen") -> None:
    def show(query: str, matches: list[Match]) -> None:
        if not matches:
            screen.tell(f"“{query}” is not in the source or in any stage's output", trouble=True)
            return
        count = (
            f"the first {len(matches)} matches" if len(matches) == jobs.MAX_MATCHES else counted(len(matches), "match")
        )
        screen.show_leads(
            f"“{printable(query)}”: {count}",
            [Lead(match_line(m), [m.place], m.stage_number) for m in matches],
        )

    def run(query: str) -> None:
        screen.last_query = query
        if query:
            screen.session.ask("searching", partial(jobs.search, query), partial(show, query))

    advice = [Said(r"Searches the raw source and every stage. Escapes such as \n and \xe9 work.", "dim")]
    screen.ask("Why is this gone?", screen.last_query, run, lambda _: advice)


def show_findings(screen: "InspectorScreen") -> None:
    session = screen.session
    if not session.ready:
        raise InspectorError("findings are not ready: tracing has not finished")
    if not session.findings:
        screen.tell("no findings")
        return
    screen.show_leads(
        "Findings", [Lead(finding_line(f), f.places, session.stage_named(f.stage)) for f in session.findings]
    )


def _ledger(screen: "InspectorScreen") -> None:
    def show(ledger: Ledger) -> None:
        heading, *rows = ledger_table(ledger, screen.size.width - 5)
        leads = (Lead([Said(row)], entry.places, entry.stage) for row, entry in zip(rows, ledger.entries, strict=True))
        screen.show_leads(f"Ledger: {ledger_balance(ledger)}", [Lead([Said(heading)]), *leads])

    screen.session.ask("counting", jobs.ledger, show)


def _choose_page(screen: "InspectorScreen") -> None:
    from inspector.view.explanations import page_names

    names = page_names(screen.session.request.catalogue)
    screen.pick(
        "Read the page of a transform or sanitizer flag",
        [Choice(name, name) for name in names],
        screen.show_page,
    )


def _try_name(screen: "InspectorScreen") -> None:
    def describe(typed: str) -> list[Said]:
        result = sanitize(unescape(typed).decode("utf-8", "replace"), "name", MAX_NAME_LENGTH, collapse=False)
        return [Said(f"cleaned: “{printable(result['cleaned'])}”"), *verdict_lines(SanitizerVerdict.of(result))]

    screen.ask(
        r"Try a wing or room name on sanitize_write_name (escapes: \0 \e \t)",
        r"my\0wing",
        lambda _: None,
        describe,
    )


def _lessons(screen: "InspectorScreen") -> None:
    from inspector.view.lessons import LESSONS

    choices = [Choice(str(n), f"{n + 1}. {lesson.title}", lesson.task) for n, lesson in enumerate(LESSONS)]
    screen.pick("Take a lesson", choices, lambda number: screen.start_lesson(int(number)))


def _hint(screen: "InspectorScreen") -> None:
    if not screen.lesson_box:
        raise InspectorError("hints belong to lessons: press L to take one")
    screen.lesson_box.hinting = not screen.lesson_box.hinting


ACTIONS = (
    Action("search", "slash", "Search every stage, and see what became of each match", _search),
    Action("findings", "f", "List the findings", show_findings),
    Action("ledger", "l", "Show the ledger: what was removed and added, by reason", _ledger),
    Action("explain", "e", "Show or hide the selected transform's page", lambda screen: screen.show_page(None)),
    Action("pages", "E", "Read any transform's or flag's page", _choose_page),
    Action("name", "w", "Try a wing or room name on the sanitizer", _try_name),
    Action("scratchpad", "t", "Type into a scratchpad", lambda screen: screen.open_scratchpad()),
    Action("lessons", "L", "Take a lesson", _lessons),
    Action("hint", "h", "Show the lesson's hint", _hint),
    Action("help", "question_mark,f1", "Help", lambda screen: screen.show_help()),
    Action(
        "escape",
        "escape",
        "Close a list or page, cancel running code, or go back",
        lambda screen: screen.back_out(),
    ),
    Action("quit", "q", "Quit", lambda screen: screen.app.exit()),
)
