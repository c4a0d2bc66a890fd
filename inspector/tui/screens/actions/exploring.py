"""Asking why, and learning."""

from typing import TYPE_CHECKING

from inspector.core.analysis.codes import CODES
from inspector.core.errors import InspectorError
from inspector.core.write_sanitizer import MAX_NAME_LENGTH, SanitizerVerdict, sanitize
from inspector.tui.screens.action import Action
from inspector.tui.screens.choice import Choice
from inspector.tui.screens.workbench import Workbench
from inspector.view.learn.lessons import LESSONS
from inspector.view.text.escapes import unescape
from inspector.view.text.glyphs import counted, printable
from inspector.view.text.wording import (
    Lead,
    Said,
    apart_from_notes,
    finding_line,
    ledger_balance,
    ledger_table,
    verdict_lines,
)
from inspector.view.work import questions
from inspector.view.work.background import Job

if TYPE_CHECKING:  # slow to import, and the first screen does not need it
    from inspector.core.analysis.ledger import Ledger


def show_findings(screen: Workbench) -> None:
    session = screen.session
    if not session.ready:
        raise InspectorError("findings are not ready: tracing has not finished")
    warnings, notes = apart_from_notes(session.findings)
    is_asked_again = screen.results is not None and screen.results.border_title == "Findings"
    with_notes = is_asked_again or not warnings
    shown = session.findings if with_notes else warnings
    if leads := [Lead(finding_line(found), found.places, session.stage_of(found)) for found in shown]:
        if notes and not with_notes:
            leads.append(Lead([Said(f"{counted(len(notes), 'note')}: press f again", "dim")]))
        screen.show_leads("Findings", leads)
    else:
        screen.tell("no findings")


def _ledger(screen: Workbench) -> None:
    def show(ledger: "Ledger") -> None:
        heading, *rows = ledger_table(ledger, screen.size.width - 5)
        leads = (Lead([Said(row)], entry.places, entry.stage) for row, entry in zip(rows, ledger.entries, strict=True))
        screen.show_leads(f"Ledger: {ledger_balance(ledger)}", [Lead([Said(heading)]), *leads])

    screen.session.ask(Job.COUNT, questions.ledger, show)


def _choose_explanation(screen: Workbench) -> None:
    from inspector.view.learn.explanations import explained_names  # the first screen needs no explanation

    choices = [Choice(name, name) for name in (*explained_names(screen.session.request.catalogue), *CODES)]
    screen.pick("Explain a transform or sanitizer flag", choices, screen.show_explanation)


def _try_name(screen: Workbench) -> None:
    def describe(typed: str) -> list[Said]:
        result = sanitize(unescape(typed).decode("utf-8", "replace"), "name", MAX_NAME_LENGTH, collapse=False)
        return [Said(f"cleaned: “{printable(result['cleaned'])}”"), *verdict_lines(SanitizerVerdict.of(result))]

    heading = r"Try a wing or room name on sanitize_write_name (escapes: \0 \e \t)"
    screen.ask(heading, r"my\0wing", lambda _: None, describe)


def _lessons(screen: Workbench) -> None:
    choices = [Choice(str(index), f"{index + 1}. {lesson.title}", lesson.task) for index, lesson in enumerate(LESSONS)]
    screen.pick("Take a lesson", choices, lambda index: screen.start_lesson(int(index)))


def _hint(screen: Workbench) -> None:
    if screen.lesson_box is None:
        raise InspectorError("hints belong to lessons: press L to take one")
    screen.lesson_box.hinting = not screen.lesson_box.hinting


ACTIONS = (
    Action("findings", "f", "List the findings", show_findings),
    Action("ledger", "l", "Show the ledger: what was removed and added, by reason", _ledger),
    Action("explain", "e", "Explain the selected step, or hide the explanation", Workbench.show_explanation),
    Action("explain_any", "E", "Explain any transform or flag", _choose_explanation),
    Action("name", "w", "Try a wing or room name on the sanitizer", _try_name),
    Action("scratchpad", "t", "Type into a scratchpad", Workbench.open_scratchpad),
    Action("lessons", "L", "Take a lesson", _lessons),
    Action("hint", "h", "Show the lesson's hint", _hint),
)
